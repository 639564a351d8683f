//! Whether a later statement gives the same thing another value: "the port is 8080", "the port is 9090".

use super::comparison::{Comparison, Unshared, is_implied, likelihood, weight};
use super::cues::ClauseCues;
use super::statement::Proposition;
use super::term::{Polarity, Term, TermKind};
use crate::domain::memory::Link;
use crate::language::subject::{Class, Cue, Subject};

/// How surely two values can't both be true of one thing.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueConflict {
    /// Only if the speaker says that one took the other's place: two medicines.
    Loose,
    /// If they stand in the same place: two paths, or names that the lexicon lacks.
    Open,
    /// Two numbers or dates.
    Measured,
    /// Two databases.
    Exclusive,
}

/// An earlier value, and a later one that may have taken its place.
struct Rivals<'a> {
    comparison: &'a Comparison<'a>,
    earlier: &'a Proposition,
    later: &'a Proposition,
    old: &'a Term,
    new: &'a Term,
    rivalry: ValueConflict,
    /// Those that both values belong to, or those of the one that is known.
    subjects: Vec<&'static Subject>,
    /// Those around the later value.
    cues: ClauseCues,
    /// The weight of what the two have in common around their values.
    shared: f32,
}

impl Comparison<'_> {
    pub fn new_value(&self) -> Option<f32> {
        // What was turned down before can be chosen now.
        let news = self
            .later
            .pairs()
            .filter(|(new, counterpart)| counterpart.is_none_or(|counterpart| new.is_held() && !counterpart.is_held()));
        let pairs = self.earlier.pairs().flat_map(|old| news.clone().map(move |(new, _)| (old, new)));
        let rivals = pairs.filter(|&((_, counterpart), new)| {
            counterpart.is_none_or(|counterpart| self.is_the_reason(counterpart, new))
        });
        rivals.filter_map(|((old, _), new)| Rivals::new(self, old, new)?.strength()).reduce(f32::max)
    }

    /// "I've got a new job" ends "I work at…", whether or not either names a value.
    pub fn new_start(&self) -> Option<f32> {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        let opening = earlier.terms.first().filter(|term| term.is_held() && term.class() == Some(Class::Introduces))?;
        // People also move code and files.
        let is_of_life = |term: &Term| match term.concept {
            None => !matches!(term.sort, TermKind::Path | TermKind::Code),
            Some(concept) => {
                concept.names().into_iter().chain(concept.value_of()).any(|it| it.personal)
                    || term.sort == TermKind::Date
            }
        };
        let is_plain = later.terms.len() <= 4
            && later.cues().has(Cue::Me)
            && (opening.concept?.name == "employer" || later.terms.iter().all(is_of_life));
        let is_mine =
            earlier.cues().has(Cue::Me) && !later.cues().has_any(&[Cue::Not, Cue::Owed]) && !self.differs_in_person();
        let is_news = !self.later.shared().any(Term::is_value);
        (later.turns.contains(&opening.names()?) && is_plain && is_mine && is_news).then_some(0.5)
    }

    /// The old value may come up again as the reason for the new: "SQLite won't cope, so we use Postgres".
    fn is_the_reason(&self, old: &Term, new: &Term) -> bool {
        let is_kept = self.later.statement.cues_in(old.clause).has_any(&[Cue::Use, Cue::Preposition, Cue::Prefer]);
        new.given && !old.given && old.clause != new.clause && !is_kept
    }
}

impl<'a> Rivals<'a> {
    fn new(comparison: &'a Comparison<'a>, old: &'a Term, new: &'a Term) -> Option<Self> {
        let rivalry = rivalry(old, new)?;
        let (earlier, later) = (comparison.earlier.statement, comparison.later.statement);
        let fits = |term: &Term, subject| term.sort != TermKind::Known || term.value_of().any(|own| own == subject);
        let subjects = old.value_of().chain(new.value_of()).filter(|&it| fits(old, it) && fits(new, it)).collect();
        let is_around = |term, counterpart| earlier.is_near(term, old.clause) && later.is_near(counterpart, new.clause);
        let around = comparison
            .earlier
            .pairs()
            .filter(|&(term, counterpart)| counterpart.is_some_and(|counterpart| is_around(term, counterpart)));
        let (cues, shared) = (later.cues_around(new.clause), weight(around.map(|(term, _)| term)));
        Some(Self { comparison, earlier, later, old, new, rivalry, subjects, cues, shared })
    }

