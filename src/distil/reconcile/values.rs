//! Whether a later statement gives the same thing another value: "the port is 8080", "the port is 9090".

use super::comparison::{Comparison, Rest, UNRELATED, is_implied, likelihood, weight};
use super::statement::{Cues, Sort, Stance, Statement, Term};
use crate::memory::Link;
use crate::subject::{Class, Cue, Subject};

/// How surely two values can't both be true of one thing.
#[derive(Clone, Copy, PartialEq)]
pub enum Rivalry {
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
    earlier: &'a Statement,
    later: &'a Statement,
    old: &'a Term,
    new: &'a Term,
    rivalry: Rivalry,
    /// Those that both values belong to, or those of the one that is known.
    subjects: Vec<&'static Subject>,
    /// Those around the later value.
    cues: Cues,
    /// The weight of what the two have in common around their values.
    shared: f32,
}

impl Comparison<'_> {
    pub fn new_value(&self) -> Option<f32> {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        // What was turned down before can be chosen now.
        let news = self.later.pairs().filter(|(new, twin)| twin.is_none_or(|twin| new.is_held() && !twin.is_held()));
        let pairs = self.earlier.pairs().flat_map(|old| news.clone().map(move |(new, _)| (old, new)));
        let strengths = pairs.filter_map(|((old, twin), new)| {
            // The old value may come up again as the reason: "SQLite won't cope, so we use Postgres".
            let is_the_reason =
                |twin: &Term| !twin.given && twin.clause != new.clause && new.given && later.complains_in(twin.clause);
            let rivalry = rivalry(old, new).filter(|_| twin.is_none_or(is_the_reason))?;
            let fits = |term: &Term, subject| term.sort != Sort::Known || term.value_of().any(|own| own == subject);
            let subjects = old.value_of().chain(new.value_of()).filter(|&it| fits(old, it) && fits(new, it)).collect();
            let is_around = |(term, twin): &(&Term, Option<&Term>)| {
                twin.is_some_and(|twin| earlier.is_near(term, old.clause) && later.is_near(twin, new.clause))
            };
            let shared = weight(self.earlier.pairs().filter(is_around).map(|(term, _)| term));
            Rivals {
                comparison: self,
                earlier,
                later,
                old,
                new,
                rivalry,
                subjects,
                cues: later.cues_around(new.clause),
                shared,
            }
            .strength()
        });
        strengths.reduce(f32::max)
    }
}

