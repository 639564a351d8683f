//! A claim's text as the things that it names, and where it stands on each.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::subject::{self, Class, Concept, Cue, Shape, Subject, Word};
use crate::text;

/// Comparing takes time in the square of the terms, and a memory is one sentence.
const MOST_WORDS: usize = 160;

/// In terms.
const SHORT: usize = 12;

#[derive(Debug)]
pub struct Statement {
    /// The words that are not grammar, in the order of the text.
    pub terms: Vec<Term>,
    pub subjects: Vec<&'static Subject>,
    pub chinese: bool,
    /// Whether it has a verb in the past, as a report of work does.
    pub past: bool,
    /// By clause.
    cues: Vec<Cues>,
}

#[derive(Debug)]
pub struct Term {
    /// The same for every spelling, in either language.
    pub key: u64,
    /// As written, where a typo is possible.
    spelling: Option<Box<str>>,
    pub concept: Option<&'static Concept>,
    pub sort: Sort,
    pub stance: Stance,
    pub clause: u8,
    /// What a number measures, if it has a unit.
    pub measure: Option<&'static str>,
    /// Whether it seems to name a thing. Verbs and adverbs vary freely between two wordings of one fact.
    pub nominal: bool,
    /// Whether it stands where a value is given: after "is", "use" or "in".
    pub given: bool,
    /// Whether the next term follows at once, so that this one may describe it.
    pub joined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Word,
    /// A Chinese character of a word that the lexicon lacks.
    Character,
    /// A number that tells things apart: "server 2".
    Label,
    /// A value of a subject.
    Known,
    /// A name that the lexicon lacks.
    Name,
    /// An identifier, such as `eu-west-1`.
    Code,
    /// A path, a file name or an address.
    Path,
    Number,
    /// A day, month or period.
    Date,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stance {
    Held,
    /// "Never X", "Y rather than X".
    Denied,
    /// "No longer X", "from X to Y".
    Left,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cues(pub u64);

impl Cues {
    fn of(words: &[Word]) -> Self {
        Self(words.iter().filter_map(Word::cue).fold(0, |bits, cue| bits | 1 << cue as u8))
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 & 1 << cue as u8 != 0
    }

    /// Whether they say that something is different from before.
    pub fn tell_of_change(self) -> bool {
        self.has_any(&[Cue::Switch, Cue::Now, Cue::NoLonger, Cue::Formerly])
    }

    pub fn has_any(self, cues: &[Cue]) -> bool {
        cues.iter().any(|&cue| self.has(cue))
    }
}

impl Statement {
    pub fn read(text: &str) -> Self {
        let mut words = subject::words(text);
        words.truncate(MOST_WORDS);
        let chinese = text::is_chinese(text);
        let past =
            words.iter().any(|word| word.text.ends_with("ed") && word.text != "need" || word.text.ends_with('了'));
        let mut statement =
            Self { terms: Vec::new(), subjects: subject::subjects(&words), chinese, past, cues: Vec::new() };
        let ends_clause =
            |word: &Word| word.shape == Shape::Pause || matches!(word.cue(), Some(Cue::Break | Cue::Because));
        for clause in words.split(ends_clause).filter(|clause| !clause.is_empty()) {
            let mut terms = terms_of(clause, statement.cues.len() as u8);
            take_stances(clause, &mut terms, chinese);
            statement.terms.extend(terms.into_iter().map(|(_, term)| term));
            statement.cues.push(Cues::of(clause));
        }
        statement.terms.shrink_to_fit();
        statement
    }

    pub fn cues(&self) -> Cues {
        Cues(self.cues.iter().fold(0, |bits, cues| bits | cues.0))
    }

    pub fn cues_in(&self, clause: u8) -> Cues {
        self.cues[usize::from(clause)]
    }

    pub fn clauses(&self) -> impl Iterator<Item = u8> + use<> {
        0..self.cues.len() as u8
    }

    /// The cues of a clause, and of those next to it if the statement is short enough to be about one thing.
    pub fn cues_around(&self, clause: u8) -> Cues {
        let is_near = |other: &u8| *other == clause || other.abs_diff(clause) <= 2 && self.terms.len() <= SHORT;
        Cues(self.clauses().filter(is_near).fold(0, |bits, clause| bits | self.cues_in(clause).0))
    }

    /// Whether a clause is no mere aside, so that the statement falls with it.
    pub fn rests_on(&self, clause: u8) -> bool {
        let own = self.terms.iter().filter(|term| term.clause == clause).count();
        self.terms.len() <= SHORT || own * 3 >= self.terms.len()
    }

    /// Whether a term here is the one at a place in another statement. A character counts only as part of the
    /// same word, or where it stands alone in one of the two.
    pub fn has_in_common(&self, place: usize, other: &Self, its_place: usize) -> bool {
        let (term, twin) = (&self.terms[place], &other.terms[its_place]);
        term.is_same(twin)
            && (term.sort != Sort::Character || {
                let (own, its) = (self.characters_beside(place), other.characters_beside(its_place));
                own == [None; 2]
                    || its == [None; 2]
                    || own.iter().zip(its).any(|(own, its)| own.is_some() && *own == its)
            })
    }

    fn characters_beside(&self, place: usize) -> [Option<u64>; 2] {
        let before = self.terms[..place].last().filter(|before| before.joined);
        let after = self.terms.get(place + 1).filter(|_| self.terms[place].joined);
        [before, after].map(|term| term.filter(|term| term.sort == Sort::Character).map(|term| term.key))
    }

    /// Whether a clause finds fault with what it names, as far as grammar can tell.
    pub fn complains_in(&self, clause: u8) -> bool {
        !self.cues_in(clause).has_any(&[Cue::Use, Cue::Preposition, Cue::Prefer])
    }

    /// Whether a term is in this clause, or anywhere in a short statement.
    pub fn is_near(&self, term: &Term, clause: u8) -> bool {
        self.terms.len() <= SHORT || self.is_in_reach(term, clause)
    }

    /// Whether a term is in this clause, or in a bare phrase that leads up to it: "For reports, use X".
    pub fn is_in_reach(&self, term: &Term, clause: u8) -> bool {
        let verbs = [Cue::Is, Cue::Use, Cue::Not, Cue::NoLonger, Cue::Switch, Cue::Now, Cue::Done, Cue::Withdraw];
        let cues = self.cues_in(term.clause);
        let is_bare =
            !cues.has_any(&verbs) && (self.chinese || cues.has(Cue::Preposition) || !cues.has_any(&[Cue::Me, Cue::We]));
        term.clause == clause || term.clause + 1 == clause && is_bare
    }
}

impl Term {
    pub fn is_value(&self) -> bool {
        !matches!(self.sort, Sort::Word | Sort::Character | Sort::Label)
    }

    /// A day, month or time of day.
    pub fn is_date(&self) -> bool {
        self.sort == Sort::Date || matches!(self.measure, Some("clock" | "day-of-month" | "month"))
    }

    pub fn is_measured(&self) -> bool {
        matches!(self.sort, Sort::Number | Sort::Date)
    }

    /// Whether a thing has just one of what this word stands for: a name, an owner, a database.
    pub fn has_one_value(&self) -> bool {
        matches!(self.class(), Some(Class::Attribute | Class::Introduces | Class::Generic))
            || self.names().is_some_and(|subject| subject.exclusive)
    }

    /// Whether it is a word that another wording would do without.
    pub fn is_light(&self) -> bool {
        matches!(self.class(), Some(Class::Generic | Class::Verb | Class::Unit))
            || self.concept.is_some_and(|concept| concept.name == "live in")
    }

    pub fn is_held(&self) -> bool {
        self.stance == Stance::Held
    }

    /// How much it tells. Most Chinese words have two characters, and equal numbers are mostly a coincidence.
    pub fn weight(&self) -> f32 {
        match self.sort {
            Sort::Number => 0.25,
            Sort::Character | Sort::Date => 0.5,
            _ if self.names().is_some_and(|subject| subject.personal) => 1.0,
            _ if self.is_light() || self.class() == Some(Class::Many) => 0.5,
            _ => 1.0,
        }
    }

    pub fn class(&self) -> Option<Class> {
        self.concept?.class
    }

    pub fn set(&self) -> Option<&'static str> {
        self.concept.filter(|concept| concept.class != Some(Class::Unit))?.set
    }

    pub fn value_of(&self) -> impl Iterator<Item = &'static Subject> {
        self.concept.into_iter().flat_map(Concept::value_of)
    }

