//! Two statements side by side: what they share, and what only one of them says.

use super::statement::Proposition;
use super::term::{Polarity, Term, TermKind};
use crate::language::subject::{Class, Subject};

/// From this cosine on, words that the lexicon can't match across two languages are taken for translations.
const TRANSLATED: f32 = 0.75;

/// Below this cosine a shared word is a coincidence, though two products of one kind can be further apart.
const UNRELATED: f32 = 0.25;

pub struct Comparison<'a> {
    pub earlier: Side<'a>,
    pub later: Side<'a>,
    /// How near the two are in meaning, where both have vectors. It never decides alone: it can't tell a
    /// statement from its opposite.
    pub cosine: Option<f32>,
}

pub struct Side<'a> {
    pub statement: &'a Proposition,
    /// For each term, the same one in the other statement, with the same stance if there is a choice.
    twins: Vec<Option<&'a Term>>,
}

/// What only one side says, by weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unshared {
    /// Things, which make it a statement about something else.
    pub things: f32,
    /// Words that may be no more than another way to put it.
    pub wording: f32,
    /// The part of `things` that the lexicon doesn't know.
    unknown: f32,
}

impl<'a> Comparison<'a> {
    pub fn new(earlier: &'a Proposition, later: &'a Proposition, cosine: Option<f32>) -> Self {
        Self { earlier: Side::new(earlier, later), later: Side::new(later, earlier), cosine }
    }

    pub fn is_as_near_as(&self, cosine: f32) -> bool {
        self.cosine.is_some_and(|own| own >= cosine)
    }

    /// Short statements in two languages can be far apart and still mean the same.
    pub fn is_unrelated(&self) -> bool {
        self.cosine.is_some_and(|cosine| cosine < UNRELATED) && !self.crosses_languages()
    }

    pub fn crosses_languages(&self) -> bool {
        self.earlier.statement.chinese != self.later.statement.chinese
    }

    pub fn shared(&self) -> f32 {
        weight(self.earlier.shared()).min(weight(self.later.shared()))
    }

    /// Whether they are about different members of a set, such as staging and production, or different people.
    pub fn contrasts(&self) -> bool {
        self.contrasts_apart_from(None)
    }

    pub fn contrasts_apart_from(&self, changing: Option<&str>) -> bool {
        let sets = |side: &Side| {
            side.own()
                .filter(|term| term.is_held())
                .filter_map(|term| term.set().or((term.sort == TermKind::Label).then_some("label")))
                .collect::<Vec<_>>()
        };
        let later = sets(&self.later);
        sets(&self.earlier).into_iter().any(|set| later.contains(&set) && Some(set) != changing)
    }

    /// Whether only one of them is about somebody other than the speaker.
    pub fn differs_in_person(&self) -> bool {
        let opens_with_a_person =
            |side: &Side| side.statement.terms.iter().take(2).any(|term| term.set() == Some("person"));
        let lacks_them = |side: &Side| side.statement.terms.iter().all(|term| term.set() != Some("person"));
        opens_with_a_person(&self.earlier) && lacks_them(&self.later)
            || opens_with_a_person(&self.later) && lacks_them(&self.earlier)
    }

    /// Whether each describes a shared noun in its own way: the push certificate, the wildcard certificate.
    pub fn describes_differently(&self) -> bool {
        let can_be_told_apart = |&(word, _): &(&Term, u64)| !self.crosses_languages() || word.concept.is_some();
        let later: Vec<u64> = self.later.described().filter(can_be_told_apart).map(|(_, noun)| noun).collect();
        self.earlier.described().filter(can_be_told_apart).any(|(_, noun)| later.contains(&noun))
    }

    /// Whether either describes a shared noun further: the API, the metrics API.
    pub fn describes_more(&self) -> bool {
        self.earlier.described().chain(self.later.described()).any(|(word, _)| !word.is_light())
    }

    /// Whether a few things that only one side names are more likely another wording than another matter.
    pub fn is_reworded(&self, old: Unshared, new: Unshared, most: f32) -> bool {
        let narrows =
            self.later.own().any(|term| term.set().is_some() && !term.is_light()) || self.describes_differently();
        let is_one_sided = old.things.min(new.things) == 0.0;
        !narrows && old.things.max(new.things) <= most && (is_one_sided || self.is_as_near_as(0.8))
    }

