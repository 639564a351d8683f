//! Whether a later statement changes an earlier one, or says the same again.
//!
//! Each test gives a link's strength: [`Link::CERTAIN`] where the two are plainly about the same thing, and less
//! where the later one is vaguer, so that it can mean only its best match.

use super::comparison::{Comparison, Rest, is_implied, weight};
use super::statement::{Sort, Stance, Term};
use crate::memory::Link;
use crate::subject::{Class, Cue, Subject};

/// How surely two values can't both be true of one thing.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rivalry {
    /// Only if the speaker says that one took the other's place: two medicines.
    Loose,
    /// If they stand in the same place: two paths, or names that the lexicon lacks.
    Open,
    /// Two numbers or dates.
    Measured,
    /// Two databases.
    Exclusive,
}

impl Comparison<'_> {
    /// The same thing gets another value: "the port is 8080", "the port is 9090".
    pub fn new_value(&self) -> Option<f32> {
        // What was turned down before can be chosen now.
        let is_new = |&(term, twin): &(&Term, Option<&Term>)| twin.is_none_or(|twin| term.is_held() && !twin.is_held());
        let news = self.later.pairs().filter(is_new).map(|(term, _)| term);
        let pairs = self.earlier.own().flat_map(|old| news.clone().map(move |new| (old, new)));
        pairs.filter_map(|(old, new)| self.takes_the_place(old, new, rivalry(old, new)?)).reduce(f32::max)
    }

    fn takes_the_place(&self, old: &Term, new: &Term, rivalry: Rivalry) -> Option<f32> {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        let changed = later.tells_of_change();
        let subjects = subjects_at_stake(old, new);
        let is_named = |terms: &[Term]| terms.iter().any(|term| term.names().is_some_and(|it| subjects.contains(&it)));
        let shared = self.shared();
        let is_anchored = shared >= 1.0
            || rivalry == Rivalry::Exclusive
            || changed && rivalry == Rivalry::Open && (is_named(&earlier.terms) || is_named(&later.terms));
        let contrasts = self.contrasts() && !(old.set().is_some() && old.set() == new.set());
        if !is_anchored || contrasts || self.differs_in_person() || !self.is_meant_to_replace(old, new, rivalry) {
            return None;
        }

        // A version goes with its product, and a time with its day.
        let goes_along = |term: &Term| match term.sort {
            Sort::Number => true,
            Sort::Date => rivalry == Rivalry::Measured,
            _ => term.is_value() && [old, new].iter().any(|value| value.joined && term.sort == Sort::Name),
        };
        let counts =
            |term: &Term, value: &Term| term.key != value.key && !is_implied(term, &subjects) && !goes_along(term);
        let (old_rest, new_rest) = self.rests(
            |term| earlier.is_in_reach(term, old.clause) && counts(term, old),
            |term| later.is_in_reach(term, new.clause) && counts(term, new),
        );
        let wording = old_rest.wording + new_rest.wording;
        if old_rest.things + new_rest.things == 0.0 {
            return (changed || wording <= 1.0 + shared / 2.0).then_some(Link::CERTAIN);
        }
        let is_personal = subjects.iter().any(|subject| subject.personal);
        let is_about_the_same = match rivalry {
            Rivalry::Loose => false,
            _ if !changed => self.is_reworded(old_rest, new_rest, shared / 4.0),
            _ if new_rest.things == 0.0 => !is_personal || shared >= 1.0,
            _ => self.is_reworded(old_rest, new_rest, shared / 2.0),
        };
        is_about_the_same.then(|| likelihood(shared, old_rest, new_rest))
    }

    /// Whether the wording leaves no room for both values.
    fn is_meant_to_replace(&self, old: &Term, new: &Term, rivalry: Rivalry) -> bool {
        let cues = self.later.statement.cues();
        if cues.has_any(&[Cue::Switch, Cue::Formerly]) {
            return true;
        }
        let shares = |class| self.later.shared().any(|term| term.class() == Some(class));
        let allows_many = self.later.statement.terms.iter().any(|term| term.class() == Some(Class::Many));
        let adds = self.later.statement.cues_in(new.clause).has(Cue::Also)
            || allows_many && rivalry != Rivalry::Measured && !cues.has_any(&[Cue::Only, Cue::Prefer]);
        let is_one_of_a_list = self.earlier.statement.cues_in(old.clause).has(Cue::And)
            && self
                .earlier
                .statement
                .terms
                .iter()
                .any(|other| other.key != old.key && self::rivalry(old, other) == Some(rivalry));
        let changed = self.later.statement.tells_of_change();
        !adds
            && match rivalry {
                Rivalry::Loose => changed && (old.given && new.given || cues.has(Cue::Only) || old.set().is_some()),
                _ if changed => true,
                _ if is_one_of_a_list => false,
                Rivalry::Open => {
                    let is_about_somebody = self.later.shared().any(|term| term.set() == Some("person"));
                    let has_one_value = shares(Class::Attribute)
                        || self.later.shared().any(|term| term.names().is_some_and(|it| it.exclusive));
                    !is_about_somebody && (old.given && new.given || has_one_value && old.given == new.given)
                }
                Rivalry::Measured | Rivalry::Exclusive => true,
            }
    }

    /// Whether a few things that only one side names are more likely another wording than another matter.
    fn is_reworded(&self, old: Rest, new: Rest, most: f32) -> bool {
        let has_set_word = |side: &super::comparison::Side| side.own().any(|term| term.set().is_some());
        let narrows = has_set_word(&self.later) || self.describes_differently();
        let is_one_sided = old.things.min(new.things) == 0.0;
        !narrows && old.things.max(new.things) <= most && (is_one_sided || self.is_as_near_as(0.8))
    }

    /// What was held is denied or given up, or the other way round: "add a header", "no more headers".
    pub fn reversal(&self) -> Option<f32> {
        if self.contrasts() || self.differs_in_person() {
            return None;
        }
        let reversed = self
            .later
            .pairs()
            .filter_map(|(new, old)| Some((old?, new)))
            .filter(|(old, new)| old.is_held() != new.is_held());
        reversed.filter_map(|(old, new)| self.reverses(old, new)).reduce(f32::max)
    }

    fn reverses(&self, old: &Term, new: &Term) -> Option<f32> {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        // "Never commit without tests" agrees with "test before you commit", and "no tabs" with "no tabs, ever".
        let after = self
            .later
            .pairs()
            .filter(|(term, _)| term.clause == new.clause)
            .skip_while(|(term, _)| term.key != new.key);
        let agrees = |(term, twin): (&Term, Option<&Term>)| twin.is_some_and(|twin| twin.is_held() == term.is_held());
        let keeps_the_value = self
            .later
            .pairs()
            .any(|pair| pair.0.is_value() && pair.0.is_held() && agrees(pair) && rivalry(old, pair.0).is_some());
        let is_condition = later.cues_in(new.clause).has_any(&[Cue::Without, Cue::Unless])
            || earlier.cues_in(old.clause).has_any(&[Cue::Without, Cue::Unless]);
        if keeps_the_value || (is_condition || !new.is_value() && !later.chinese) && after.clone().any(agrees) {
            return None;
        }

        let subjects: Vec<&Subject> = old.value_of().collect();
        let counts = |term: &Term| {
            !is_implied(term, &subjects) && rivalry(old, term).is_none() && (old.is_held() || term.sort != Sort::Number)
        };
        let in_later = |term: &Term| later.is_in_reach(term, new.clause) && counts(term);
        let (old_rest, mut new_rest) =
            self.rests(|term| earlier.is_in_reach(term, old.clause) && counts(term), in_later);
        if !new.is_value() {
            // "Don't use tabs" is no reversal of "use spaces": what is denied has to be what was held.
            new_rest.things +=
                weight(self.later.own().filter(|term| in_later(term) && term.is_value() && !term.is_held()));
        }
        let shared = weight(self.later.shared().filter(|term| later.is_in_reach(term, new.clause)));
        let changed = later.tells_of_change();
        let is_same_matter = old_rest.things + new_rest.things == 0.0 && shared >= 1.0;
        if is_same_matter {
            return (changed
                || new_rest.wording + old_rest.wording <= shared / 2.0 + 0.5 && new_rest.wording <= shared / 2.0)
                .then_some(Link::CERTAIN);
        }
        let is_a_product = matches!(old.sort, Sort::Known | Sort::Name | Sort::Code)
            && subjects.iter().all(|subject| !subject.exclusive || !subject.personal);
        let covers_it = if !old.is_held() {
            // Allowing something in general lifts no narrower ban.
            changed && shared >= 2.0 * old_rest.things.max(new_rest.things)
        } else if new_rest.things == 0.0 {
            (changed || new_rest.wording <= shared / 2.0)
                && (is_a_product || shared >= 2.0 || changed && shared >= old_rest.things)
        } else {
            changed && self.is_reworded(Rest::default(), new_rest, shared / 2.0) && old_rest.things <= shared
        };
        // Giving up a product ends all that was said of it.
        let ends_all = new.stance == Stance::Left && is_a_product && new_rest.things == 0.0;
        covers_it.then(|| if ends_all { Link::CERTAIN } else { likelihood(shared, old_rest, new_rest) })
    }

    /// The same words in another order: "lint before you test", "test before you lint".
    pub fn new_order(&self) -> Option<f32> {
        let is_a_sequence = self.later.shared().any(|term| term.set() == Some("sequence"));
        let has_same_words = self.earlier.own().chain(self.later.own()).next().is_none();
        let after_the_cue =
            |terms: &[Term]| Some(terms.iter().skip_while(|term| term.set() != Some("sequence")).nth(1)?.key);
        let (earlier, later) = (&self.earlier.statement.terms, &self.later.statement.terms);
        let is_swapped = after_the_cue(earlier).zip(after_the_cue(later)).is_some_and(|(old, new)| old != new);
        let agrees = self.later.pairs().all(|(term, twin)| twin.is_some_and(|twin| twin.is_held() == term.is_held()));
        (is_a_sequence && has_same_words && is_swapped && agrees && !self.crosses_languages()).then_some(Link::CERTAIN)
    }

    /// Both say the same, though one may say more.
    pub fn repeat(&self) -> Option<f32> {
        let shared = self.shared();
        let disagrees =
            self.later.pairs().any(|(term, twin)| twin.is_some_and(|twin| twin.is_held() != term.is_held()));
        let denies = |terms: &[Term]| terms.iter().any(|term| !term.is_held());
        let holds_a_shared_value = self.later.shared().any(|term| term.is_value() && term.is_held());
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        let differs_in_polarity = denies(&earlier.terms) != denies(&later.terms) && !holds_a_shared_value;
        if disagrees || differs_in_polarity || self.contrasts() || !self.has_values_in_order() {
            return None;
        }
        let subjects: Vec<&Subject> = self.later.shared().flat_map(Term::value_of).collect();
        let counts = |term: &Term| !is_implied(term, &subjects) || term.is_value() || term.set().is_some();
        let (old_rest, new_rest) = self.rests(counts, counts);
        let has_own_value = |side: &super::comparison::Side| side.own().any(Term::is_value);
        let wording = old_rest.wording.min(new_rest.wording) + old_rest.wording.max(new_rest.wording) / 2.0;
        let is_same = old_rest.things + new_rest.things == 0.0
            && !(has_own_value(&self.earlier) && has_own_value(&self.later))
            && (shared >= 1.0 && wording <= shared / 3.0 || wording <= shared + 1.0 && self.is_as_near_as(0.85));
        is_same.then(|| likelihood(shared, old_rest, new_rest))
    }

    /// "8080 goes to 80" is not "80 goes to 8080".
    fn has_values_in_order(&self) -> bool {
        let values: Vec<(&Term, Option<&Term>)> =
            self.later.pairs().filter(|(term, _)| term.is_value() && term.is_held()).collect();
        let place = |twin: Option<&Term>| {
            self.earlier.statement.terms.iter().position(|term| Some(term.key) == twin.map(|it| it.key))
        };
        let is_swapped = |pair: &[(&Term, Option<&Term>)]| {
            rivalry(pair[0].0, pair[1].0).is_some()
                && place(pair[0].1).zip(place(pair[1].1)).is_some_and(|(first, second)| first > second)
        };
        let is_a_list =
            self.later.statement.cues().has(Cue::And) && self.later.statement.terms.len() <= values.len() + 1;
        let is_identical = self.earlier.statement.terms.iter().map(|term| term.key).eq(self
            .later
            .statement
            .terms
            .iter()
            .map(|term| term.key));
        is_a_list || is_identical || !values.windows(2).any(is_swapped)
    }
}

