//! Whether a later statement turns an earlier one round: "add a header", "no more headers".

use super::comparison::{Comparison, Side, Unshared, is_implied, likelihood, weight};
use super::statement::Proposition;
use super::term::{Polarity, Term, TermKind};
use super::values::rivalry;
use crate::domain::memory::Link;
use crate::language::subject::{Class, Cue, Subject};

impl Comparison<'_> {
    /// What was held is denied or given up, or the other way round.
    pub fn reversal(&self) -> Option<f32> {
        if self.contrasts() || self.differs_in_person() || self.is_unrelated() {
            return None;
        }
        let pairs = self.later.pairs().filter_map(|(new, old)| Some((old?, new)));
        let reversed = pairs.filter(|(old, new)| {
            old.is_held() != new.is_held()
                && self.earlier.statement.rests_on(old.clause)
                && !self.still_agrees(old, new)
        });
        reversed.filter_map(|(old, new)| self.reverses(old, new)).reduce(f32::max)
    }

    /// The same words in another order: "lint before you test", "test before you lint".
    pub fn new_order(&self) -> Option<f32> {
        let second = |statement: &Proposition| {
            Some(statement.terms.iter().skip_while(|term| term.set() != Some("sequence")).nth(1)?.key)
        };
        let is_swapped = second(self.earlier.statement)? != second(self.later.statement)?;
        let has_same_words = self.earlier.pairs().chain(self.later.pairs()).all(agrees);
        (is_swapped && has_same_words && !self.crosses_languages()).then_some(Link::CERTAIN)
    }

    /// "Never commit without tests" agrees with "test before you commit".
    fn still_agrees(&self, old: &Term, new: &Term) -> bool {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        let is_condition = [later.cues_in(new.clause), earlier.cues_in(old.clause)]
            .iter()
            .any(|cues| cues.has_any(&[Cue::Without, Cue::Unless]));
        let mut from_there = self
            .later
            .pairs()
            .filter(|(term, _)| term.clause == new.clause)
            .skip_while(|(term, _)| term.key != new.key);
        (is_condition || !new.is_value() && !later.chinese) && from_there.any(agrees)
    }

    fn reverses(&self, old: &Term, new: &Term) -> Option<f32> {
        let subjects: Vec<&Subject> = old.value_of().collect();
        let (old_rest, new_rest) = self.rests_around(old, new, &subjects);
        let shared = weight(self.later.shared().filter(|term| self.later.statement.is_in_reach(term, new.clause)));
        let changed = self.later.statement.cues_around(new.clause).tell_of_change();
        let says_little_else = new_rest.wording <= shared / 2.0 + f32::from(changed) / 2.0
            && (old.is_value() || old_rest.wording <= shared + 0.5);
        // One common word in common makes a reversal only of statements that say nothing more.
        let is_all_there_is = |side: &Side| weight(side.own()) <= f32::from(changed) * 1.5;
        let ends_a_habit =
            new.stance == Polarity::Left && weight(self.earlier.own()) <= 3.5 && self.is_as_near_as(0.45);
        if !old.is_value()
            && shared < 1.5
            && !(is_all_there_is(&self.later)
                && (is_all_there_is(&self.earlier)
                    || ends_a_habit
                    || old.names().is_some_and(|it| it.personal) && changed))
        {
            return None;
        }
        if old_rest.things + new_rest.things == 0.0 && shared >= 1.0 {
            return says_little_else.then_some(Link::CERTAIN);
        }
        let is_a_product = matches!(old.sort, TermKind::Known | TermKind::Name | TermKind::Code | TermKind::Path)
            && !subjects.iter().any(|subject| subject.exclusive && subject.personal);
        let covers_it = if !old.is_held() {
            // Allowing something in general lifts no narrower ban.
            changed && shared >= 2.0 * old_rest.things.max(new_rest.things)
        } else if new_rest.things == 0.0 {
            says_little_else
                && (is_a_product && (changed || old_rest.things <= 2.0)
                    || shared >= old_rest.things / if changed { 3.0 } else { 2.0 }
                        && shared >= if changed { 1.0 } else { 2.0 })
        } else {
            changed && self.is_reworded(Unshared::default(), new_rest, shared / 2.0) && old_rest.things <= shared
        };
        // Giving up a product ends all that was said of it.
        let ends_all = new.stance == Polarity::Left && is_a_product && new_rest.things == 0.0;
        covers_it.then(|| if ends_all { Link::CERTAIN } else { likelihood(shared, old_rest, new_rest) })
    }

    fn rests_around(&self, old: &Term, new: &Term, subjects: &[&'static Subject]) -> (Unshared, Unshared) {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        let is_successor =
            |term: &Term| new.is_value() && (rivalry(old, term).is_some() || rivalry(term, new).is_some());
        let counts = |term: &Term| !(is_successor(term) || old.is_held() && is_implied(term, subjects));
        let in_earlier = |term: &Term| earlier.is_in_reach(term, old.clause) && counts(term);
        let in_later = |term: &Term| later.is_in_reach(term, new.clause) && counts(term);
        let (mut old_rest, mut new_rest) = self.rests(in_earlier, in_later);
        // "Don't indent with tabs" is no reversal of "indent with spaces", nor "no coffee after six" of "coffee".
        let narrows = |term: &&Term| term.is_value() && !term.is_held() && (!new.is_value() || term.is_measured());
        old_rest.things += self.earlier.own().filter(narrows).filter(|term| in_earlier(term)).count() as f32;
        new_rest.things += self.later.own().filter(narrows).filter(|term| in_later(term)).count() as f32;
        // Nor is "stop sending logs" one of "keep logs".
        let dislikes = self.later.own().any(|term| term.class() == Some(Class::Many) && term.names().is_none())
            && subjects.iter().all(|it| !it.personal);
        if self.shared() < 2.0
            && (old_rest.wording > 0.0 && !new.is_value() || dislikes && new.stance == Polarity::Denied)
        {
            new_rest.things += new_rest.wording;
        }
        (old_rest, new_rest)
    }
}

fn agrees((term, counterpart): (&Term, Option<&Term>)) -> bool {
    counterpart.is_some_and(|counterpart| counterpart.is_held() == term.is_held())
}
