//! Joins tokens into words: the longest phrase that the lexicon knows, or else a word of ICU's Chinese dictionary.

use std::ops::Range;
use std::sync::LazyLock;

use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};

use super::lexicon::{Concept, Cue, LEXICON};
use super::numbers;
use super::word::Word;
use crate::language::text::{is_chinese, quotation};
use crate::language::tokens::{Shape, Token, tokens_within};

/// The longest phrase that is looked up, in English words or Chinese characters.
const MAX_PHRASE: usize = 6;

/// Regular endings, and what each may have replaced. Names take only the plural ones.
const PLURALS: [(&str, &str); 3] = [("s", ""), ("es", ""), ("ies", "y")];
const VERB_ENDINGS: [(&str, &str); 5] = [("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e")];

/// Its dictionary is part of the binary, and is read in place.
static SEGMENTER: LazyLock<WordSegmenterBorrowed> = LazyLock::new(|| WordSegmenter::new_dictionary(Default::default()));

pub fn words(text: &str) -> Vec<Word> {
    let mut pieces = Vec::new();
    push_pieces(text, 0..text.len(), is_chinese(text), &mut pieces);
    let (mut words, mut rest) = (Vec::new(), pieces.as_slice());
    while !rest.is_empty() {
        let (word, length) = longest_phrase(rest);
        words.push(word);
        rest = &rest[length..];
    }
    recognise_names(&mut words);
    recognise_adjectives(&mut words);
    with_characters_joined(numbers::in_digits(words))
}

/// Adds the tokens, with quotations split into their words and hyphenated words taken apart.
fn push_pieces(text: &str, part: Range<usize>, are_names: bool, pieces: &mut Vec<Word>) {
    for Token { range, spelling, shape } in tokens_within(text, part) {
        let written = &text[range.clone()];
        let piece = |text: &str, shape| Word { range: range.clone(), text: text.to_owned(), shape, concept: None };
        match shape {
            Shape::Quotation | Shape::Code if quotation(written).is_some() => {
                let mark = written.chars().next().map_or(0, char::len_utf8);
                push_pieces(text, range.start + mark..range.end - mark, are_names || shape == Shape::Code, pieces);
            }
            Shape::Pause => pieces.push(piece("", shape)),
            Shape::Plain | Shape::Name | Shape::Capitals if is_one_name(&spelling) => {
                pieces.push(piece(&spelling, Shape::Code))
            }
            Shape::Plain | Shape::Name | Shape::Capitals => {
                let shape = if are_names && shape == Shape::Plain { Shape::Name } else { shape };
                let parts = without_clitic(written, &spelling).split('-').filter(|part| !part.is_empty());
                pieces.extend(parts.map(|part| piece(part, shape)));
            }
            _ => pieces.push(piece(&spelling, shape)),
        }
    }
}

/// Whether a hyphenated word stays whole: `pg-boss` is not Postgres, and the end of `worker-a` is no article.
fn is_one_name(spelling: &str) -> bool {
    let has_a_name =
        |(first, rest): (&str, &str)| rest.len() == 1 || LEXICON.concept(first).is_some_and(Concept::is_choice);
    spelling.split_once('-').is_some_and(has_a_name) && look_up(&spelling.replace('-', " ")).is_none()
}

/// "We've" and "Ana's" lose their endings.
fn without_clitic<'a>(written: &str, spelling: &'a str) -> &'a str {
    match written.rsplit_once(['\'', '’']) {
        Some((_, "d")) => "would",
        Some((_, ending @ ("s" | "re" | "ve" | "ll" | "m"))) => spelling.strip_suffix(ending).unwrap_or(spelling),
        _ => spelling,
    }
}

fn longest_phrase(pieces: &[Word]) -> (Word, usize) {
    let (mut phrase, mut longest) = (String::new(), (pieces[0].clone(), 1));
    for (index, piece) in pieces.iter().take(MAX_PHRASE).take_while(|it| it.shape != Shape::Pause).enumerate() {
        if index > 0 && piece.shape != Shape::Han && pieces[index - 1].shape != Shape::Han {
            phrase.push(' ');
        }
        phrase.push_str(&piece.text);
        if let Some(concept) = look_up(&phrase) {
            let range = pieces[0].range.start..piece.range.end;
            longest = (Word { range, text: phrase.clone(), shape: pieces[0].shape, concept: Some(concept) }, index + 1);
        }
    }
    longest
}

