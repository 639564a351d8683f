//! The part of a reply that gives the cause and the fix.

use super::answers::WeighedTerm;
use crate::base::pattern::Pattern;
use crate::language::text;
use crate::pipeline::digest::{self, Form, Sentence};

/// An assistant puts its result first, so this share of the room goes to the opening.
const OPENING_SHARE: f32 = 0.65;
/// A longer block of code is a listing, whose start says what it is.
const MAX_CODE_LINES: usize = 4;
/// The bonus for a sentence that explains, on the scale of the weights of the prompt's terms.
const EXPLAINS: f32 = 0.8;

pub static EXPLANATION: Pattern = Pattern::new(&[
    r"\b(?:because|cause[ds]?|reason|culprit|turns out|due to|so that|that's why|fix(?:ed)?|solution|workaround|the (?:issue|problem|bug))\b",
    "原因|因为|由于|根因|导致|所以|问题(?:是|在|出)|解决|修复|改[成为用]",
]);

/// The passage on one line, in about `bytes`. Empty if the reply only acknowledges or announces.
pub fn of(reply: &str, terms: &[WeighedTerm], bytes: usize) -> String {
    let mut sentences = digest::sentences_and_code(reply);
    let mut code_lines = 0;
    sentences.retain(|sentence| {
        code_lines = if sentence.form == Form::Code { code_lines + 1 } else { 0 };
        code_lines <= MAX_CODE_LINES && !digest::is_filler(sentence)
    });

    let (mut taken, mut room) = (vec![false; sentences.len()], bytes);
    let mut take = |index: usize, keep_free: usize| {
        let Some(sentence) = sentences.get(index).filter(|_| !taken[index]) else { return true };
        taken[index] = sentence.text.len() + keep_free < room || index == 0;
        room = room.saturating_sub(if taken[index] { sentence.text.len() + 1 } else { 0 });
        taken[index]
    };
    let keep_free = ((1.0 - OPENING_SHARE) * bytes as f32) as usize;
    let opening = (0..sentences.len()).take_while(|&index| take(index, keep_free)).count();
    let mut rest: Vec<(usize, f32)> =
        (opening..sentences.len()).map(|index| (index, worth(&sentences[index], terms))).collect();
    rest.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (index, _) in rest {
        // What a heading or a lead-in announces comes after it.
        if take(index, 0) && matches!(sentences[index].form, Form::Heading | Form::LeadIn) {
            take(index + 1, 0);
        }
    }

    let mut passage = String::new();
    for (index, sentence) in sentences.iter().enumerate().filter(|&(index, _)| taken[index]) {
        passage += match index.checked_sub(1).map(|before| (taken[before], &sentences[before])) {
            None => "",
            Some((false, _)) => " … ",
            Some((_, before)) if before.text.ends_with(['.', '!', '?', ':', '。', '！', '？', '：']) => " ",
            Some((_, before)) if before.form == Form::Heading => ": ",
            Some(_) => "; ",
        };
        let line = &sentence.text[..sentence.text.floor_char_boundary(bytes)];
        passage += &if sentence.form == Form::Code { format!("`{line}`") } else { line.to_owned() };
    }
    passage
}

fn worth(sentence: &Sentence, terms: &[WeighedTerm]) -> f32 {
    let held = text::index_terms(&sentence.text);
    let shared: f32 = terms.iter().filter(|term| held.contains(&term.term)).map(|term| term.weight).sum();
    shared + if EXPLANATION.is_match(&text::fold(&sentence.text)) { EXPLAINS } else { 0.0 }
}
