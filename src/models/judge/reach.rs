//! Decides whether a statement holds in every project. A rule that leaks into another project does more harm than a
//! taste that has to be said twice, so this takes evidence in the words, beside the network's opinion.

use std::sync::LazyLock;

use regex::Regex;

use super::class::WordClass::*;
use super::words::{has, words_of};
use crate::base::pattern;
use crate::language::text::fold;

/// The network's least confidence for a global memory: about the user's health or family, on a personal subject, and
/// with only an "I" or a "my".
const MIN_CHANCE_IF_PRIVATE: f32 = 0.25;
const MIN_CHANCE_IF_PERSONAL: f32 = 0.55;
const MIN_CHANCE_IF_FIRST_PERSON: f32 = 0.75;

/// Lets the assistant do something, or do it unchecked.
static PERMISSION: LazyLock<Regex> = LazyLock::new(|| {
    let english = r"feel free|go ahead|(you|u) (can|may)( |$)|allowed|permission|fine to|ok(ay)? to|straight|directly|automatically|auto-|force|sudo|yolo|(without|no need|(don.?t|not|never|stop|skip)( need| have| bother)?)( to| for)? (ask|check|confirm|wait|approv|review|prompt)";
    let chinese = "(不用|不必|无需|不需要|不要|别)再?(问|确认|等|请示|经过|跟我|和我)|直接[推提删改合执跑装部发覆动干做]|可以|允许|随便|尽管|自[己行](决定|看着)|自动";
    pattern::regex(&format!("{english}|{chinese}"))
});

pub fn holds_everywhere(text: &str, chance: f32) -> bool {
    is_said_to_hold_everywhere(text) || is_about_the_person(text, chance) && !PERMISSION.is_match(&fold(text))
}

pub fn is_said_to_hold_everywhere(text: &str) -> bool {
    let words = words_of(text);
    // "Not in all projects" says the opposite.
    words
        .iter()
        .position(|word| word.class == Everywhere)
        .is_some_and(|at| !has(&words[at.saturating_sub(2)..at], &[Not]))
}

fn is_about_the_person(text: &str, chance: f32) -> bool {
    let words = words_of(text);
    let written = |class| words.iter().filter(move |word| word.class == class).map(|word| &text[word.range.clone()]);
    let names_this_project = has(&words, &[Here]) || written(Path).any(|path| path.trim_matches('/').contains('/'));
    let is_first_person = has(&words, &[My]) || written(I).any(|word| !word.eq_ignore_ascii_case("me"));
    let least = if is_first_person && has(&words, &[Body, Kin]) {
        MIN_CHANCE_IF_PRIVATE
    } else if has(&words, &[Like, Life, Body, Kin, Job, Food, Gear, Place, Usually, Answer]) {
        MIN_CHANCE_IF_PERSONAL
    } else if is_first_person && !has(&words, &[Task, Trouble, Moment]) {
        MIN_CHANCE_IF_FIRST_PERSON
    } else {
        return false;
    };
    chance >= least && !names_this_project
}
