//! Scores memories against a prompt.

use std::collections::HashMap;

use super::catalog::Note;
use super::prompt::Prompt;
use crate::config::Retrieval;
use crate::told::Relevance;

/// What sharing a subject counts for, beside the weights of shared words.
const NAMED_SUBJECT: f32 = 1.0;
const SUGGESTED_SUBJECT: f32 = 0.6;

/// A prompt with more keys than this shares some with any memory by chance.
const USUAL_KEYS: f32 = 12.0;

/// Without vectors, keywords alone have to reach the same threshold.
const KEYWORDS_ALONE: f32 = 0.5;

/// The best first. Of two that score the same, the later comes first.
pub(super) fn rank<'a>(notes: &[Note<'a>], prompt: &Prompt, settings: &Retrieval) -> Vec<(Note<'a>, Relevance)> {
    let keyword_share = settings.keyword_weight / (settings.keyword_weight + settings.vector_weight);
    let scores = keyword_scores(notes, prompt).into_iter().zip(vector_scores(notes, prompt));
    let relevance = |(keyword, vector): (f32, Option<f32>)| {
        let mixed = vector.map(|vector| keyword_share * keyword + (1.0 - keyword_share) * vector);
        Relevance { score: mixed.unwrap_or(KEYWORDS_ALONE * keyword), keyword, vector }
    };
    let mut ranked: Vec<_> = notes.iter().copied().zip(scores.map(relevance)).collect();
    ranked.sort_unstable_by(|(a, of_a), (b, of_b)| {
        of_b.score
            .total_cmp(&of_a.score)
            .then_with(|| (b.memory.last_seen, b.memory.id).cmp(&(a.memory.last_seen, a.memory.id)))
    });
    ranked
}

/// Each shared word or subject is evidence, the more so the fewer memories have it.
fn keyword_scores(notes: &[Note], prompt: &Prompt) -> Vec<f32> {
    let dilution = (prompt.keys.len() as f32 / USUAL_KEYS).sqrt().max(1.0);
    let mut wanted: Vec<(u32, f32)> = prompt.keys.iter().map(|key| (key.hash, key.weight)).collect();
    wanted.extend(prompt.subjects.iter().map(|&subject| (subject, NAMED_SUBJECT)));
    wanted.extend(prompt.suggested.iter().map(|&subject| (subject, SUGGESTED_SUBJECT)));
    let places: HashMap<u32, usize> = wanted.iter().enumerate().map(|(place, &(hash, _))| (hash, place)).collect();
    // Nearly every key of a memory is not in the prompt, and this says so without hashing.
    let mut may_be_wanted = [false; 4096];
    wanted.iter().for_each(|&(hash, _)| may_be_wanted[hash as usize % 4096] = true);

    let mut holders: Vec<Vec<usize>> = vec![Vec::new(); wanted.len()];
    for (row, note) in notes.iter().enumerate() {
        let traits = note.traits();
        let hashes = traits.keys.iter().map(|key| key.hash).chain(traits.subjects.iter().copied());
        for place in hashes.filter(|&hash| may_be_wanted[hash as usize % 4096]).filter_map(|hash| places.get(&hash)) {
            holders[*place].push(row);
        }
    }

    let mut evidence = vec![0.0; notes.len()];
    // As if there were some more memories, since among three no word is rare or common.
    let total = notes.len() as f32 + 30.0;
    for (&(_, weight), rows) in wanted.iter().zip(&holders) {
        let rarity = (total / rows.len().max(1) as f32).ln() / total.ln();
        rows.iter().for_each(|&row| evidence[row] += weight * rarity / dilution);
    }
    evidence.into_iter().map(|evidence: f32| 1.0 - (-evidence).exp()).collect()
}

fn vector_scores(notes: &[Note], prompt: &Prompt) -> Vec<Option<f32>> {
    notes.iter().map(|note| Some(note.vector()?.cosine(prompt.vector.as_ref()?).max(0.0))).collect()
}