impl Rivals<'_> {
    fn strength(&self) -> Option<f32> {
        let comparison = self.comparison;
        let contrasts = comparison.contrasts_apart_from(
            self.old.set().or(self.old.is_date().then_some("day-part")).filter(|_| self.changed()),
        );
        if contrasts
            || !self.earlier.rests_on(self.old.clause)
            || self.serves_another_subject()
            || self.succeeds_another()
            || comparison.differs_in_person()
            || !self.is_anchored()
            || !self.leaves_no_room_for_both()
        {
            return None;
        }
        let (old_rest, new_rest) = comparison
            .rests(|term| self.counts(term, self.earlier, self.old), |term| self.counts(term, self.later, self.new));
        let (shared, changed) = (self.shared, self.changed());
        if old_rest.things + new_rest.things == 0.0 {
            // A city or a language turns up in sentences about anything, unlike a database.
            let is_telling =
                self.rivalry == Rivalry::Exclusive && self.subjects.iter().any(|it| !it.per_thing && !it.personal);
            let evidence = shared + f32::from(changed) / 2.0 + if is_telling { 2.5 } else { 0.0 };
            return (old_rest.wording + new_rest.wording <= 0.5 + evidence).then_some(Link::CERTAIN);
        }
        // "The frontend builds with Vite" is narrower than it seems, next to "the Java services build with Gradle".
        if old_rest.things > 0.0 && comparison.later.own().any(|term| term.set() == Some("tier")) {
            return None;
        }
        let is_about_the_same = match self.rivalry {
            Rivalry::Loose => false,
            _ if self.is_the_only_one(old_rest, new_rest) => true,
            _ if !changed => comparison.is_reworded(old_rest, new_rest, shared / 3.0),
            Rivalry::Exclusive if new_rest.things == 0.0 => {
                (shared >= 1.0 || !self.subjects.iter().any(|subject| subject.personal)) && old_rest.things <= 4.0
            }
            _ if new_rest.things == 0.0 => {
                old_rest.things + (old_rest.wording + new_rest.wording) / 2.0 <= 1.5 * shared
            }
            _ => comparison.is_reworded(old_rest, new_rest, shared / 2.0),
        };
        is_about_the_same.then(|| likelihood(shared, old_rest, new_rest))
    }

    fn changed(&self) -> bool {
        self.cues.tell_of_change()
    }

    /// Whether anything says what the two are values of.
    fn is_anchored(&self) -> bool {
        let is_far =
            self.comparison.cosine.is_some_and(|cosine| cosine < UNRELATED) && !self.comparison.crosses_languages();
        let is_offered = |statement: &Statement, value: &Term| {
            value.given
                || self.is_named_in(statement)
                || statement.terms.iter().all(|term| {
                    term.key == value.key
                        || is_implied(term, &self.subjects)
                        || term.is_light()
                        || term.sort == Sort::Date
                })
        };
        match self.rivalry {
            Rivalry::Exclusive => {
                self.shared >= 1.0
                    || is_offered(self.later, self.new)
                    || self.cues.has(Cue::Switch) && is_offered(self.earlier, self.old)
            }
            _ if is_far => false,
            Rivalry::Open if self.shared < 1.0 => {
                let (statement, unknown) =
                    if self.old.sort == Sort::Known { (self.later, self.new) } else { (self.earlier, self.old) };
                self.changed() && unknown.given && self.is_named_in(statement)
            }
            _ => self.shared >= 1.0,
        }
    }

    fn is_named_in(&self, statement: &Statement) -> bool {
        statement.terms.iter().filter_map(Term::names).any(|named| self.subjects.contains(&named))
    }

    /// "CI runs on GitHub Actions" is about CI, though that product can deploy too.
    fn serves_another_subject(&self) -> bool {
        [(self.earlier, self.old), (self.later, self.new)].into_iter().any(|(statement, value)| {
            let is_named = |subject| statement.terms.iter().any(|term| term.names() == Some(subject));
            self.rivalry == Rivalry::Exclusive && !self.is_named_in(statement) && value.value_of().any(is_named)
        })
    }

    /// "From MySQL to Postgres" says nothing of MongoDB, where a project can have both.
    fn succeeds_another(&self) -> bool {
        let is_rival = |term: &Term| term.concept.zip(self.new.concept).is_some_and(|(left, new)| left.excludes(new));
        let mut left = self.later.terms.iter().filter(|term| term.stance == Stance::Left && is_rival(term)).peekable();
        let may_have_several = self.subjects.iter().all(|subject| !subject.sole && !subject.personal);
        may_have_several && left.peek().is_some() && left.all(|term| term.key != self.old.key) && self.shared < 1.0
    }

    fn leaves_no_room_for_both(&self) -> bool {
        let (cues, changed) = (self.cues, self.changed());
        // Names and paths turn up anywhere in a sentence. Only one that is given as a value can be a new one.
        let is_offered = self.new.given
            || self.later.terms.iter().any(|term| {
                term.clause == self.new.clause && term.has_one_value() && term.class() != Some(Class::Generic)
            });
        if matches!(self.rivalry, Rivalry::Open | Rivalry::Loose)
            && !(is_offered
                && (self.old.given || self.earlier.terms[0].key == self.old.key || self.old.sort == Sort::Known))
            && self.old.set().is_none()
            && !cues.has(Cue::Only)
        {
            return false;
        }
        if cues.has_any(&[Cue::Switch, Cue::Formerly]) {
            return true;
        }
        let allows_many =
            self.later.terms.iter().any(|term| term.class() == Some(Class::Many) && term.clause == self.new.clause)
                && !cues.has_any(&[Cue::Only, Cue::Prefer])
                && !(cues.has(Cue::Is) && self.later.terms.iter().any(Term::has_one_value))
                && self.rivalry != Rivalry::Measured
                && !(self.rivalry == Rivalry::Exclusive
                    && self.is_named_in(self.later)
                    && (changed || self.is_named_in(self.earlier)));
        if allows_many || self.later.cues_in(self.new.clause).has(Cue::Also) {
            return false;
        }
        let is_rival = |other: &Term| other.key != self.old.key && rivalry(self.old, other) == Some(self.rivalry);
        let is_one_of_a_list =
            self.earlier.cues_in(self.old.clause).has(Cue::And) && self.earlier.terms.iter().any(is_rival);
        let (both_given, mut shared) = (self.old.given && self.new.given, self.comparison.later.shared());
        let both_open = self.earlier.terms[0].key == self.old.key && self.later.terms[0].key == self.new.key;
        // Having customers in one country says nothing of another.
        let has_some = self.rivalry != Rivalry::Measured
            && self.later.cues_in(self.new.clause).has(Cue::Have)
            && !self.is_named_in(self.later);
        match self.rivalry {
            Rivalry::Loose => changed && (both_given || cues.has(Cue::Only) || self.old.set().is_some()),
            _ if changed => true,
            _ if is_one_of_a_list || has_some => false,
            // People have several children and pets, each with a name.
            Rivalry::Open if shared.clone().any(|term| term.set() == Some("person")) => false,
            Rivalry::Open => both_given || both_open && shared.any(Term::has_one_value),
            Rivalry::Measured | Rivalry::Exclusive => true,
        }
    }

    /// Whether a term can make its statement one about something else than the other is.
    fn counts(&self, term: &Term, statement: &Statement, value: &Term) -> bool {
        // A version goes with its product, and a time with its day.
        let has_a_date = || statement.terms.iter().any(Term::is_date);
        let goes_along = match term.sort {
            Sort::Number => self.rivalry != Rivalry::Measured || self.changed() || has_a_date(),
            Sort::Date => self.rivalry == Rivalry::Measured || self.changed() && term.class() == Some(Class::Month),
            Sort::Word => term.set() == Some("day-part") && value.is_date() && self.changed(),
            Sort::Name => value.joined && !value.is_measured() && !term.given && !term.joined,
            Sort::Known => term.value_of().any(|own| self.subjects.contains(&own)) && statement.subjects.len() == 1,
            _ => false,
        };
        statement.is_in_reach(term, value.clause)
            && term.key != value.key
            && !goes_along
            && !is_implied(term, &self.subjects)
    }

    /// A project has one package manager and one CI, however the sentence about it goes on.
    fn is_the_only_one(&self, old_rest: Rest, new_rest: Rest) -> bool {
        let (is_named, is_one_sided) = (self.is_named_in(self.later), old_rest.things.min(new_rest.things) == 0.0);
        let is_told = match self.rivalry {
            Rivalry::Exclusive if self.changed() => is_one_sided || is_named || self.cues.has(Cue::Switch),
            Rivalry::Exclusive => is_one_sided && is_named,
            _ => is_named && self.changed(),
        };
        let names_another = |statement: &Statement| {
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

pub fn rivalry(old: &Term, new: &Term) -> Option<Rivalry> {
    match (old.sort, new.sort) {
        // "Never over 100 lines" has a value, while "never touch X" and "never touch Y" are both true.
        (Sort::Number, Sort::Number) => {
            let measure_alike = old.measure.zip(new.measure).is_none_or(|(old, new)| old == new);
            (measure_alike && old.stance == new.stance).then_some(Rivalry::Measured)
        }
        _ if !old.is_held() || !new.is_held() => None,
        (Sort::Date, Sort::Date) => Some(Rivalry::Measured),
        (Sort::Date, Sort::Number) | (Sort::Number, Sort::Date) => Some(Rivalry::Loose),
        (Sort::Known, Sort::Known) => {
            let exclusive = old.concept.zip(new.concept).is_some_and(|(old, new)| old.excludes(new));
            Some(if exclusive { Rivalry::Exclusive } else { Rivalry::Loose })
        }
        (Sort::Path, Sort::Path | Sort::Code) | (Sort::Code, Sort::Path) => Some(Rivalry::Open),
        (Sort::Known | Sort::Name | Sort::Code, Sort::Known | Sort::Name | Sort::Code) => {
            let can_be_many =
                |term: &Term| term.sort == Sort::Known && term.value_of().all(|it| !it.exclusive && it.personal);
            Some(if can_be_many(old) || can_be_many(new) { Rivalry::Loose } else { Rivalry::Open })
        }
        (Sort::Word, Sort::Word) => {
            let is_a_time = matches!(old.set(), Some("day-part" | "week-part"));
            (is_a_time && old.set() == new.set()).then_some(Rivalry::Loose)
        }
        _ => None,
    }
}
