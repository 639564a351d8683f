//! Scores memories against a prompt.

use std::collections::{HashMap, HashSet};

use super::note::Note;
use super::prompt::Prompt;
use crate::base::id::Id;
use crate::config::Retrieval;
use crate::domain::memory::Kind;
use crate::domain::memory::told::Relevance;
use crate::language::subject::Domain;

/// The weights of a shared word, subject and area.
const WORD: f32 = 0.8;
const NAMED_SUBJECT: f32 = 0.5;
const SUGGESTED_SUBJECT: f32 = 0.4;
const AREA: f32 = 1.3;

/// A prompt with more keys than this shares some with any memory by chance.
const DEFAULT_KEYS: f32 = 12.0;

/// If a prompt's keywords weigh less than this in all, each is scaled up, so that a short prompt can still match.
const FEW_WORDS: f32 = 1.2;

/// The factor on the keyword score when there are no vectors.
const KEYWORDS_ALONE: f32 = 0.5;

/// The factor on the score of a memory about life for a prompt about software, or the reverse.
const OTHER_DOMAIN: f32 = 0.5;

/// The prior for a prompt's mean cosine: that of two unrelated texts, weighed as this many memories.
const CHANCE_COSINE: f32 = 0.08;
const CHANCE_WEIGHT: f32 = 4.0;
/// The most that is subtracted from a cosine. With a higher mean, the memories are probably all relevant.
const MAX_EXCESS: f32 = 0.2;
/// The most memories that are sampled for the mean cosine.
const MAX_SAMPLE: usize = 1000;

/// The least score of a relevant memory. It rises with the number of memories, as the best chance score does. The
/// setting is the value for a dozen.
pub(super) fn threshold(settings: &Retrieval, memories: usize) -> f32 {
    settings.relevance_threshold * (memories.max(2) as f32 / 12.0).powf(0.2).min(1.8)
}

/// Scores the memories, best first, and of equals the later first. If `nearest` is given, a memory that is not in it
/// and shares no keyword with the prompt is left out.
pub(super) fn rank<'a>(
    notes: &[Note<'a>],
    prompt: &Prompt,
    settings: &Retrieval,
    nearest: Option<&HashSet<Id>>,
) -> Vec<(Note<'a>, Relevance)> {
    let keyword_share = settings.keyword_weight / (settings.keyword_weight + settings.vector_weight);
    let baseline = Baseline::of(notes, prompt);
    let may_matter =
        |(note, keyword): &(&Note, f32)| *keyword > 0.0 || nearest.is_none_or(|it| it.contains(&note.memory.id));
    let scored = |(&note, keyword): (&Note<'a>, f32)| {
        let vector = baseline.score(note, prompt);
        let mixed = vector.map(|vector| keyword_share * keyword + (1.0 - keyword_share) * vector);
        // A project can be about life, as a recipe app is.
        let is_apart = note.traits().domain.is_far_from(prompt.domain)
            && (prompt.domain == Domain::Life || note.memory.project.is_none() || note.memory.kind == Kind::Preference);
        let score = mixed.unwrap_or(KEYWORDS_ALONE * keyword) * if is_apart { OTHER_DOMAIN } else { 1.0 };
        (note, Relevance { score, keyword, vector })
    };
    let mut ranked: Vec<_> = notes.iter().zip(keyword_scores(notes, prompt)).filter(may_matter).map(scored).collect();
    ranked.sort_unstable_by(|(a, of_a), (b, of_b)| {
        of_b.score
            .total_cmp(&of_a.score)
            .then_with(|| (b.memory.last_seen, b.memory.id).cmp(&(a.memory.last_seen, a.memory.id)))
    });
    ranked
}

/// Each shared word, subject or area is evidence, the more so the fewer memories have it.
fn keyword_scores(notes: &[Note], prompt: &Prompt) -> Vec<f32> {
    let dilution = (prompt.keys.len() as f32 / DEFAULT_KEYS).sqrt().max(1.0);
    let focus = (FEW_WORDS / prompt.keys.iter().map(|key| key.weight).sum::<f32>()).clamp(1.0, 2.5);
    let mut wanted: Vec<(u32, f32)> = prompt.keys.iter().map(|key| (key.hash, WORD * focus * key.weight)).collect();
    wanted.extend(prompt.subjects.iter().map(|&subject| (subject, NAMED_SUBJECT)));
    wanted.extend(prompt.suggested.iter().map(|&subject| (subject, SUGGESTED_SUBJECT)));
    wanted.extend(prompt.areas.iter().map(|&(area, sureness)| (area, AREA * sureness)));
    let places: HashMap<u32, usize> = wanted.iter().enumerate().map(|(place, &(hash, _))| (hash, place)).collect();
    // A cheap filter, since nearly every keyword of a memory is not in the prompt.
    let mut may_be_wanted = [false; 4096];
    wanted.iter().for_each(|&(hash, _)| may_be_wanted[hash as usize % 4096] = true);

    let mut holders: Vec<Vec<(usize, f32)>> = vec![Vec::new(); wanted.len()];
    for (row, note) in notes.iter().enumerate() {
        let traits = note.traits();
        let sure = traits.keys.iter().map(|key| key.hash).chain(traits.subjects.iter().copied());
        for (hash, sureness) in sure.map(|hash| (hash, 1.0)).chain(traits.areas.iter().copied()) {
            if may_be_wanted[hash as usize % 4096]
                && let Some(&place) = places.get(&hash)
            {
                holders[place].push((row, sureness));
            }
        }
    }

    let mut evidence = vec![0.0; notes.len()];
    // Smooth the count, since among three memories no word is rare or common.
    let total = notes.len() as f32 + 30.0;
    for (&(_, weight), rows) in wanted.iter().zip(&holders) {
        let rarity = (total / rows.len().max(1) as f32).ln() / total.ln();
        rows.iter().for_each(|&(row, sureness)| evidence[row] += weight * sureness * rarity / dilution);
    }
    evidence.into_iter().map(|evidence: f32| 1.0 - (-evidence).exp()).collect()
}

/// The prompt's mean cosine with the memories, which is high for any texts of one language and field. For English and
/// for Chinese memories, it holds the number of cosines and their sum.
struct Baseline([(f32, f32); 2]);

impl Baseline {
    fn of(notes: &[Note], prompt: &Prompt) -> Self {
        let mut by_language = [(0.0, 0.0); 2];
        for &note in notes.iter().step_by(notes.len().div_ceil(MAX_SAMPLE).max(1)) {
            if let Some(cosine) = cosine(note, prompt) {
                let (count, sum) = &mut by_language[usize::from(note.traits().is_chinese)];
                (*count, *sum) = (*count + 1.0, *sum + cosine);
            }
        }
        Self(by_language)
    }

    /// A memory's cosine, less the mean of the others.
    fn score(&self, note: Note, prompt: &Prompt) -> Option<f32> {
        let ((count, sum), cosine) = (self.0[usize::from(note.traits().is_chinese)], cosine(note, prompt)?);
        let usual = (sum - cosine + CHANCE_WEIGHT * CHANCE_COSINE) / (count - 1.0 + CHANCE_WEIGHT);
        Some((cosine - (usual - CHANCE_COSINE / 2.0).min(MAX_EXCESS)).clamp(0.0, 1.0))
    }
}

fn cosine(note: Note, prompt: &Prompt) -> Option<f32> {
    Some(note.vector()?.cosine(prompt.vector.as_ref()?))
}