fn rivalry(old: &Term, new: &Term) -> Option<Rivalry> {
    // "Never over 100 lines" has a value; "never touch X" and "never touch Y" are both true.
    let are_chosen = old.is_held() && new.is_held();
    match (old.sort, new.sort) {
        (Sort::Number, Sort::Number) => {
            let measure_alike = old.measure.zip(new.measure).is_none_or(|(old, new)| old == new);
            (measure_alike && old.stance == new.stance).then_some(Rivalry::Measured)
        }
        _ if !are_chosen => None,
        (Sort::Date, Sort::Date) => Some(Rivalry::Measured),
        (Sort::Date, Sort::Number) | (Sort::Number, Sort::Date) => Some(Rivalry::Loose),
        (Sort::Known, Sort::Known) => {
            let exclusive = old.value_of().any(|own| own.exclusive && new.value_of().any(|other| own == other));
            Some(if exclusive { Rivalry::Exclusive } else { Rivalry::Loose })
        }
        (Sort::Known | Sort::Name | Sort::Code, Sort::Known | Sort::Name | Sort::Code) => {
            let can_be_many = |term: &Term| {
                term.sort == Sort::Known && term.value_of().all(|subject| !subject.exclusive && subject.personal)
            };
            Some(if can_be_many(old) || can_be_many(new) { Rivalry::Loose } else { Rivalry::Open })
        }
        (Sort::Word, Sort::Word) => {
            let is_a_time = matches!(old.set(), Some("day-part" | "week-part"));
            (is_a_time && old.set() == new.set()).then_some(Rivalry::Loose)
        }
        _ => None,
    }
}

/// The subjects that both values belong to, or those of the one that is known.
fn subjects_at_stake(old: &Term, new: &Term) -> Vec<&'static Subject> {
    let fits = |term: &Term, subject: &Subject| term.sort != Sort::Known || term.value_of().any(|own| own == subject);
    old.value_of().chain(new.value_of()).filter(|subject| fits(old, subject) && fits(new, subject)).collect()
}

/// Below certainty, and the higher the more of the two is shared.
fn likelihood(shared: f32, old: Rest, new: Rest) -> f32 {
    0.9 * (shared + 1.0) / (shared + 1.0 + old.things + new.things + (old.wording + new.wording) / 2.0)
}
