//! What the classifier learns from: the labelled pairs, variants of them, and the unrelated pairs of daily use.

use std::fs;

use anyhow::Result;
use fastrand::Rng;
use memtail::Kind;
use memtail::internals::classifier::{LABELS, MEMBERS};
use memtail::internals::{Act, Claim, PairFeatures, ParsedClaim, Redactor, Relation, subjects, words};

use crate::alike::{most_alike, term_set};
use crate::labelled::Pair;
use crate::vectors::Vectors;
use crate::written;

/// Each folder, with the weight of its pairs. Many casual pairs can't be told apart by the features.
const FOLDERS: [(&str, f32); 3] = [("plain", 3.0), ("kinds", 3.0), ("casual", 1.5)];

/// The weights of generated examples.
const FRAMED: f32 = 1.2;
const VARIANT: f32 = 0.4;
const UNRELATED: f32 = 0.3;
const OF_A_HISTORY: f32 = 0.6;

/// Statements with a higher cosine may be the same fact, written twice by chance.
const MAY_BE_THE_SAME: f32 = 0.55;

pub struct Filed {
    pub folder: &'static str,
    /// The fold that holds it out: that member of the classifier is not trained on it.
    pub fold: usize,
    pub pair: Pair,
}

pub struct Example {
    pub features: PairFeatures,
    /// Its index in [`LABELS`].
    pub label: usize,
    pub weight: f32,
    pub fold: usize,
}

impl Pair {
    pub fn texts(&self) -> [&str; 2] {
        self.claims.each_ref().map(|claim| &*claim.text)
    }
}

pub fn labelled_pairs() -> Result<Vec<Filed>> {
    let mut filed = Vec::new();
    for (folder, _) in FOLDERS {
        let entries = fs::read_dir(format!("judge/pairs/{folder}"))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        for (file, path) in paths.iter().enumerate() {
            for (line, pair) in Pair::read_all(&fs::read_to_string(path)?)?.into_iter().enumerate() {
                // A casual file says the same things several times, so all of it goes into one fold.
                filed.push(Filed { folder, fold: if folder == "casual" { file } else { line } % MEMBERS, pair });
            }
        }
    }
    Ok(filed)
}

pub fn all(pairs: &[Filed], of_histories: &[Filed], vectors: &mut Vectors) -> Result<Vec<Example>> {
    let mut random = Rng::with_seed(1);
    let mut drafts: Vec<(Pair, f32, usize)> = Vec::new();
    for Filed { folder, fold, pair } in pairs {
        let weight = FOLDERS.iter().find(|(name, _)| name == folder).map_or(1.0, |&(_, weight)| weight);
        drafts.push((pair.clone(), weight, *fold));
        drafts.extend(variants(pair, &mut random).into_iter().map(|variant| (variant, weight * VARIANT, *fold)));
    }
    for (pair, row) in [written::from_frames(&mut random)?, written::from_habits(&mut random)?].concat() {
        drafts.push((misjudged_pair(&pair, &mut random), VARIANT, row % MEMBERS));
        drafts.push((pair, FRAMED, row % MEMBERS));
    }
    drafts.extend(crossed(pairs, vectors, &mut random)?.into_iter().map(|(pair, fold)| (pair, UNRELATED, fold)));
    for Filed { folder, fold, pair } in of_histories {
        match *folder {
            "requests" => drafts.push((pair.clone(), UNRELATED, *fold)),
            _ => drafts.extend([
                (pair.clone(), OF_A_HISTORY, *fold),
                (misjudged_pair(pair, &mut random), OF_A_HISTORY * VARIANT, *fold),
            ]),
        }
    }

    let has_meaning = |pair: &Pair| pair.claims[1].confidence >= Claim::DOUBTFUL;
    vectors.of(drafts.iter().filter(|(pair, ..)| has_meaning(pair)).flat_map(|(pair, ..)| pair.texts()))?;
    let mut examples = Vec::new();
    for (pair, weight, fold) in drafts {
        let mut ways = vec![vec![None, None]];
        if has_meaning(&pair) {
            ways.push(vectors.of(pair.texts())?.into_iter().map(Some).collect());
        }
        let label = LABELS.iter().position(|label| *label == pair.label).unwrap_or_default();
        for vectors in &ways {
            let [earlier, later] = [0, 1].map(|at| ParsedClaim::new(&pair.claims[at], None, vectors[at].clone()));
            let features = PairFeatures::of(&earlier, &later);
            examples.push(Example { features, label, weight: weight / ways.len() as f32, fold });
        }
    }
    Ok(examples)
}

