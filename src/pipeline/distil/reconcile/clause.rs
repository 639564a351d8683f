//! Reads one clause: its terms, which of them are names, and which a negation or a change covers.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::cues::ClauseCues;
use super::term::{Polarity, Term, TermKind};
use crate::language::subject::{Class, Cue, Shape, Word};
use crate::language::text;

pub fn terms(words: &[Word], clause: u8, chinese: bool) -> impl Iterator<Item = Term> + use<> {
    let mut terms = terms_of(words, clause);
    mark_labels(words, &mut terms);
    for place in (0..terms.len()).rev() {
        mark_given_name(words, &mut terms, place);
    }
    mark_opening_name(words, &mut terms);
    take_stances(words, &mut terms, chinese);
    terms.into_iter().map(|(_, term)| term)
}

/// A clause's terms, each with its place among the words.
fn terms_of(words: &[Word], clause: u8) -> Vec<(usize, Term)> {
    let mut terms: Vec<(usize, Term)> = Vec::new();
    for (place, word) in words.iter().enumerate().filter(|(_, word)| word.cue().is_none()) {
        let is_next_to = |at: usize| at + 1 == place || at + 2 == place && words[at + 1].text == "的";
        let mut previous = terms.last_mut().filter(|(at, _)| is_next_to(*at)).map(|(_, term)| term);
        if let Some(previous) = &mut previous {
            match word.concept.filter(|concept| concept.class == Some(Class::Unit)) {
                Some(unit) if previous.sort == TermKind::Number => {
                    previous.measure = unit.set;
                    continue;
                }
                _ => previous.joined = true,
            }
        }
        let follows_an_attribute = previous.as_ref().is_some_and(|it| it.has_one_value() && it.class().is_some());
        // "Belongs to tenant t17".
        let identifies_a_value = word.shape.is_code() && previous.as_ref().is_some_and(|it| it.given && !it.is_value());
        let term = Term {
            key: xxh3_64(word.key().as_bytes()),
            spelling: matches!(word.shape, Shape::Plain | Shape::Name | Shape::Capitals)
                .then(|| word.text.as_str().into()),
            concept: word.concept,
            sort: sort_of(word),
            stance: Polarity::Held,
            clause,
            measure: None,
            nominal: is_nominal(words, place, previous.is_some()),
            given: follows_an_attribute || identifies_a_value || is_given(&words[..place]),
            joined: false,
        };
        terms.push((place, term));
    }
    terms
}

fn is_nominal(words: &[Word], place: usize, follows_a_term: bool) -> bool {
    let word = &words[place];
    let opens_a_noun = words[..place].last().is_none_or(|before| {
        let openers = [Cue::Article, Cue::Preposition, Cue::To, Cue::From, Cue::And, Cue::Me, Cue::We, Cue::Here];
        before.cue().is_some_and(|cue| openers.contains(&cue))
    });
    // "The proxy forwards to", in a clause with no other verb.
    let is_the_verb = follows_a_term
        && word.concept.is_none()
        && word.text.ends_with('s')
        && words.get(place + 1).is_some_and(|next| matches!(next.cue(), Some(Cue::Preposition | Cue::To)))
        && !ClauseCues::of(words).has_any(&[Cue::Is, Cue::Use, Cue::Must]);
    let seems_a_verb = is_the_verb || word.text.ends_with("ed") || word.text.ends_with("ly") || word.text == "live";
    word.shape != Shape::Plain || !seems_a_verb && (opens_a_noun || follows_a_term)
}

/// Whether these words lead up to a value: "is", "is now", "goes in the".
fn is_given(before: &[Word]) -> bool {
    let mut cues = before.iter().rev().map(Word::cue);
    let lead = cues.find(|cue| !matches!(cue, Some(Cue::Article | Cue::Now | Cue::Always | Cue::Only | Cue::Past)));
    matches!(lead.flatten(), Some(Cue::Is | Cue::Use | Cue::Switch | Cue::To | Cue::Preposition | Cue::Prefer))
}

