//! What the classifier sees of a pair. Nothing here decides anything: the weights do.
//!
//! They depend on every feature and on their order, so train again after any change.

use super::ParsedClaim;
use super::alignment::{Alignment, Side, is_shared};
use super::statement::{Sort, Stance, Term};
use crate::domain::memory::{Act, Claim, Kind};
use crate::language::subject::{Concept, Cue, Subject};

/// Spellings share this many rows of weights.
pub const SPELLING_ROWS: usize = 8192;

#[derive(Clone, Debug, Default)]
pub struct PairFeatures {
    /// Each between about 0 and 1, and mostly 0.
    pub measures: Vec<f32>,
    /// The row of each spelling that only one side has.
    pub spellings: Vec<usize>,
}

impl PairFeatures {
    pub fn of(earlier: &ParsedClaim, later: &ParsedClaim) -> Self {
        Self::aligned(earlier, later, &Alignment::of(&earlier.statement, &later.statement))
    }

    pub(super) fn aligned(earlier: &ParsedClaim, later: &ParsedClaim, pair: &Alignment) -> Self {
        let mut features = Self::default();
        features.meaning(earlier.meaning().zip(later.meaning()).map(|(earlier, later)| earlier.cosine(later)));
        for (claim, side, other) in [(earlier, &pair.earlier, &pair.later), (later, &pair.later, &pair.earlier)] {
            features.overlap(side);
            features.subjects(side, other);
            features.grammar(claim, side);
        }
        features.differences(pair);
        features.stances(pair);
        features.patterns(pair);
        features.flags([
            later.is_weak(),
            earlier.confidence < Claim::SURE && later.confidence < Claim::SURE,
            earlier.kind == later.kind,
            earlier.statement.is_chinese != later.statement.is_chinese,
            later.statement.is_chinese,
            later.names_kind() == Some(earlier.kind),
            later.names_kind().is_some_and(|kind| kind != earlier.kind),
        ]);
        for (salt, (own, other)) in [(earlier, later), (later, earlier)].into_iter().enumerate() {
            let alone = own.statement.spellings.iter().filter(|it| !other.statement.spellings.contains(it));
            features.spellings.extend(alone.map(|&spelling| (spelling >> (32 * salt)) as usize % SPELLING_ROWS));
        }
        features
    }

    /// The cosine, as ramps that each rise over a fifth of its range.
    fn meaning(&mut self, cosine: Option<f32>) {
        self.flags([cosine.is_some()]);
        self.measures
            .extend((0..5).map(|step| cosine.map_or(0.0, |it| (5.0 * it - step as f32).clamp(0.0, 1.0) - 0.5)));
    }

    /// How much of one side the other covers, and where the unshared terms are.
    fn overlap(&mut self, side: &Side) {
        let main = side.main_clause;
        self.measures.extend([
            side.coverage(|_| true),
            side.coverage(|term| !term.sort.is_value()),
            side.coverage(|term| term.clause == main),
            side.coverage(|term| term.clause == main && !term.sort.is_value()),
            side.shared().map(|(term, _)| term.rarity).fold(0.0, f32::max),
            amount(side.shared().map(|(term, _)| term)),
            amount(side.alone()),
            amount(side.alone().filter(|term| !term.sort.is_value())),
            amount(side.alone().filter(|term| term.clause == main && !term.sort.is_value())),
            // Terms before the first shared one mostly say which thing is meant.
            amount(leading(side).filter(|term| term.clause == main)),
        ]);
        for sort in Sort::ALL {
            self.flags([side.shared().any(|(term, _)| term.sort == sort)]);
            self.count(side.alone().filter(|term| term.sort == sort));
        }
        let shared: Vec<bool> = side.terms().map(|(_, likeness)| is_shared(likeness)).collect();
        self.count(shared.chunk_by(bool::eq).filter(|run| !run[0]));
        self.count(side.statement.clauses.iter().skip(1));
        let is_beside_shared = |term: &Term, at: usize| side.shared().any(|(it, _)| it.key == term.neighbours[at]);
        let modifiers = || side.alone().filter(|term| is_beside_shared(term, 1));
        self.flags([
            shared.first() == Some(&true),
            shared.last() == Some(&true),
            !shared.contains(&true),
            !shared.contains(&false),
            side.alone().all(|term| term.sort.is_value()),
            side.terms().all(|(term, _)| term.sort.is_value()),
            side.alone().filter(|term| term.sort.is_value()).count() > 1,
            modifiers().any(|term| !term.sort.is_exact()),
            modifiers().any(|term| term.sort.is_exact()),
            side.alone().any(|term| !term.sort.is_value() && is_beside_shared(term, 0)),
            side.alone().any(|term| term.set() == Some("person")),
        ]);
    }