    pub fn names(&self) -> Option<&'static Subject> {
        self.concept?.names()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.key == other.key || self.is_misspelling_of(other) || other.is_misspelling_of(self)
    }

    fn is_misspelling_of(&self, other: &Self) -> bool {
        let (None, Some(own), Some(right)) = (self.concept, &self.spelling, &other.spelling) else { return false };
        // Names of people differ by one letter on purpose.
        let may_differ = self.sort == Sort::Word || other.concept.is_some();
        let is_close = own.len().max(right.len()) > 5
            && own.len().abs_diff(right.len()) < 2
            && own.as_bytes()[0] == right.as_bytes()[0];
        own == right || may_differ && is_close && strsim::osa_distance(own, right) == 1
    }
}

/// A clause's terms, each with its place among the words.
fn terms_of(words: &[Word], clause: u8) -> Vec<(usize, Term)> {
    let mut terms: Vec<(usize, Term)> = Vec::new();
    for (place, word) in words.iter().enumerate().filter(|(_, word)| word.cue().is_none()) {
        let before = words[..place].last();
        let mut previous =
            terms.last_mut().filter(|(at, _)| at + 1 == place || words[at + 1].text == "的" && at + 2 == place);
        if let Some((_, number)) = previous.as_mut().filter(|(_, term)| term.sort == Sort::Number)
            && let Some(unit) = word.concept.filter(|concept| concept.class == Some(Class::Unit))
        {
            number.measure = unit.set;
            continue;
        }
        let previous = previous.map(|(_, term)| {
            term.joined = true;
            &*term
        });
        let lead = words[..place].iter().rev().map(Word::cue).find(|&cue| cue != Some(Cue::Article)).flatten();
        let opens_noun = before.is_none_or(|before| {
            matches!(
                before.cue(),
                Some(Cue::Article | Cue::Preposition | Cue::To | Cue::From | Cue::And | Cue::Me | Cue::We | Cue::Here)
            )
        });
        let seems_a_verb = ["ed", "ly"].iter().any(|ending| word.text.ends_with(ending))
            || matches!(word.text.as_str(), "live" | "lives");
        let term = Term {
            key: xxh3_64(word.key().as_bytes()),
            spelling: matches!(word.shape, Shape::Plain | Shape::Name).then(|| word.text.as_str().into()),
            concept: word.concept,
            sort: sort_of(word),
            stance: Stance::Held,
            clause,
            measure: None,
            nominal: word.shape != Shape::Plain || !seems_a_verb && (opens_noun || previous.is_some()),
            given: matches!(lead, Some(Cue::Is | Cue::Use | Cue::Switch | Cue::To | Cue::Preposition | Cue::Prefer))
                || previous.is_some_and(|previous| {
                    previous.has_one_value() && previous.names().is_none_or(|_| previous.class().is_some())
                }),
            joined: false,
        };
        terms.push((place, term));
    }
    mark_labels(&mut terms);
    for place in (0..terms.len()).rev().filter(|&place| terms[place].1.given).collect::<Vec<_>>() {
        mark_given_name(words, &mut terms, place);
    }
    mark_opening_name(words, &mut terms);
    terms
}