fn sort_of(word: &Word) -> TermKind {
    match (word.concept, word.shape) {
        (Some(concept), _) if matches!(concept.class, Some(Class::Day | Class::Month | Class::Period)) => {
            TermKind::Date
        }
        (Some(concept), _) if concept.is_value() => TermKind::Known,
        (Some(_), _) | (None, Shape::Plain | Shape::Pause | Shape::Emoji | Shape::Quotation) => TermKind::Word,
        (None, Shape::Han) => TermKind::Character,
        (None, Shape::Name | Shape::Capitals) => TermKind::Name,
        (None, Shape::Code | Shape::Path | Shape::Reference)
            if word.text.strip_prefix('#').is_some_and(|rest| rest.len() < 6 && rest.parse::<u32>().is_ok()) =>
        {
            TermKind::Label
        }
        (None, Shape::Code | Shape::Path | Shape::Reference) if word.text.contains(['/', '.', '\\']) => TermKind::Path,
        (None, Shape::Code | Shape::Path | Shape::Reference) => TermKind::Code,
        (None, Shape::Number) => TermKind::Number,
    }
}

/// A bare number after a noun says which one is meant, if the clause goes on to say something of it: "worker 2
/// is in Paris", "invoice 550 belongs to t17".
fn mark_labels(words: &[Word], terms: &mut [(usize, Term)]) {
    // 3 号机房 is no date.
    if let [(at, first), (next, _), ..] = terms
        && first.measure == Some("day-of-month")
        && *next == *at + 2
        && words[*next].concept.is_none_or(|it| it.set.is_none())
    {
        (first.sort, first.measure) = (TermKind::Label, None);
    }
    for place in 1..terms.len() {
        let (noun, (at, number)) = (&terms[place - 1].1, &terms[place]);
        let follows_a_noun = noun.joined && !noun.is_value() && !(noun.given && noun.names().is_some());
        let has_a_verb = words
            .get(at + 1)
            .is_some_and(|next| matches!(next.cue(), Some(Cue::Is | Cue::Have | Cue::Use | Cue::Must)));
        let has_a_value = terms[place + 1 + usize::from(number.joined)..]
            .iter()
            .any(|(_, term)| term.is_value() && (term.given || !term.is_measured()));
        if number.sort == TermKind::Number && number.measure.is_none() && follows_a_noun && (has_a_verb || has_a_value)
        {
            terms[place].1.sort = TermKind::Label;
        }
    }
}

/// Finds a name that nothing in its spelling gives away: "the cluster is called orca", 负责人换成老周.
fn mark_given_name(words: &[Word], terms: &mut Vec<(usize, Term)>, start: usize) {
    let Some(lead) = words[..terms[start].0].iter().rfind(|word| word.cue() != Some(Cue::Now)) else { return };
    let is_named = match lead.cue() {
        Some(Cue::Use | Cue::Switch) => true,
        Some(Cue::To) => ClauseCues::of(words).has(Cue::Switch),
        Some(Cue::Is) if matches!(lead.text.as_str(), "called" | "named" | "叫" | "叫做" | "归") => true,
        Some(Cue::Is) => terms.iter().any(|(_, term)| term.has_one_value()),
        _ => lead.concept.is_some_and(|concept| concept.class == Some(Class::Introduces) && concept.name != "owner"),
    };
    if is_named && terms[start].1.given {
        let length = terms[start..].iter().take_while(|(_, term)| term.joined).count() + 1;
        mark_name(words, terms, start..start + length);
    }
}

/// "Imogen owns billing", "dprint is our formatter".
fn mark_opening_name(words: &[Word], terms: &mut Vec<(usize, Term)>) {
    let length = terms.iter().take_while(|(at, term)| term.concept.is_none() && *at < 3).count();
    let has_an_owner = terms.get(length).is_some_and(|(_, term)| term.names().is_some_and(|it| it.name == "team"));
    let is_named = words.get(length).is_some_and(|next| match next.cue() {
        Some(Cue::Is) if has_an_owner => true,
        Some(Cue::Is) => {
            terms[length..].last().is_some_and(|(_, term)| term.has_one_value() && term.class() != Some(Class::Generic))
        }
        _ if words[length..].iter().take(2).any(|word| word.text.ends_with(" over") || word.text == "接手") => true,
        _ => next.concept.is_some_and(|concept| concept.name == "owner") && length + 1 < terms.len(),
    });
    if is_named && terms.iter().take(length).enumerate().all(|(place, (at, _))| place == *at) {
        mark_name(words, terms, 0..length);
        terms
            .iter_mut()
            .take(1)
            .filter(|(_, term)| term.sort == TermKind::Name)
            .for_each(|(_, term)| term.given = true);
    }
}

