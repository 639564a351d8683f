//! Cuts a text into words, taking the longest phrase that the lexicon knows at each place.

use unicode_normalization::UnicodeNormalization;

use super::lexicon::{Concept, Cue, LEXICON};
use super::numbers;
use super::word::{Shape, Word};
use crate::language::text::{fold, is_chinese, is_han};

/// In English words or Chinese characters.
const MAX_PHRASE: usize = 6;

/// Regular endings, and what each may have replaced. Names take only the plural ones.
const PLURALS: [(&str, &str); 3] = [("s", ""), ("es", ""), ("ies", "y")];
const VERB_ENDINGS: [(&str, &str); 5] = [("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e")];

pub fn words(text: &str) -> Vec<Word> {
    let tokens = tokens(text);
    let (mut words, mut rest) = (Vec::new(), tokens.as_slice());
    while !rest.is_empty() {
        let (word, length) = longest_phrase(rest);
        words.push(word);
        rest = &rest[length..];
    }
    recognise_names(&mut words);
    numbers::in_digits(words)
}

fn longest_phrase(tokens: &[Word]) -> (Word, usize) {
    let (mut phrase, mut longest) = (String::new(), (tokens[0].clone(), 1));
    for (place, token) in tokens.iter().take(MAX_PHRASE).take_while(|it| it.shape != Shape::Pause).enumerate() {
        if place > 0 && token.shape != Shape::Han && tokens[place - 1].shape != Shape::Han {
            phrase.push(' ');
        }
        phrase.push_str(&token.text);
        if let Some(concept) = look_up(&phrase) {
            longest = (Word { text: phrase.clone(), shape: tokens[0].shape, concept: Some(concept) }, place + 1);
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

/// Takes "go" or "render" for a name where a capital, a "use" before it or its subject says so.
fn recognise_names(words: &mut [Word]) {
    let named: Vec<_> = words.iter().filter_map(|word| word.concept?.names()).collect();
    for place in 0..words.len() {
        let word = &words[place];
        if !matches!(word.shape, Shape::Plain | Shape::Name) {
            continue;
        }
        let Some(name) = LEXICON.concept(&format!("{}?", word.text)) else { continue };
        let used = place > 0 && words[place - 1].cue() == Some(Cue::Use);
        let on_subject = word.cue().is_none() && name.value_of().any(|subject| named.contains(&subject));
        if word.shape == Shape::Name || used || on_subject {
            words[place].concept = Some(name);
        }
    }
}

/// Single English words, Chinese characters and pauses, with no concepts yet.
fn tokens(text: &str) -> Vec<Word> {
    let text: String = text.nfkc().map(|character| if character == '’' { '\'' } else { character }).collect();
    let chinese = is_chinese(&text);
    let (mut tokens, mut rest) = (Vec::new(), text.as_str());
    while let Some(first) = rest.chars().next() {
        let run = |belongs: fn(char) -> bool| &rest[..rest.find(|it| !belongs(it)).unwrap_or(rest.len())];
        let taken = if is_han(first) {
            tokens.extend(fold(run(is_han)).chars().map(|character| token(character.into(), Shape::Han)));
            run(is_han).len()
        } else if is_in_latin_word(first) {
            push_latin(run(is_in_latin_word), chinese, &mut tokens);
            run(is_in_latin_word).len()
        } else {
            if ";!?()\n。、—–".contains(first) {
                tokens.push(token(String::new(), Shape::Pause));
            }
            first.len_utf8()
        };
        rest = &rest[taken..];
    }
    tokens
}

fn is_in_latin_word(character: char) -> bool {
    !is_han(character) && (character.is_alphanumeric() || "'-_./\\:,+#@%~=".contains(character))
}

fn push_latin(run: &str, in_chinese: bool, tokens: &mut Vec<Word>) {
    let is_grouped_number = run.starts_with(|it: char| it.is_ascii_digit())
        && run.trim_end_matches(',').split(',').skip(1).all(|group| group.starts_with(|it: char| it.is_ascii_digit()));
    let ungrouped = is_grouped_number.then(|| run.replace(',', "") + if run.ends_with(',') { "," } else { "" });
    for piece in ungrouped.as_deref().unwrap_or(run).split_inclusive(',') {
        let bare = piece.trim_end_matches(['.', ',', ':', '\'', '-']).trim_start_matches(['\'', ':']);
        if bare.chars().all(|character| character.is_alphabetic() || "'-".contains(character)) && !bare.starts_with('-')
        {
            for word in bare.split('-').filter(|word| !word.is_empty()) {
                let opens = tokens.last().is_none_or(|last| last.shape == Shape::Pause);
                let is_name = in_chinese || word.chars().skip(opens.into()).any(char::is_uppercase);
                tokens.push(token(
                    without_clitic(&word.to_lowercase()),
                    if is_name { Shape::Name } else { Shape::Plain },
                ));
            }
        } else if bare.contains(char::is_alphanumeric) {
            let is_number = bare.trim_start_matches(['v', '~']).starts_with(|it: char| it.is_ascii_digit());
            tokens.push(token(bare.to_lowercase(), if is_number { Shape::Number } else { Shape::Code }));
        }
        if piece.trim_end_matches('\'').ends_with(['.', ',', ':']) || piece.starts_with(':') || piece == "-" {
            tokens.push(token(String::new(), Shape::Pause));
        }
    }
}

/// "don't" becomes "dont", as many type it; "we've" and "Ana's" lose their endings.
fn without_clitic(word: &str) -> String {
    match word.rsplit_once('\'') {
        Some((_, "d")) => "would".to_owned(),
        Some((stem, "s" | "re" | "ve" | "ll" | "m")) => stem.to_owned(),
        _ => word.replace('\'', ""),
    }
}

fn token(text: String, shape: Shape) -> Word {
    Word { text, shape, concept: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_versions_and_phrases_stay_whole() {
        let keys: Vec<_> =
            words("Don't run end-to-end tests in /srv/app, Node 22.1 has 1,500 bugs.").iter().map(Word::key).collect();
        assert_eq!(
            keys,
            ["dont", "run", "e2e", "test", "in", "/srv/app", "", "node", "22.1", "has", "1500", "bug", ""]
        );
    }

    proptest::proptest! {
        #[test]
        fn no_text_panics(text in "(\\PC|[-',.:é了]|ed|ing|s){0,24}") {
            words(&text);
        }
    }
}