    /// How the lexicon links one side's unshared words to the other's subjects.
    fn subjects(&mut self, side: &Side, other: &Side) {
        let is_others = |subject: &Subject| other.statement.subjects.contains(&subject);
        let concepts = || side.alone().filter_map(|term| term.concept);
        let common = || side.statement.subjects.iter().filter(|subject| is_others(subject));
        self.flags([
            concepts().filter_map(Concept::names).any(is_others),
            concepts().flat_map(Concept::value_of).any(is_others),
            concepts().flat_map(Concept::near).any(is_others),
            common().any(|subject| subject.exclusive),
            common().any(|subject| subject.personal),
            common().any(|subject| !subject.exclusive),
        ]);
        self.count(side.statement.subjects.iter().filter(|subject| !is_others(subject)));
    }

    /// One side's cues, act and kind.
    fn grammar(&mut self, claim: &ParsedClaim, side: &Side) {
        use Cue::*;
        let in_main_clause = side.statement.clauses.get(side.main_clause).copied().unwrap_or_default();
        self.flags(Cue::ALL.iter().map(|&cue| side.statement.has(cue)));
        self.flags(
            [Not, NoLonger, Switch, Now, Also, Is, Use, Done, Unfinished, CalledOff, May]
                .map(|cue| in_main_clause.has(cue)),
        );
        self.flags([
            side.statement.tells_of_change(),
            claim.act == Act::Retract,
            claim.act == Act::Finish,
            claim.act == Act::State && claim.kind == Kind::Todo,
            claim.act == Act::State && claim.kind == Kind::Progress,
            claim.act == Act::State && matches!(claim.kind, Kind::Rule | Kind::Preference),
        ]);
    }

    /// How the earlier statement's unshared terms relate to the later's.
    fn differences(&mut self, pair: &Alignment) {
        let differences: Vec<_> = pair.differences().collect();
        let any = |holds: &dyn Fn(&Term, &Term) -> bool| differences.iter().any(|&(old, new)| holds(old, new));
        let concepts = |holds: &dyn Fn(&Concept, &Concept) -> bool| {
            any(&|old, new| old.concept.zip(new.concept).is_some_and(|(old, new)| holds(old, new)))
        };
        let are_rivals = |holds: fn(&Subject) -> bool| {
            concepts(&|old, new| {
                old.excludes(new) && old.value_of().any(|it| holds(it) && new.value_of().any(|of| of == it))
            })
        };
        let quantities =
            || differences.iter().filter_map(|(old, new)| old.quantity.as_ref().zip(new.quantity.as_ref()));
        let are_values = |old: &Term, new: &Term| old.sort.is_value() && new.sort.is_value();
        let follow_alike = |old: &Term, new: &Term| old.neighbours[0] == new.neighbours[0] && old.neighbours[0] != 0;
        let lead_alike = |old: &Term, new: &Term| old.neighbours[1] == new.neighbours[1] && old.neighbours[1] != 0;
        let end_alike = |old: &Term, new: &Term| old.neighbours[1] == 0 && new.neighbours[1] == 0;
        let is_leading = |side, term: &Term| leading(side).any(|it| it.key == term.key);
        let both_lead = |old: &Term, new: &Term| is_leading(&pair.earlier, old) && is_leading(&pair.later, new);
        let shares_any = pair.later.shared().next().is_some();

        self.flags(Sort::ALL.map(|sort| any(&|old, new| old.sort == sort && new.sort == sort)));
        self.flags([
            are_rivals(|_| true),
            are_rivals(|subject| subject.sole),
            are_rivals(|subject| subject.per_thing),
            are_rivals(|subject| subject.personal),
            concepts(&|old, new| !old.excludes(new) && old.value_of().any(|it| new.value_of().any(|of| of == it))),
            any(&|old, new| old.sort == Sort::Qualifier && old.set() == new.set()),
            quantities().any(|(old, new)| old.measure.is_some() && old.measure == new.measure),
            quantities().any(|(old, new)| old.measure.is_none() && new.measure.is_none()),
            quantities().any(|(old, new)| old.measure.zip(new.measure).is_some_and(|(old, new)| old != new)),
            quantities().any(|(old, new)| old.number == new.number),
            quantities().any(|(old, new)| old.number.contains('.') && new.number.contains('.')),
            any(&are_values),
            any(&|old, new| are_values(old, new) && follow_alike(old, new)),
            any(&|old, new| are_values(old, new) && lead_alike(old, new)),
            any(&|old, new| are_values(old, new) && end_alike(old, new)),
            any(&|old, new| !are_values(old, new) && follow_alike(old, new)),
            any(&|old, new| !are_values(old, new) && lead_alike(old, new)),
            shares_any && any(&both_lead),
            shares_any && any(&|old, new| old.sort == new.sort && old.sort.is_value() && both_lead(old, new)),
        ]);
    }