/// The same pair as the judge might have marked it, and others whose label follows from it.
fn variants(pair: &Pair, random: &mut Rng) -> Vec<Pair> {
    let [earlier, later] = &pair.claims;
    let of = |label, earlier: &Claim, later: &Claim| Pair { label, claims: [earlier.clone(), later.clone()] };
    let mut variants = vec![misjudged_pair(pair, random)];
    let weak = Claim { confidence: 0.0, act: Act::State, kind: Kind::Fact, ..later.clone() };
    if ParsedClaim::new(&weak, None, None).may_close() && later.confidence >= Claim::SURE {
        variants.push(of(pair.label, earlier, &weak));
    }
    let is_statement = later.act == Act::State && later.confidence >= Claim::SURE;
    if pair.label == Some(Relation::Repeats) && is_statement {
        variants.push(of(pair.label, later, earlier));
    }
    if random.usize(..12) == 0 {
        let again = if is_statement && random.bool() { later } else { earlier };
        variants.push(of(Some(Relation::Repeats), again, again));
    }
    if let Some(text) = with_another_number(&earlier.text, random).filter(|_| random.usize(..3) == 0) {
        let changed = Claim { text: Redactor::default().redact(&text), ..earlier.clone() };
        variants.push(of(Some(Relation::Replaces), earlier, &changed));
    }
    variants
}

fn misjudged_pair(pair: &Pair, random: &mut Rng) -> Pair {
    Pair { label: pair.label, claims: pair.claims.each_ref().map(|claim| misjudged(claim, random)) }
}

/// The claim with a kind, act or confidence that the judge often gives in place of the right one.
fn misjudged(claim: &Claim, random: &mut Rng) -> Claim {
    let kinds: &[Kind] = match (claim.act, claim.kind) {
        (Act::Finish, _) => &[Kind::Progress, Kind::Progress, Kind::Fact],
        (Act::Retract, _) => &[Kind::Decision, Kind::Fact],
        (_, Kind::Todo) => &[Kind::Todo, Kind::Todo, Kind::Todo, Kind::Decision, Kind::Rule],
        (_, Kind::Progress) => &[Kind::Progress, Kind::Fact, Kind::Decision],
        (_, Kind::Fact) => &[Kind::Fact, Kind::Decision, Kind::Decision, Kind::Rule, Kind::Preference, Kind::Progress],
        _ => &[Kind::Rule, Kind::Preference, Kind::Decision, Kind::Fact],
    };
    let confidence = if random.usize(..4) == 0 { claim.confidence.min(Claim::DOUBTFUL) } else { claim.confidence };
    Claim { act: Act::State, kind: kinds[random.usize(..kinds.len())], confidence, ..claim.clone() }
}

/// Only for a text with one number, late enough in it to be a value and not a thing's name.
fn with_another_number(text: &str, random: &mut Rng) -> Option<String> {
    let start = text.find(|digit: char| digit.is_ascii_digit()).filter(|&start| 2 * start > text.len())?;
    let rest = text[start..].trim_start_matches(|digit: char| digit.is_ascii_digit());
    let number: u64 = text[start..text.len() - rest.len()].parse().ok()?;
    let stands_alone = !text[..start].ends_with(|last: char| last.is_ascii_alphabetic());
    (stands_alone && !rest.contains(|digit: char| digit.is_ascii_digit()))
        .then(|| format!("{}{}{rest}", &text[..start], number + random.u64(1..4)))
}

/// Unrelated pairs: each later statement with earlier ones of other pairs, both those that the index would propose and
/// a random one.
fn crossed(pairs: &[Filed], vectors: &mut Vectors, random: &mut Rng) -> Result<Vec<(Pair, usize)>> {
    let [earlier, later] = [0, 1].map(|side| vectors.of(pairs.iter().map(|filed| filed.pair.texts()[side])));
    let (earlier, later) = (earlier?, later?);
    let earlier_terms: Vec<_> = pairs.iter().map(|filed| term_set(&filed.pair.claims[0].text)).collect();
    // Skip pairs on one exclusive subject: two statements that each name a database would be a real change.
    let [earlier_subjects, later_subjects] = [0, 1].map(|side| {
        let exclusive = |filed: &Filed| {
            subjects(&words(&filed.pair.claims[side].text)).into_iter().filter(|it| it.exclusive).collect()
        };
        pairs.iter().map(exclusive).collect::<Vec<Vec<_>>>()
    });
    let mut crossed = Vec::new();
    for (own, Filed { fold, pair, .. }) in pairs.iter().enumerate() {
        let is_unrelated = |&other: &usize| {
            let is_like = |vector| earlier[other].cosine(vector) > MAY_BE_THE_SAME;
            pairs[other].fold == *fold
                && !is_like(&earlier[own])
                && !is_like(&later[own])
                && !earlier_subjects[other].iter().any(|subject| later_subjects[own].contains(subject))
        };
        let others: Vec<usize> = (0..pairs.len()).filter(is_unrelated).collect();
        let mut chosen =
            most_alike(&pair.claims[1].text, others.iter().map(|&other| (other, &earlier_terms[other])), 2);
        chosen.extend(random.choice(&others));
        // A withdrawal or a report is only ever met by a memory of the kind that it can close.
        let of_same_kind = others.iter().filter(|&&other| pairs[other].pair.claims[0].kind == pair.claims[0].kind);
        chosen.extend(random.choice(of_same_kind.collect::<Vec<_>>()));
        for other in chosen {
            let later =
                if random.usize(..4) == 0 { misjudged(&pair.claims[1], random) } else { pair.claims[1].clone() };
            crossed.push((Pair { label: None, claims: [pairs[other].pair.claims[0].clone(), later] }, *fold));
        }
    }
    Ok(crossed)
}