    fn strength(&self) -> Option<f32> {
        if !self.is_anchored() || self.is_told_apart() || !self.are_given_as_values() || self.has_room_for_both() {
            return None;
        }
        let (old_rest, new_rest) = self
            .comparison
            .rests(|term| self.counts(term, self.earlier, self.old), |term| self.counts(term, self.later, self.new));
        if old_rest.things + new_rest.things == 0.0 {
            return (old_rest.wording + new_rest.wording <= self.leeway()).then_some(Link::CERTAIN);
        }
        self.is_about_the_same(old_rest, new_rest).then(|| likelihood(self.shared, old_rest, new_rest))
    }

    fn changed(&self) -> bool {
        self.cues.tell_of_change()
    }

    fn is_named_in(&self, statement: &Proposition) -> bool {
        statement.terms.iter().filter_map(Term::names).any(|named| self.subjects.contains(&named))
    }

    /// Whether anything says what the two are values of.
    fn is_anchored(&self) -> bool {
        let is_the_point = |statement: &Proposition, value: &Term| {
            let adds_nothing = |term: &Term| {
                term.key == value.key || term.is_light() || term.is_date() || is_implied(term, &self.subjects)
            };
            value.given || self.is_named_in(statement) || statement.terms.iter().all(adds_nothing)
        };
        match self.rivalry {
            _ if !self.earlier.rests_on(self.old.clause) => false,
            ValueConflict::Exclusive => {
                self.shared >= 1.0
                    || is_the_point(self.later, self.new)
                    || self.cues.has(Cue::Switch) && is_the_point(self.earlier, self.old)
            }
            _ if self.comparison.is_unrelated() => false,
            _ if self.is_news_of_a_figure() => true,
            ValueConflict::Open if self.shared < 1.0 => {
                let (statement, unknown) =
                    if self.old.sort == TermKind::Known { (self.later, self.new) } else { (self.earlier, self.old) };
                self.changed() && unknown.given && self.is_named_in(statement)
            }
            _ => self.shared >= 1.0,
        }
    }

    fn is_told_apart(&self) -> bool {
        let changing = self.old.set().or(self.old.is_date().then_some("day-part")).filter(|_| self.changed());
        self.comparison.contrasts_apart_from(changing)
            || self.comparison.differs_in_person()
            || self.serves_another_subject(self.earlier, self.old)
            || self.serves_another_subject(self.later, self.new)
            || self.succeeds_another()
    }

    /// "CI runs on GitHub Actions" is about CI, though that product can deploy too.
    fn serves_another_subject(&self, statement: &Proposition, value: &Term) -> bool {
        let is_named = |subject| statement.terms.iter().any(|term| term.names() == Some(subject));
        self.rivalry == ValueConflict::Exclusive && !self.is_named_in(statement) && value.value_of().any(is_named)
    }

    /// "From MySQL to Postgres" says nothing of MongoDB, where a project can have both.
    fn succeeds_another(&self) -> bool {
        let is_rival = |term: &Term| term.concept.zip(self.new.concept).is_some_and(|(left, new)| left.excludes(new));
        let mut left =
            self.later.terms.iter().filter(|term| term.stance == Polarity::Left && is_rival(term)).peekable();
        let may_have_several = self.subjects.iter().all(|subject| !subject.sole && !subject.personal);
        may_have_several && left.peek().is_some() && left.all(|term| term.key != self.old.key) && self.shared < 1.0
    }

    /// Names and paths turn up anywhere in a sentence, so it has to offer them as values.
    fn are_given_as_values(&self) -> bool {
        let asks_for_one = |term: &Term| {
            term.clause == self.new.clause && term.has_one_value() && term.class() != Some(Class::Generic)
        };
        let new_is = self.new.given || self.later.terms.iter().any(asks_for_one);
        let old_is = self.old.given || self.old.sort == TermKind::Known || self.earlier.terms[0].key == self.old.key;
        matches!(self.rivalry, ValueConflict::Exclusive | ValueConflict::Measured)
            || new_is && old_is
            || self.old.set().is_some()
            || self.cues.has(Cue::Only)
    }

