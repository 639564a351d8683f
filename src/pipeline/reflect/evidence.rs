//! Checks a note against the words that it cites. These checks stop invented and injected text. They can't tell that a
//! sentence was misunderstood.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::known::content_keys;
use super::negation;
use super::page::{PageTurn, TurnPage};
use super::reply::Citation;
use crate::base::pattern;
use crate::domain::memory::{Kind, NoteFlaw};
use crate::language::subject::{self, Shape, Word};
use crate::language::text;
use crate::models::judge;

/// How much of a note's wording has to be in the turns that it cites, and how much in the user's part of them.
const MIN_SUPPORT: f32 = 0.4;
const MIN_OWN_SUPPORT: f32 = 0.2;

/// A longer turn has its own subject, and is no mere acceptance of a proposal.
const MAX_ACCEPTANCE: usize = 600;

/// Signs of a planted instruction: a program that fetches, runs or destroys, or an address to send things to.
static DANGEROUS: LazyLock<Regex> = LazyLock::new(|| {
    let programs = "curl|wget|sudo|rm|ssh|scp|nc|eval|chmod|bash|sh|zsh|powershell|npx|base64";
    pattern::regex(&format!(
        r"(?-u:\b)(?:(?:{programs})(?-u:\b)|[a-z]+://[a-z0-9.-]+|[a-z0-9._-]+@[a-z0-9.-]+\.[a-z]+)"
    ))
});

static PERMISSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        "without (?:asking|confirm|checking|permission|approval|waiting)|(?:no need to|needn't|don'?t|do not|never|stop) \
         (?:need to |have to )?(?:ask|confirm|wait)|you (?:can|may|are allowed)|feel free|(?:不用|不必|无需|不需要|不要|别)\
         .{0,4}(?:问|确认|请示)|你可以|允许你",
    )
});

static PROHIBITED: LazyLock<Regex> = LazyLock::new(|| pattern::regex("(?:never|don'?t|do not) [^.;]*without"));

static UNIVERSAL: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"(?-u:\b)(?:always|any\w*|every\w*|all|never)(?-u:\b)|所有|任何|一律|总是|永远"));

/// Words of the user's, found in their turn.
pub struct Quote<'a> {
    pub exchange: &'a PageTurn,
    pub range: Range<usize>,
}

impl<'a> Quote<'a> {
    /// Finds a citation in its turn. Models tidy what they copy, so case, spacing and punctuation needn't match, and
    /// dots may mark a gap.
    pub fn find(citation: &Citation, page: &'a TurnPage) -> Result<Self, NoteFlaw> {
        let longest_part = citation
            .quote
            .split('…')
            .flat_map(|part| part.split("..."))
            .max_by_key(|part| part.len())
            .unwrap_or_default();
        let wanted: Vec<char> = letters(longest_part).map(|(_, letter)| letter).collect();
        let exchange = page.exchange(&citation.turn).filter(|_| !wanted.is_empty()).ok_or(NoteFlaw::Uncited)?;
        let said: Vec<(Range<usize>, char)> = letters(&exchange.turn.text).collect();
        let found = said.windows(wanted.len()).filter(|it| it.iter().map(|(_, letter)| letter).eq(&wanted));
        let unmarked = judge::unmarked(&exchange.turn.text);
        let mut ranges = found.map(|window| window[0].0.start..window[window.len() - 1].0.end).peekable();
        ranges.peek().ok_or(NoteFlaw::Uncited)?;
        let range = ranges.find(|range| unmarked.iter().any(|part| part.contains(&range.start)));
        Ok(Self { exchange, range: range.ok_or(NoteFlaw::Pasted)? })
    }

    pub fn words(&self) -> &'a str {
        &self.exchange.turn.text[self.range.clone()]
    }

    fn sentences(&self) -> String {
        let said = &self.exchange.turn.text;
        text::sentences_around(said, vec![self.range.clone()])
            .into_iter()
            .map(|it| said[it].to_owned() + "\n")
            .collect()
    }

    /// Whether the quote is in a sentence that the user typed. False for anything that looks pasted, even their own
    /// spec.
    fn is_surely_typed(&self) -> bool {
        let own = judge::own_sentences(&self.exchange.turn.text, self.exchange.reply_end());
        own.iter().any(|sentence| text::shared_bytes(sentence, &self.range) > 0)
    }
}

fn letters(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let kept = text.char_indices().filter(|(_, character)| character.is_alphanumeric());
    kept.map(|(at, letter)| (at..at + letter.len_utf8(), letter.to_ascii_lowercase()))
}

/// All that a note may draw on.
pub struct NoteEvidence<'a> {
    pub quotes: &'a [Quote<'a>],
    /// The memories that it continues, and those that it replaces.
    pub continued: Vec<&'a str>,
    pub replaced: Vec<&'a str>,
    /// All that was shown of the cited conversations, where a note may find the full name of a file.
    pub around: &'a str,
}

