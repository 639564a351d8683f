//! Whether a later statement brings an earlier one to an end: withdraws it, finishes it, or reports newer progress.

use super::comparison::{Comparison, Side, is_implied, weight};
use super::statement::Proposition;
use super::term::{Term, TermKind};
use crate::domain::memory::{Kind, Link};
use crate::language::subject::Cue;

const KIND_WORDS: [(Cue, Kind); 4] = [
    (Cue::ADecision, Kind::Decision),
    (Cue::ARule, Kind::Rule),
    (Cue::ATodo, Kind::Todo),
    (Cue::APreference, Kind::Preference),
];

impl Comparison<'_> {
    /// How well a retraction describes the earlier statement, which is of this kind.
    pub fn retraction(&self, kind: Kind) -> Option<f32> {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        let is_topic = topic_of_retraction(later);
        // "The database decision" can mean "we chose Cassandra".
        let is_found = |&(term, counterpart): &(&Term, Option<&Term>)| {
            counterpart.is_some()
                || term.names().is_some_and(|it| earlier.subjects.contains(&it))
                || term.is_light() && is_implied(term, &earlier.subjects)
        };
        let topic = self
            .later
            .pairs()
            .filter(|&(term, counterpart)| is_topic(term) && (counterpart.is_some() || !self.later.is_stray(term)));
        let found = weight(topic.clone().filter(is_found).map(|(term, _)| term));
        let cover = found / weight(topic.clone().map(|(term, _)| term)).max(0.5);
        let names_another = topic.clone().any(|pair| !is_found(&pair) && (pair.0.is_value() || pair.0.set().is_some()));
        if names_another && !self.is_as_near_as(0.6) || self.contrasts() || cover < 1.0 && self.describes_differently()
        {
            return None;
        }
        if later.cues().has(Cue::Everything) {
            return (cover >= 0.75).then_some(Link::CERTAIN);
        }
        let is_near =
            self.is_as_near_as(if found >= 1.0 { 0.45 } else { 0.6 }) && (found > 0.0 || self.crosses_languages());
        let has_a_choice = earlier.terms.iter().any(|term| matches!(term.sort, TermKind::Known | TermKind::Name));
        let is_that_kind = KIND_WORDS.iter().any(|&(cue, named)| {
            later.cues().has(cue)
                && (kind == named || earlier.cues().has(cue) || named == Kind::Decision && has_a_choice)
        });
        let strength = 0.55 * cover
            + 0.25 * f32::from(is_that_kind)
            + 0.08 * self.earlier.cover(|_| true)
            + 0.1 * self.cosine.unwrap_or(0.0).max(0.0);
        (cover > 0.6 || cover >= 0.5 && is_that_kind || is_near && (cover >= 0.3 || self.crosses_languages()))
            .then_some(strength)
    }

    /// How well a report of finished work fits the earlier todo.
    pub fn completion(&self) -> Option<f32> {
        let later = self.later.statement;
        let is_open = |clause| {
            later.cues_in(clause).has_any(&[Cue::Unfinished, Cue::Owed, Cue::Must, Cue::Not, Cue::ATodo, Cue::Position])
                && !is_reported_done(later, clause)
        };
        let reported = |clause: u8| {
            let found = weight(self.later.shared().filter(|term| term.clause == clause));
            (found, self.later.cover(|term| term.clause == clause && !self.later.is_stray(term)), clause)
        };
        let (found, cover, clause) =
            later.clauses().map(reported).max_by(|a, b| a.0.total_cmp(&b.0).then(b.2.cmp(&a.2)))?;
        let is_partial = later.terms.iter().any(|term| term.measure == Some("share") && term.clause == clause);
        let goes_on = later
            .clauses()
            .any(|next| next == clause + 1 && is_open(next) && later.terms.iter().all(|term| term.clause != next));
        if is_open(clause)
            || goes_on
            || is_partial
            || self.contrasts()
            || self.describes_differently()
            || self.names_others()
        {
            return None;
        }
        let task = self.earlier.cover(task_of(self.earlier.statement));
        let is_translated = self.crosses_languages() && self.is_as_near_as(if found >= 1.0 { 0.5 } else { 0.65 });
        let fits = found >= 1.0
            && cover >= 0.5
            && (found >= 2.0 && (cover > 0.6 || task > 0.6)
                || (task >= 0.5 || cover == 1.0 && task >= 0.25) && self.has_the_head())
            || found >= 1.0 && (task >= 0.75 || cover >= 0.3 && task >= 0.3 && self.is_as_near_as(0.6))
            || is_translated;
        // One report can finish several tasks, if it names each in full.
        fits.then(|| {
            if task >= 0.75 && found >= 2.0 {
                Link::CERTAIN
            } else {
                0.4 * (cover + task) + 0.1 * self.cosine.unwrap_or(0.0).max(0.0)
            }
        })
    }

    /// Whether newer progress is about the same work, or says where the work as a whole stands now.
    pub fn newer_progress(&self) -> Option<f32> {
        let (earlier, later) = (self.earlier.statement, self.later.statement);
        let is_word = |term: &Term| term.sort != TermKind::Number;
        let cover = self.earlier.cover(is_word).max(self.later.cover(is_word));
        let (earlier_topic, later_topic) = (topic_of_progress(earlier), topic_of_progress(later));
        let topic_cover = self.earlier.cover(&earlier_topic).max(self.later.cover(&later_topic));
        let opens_both = |(term, counterpart): (&Term, Option<&Term>)| {
            term.weight() == 1.0
                && term.set() != Some("ordinal")
                && earlier_topic(term)
                && counterpart.is_some_and(&later_topic)
        };
        let has_same_topic = topic_cover >= 0.7 && (self.shared() >= 1.5 || self.earlier.pairs().any(opens_both))
            || self.shared() >= 2.0 && cover >= 0.5
            || self.crosses_languages() && self.is_as_near_as(0.65);
        let is_finished =
            earlier.cues().has(Cue::Done) && !earlier.cues().has(Cue::Unfinished) && earlier.terms.iter().all(is_word);
        if has_same_topic
            && !self.contrasts()
            && !self.describes_differently()
            && (!is_finished || self.earlier.cover(is_word) >= 0.6)
        {
            return Some(Link::CERTAIN);
        }
        // The frontend and the backend each have their own position.
        let has_a_tier = |side: &Side| side.own().any(|term| term.set() == Some("tier"));
        let are_positions = earlier.cues().has(Cue::Position) && later.cues().has(Cue::Position);
        (are_positions && !is_finished && !(has_a_tier(&self.earlier) && has_a_tier(&self.later))).then_some(0.3)
    }

    /// Whether each has a name or path that the other lacks: "email Ana", "emailed Bo".
    fn names_others(&self) -> bool {
        let is_name = |term: &Term| {
            matches!(term.sort, TermKind::Known | TermKind::Name | TermKind::Code | TermKind::Path | TermKind::Label)
        };
        let is_task = task_of(self.earlier.statement);
        self.earlier.own().any(|term| is_name(term) && is_task(term)) && self.later.own().any(is_name)
    }

    /// Whether what is shared is more than a describing word: "the migration" is not "the migration guide".
    fn has_the_head(&self) -> bool {
        self.earlier.shared().any(|term| !term.joined)
    }
}