fn sort_of(word: &Word) -> Sort {
    match (word.concept, word.shape) {
        (Some(concept), _) if matches!(concept.class, Some(Class::Day | Class::Month | Class::Period)) => Sort::Date,
        (Some(concept), _) if concept.is_value() => Sort::Known,
        (Some(_), _) | (None, Shape::Plain | Shape::Pause) => Sort::Word,
        (None, Shape::Han) => Sort::Character,
        (None, Shape::Name) => Sort::Name,
        (None, Shape::Code)
            if word.text.strip_prefix('#').is_some_and(|rest| rest.len() < 6 && rest.parse::<u32>().is_ok()) =>
        {
            Sort::Label
        }
        (None, Shape::Code) if word.text.contains(['/', '.', '\\']) => Sort::Path,
        (None, Shape::Code) => Sort::Code,
        (None, Shape::Number) => Sort::Number,
    }
}

/// A bare number between a noun and a value says which one is meant: "worker 2 is in Paris".
fn mark_labels(terms: &mut [(usize, Term)]) {
    for place in 1..terms.len() {
        let (noun, number) = (&terms[place - 1].1, &terms[place].1);
        let follows_noun = noun.joined && !noun.is_value() && noun.names().is_none();
        let has_value_after = terms[place + 1..].iter().any(|(_, term)| term.is_value() && term.given);
        if number.sort == Sort::Number && number.measure.is_none() && follows_noun && has_value_after {
            terms[place].1.sort = Sort::Label;
        }
    }
}

/// Finds a name that nothing in its spelling gives away: "the cluster is called orca", 负责人换成老周.
fn mark_given_name(words: &[Word], terms: &mut Vec<(usize, Term)>, start: usize) {
    let lead = &words[terms[start].0 - 1];
    let is_named = match lead.cue() {
        Some(Cue::Use | Cue::Switch) => true,
        Some(Cue::To) => Cues::of(words).has(Cue::Switch),
        Some(Cue::Is) if matches!(lead.text.as_str(), "called" | "named" | "叫" | "叫做") => true,
        Some(Cue::Is) => terms.iter().any(|(_, term)| term.has_one_value()),
        _ => lead.concept.is_some_and(|concept| concept.class == Some(Class::Introduces) && concept.name != "owner"),
    };
    if is_named {
        let length = terms[start..].iter().take_while(|(_, term)| term.joined).count() + 1;
        mark_name(words, terms, start..start + length);
    }
}

