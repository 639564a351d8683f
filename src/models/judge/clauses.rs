//! Cuts sentences into clauses, the unit that the judge reads. Cutting too often is harmless, as it joins them again.

use std::ops::Range;

use super::class::WordClass;
use super::words::{ClassedWord, has, words};
use crate::language::text::is_han;

#[derive(Clone, Debug)]
pub struct Clause {
    /// From its first word to its last.
    pub range: Range<usize>,
    /// Its sentence's bytes.
    pub sentence: Range<usize>,
    /// Whether its sentence ends in a question mark.
    pub asks: bool,
    pub words: Vec<ClassedWord>,
}

impl Clause {
    pub fn has(&self, classes: &[WordClass]) -> bool {
        has(&self.words, classes)
    }

    /// Whether its words begin with these, after any that only lead in.
    pub fn opens_with(&self, classes: &[WordClass]) -> bool {
        self.opening().map(|word| word.class).take(classes.len()).eq(classes.iter().copied())
    }

    /// Whether it tells the assistant to do something.
    pub fn is_an_order(&self) -> bool {
        let mut opening = self.opening().skip_while(|word| matches!(word.class, WordClass::Lets | WordClass::Please));
        opening.next().is_some_and(|verb| verb.class == WordClass::Task && verb.ending == 0)
    }

    /// Whether it only gives a condition, a time or a reason for what follows. Chinese says so last: …的时候.
    pub fn is_subordinate(&self) -> bool {
        [self.opening().next(), self.words.last()]
            .iter()
            .flatten()
            .any(|it| matches!(it.class, WordClass::If | WordClass::When))
    }

    fn opening(&self) -> impl Iterator<Item = &ClassedWord> {
        use WordClass::*;
        self.words
            .iter()
            .skip_while(|word| matches!(word.class, Lead | Yes | No | And | But | So | Then | Just | Laugh))
    }
}

pub fn clauses(text: &str, sentences: &[Range<usize>]) -> Vec<Clause> {
    let mut clauses = Vec::new();
    for sentence in sentences {
        let asks = is_question(&text[sentence.clone()]);
        let all = words(text, sentence.clone());
        let mut rest = &all[usize::from(opens_with_list_label(text, &all))..];
        while !rest.is_empty() {
            let length = (1..rest.len()).find(|&at| breaks(text, &rest[..at], &rest[at..])).unwrap_or(rest.len());
            let range = rest[0].range.start..rest[length - 1].range.end;
            clauses.push(Clause { range, sentence: sentence.clone(), asks, words: rest[..length].to_vec() });
            rest = &rest[length..];
        }
    }
    clauses
}

pub fn is_question(sentence: &str) -> bool {
    sentence.ends_with(['?', '？'])
}

/// As in "2. use tabs" or "b) use tabs".
fn opens_with_list_label(text: &str, words: &[ClassedWord]) -> bool {
    matches!(words, [label, next, ..] if label.range.len() <= 2
        && matches!(text[label.range.end..next.range.start].trim_end(), "." | ")" | "、" | "）"))
}

fn breaks(text: &str, before: &[ClassedWord], after: &[ClassedWord]) -> bool {
    use WordClass::*;
    let (last, next) = (&before[before.len() - 1], &after[0]);
    let gap = &text[last.range.end..next.range.start];
    if gap.contains([',', '，', ';', '；', ':', '：', '—', '–', '…']) || gap.contains(" - ") || gap.contains("..")
    {
        return true;
    }
    let (follows_han, opens_han) =
        (text[last.range.clone()].ends_with(is_han), text[next.range.clone()].starts_with(is_han));
    if follows_han && opens_han && !gap.is_empty() && gap.trim().is_empty() {
        return true;
    }
    if before.len() < 3 || after.len() < 3 {
        return false;
    }
    // Without punctuation, these words still start a clause.
    let then = after[1].class;
    match next.class {
        But | So => true,
        Lead => opens_han || matches!(then, I | My | We | Our | Please),
        Then => next.range.len() > 3,
        Please => {
            opens_han && next.range.len() > 3 && before.len() > 4
                || !opens_han && (then == Task || next.range.len() > 6)
        }
        // "Add or update the tests" is one order.
        And if last.class == Task || text[next.range.clone()].eq_ignore_ascii_case("or") => false,
        And if !opens_han => matches!(then, I | My | We | Our | You | It | Task | Then | Please | Lead | Ban | Always),
        _ => opens_han && gap == " " && matches!(next.class, I | We | Ban | Onward | It),
    }
}