    /// Whether each side affirms or denies the shared terms.
    fn stances(&mut self, pair: &Alignment) {
        use Stance::*;
        for stances in [
            (Affirmed, Affirmed),
            (Affirmed, Denied),
            (Affirmed, Former),
            (Denied, Affirmed),
            (Denied, Denied),
            (Denied, Former),
        ] {
            let terms = || {
                pair.earlier.shared().filter(move |(old, new)| (old.stance, new.stance) == stances).map(|(old, _)| old)
            };
            self.measures.push(amount(terms()));
            self.flags([terms().any(|term| term.sort.is_value())]);
        }
        for side in [&pair.earlier, &pair.later] {
            self.measures
                .extend([Denied, Former].map(|stance| amount(side.alone().filter(|term| term.stance == stance))));
            self.flags([side.alone().any(|term| term.sort.is_value() && term.stance == Affirmed)]);
        }
    }

    /// Combinations of the other features, which are too rare in training for a small network to find by itself.
    fn patterns(&mut self, pair: &Alignment) {
        let Alignment { earlier, later } = pair;
        let changes = later.statement.tells_of_change();
        let frames =
            [earlier, later].map(|side| side.coverage(|term| !term.sort.is_value() && term.clause == side.main_clause));
        let swap = pair.differences().find(|(old, new)| old.sort == new.sort && old.sort.is_value());
        let are_rivals = pair
            .differences()
            .any(|(old, new)| old.concept.zip(new.concept).is_some_and(|(old, new)| old.excludes(new)));
        let turned = amount(
            earlier
                .shared()
                .filter(|(old, new)| (old.stance == Stance::Affirmed) != (new.stance == Stance::Affirmed))
                .map(|it| it.0),
        );
        let coverages = [earlier, later].map(|side| side.coverage(|term| term.clause == side.main_clause));
        for (factor, shares) in [
            (swap.is_some().into(), frames),
            (are_rivals.into(), frames),
            (changes.into(), frames),
            (turned, coverages),
        ] {
            self.measures.extend([shares[0], shares[1], shares[0] * shares[1]].map(|share| factor * share));
        }
        // A value comes after what it is the value of, and a label before: "the port is 12", "room 12 is locked".
        let following = earlier.terms().skip_while(|(term, _)| swap.is_none_or(|(old, _)| old.key != term.key));
        self.measures.push(amount(following.filter(|&(_, likeness)| is_shared(likeness)).map(|(term, _)| term)));
        let [of_earlier, of_later] = [earlier, later].map(|side| side.alone().any(|term| term.set() == Some("person")));
        self.flags([
            changes && are_rivals,
            changes && swap.is_some(),
            swap.is_some_and(|(old, _)| earlier.shared().any(|(term, _)| term.key == old.neighbours[0])),
            swap.is_some() && earlier.shared().any(|(term, _)| term.sort == Sort::Many),
            of_earlier || of_later,
        ]);
    }

    fn flags(&mut self, flags: impl IntoIterator<Item = bool>) {
        self.measures.extend(flags.into_iter().map(f32::from));
    }

    fn count<T>(&mut self, items: impl Iterator<Item = T>) {
        self.measures.push(saturated(items.count() as f32));
    }
}

/// The terms that come before the first shared one.
fn leading<'a>(side: &Side<'a>) -> impl Iterator<Item = &'a Term> {
    side.terms().take_while(|&(_, likeness)| !is_shared(likeness)).map(|(term, _)| term)
}

fn amount<'a>(terms: impl Iterator<Item = &'a Term>) -> f32 {
    saturated(terms.map(|term| term.rarity).sum())
}

/// Squashes a count: 1 stays 1, and no number reaches 2.
fn saturated(number: f32) -> f32 {
    2.0 * number / (1.0 + number)
}

impl Term {
    fn set(&self) -> Option<&'static str> {
        self.concept?.set
    }
}