    /// What each side alone says among the terms that count, earlier first.
    pub fn rests(&self, in_earlier: impl Fn(&Term) -> bool, in_later: impl Fn(&Term) -> bool) -> (Unshared, Unshared) {
        let (mut earlier, mut later) = (self.earlier.rest(in_earlier), self.later.rest(in_later));
        if self.crosses_languages() && self.is_as_near_as(TRANSLATED) && earlier.things.min(later.things) > 0.0 {
            let (earlier_known, later_known) = (earlier.things - earlier.unknown, later.things - later.unknown);
            earlier.things = (earlier_known - later.unknown).max(0.0);
            later.things = (later_known - earlier.unknown).max(0.0);
        }
        (earlier, later)
    }
}

impl<'a> Side<'a> {
    fn new(statement: &'a Proposition, other: &'a Proposition) -> Self {
        let counterpart = |(place, term): (usize, &Term)| {
            let same = other
                .terms
                .iter()
                .enumerate()
                .filter(|&(its_place, _)| statement.has_in_common(place, other, its_place));
            same.map(|(_, counterpart)| counterpart).min_by_key(|counterpart| counterpart.is_held() != term.is_held())
        };
        Self { statement, twins: statement.terms.iter().enumerate().map(counterpart).collect() }
    }

    /// Each term, with its counterpart if it has one.
    pub fn pairs(&self) -> impl Iterator<Item = (&'a Term, Option<&'a Term>)> + Clone {
        self.statement.terms.iter().zip(self.twins.iter().copied())
    }

    pub fn shared(&self) -> impl Iterator<Item = &'a Term> + Clone {
        self.pairs().filter_map(|(term, counterpart)| counterpart.map(|_| term))
    }

    pub fn own(&self) -> impl Iterator<Item = &'a Term> + Clone {
        self.pairs().filter_map(|(term, counterpart)| counterpart.is_none().then_some(term))
    }

    /// The share of these terms that the other side has too.
    pub fn cover(&self, counts: impl Fn(&Term) -> bool) -> f32 {
        let all = weight(self.statement.terms.iter().filter(|term| counts(term)));
        weight(self.shared().filter(|term| counts(term))) / all.max(f32::MIN_POSITIVE)
    }

    /// Each describing word of this side's own, with the shared term that it stands before.
    fn described(&self) -> impl Iterator<Item = (&'a Term, u64)> {
        let describes =
            |term: &Term| term.joined && term.nominal && !term.is_measured() && term.class() != Some(Class::Verb);
        let neighbours = self.pairs().zip(self.pairs().skip(1));
        neighbours.filter_map(move |((word, counterpart), (noun, noun_twin))| {
            (describes(word) && counterpart.is_none() && noun_twin.is_some()).then_some((word, noun.key))
        })
    }

    /// Whether a character stands alone and describes nothing, as verbs and particles do.
    pub fn is_stray(&self, character: &Term) -> bool {
        let terms = &self.statement.terms;
        let place = terms.iter().position(|term| std::ptr::eq(term, character)).unwrap_or(0);
        let follows_another = place > 0 && terms[place - 1].joined && terms[place - 1].sort == TermKind::Character;
        let leads = character.joined
            && terms.get(place + 1).is_some_and(|next| !next.is_value() || next.value_of().any(|it| !it.exclusive));
        character.sort == TermKind::Character && !follows_another && !leads
    }

    fn rest(&self, counts: impl Fn(&Term) -> bool) -> Unshared {
        let mut rest = Unshared::default();
        for term in self.own().filter(|term| counts(term)) {
            let is_thing = match term.sort {
                _ if term.is_value() && term.stance != Polarity::Held => false,
                TermKind::Word if term.is_light() => false,
                TermKind::Character => !self.is_stray(term),
                TermKind::Word => term.nominal || term.set().is_some() || term.names().is_some_and(|it| it.exclusive),
                _ => true,
            };
            if is_thing {
                rest.things += term.weight();
                if term.concept.is_none() && matches!(term.sort, TermKind::Word | TermKind::Character) {
                    rest.unknown += term.weight();
                }
            } else {
                rest.wording += term.weight();
            }
        }
        rest
    }
}

/// A strength below certainty, and the higher the more of the two is shared.
pub fn likelihood(shared: f32, old: Unshared, new: Unshared) -> f32 {
    0.9 * (shared + 1.0) / (shared + 1.0 + old.things + new.things + (old.wording + new.wording) / 2.0)
}

pub fn weight<'a>(terms: impl Iterator<Item = &'a Term>) -> f32 {
    terms.map(Term::weight).sum()
}

/// Whether a word says nothing that a value of these subjects doesn't: "install" adds nothing to "pnpm".
pub fn is_implied(term: &Term, subjects: &[&'static Subject]) -> bool {
    let Some(concept) = term.concept else { return false };
    concept.names().is_some_and(|named| subjects.contains(&named))
        || concept.near().any(|near| !near.per_thing && subjects.contains(&near))
}