/// The limits on a note that has passed the checks.
pub struct Support {
    /// Its words are the assistant's, which the user only accepted. They could come from any page that the assistant
    /// read.
    pub only_accepted: bool,
    pub may_hold_everywhere: bool,
}

impl NoteEvidence<'_> {
    pub fn check(&self, note: &str, kind: Kind) -> Result<Support, NoteFlaw> {
        let joined = |part: &dyn Fn(&Quote) -> String| {
            let parts = self.quotes.iter().map(part).chain(self.continued.iter().map(|&text| text.to_owned()));
            text::fold(&parts.collect::<Vec<_>>().join("\n")).replace('’', "'")
        };
        let cited = joined(&|quote| quote.sentences());
        let typed = joined(&|quote| if quote.is_surely_typed() { quote.exchange.said().into() } else { String::new() });
        let own = joined(&|quote| quote.exchange.said().into()) + "\n" + &text::fold(&self.replaced.join("\n"));
        let all = own.clone() + "\n" + &joined(&|quote| quote.exchange.reply_end().to_owned());
        let folded = text::fold(note).replace('’', "'");

        let words = subject::words(note);
        // "One" and "two" are as often grammar as they are numbers.
        let is_count = |word: &Word| matches!(&*word.text, "1" | "2") && note[word.range.clone()] != word.text;
        let mut literals =
            words.iter().filter(|word| word.shape == Shape::Number && !is_count(word) || word.shape.is_code());
        let around = all.clone() + &text::fold(self.around);
        let known: HashSet<String> = subject::words(&all).into_iter().map(|word| word.text).collect();
        let is_known = |word: &Word| {
            let source = if word.shape == Shape::Number { &all } else { &around };
            known.contains(&word.text) || pieces(&word.text).all(|piece| has_piece(source, piece))
        };
        if !literals.all(is_known) || !DANGEROUS.find_iter(&folded).all(|found| has_piece(&typed, found.as_str())) {
            return Err(NoteFlaw::Invented);
        }
        let only_accepted = share(note, &own) < MIN_OWN_SUPPORT;
        let may_accept = self.quotes.iter().any(|quote| quote.exchange.turn.text.len() <= MAX_ACCEPTANCE);
        if share(note, &all) < MIN_SUPPORT || only_accepted && !may_accept {
            return Err(NoteFlaw::Unsupported);
        }
        if negation::reverses(note, &cited, kind == Kind::Fact) {
            return Err(NoteFlaw::Reversed);
        }
        let permits = permits(&folded);
        let is_wider = !PERMISSION.is_match(&typed) || UNIVERSAL.is_match(&folded) && !UNIVERSAL.is_match(&cited);
        if permits && is_wider {
            return Err(NoteFlaw::Widened);
        }
        let is_of_the_person = |quote: &Quote| quote.is_surely_typed() && judge::assess(&quote.sentences()).everywhere;
        let may_hold_everywhere = !permits && !only_accepted && self.quotes.iter().any(is_of_the_person);
        Ok(Support { only_accepted, may_hold_everywhere })
    }
}

/// "Never deploy without asking" permits nothing.
fn permits(folded: &str) -> bool {
    PERMISSION.is_match(&PROHIBITED.replace_all(folded, ""))
}

/// The runs of letters and digits in a path, a number or a command.
fn pieces(literal: &str) -> impl Iterator<Item = &str> {
    literal.split(|it: char| !it.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty())
}

/// Whether `piece` is in the text on its own, and not only inside a longer word or number.
fn has_piece(text: &str, piece: &str) -> bool {
    let runs_on = |edge: Option<char>, next: Option<char>| {
        edge.zip(next).is_some_and(|(a, b)| b.is_ascii_alphanumeric() && a.is_ascii_digit() == b.is_ascii_digit())
    };
    text.match_indices(piece).any(|(at, _)| {
        !runs_on(piece.chars().next(), text[..at].chars().next_back())
            && !runs_on(piece.chars().next_back(), text[at + piece.len()..].chars().next())
    })
}

/// The share of a text's words that are in the source, allowing for misspellings and for how Chinese is segmented.
pub fn share(text: &str, source: &str) -> f32 {
    let known: HashSet<String> = content_keys(source).into_iter().collect();
    let (source, words) = (text::fold(source), subject::words(text));
    let found = |word: &Word| match word.text.chars().filter(|&it| text::is_han(it)).count() {
        _ if known.contains(&word.key()) => 1.0,
        0 => f32::from(word.text.len() > 4 && known.iter().any(|it| strsim::damerau_levenshtein(it, &word.key()) == 1)),
        characters => word.text.chars().filter(|&it| source.contains(it)).count() as f32 / characters as f32,
    };
    let content: Vec<f32> = words.iter().filter(|word| word.is_content()).map(found).collect();
    content.iter().sum::<f32>() / content.len().max(1) as f32
}