/// Makes one name of an unknown word, or of a few Chinese characters that are not all known.
fn mark_name(words: &[Word], terms: &mut Vec<(usize, Term)>, places: Range<usize>) {
    let Some(run) = terms.get(places.clone()) else { return };
    let name: String = run.iter().map(|(at, _)| words[*at].text.as_str()).collect();
    let is_chinese_name = (2..=4).contains(&name.chars().count())
        && name.chars().all(text::is_han)
        && run.iter().any(|(_, term)| term.sort == TermKind::Character)
        && !run[0].1.is_value();
    if is_chinese_name {
        terms.drain(places.start + 1..places.end);
        let term = &mut terms[places.start].1;
        (term.key, term.concept, term.sort, term.joined) = (xxh3_64(name.as_bytes()), None, TermKind::Name, false);
    } else if let [(_, term)] = &mut terms[places]
        && term.sort == TermKind::Word
        && term.concept.is_none()
    {
        term.sort = TermKind::Name;
    }
}

/// Works out which terms a negation or a change covers.
fn take_stances(words: &[Word], terms: &mut [(usize, Term)], chinese: bool) {
    let cues = ClauseCues::of(words);
    let compares = cues.has(Cue::Prefer) || terms.iter().any(|(_, term)| term.class() == Some(Class::Many));
    let (mut stance, mut leaving) = (Polarity::Held, false);
    for (place, word) in words.iter().enumerate() {
        let (before, after) = terms.split_at_mut(terms.partition_point(|&(at, _)| at < place));
        match word.cue() {
            Some(Cue::Not | Cue::NoLonger | Cue::CalledOff) => {
                stance = if word.cue() == Some(Cue::Not) { Polarity::Denied } else { Polarity::Left };
                // "Jest is gone", and Chinese puts the object first freely: 香菜我不吃.
                let object_follows = after.iter().any(|(_, term)| term.is_value() || !chinese);
                let covered = before.iter_mut().filter(|(_, term)| after.is_empty() || term.is_value());
                covered.filter(|_| !object_follows).for_each(|(_, term)| term.stance = stance);
            }
            Some(Cue::Formerly) => stance = Polarity::Left,
            Some(Cue::Instead) => stance = Polarity::Denied,
            Some(Cue::Over) if compares => stance = Polarity::Denied,
            Some(Cue::Without) if stance == Polarity::Held => stance = Polarity::Denied,
            Some(Cue::From) if cues.has(Cue::Switch) => (stance, leaving) = (Polarity::Left, true),
            Some(Cue::To) if cues.has(Cue::Prefer) && before.last().is_some_and(|(_, term)| term.is_value()) => {
                stance = Polarity::Denied
            }
            Some(Cue::To) if leaving => stance = Polarity::Held,
            // "Dropped X for Y", "dropped X and use Y".
            Some(Cue::Switch | Cue::Use | Cue::Preposition)
                if before.last().is_some_and(|(_, term)| term.stance == Polarity::Left) =>
            {
                let value_follows = after.first().is_some_and(|(_, term)| term.is_value());
                if word.cue() == Some(Cue::Switch) || value_follows && (word.text == "for" || cues.has(Cue::And)) {
                    stance = Polarity::Held;
                }
            }
            Some(Cue::Without | Cue::Unless | Cue::Only) if !before.is_empty() => stance = Polarity::Held,
            Some(_) => {}
            None => after.iter_mut().take(1).filter(|(at, _)| *at == place).for_each(|(_, term)| term.stance = stance),
        }
    }
    if cues.has(Cue::Switch) && !cues.has(Cue::And) {
        leave_the_first_of_two(terms, chinese || cues.has(Cue::To));
    }
}

/// "Replaced X with Y", X 换成 Y.
fn leave_the_first_of_two(terms: &mut [(usize, Term)], numbers_too: bool) {
    let mut values = terms.iter_mut().map(|(_, term)| term).filter(|term| term.is_value()).peekable();
    while let (Some(first), Some(second)) = (values.next(), values.peek()) {
        let are_alike = match (first.sort, second.sort) {
            (TermKind::Known, TermKind::Known) => {
                first.value_of().any(|own| second.value_of().any(|other| own == other))
            }
            (TermKind::Known, TermKind::Name) => true,
            (own, other) => own == other && (numbers_too || own != TermKind::Number),
        };
        if are_alike && !first.joined && second.given && second.is_held() {
            first.stance = Polarity::Left;
        }
    }
}
