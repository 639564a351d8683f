//! Which words a memory should have once a later statement has repeated or replaced it.

use std::ops::Range;

use super::{Class, Cue, Quantity, Shape, Word, clauses, words};
use crate::language::text::is_chinese;

/// Whether `new` has every content word of `old`, and more besides.
pub fn says_more(new: &str, old: &str) -> bool {
    let [new, old] = [new, old].map(|text| content(&words(text)));
    old.iter().all(|key| new.contains(key)) && new.iter().any(|key| !old.contains(key))
}

/// `new`, with what is still true of `old`. `None` if `new` says it all.
///
/// Only a new number, day, path or address leaves the rest standing: what was said of one tool isn't true of the next.
pub fn with_what_remains(new: &str, old: &str) -> Option<String> {
    let (new_words, old_words) = (words(new), words(old));
    let (new_keys, old_keys) = (content(&new_words), content(&old_words));
    let new_value = values(&new_words).find(|value| !old_keys.contains(&value.key))?;
    let rivals: Vec<_> =
        values(&old_words).filter(|old| old.sort == new_value.sort && !new_keys.contains(&old.key)).collect();
    let [old_value] = &rivals[..] else { return None };

    // "Sorry, 3001" means nothing without the words that it corrects.
    if new_words.iter().all(|word| !word.is_content() || new_value.whole.contains(&word.range.start)) {
        let stale = if new_value.has_unit { &old_value.whole } else { &old_value.number };
        return Some([&old[..stale.start], &new[new_value.whole], &old[stale.end..]].concat());
    }
    let stands = |clause: &&[Word]| {
        let keys = content(clause);
        !keys.is_empty()
            && !keys.iter().any(|key| *key == old_value.key || new_keys.contains(key))
            && !matches!(clause[0].cue(), Some(Cue::Because | Cue::Break))
    };
    let kept: Vec<&str> =
        clauses(&old_words).filter(stands).map(|it| &old[it[0].range.start..it[it.len() - 1].range.end]).collect();
    let new = new.trim_end_matches(['.', '。']);
    match is_chinese(new) {
        _ if kept.is_empty() => None,
        true => Some(format!("{new}（{}）", kept.join("，"))),
        false => Some(format!("{new} ({})", kept.join(", "))),
    }
}

fn content(words: &[Word]) -> Vec<String> {
    words.iter().filter(|word| word.is_content()).map(Word::key).collect()
}

struct WordValue {
    key: String,
    sort: (Shape, Option<Class>),
    has_unit: bool,
    /// The value's range without its unit. `whole` includes the unit.
    number: Range<usize>,
    whole: Range<usize>,
}

fn values(words: &[Word]) -> impl Iterator<Item = WordValue> {
    words.iter().enumerate().filter_map(|(index, word)| {
        let date = word.class().filter(|class| matches!(class, Class::Day | Class::Month));
        let length = Quantity::at(words, index).map_or(1, |(_, length)| length);
        let (number, whole) = (word.range.clone(), word.range.start..words[index + length - 1].range.end);
        let sort = (if date.is_some() { Shape::Plain } else { word.shape }, date);
        (date.is_some() || !word.is_ordinary()).then(|| WordValue {
            key: word.key(),
            sort,
            has_unit: length > 1,
            number,
            whole,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_still_true_is_carried_over() {
        for (old, new, wording) in [
            (
                "The wiki is at 10.1.1.4, VPN only.",
                "The wiki moved to 10.1.1.9.",
                Some("The wiki moved to 10.1.1.9 (VPN only)"),
            ),
            ("周会在周二，要带电脑", "周会改到周四了", Some("周会改到周四了（要带电脑）")),
            ("Drafts are kept for 9 days", "sorry, 14", Some("Drafts are kept for 14 days")),
            ("Drafts are kept for 9 days", "I mean 2 weeks", Some("Drafts are kept for 2 weeks")),
            ("The port is 81, because nginx is slow", "The port is 82", None),
            ("The port is 81, not 80", "The port is 82", None),
            ("We test with Jest, in watch mode", "We moved to Vitest", None),
        ] {
            assert_eq!(with_what_remains(new, old).as_deref(), wording, "{old}");
        }
    }

    #[test]
    fn only_a_text_that_leaves_nothing_out_says_more() {
        assert!(says_more("Always use pnpm for installs, never npm", "Use pnpm"));
        assert!(!says_more("I am terribly allergic to lychees as well", "我对花生过敏"));
    }
}