    fn has_room_for_both(&self) -> bool {
        if self.cues.has_any(&[Cue::Switch, Cue::Formerly]) {
            return false;
        }
        let (both_given, mut shared) = (self.old.given && self.new.given, self.comparison.later.shared());
        let both_open = self.earlier.terms[0].key == self.old.key && self.later.terms[0].key == self.new.key;
        match self.rivalry {
            _ if self.adds_another() => true,
            ValueConflict::Loose => {
                !(self.changed() && (both_given || self.cues.has(Cue::Only) || self.old.set().is_some()))
            }
            _ if self.changed() => false,
            _ if self.may_be_one_of_several() => true,
            // People have several children and pets, each with a name.
            ValueConflict::Open if shared.clone().any(|term| term.set() == Some("person")) => true,
            ValueConflict::Open => !(both_given || both_open && shared.any(Term::has_one_value)),
            ValueConflict::Measured | ValueConflict::Exclusive => false,
        }
    }

    /// "We also use X", and verbs such as "like" and "support", unless the rest of the sentence asks for one value.
    fn adds_another(&self) -> bool {
        let allows_many = |term: &Term| term.class() == Some(Class::Many) && term.clause == self.new.clause;
        let is_a_choice = self.rivalry == ValueConflict::Exclusive
            && self.is_named_in(self.later)
            && (self.changed() || self.is_named_in(self.earlier));
        let asks_for_one = self.rivalry == ValueConflict::Measured
            || is_a_choice
            || self.cues.has_any(&[Cue::Only, Cue::Prefer])
            || self.cues.has(Cue::Is) && self.later.terms.iter().any(Term::has_one_value);
        self.later.cues_in(self.new.clause).has(Cue::Also) || self.later.terms.iter().any(allows_many) && !asks_for_one
    }

    /// The old value was one of a list, or the new one is something that they have, like customers in Brazil.
    fn may_be_one_of_several(&self) -> bool {
        let is_rival = |other: &Term| other.key != self.old.key && rivalry(self.old, other) == Some(self.rivalry);
        let is_had = self.later.cues_in(self.new.clause).has(Cue::Have) && !self.is_named_in(self.later);
        self.earlier.cues_in(self.old.clause).has(Cue::And) && self.earlier.terms.iter().any(is_rival)
            || is_had && self.rivalry != ValueConflict::Measured
    }

    /// Whether a term can make its statement one about something else than the other is.
    fn counts(&self, term: &Term, statement: &Proposition, value: &Term) -> bool {
        // A version goes with its product, and a time with its day.
        let has_a_date = || statement.terms.iter().any(Term::is_date);
        let goes_along = match term.sort {
            TermKind::Number => self.rivalry != ValueConflict::Measured || self.changed() || has_a_date(),
            TermKind::Date => self.rivalry == ValueConflict::Measured || term.class() == Some(Class::Month),
            TermKind::Word => term.set() == Some("day-part") && value.is_date() && self.changed(),
            TermKind::Name => value.joined && !value.is_measured() && !term.given && !term.joined,
            TermKind::Known => term.value_of().any(|own| self.subjects.contains(&own)) && statement.subjects.len() == 1,
            _ => false,
        };
        statement.is_in_reach(term, value.clause)
            && term.key != value.key
            && !goes_along
            && !is_implied(term, &self.subjects)
    }

    /// How far the wording of two statements about the same things may differ.
    fn leeway(&self) -> f32 {
        // A database is named for a reason, while a city or a language turns up in sentences about anything.
        let is_telling =
            self.rivalry == ValueConflict::Exclusive && self.subjects.iter().any(|it| !it.per_thing && !it.personal);
        self.shared + if self.changed() { 1.0 } else { 0.5 } + if is_telling { 2.5 } else { 0.0 }
    }

    /// Whether they are about one thing, although one or both name things of their own.
    fn is_about_the_same(&self, old: Unshared, new: Unshared) -> bool {
        let is_personal = self.subjects.iter().any(|subject| subject.personal);
        // "The frontend builds with Vite" is narrower than it seems, next to "the Java services build with Gradle".
        let names_a_tier = self.comparison.later.own().any(|term| term.set() == Some("tier"));
        match self.rivalry {
            ValueConflict::Loose => false,
            _ if old.things > 0.0 && names_a_tier => false,
            _ if self.is_the_only_one(old, new) => true,
            _ if !self.changed() => {
                !self.comparison.describes_more() && self.comparison.is_reworded(old, new, self.shared / 2.0)
            }
            _ if self.is_news_of_a_figure() && old.things.max(new.things) <= 2.0 => true,
            _ if new.things > 0.0 => self.comparison.is_reworded(old, new, self.shared / 2.0),
            // News of a change tends to be vaguer than the fact was.
            ValueConflict::Exclusive => {
                old.things <= 4.0 && (self.shared >= 1.0 || !is_personal || self.is_a_move(old))
            }
            ValueConflict::Open | ValueConflict::Measured => {
                old.things + (old.wording + new.wording) / 2.0 <= 1.5 * self.shared
            }
        }
    }