fn look_up(phrase: &str) -> Option<&'static Concept> {
    let without = |&(ending, replaced): &(&str, &str)| {
        let stem = phrase.strip_suffix(ending).filter(|stem| stem.len() > 2 || stem.len() == 2 && ending == "s")?;
        // As in "logged".
        let undoubled = || stem.strip_suffix(|last| stem[..stem.len() - 1].ends_with(last));
        LEXICON.concept(&[stem, replaced].concat()).or_else(|| LEXICON.concept(stem.is_ascii().then(undoubled)??))
    };
    LEXICON
        .concept(phrase)
        .or_else(|| PLURALS.iter().find_map(without))
        .or_else(|| VERB_ENDINGS.iter().filter_map(without).find(|concept| !concept.is_value()))
}

/// Marks an ambiguous word such as "go" or "render" as a name if it has a capital, follows "use", or its subject is
/// named.
fn recognise_names(words: &mut [Word]) {
    let named: Vec<_> = words.iter().filter_map(|word| word.concept?.names()).collect();
    for place in 0..words.len() {
        let word = &words[place];
        if !matches!(word.shape, Shape::Plain | Shape::Name | Shape::Capitals) {
            continue;
        }
        let Some(name) = LEXICON.concept(&format!("{}?", word.text)) else { continue };
        let used = place > 0 && words[place - 1].cue() == Some(Cue::Use);
        let on_subject = word.cue().is_none() && name.value_of().any(|subject| named.contains(&subject));
        if word.shape.is_name() || used || on_subject {
            words[place].concept = Some(name);
        }
    }
}

/// In "handle cancelled payments" nothing is called off: the word only says which payments.
fn recognise_adjectives(words: &mut [Word]) {
    for place in 1..words.len().saturating_sub(1) {
        let [before, word, after] = &mut words[place - 1..=place + 1] else { continue };
        let follows_its_subject = before.shape == Shape::Pause
            || matches!(before.cue(), Some(Cue::We | Cue::Me | Cue::Have | Cue::Is | Cue::Done));
        let describes = word.shape == Shape::Plain && !word.text.contains(' ') && after.is_content();
        if word.cue() == Some(Cue::CalledOff) && describes && !follows_its_subject {
            word.concept = None;
        }
    }
}

/// Where the lexicon leaves Chinese characters standing alone, the dictionary joins them: 选举, "election", has no "choose" in it.
fn with_characters_joined(words: Vec<Word>) -> Vec<Word> {
    // Keep these cues apart: the dictionary would join them into words such as 不吃 and 我在.
    let is_free = |word: &Word| {
        let is_kept =
            matches!(word.cue(), Some(Cue::Not | Cue::Me | Cue::Past | Cue::Is | Cue::Also)) || word.text == "的";
        word.shape == Shape::Han && word.text.chars().count() == 1 && !is_kept
    };
    let mut joined = Vec::with_capacity(words.len());
    for mut run in words.chunk_by(|one, next| is_free(one) && is_free(next)) {
        if run.len() > 1 {
            let text: String = run.iter().map(|word| &*word.text).collect();
            for &[start, end] in SEGMENTER.segment_str(&text).collect::<Vec<_>>().array_windows() {
                let characters = run.split_off(..text[start..end].chars().count()).unwrap_or_default();
                match characters {
                    [first, .., last] if characters.iter().any(Word::is_content) => {
                        let (range, text) = (first.range.start..last.range.end, text[start..end].to_owned());
                        joined.push(Word { range, text, shape: Shape::Han, concept: None });
                    }
                    _ => joined.extend_from_slice(characters),
                }
            }
        }
        joined.extend_from_slice(run);
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str) -> String {
        words(text).iter().map(Word::key).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn paths_versions_and_phrases_stay_whole() {
        assert_eq!(
            keys("Don't run end-to-end tests in /srv/app, `Node 22.1` and pg-boss have 1,500 bugs."),
            "dont|run|e2e|test|in|/srv/app||node|22.1|and|pg-boss|have|1500|bug|"
        );
    }

    #[test]
    fn a_participle_before_its_noun_calls_nothing_off() {
        let calls_off = |text| words(text).iter().any(|word| word.cue() == Some(Cue::CalledOff));
        assert!(["export the scrapped drafts", "refund cancelled bookings"].iter().all(|text| !calls_off(text)));
        assert!(["we scrapped drafts", "the demo is cancelled", "they shelved the plan"].into_iter().all(calls_off));
    }

    /// Stored links rest on the dictionary.
    #[test]
    fn chinese_is_cut_into_words() {
        assert_eq!(keys("我不吃枇杷 选举别动"), "我|不|eat|枇杷||选举|别|edit");
    }

    proptest::proptest! {
        #[test]
        fn every_word_lies_within_the_text(text in "(\\PC|[-',.:é了`“”万1]|ed|ing|s){0,24}") {
            proptest::prop_assert!(words(&text).iter().all(|word| text.get(word.range.clone()).is_some()));
        }
    }
}
