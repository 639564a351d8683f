//! Whether two statements say the same, though one may say more.

use super::comparison::{Comparison, Side, is_implied, likelihood};
use super::statement::Proposition;
use super::term::{Term, TermKind};
use super::values::rivalry;
use crate::language::subject::{Cue, Subject};

impl Comparison<'_> {
    pub fn repeat(&self) -> Option<f32> {
        if self.disagrees() || self.contrasts() || !self.has_values_in_order() {
            return None;
        }
        let subjects: Vec<&Subject> = self.later.shared().flat_map(Term::value_of).collect();
        let counts = |term: &Term| !is_implied(term, &subjects) || term.is_value() || term.set().is_some();
        let (old_rest, new_rest) = self.rests(counts, counts);
        let has_own_value = |side: &Side| side.own().any(Term::is_value);
        let (shared, least, most) =
            (self.shared(), old_rest.wording.min(new_rest.wording), old_rest.wording.max(new_rest.wording));
        let has_substance = shared >= 2.0
            || self.later.shared().any(Term::is_value)
            || most == 0.0 && self.earlier.statement.cues() == self.later.statement.cues()
            || self.is_as_near_as(0.8);
        let is_same = has_substance
            && old_rest.things + new_rest.things == 0.0
            && !(has_own_value(&self.earlier) && has_own_value(&self.later))
            && (shared >= 1.0 && 3.0 * least + most <= shared
                || least + most <= shared + 2.0 && self.is_as_near_as(0.85));
        is_same.then(|| likelihood(shared, old_rest, new_rest))
    }

    fn disagrees(&self) -> bool {
        let holds_a_shared_value = self.later.shared().any(|term| term.is_value() && term.is_held());
        // "Use pnpm" and "use pnpm, not npm" agree.
        let denies = |statement: &Proposition| {
            statement.terms.iter().any(|term| !(term.is_held() || holds_a_shared_value && term.sort == TermKind::Known))
        };
        self.later
            .pairs()
            .any(|(term, counterpart)| counterpart.is_some_and(|counterpart| counterpart.is_held() != term.is_held()))
            || denies(self.earlier.statement) != denies(self.later.statement)
    }

    /// "8080 goes to 80" is not "80 goes to 8080", while a plain list can be in any order.
    fn has_values_in_order(&self) -> bool {
        let (earlier, later) = (&self.earlier.statement.terms, &self.later.statement.terms);
        let values: Vec<&Term> = self.later.shared().filter(|term| term.is_value() && term.is_held()).collect();
        let place = |value: &Term| earlier.iter().position(|term| term.is_same(value));
        let is_swapped = |pair: &[&Term]| rivalry(pair[0], pair[1]).is_some() && place(pair[0]) > place(pair[1]);
        self.later.statement.cues().has(Cue::And) && later.len() <= values.len() + 1
            || earlier.iter().map(|term| term.key).eq(later.iter().map(|term| term.key))
            || !values.windows(2).any(is_swapped)
    }
}