    /// A short statement that a number or date has changed, in other words than the fact had.
    fn is_news_of_a_figure(&self) -> bool {
        let comparison = self.comparison;
        let least_cosine = if self.shared >= 1.0 {
            0.45
        } else if self.old.measure.is_some() {
            0.55
        } else {
            0.65
        };
        let is_known =
            |term: &Term| term.concept.is_some() && term.nominal && term.sort == TermKind::Word && !term.is_light();
        let names_other_things = comparison.earlier.own().any(is_known) && comparison.later.own().any(is_known);
        self.rivalry == ValueConflict::Measured
            && self.old.measure == self.new.measure
            && self.changed()
            && self.earlier.terms.len().max(self.later.terms.len()) <= 7
            && comparison.is_as_near_as(least_cosine)
            && !(names_other_things || comparison.describes_differently())
    }

    /// "I've been transferred to Leeds" ends "I teach in York", but not "I was born in York".
    fn is_a_move(&self, old: Unshared) -> bool {
        let is_mine = self.earlier.cues().has(Cue::Me) && self.later.cues().has(Cue::Me);
        let is_another_place = self.comparison.earlier.own().any(|term| term.set() == Some("setting-of-life"));
        is_mine && self.cues.has(Cue::Switch) && old.things <= 1.5 && !is_another_place
    }

    /// A project has one package manager and one CI, however the sentence about it goes on.
    fn is_the_only_one(&self, old_rest: Unshared, new_rest: Unshared) -> bool {
        let (is_named, is_one_sided) = (self.is_named_in(self.later), old_rest.things.min(new_rest.things) == 0.0);
        let is_told = match self.rivalry {
            ValueConflict::Exclusive if self.changed() => is_one_sided || is_named || self.cues.has(Cue::Switch),
            ValueConflict::Exclusive => is_one_sided && is_named,
            _ => is_named && self.changed(),
        };
        let names_another = |statement: &Proposition| {
            !self.is_named_in(statement) && statement.terms.iter().filter_map(Term::names).any(|named| named.sole)
        };
        self.subjects.iter().any(|subject| subject.sole)
            && is_told
            && !self.comparison.later.own().any(|term| term.set().is_some() && self.counts(term, self.later, self.new))
            && !self.comparison.describes_differently()
            && !names_another(self.earlier)
            && !names_another(self.later)
    }
}

pub fn rivalry(old: &Term, new: &Term) -> Option<ValueConflict> {
    match (old.sort, new.sort) {
        // "Never over 100 lines" has a value, while "never touch X" and "never touch Y" are both true.
        (TermKind::Number, TermKind::Number) => {
            let measure_alike = old.measure.zip(new.measure).is_none_or(|(old, new)| old == new);
            (measure_alike && old.stance == new.stance).then_some(ValueConflict::Measured)
        }
        _ if !old.is_held() || !new.is_held() => None,
        (TermKind::Date, TermKind::Date) => Some(ValueConflict::Measured),
        (TermKind::Date, TermKind::Number) | (TermKind::Number, TermKind::Date) => Some(ValueConflict::Loose),
        (TermKind::Known, TermKind::Known) => {
            let exclusive = old.concept.zip(new.concept).is_some_and(|(old, new)| old.excludes(new));
            Some(if exclusive { ValueConflict::Exclusive } else { ValueConflict::Loose })
        }
        (TermKind::Path, TermKind::Path | TermKind::Code) | (TermKind::Code, TermKind::Path) => {
            Some(ValueConflict::Open)
        }
        (TermKind::Known | TermKind::Name | TermKind::Code, TermKind::Known | TermKind::Name | TermKind::Code) => {
            let can_be_many =
                |term: &Term| term.sort == TermKind::Known && term.value_of().all(|it| !it.exclusive && it.personal);
            Some(if can_be_many(old) || can_be_many(new) { ValueConflict::Loose } else { ValueConflict::Open })
        }
        (TermKind::Word, TermKind::Word) => {
            let is_a_time = matches!(old.set(), Some("day-part" | "week-part"));
            (is_a_time && old.set() == new.set()).then_some(ValueConflict::Loose)
        }
        _ => None,
    }
}