/// "Imogen owns billing", "dprint is our formatter".
fn mark_opening_name(words: &[Word], terms: &mut Vec<(usize, Term)>) {
    let length = terms.iter().take_while(|(at, term)| term.concept.is_none() && *at < 3).count();
    let is_named = words.get(length).is_some_and(|next| match next.cue() {
        Some(Cue::Is) => {
            terms[length..].last().is_some_and(|(_, term)| term.has_one_value() && term.class() != Some(Class::Generic))
        }
        _ => next.concept.is_some_and(|concept| concept.name == "owner") && length + 1 < terms.len(),
    });
    if is_named && terms.iter().take(length).enumerate().all(|(place, (at, _))| place == *at) {
        mark_name(words, terms, 0..length);
    }
}

/// Makes one name of an unknown word, or of a few Chinese characters that are not all known.
fn mark_name(words: &[Word], terms: &mut Vec<(usize, Term)>, places: Range<usize>) {
    let Some(run) = terms.get(places.clone()) else { return };
    let name: String = run.iter().map(|(at, _)| words[*at].text.as_str()).collect();
    let is_chinese_name = (2..=4).contains(&name.chars().count())
        && name.chars().all(text::is_han)
        && run.iter().any(|(_, term)| term.sort == Sort::Character)
        && !run[0].1.is_value();
    if is_chinese_name {
        terms.drain(places.start + 1..places.end);
        let term = &mut terms[places.start].1;
        (term.key, term.concept, term.sort, term.joined) = (xxh3_64(name.as_bytes()), None, Sort::Name, false);
    } else if let [(_, term)] = &mut terms[places]
        && term.sort == Sort::Word
        && term.concept.is_none()
    {
        term.sort = Sort::Name;
    }
}

/// Works out which terms a negation or a change covers.
fn take_stances(words: &[Word], terms: &mut [(usize, Term)], chinese: bool) {
    let cues = Cues::of(words);
    let compares = cues.has(Cue::Prefer) || terms.iter().any(|(_, term)| term.class() == Some(Class::Many));
    let (mut stance, mut leaving) = (Stance::Held, false);
    for (place, word) in words.iter().enumerate() {
        let (before, after) = terms.split_at_mut(terms.partition_point(|&(at, _)| at < place));
        match word.cue() {
            Some(Cue::Not | Cue::NoLonger) => {
                stance = if word.cue() == Some(Cue::Not) { Stance::Denied } else { Stance::Left };
                // "Jest is gone", and Chinese puts the object first freely: 香菜我不吃.
                let object_follows = after.iter().any(|(_, term)| term.is_value() || !chinese);
                let covered = before.iter_mut().filter(|(_, term)| after.is_empty() || term.is_value());
                covered.filter(|_| !object_follows).for_each(|(_, term)| term.stance = stance);
            }
            Some(Cue::Formerly) => stance = Stance::Left,
            Some(Cue::Instead) => stance = Stance::Denied,
            Some(Cue::Over) if compares => stance = Stance::Denied,
            Some(Cue::Without) if stance == Stance::Held => stance = Stance::Denied,
            Some(Cue::From) if cues.has(Cue::Switch) => (stance, leaving) = (Stance::Left, true),
            Some(Cue::To) if cues.has(Cue::Prefer) && before.last().is_some_and(|(_, term)| term.is_value()) => {
                stance = Stance::Denied
            }
            Some(Cue::To) if leaving => stance = Stance::Held,
            // "Dropped X for Y", "dropped X and use Y".
            Some(Cue::Switch | Cue::Use | Cue::Preposition)
                if before.last().is_some_and(|(_, term)| term.stance == Stance::Left) =>
            {
                let value_follows = after.first().is_some_and(|(_, term)| term.is_value());
                if word.cue() == Some(Cue::Switch) || value_follows && (word.text == "for" || cues.has(Cue::And)) {
                    stance = Stance::Held;
                }
            }
            Some(Cue::Without | Cue::Unless | Cue::Only) if !before.is_empty() => stance = Stance::Held,
            Some(_) => {}
            None => after.iter_mut().take(1).filter(|(at, _)| *at == place).for_each(|(_, term)| term.stance = stance),
        }
    }
    if cues.has(Cue::Switch) && !cues.has(Cue::And) {
        leave_the_first_of_two(terms);
    }
}

/// "Replaced X with Y", X 换成 Y.
fn leave_the_first_of_two(terms: &mut [(usize, Term)]) {
    let mut values = terms.iter_mut().map(|(_, term)| term).filter(|term| term.is_value()).peekable();
    while let (Some(first), Some(second)) = (values.next(), values.peek()) {
        let are_alike = match (first.sort, second.sort) {
            (Sort::Known, Sort::Known) => first.value_of().any(|own| second.value_of().any(|other| own == other)),
            (Sort::Known, Sort::Name) => true,
            (own, other) => own == other,
        };
        if are_alike && !first.joined && second.given && second.is_held() {
            first.stance = Stance::Left;
        }
    }
}