/// Whether a retraction says what it withdraws, unlike "scratch that".
pub fn has_topic(retraction: &Proposition) -> bool {
    retraction.terms.iter().any(topic_of_retraction(retraction))
}

/// The clauses that do the withdrawing name the topic. The others give reasons.
fn topic_of_retraction(statement: &Proposition) -> impl Fn(&Term) -> bool + Clone {
    let withdraws = |clause| {
        statement.cues_in(clause).has_any(&[
            Cue::Withdraw,
            Cue::CalledOff,
            Cue::NoLonger,
            Cue::ADecision,
            Cue::ARule,
            Cue::ATodo,
        ])
    };
    let mut clauses = statement.terms.iter().map(|term| term.clause);
    let topic = clauses.clone().find(|&clause| withdraws(clause)).or(clauses.next());
    let is_all_light = statement.terms.iter().all(|term| Some(term.clause) != topic || term.is_light());
    move |term| Some(term.clause) == topic && (is_all_light || !term.is_light())
}

fn is_reported_done(statement: &Proposition, clause: u8) -> bool {
    let cues = statement.cues_in(clause);
    cues.has(Cue::Done) && !cues.has_any(&[Cue::Unfinished, Cue::Owed, Cue::Must, Cue::Not])
}

/// A todo without its deadline, which follows "before" in English and leads up to it in Chinese.
fn task_of(todo: &Proposition) -> impl Fn(&Term) -> bool {
    let place = todo.terms.iter().position(|term| term.set() == Some("sequence"));
    let deadline = match place {
        Some(place) if todo.chinese => &todo.terms[..=place],
        Some(place) => &todo.terms[place..],
        None => &[],
    };
    let clause = place.map(|place| todo.terms[place].clause);
    let is_deadline =
        move |term: &Term| Some(term.clause) == clause && deadline.iter().any(|part| std::ptr::eq(part, term));
    let is_all_deadline = todo.terms.iter().all(is_deadline);
    move |term| term.sort != TermKind::Date && (is_all_deadline || !is_deadline(term))
}

/// The first run of words, which names the work: "the billing rewrite is half done".
fn topic_of_progress(statement: &Proposition) -> impl Fn(&Term) -> bool {
    let start = statement.terms.iter().take_while(|term| term.sort == TermKind::Number).count();
    let length = statement.terms[start..].iter().take_while(|term| term.joined).count() + 1;
    move |term| {
        statement.terms[start..].iter().take(length).any(|part| std::ptr::eq(part, term))
            && term.sort != TermKind::Number
    }
}
