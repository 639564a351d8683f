//! Text to token numbers, for the two schemes that BERT models use: SentencePiece unigrams and WordPiece.
//!
//! The vocabulary is a finite-state map. For 250,000 pieces it loads in a millisecond and takes 3 MB, where a
//! general tokenizer library takes most of a second and 250 MB.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use fst::raw::{Fst, Output};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use spm_precompiled::Precompiled;
use unicode_normalization::UnicodeNormalization;

use super::file::{PartWriter, Parts};
use crate::base::id::Id;
use crate::base::pattern;

/// SentencePiece's score for a character that it has no piece for, counted from its worst piece.
const UNKNOWN_PENALTY: f32 = 10.0;

/// WordPiece gives up on longer words.
const MAX_WORD: usize = 100;

pub struct Tokenizer {
    rules: Rules,
    pieces: Fst<Vec<u8>>,
    /// By token, for unigrams.
    scores: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Rules {
    first: u32,
    last: u32,
    unknown: u32,
    scheme: Scheme,
}

#[derive(Serialize, Deserialize)]
enum Scheme {
    Unigram { normalizer: Precompiled, unknown_score: f32 },
    WordPiece { lowercase: bool, strip_accents: bool },
}

impl Tokenizer {
    pub fn read(parts: &mut Parts) -> Result<Self> {
        Ok(Self { rules: parts.json()?, pieces: Fst::new(parts.bytes()?)?, scores: parts.floats()? })
    }

    pub fn id(&self) -> Id {
        Id::of([self.pieces.as_bytes()])
    }

    /// At most `limit` tokens, including the special tokens at both ends.
    pub fn encode(&self, text: &str, limit: usize) -> Vec<u32> {
        let mut tokens = vec![self.rules.first];
        match &self.rules.scheme {
            Scheme::Unigram { normalizer, unknown_score } => {
                let text = normalizer.normalize_string(text);
                for word in
                    text.split(|letter: char| letter.is_whitespace() || letter == '▁').filter(|word| !word.is_empty())
                {
                    self.push_unigrams(&format!("▁{word}"), *unknown_score, &mut tokens);
                }
            }
            Scheme::WordPiece { lowercase, strip_accents } => {
                for word in WORD.find_iter(&clean(text, *lowercase, *strip_accents)) {
                    tokens.extend(self.word_pieces(word.as_str()).unwrap_or_else(|| vec![self.rules.unknown]));
                }
            }
        }
        tokens.truncate(limit - 1);
        tokens.push(self.rules.last);
        tokens
    }

    /// The split with the best total score, by Viterbi.
    fn push_unigrams(&self, word: &str, unknown_score: f32, tokens: &mut Vec<u32>) {
        // For each end: the best score, and the start and token of its last piece.
        let mut best = vec![(f64::NEG_INFINITY, 0, self.rules.unknown); word.len() + 1];
        best[0].0 = 0.0;
        for (start, letter) in word.char_indices() {
            let known =
                self.prefixes(&word[start..]).map(|(length, token)| (length, token, self.scores[token as usize]));
            for (length, token, score) in known.chain([(letter.len_utf8(), self.rules.unknown, unknown_score)]) {
                let total = best[start].0 + f64::from(score);
                if total > best[start + length].0 {
                    best[start + length] = (total, start, token);
                }
            }
        }
        let (mut backwards, mut end) = (Vec::new(), word.len());
        while end > 0 {
            backwards.push(best[end].2);
            end = best[end].1;
        }
        backwards.dedup_by(|a, b| *a == self.rules.unknown && a == b);
        tokens.extend(backwards.iter().rev());
    }

    /// The longest piece each time, if pieces cover the word.
    fn word_pieces(&self, word: &str) -> Option<Vec<u32>> {
        if word.chars().count() > MAX_WORD {
            return None;
        }
        let (mut tokens, mut rest, mut mark) = (Vec::new(), word, "");
        while !rest.is_empty() {
            let marked = format!("{mark}{rest}");
            let (length, token) = self.prefixes(&marked).last().filter(|&(length, _)| length > mark.len())?;
            tokens.push(token);
            (rest, mark) = (rest.get(length - mark.len()..)?, "##");
        }
        Some(tokens)
    }

    /// The length and token of each piece that the text starts with, shortest first.
    fn prefixes(&self, text: &str) -> impl Iterator<Item = (usize, u32)> {
        let (mut node, mut output) = (self.pieces.root(), Output::zero());
        let step = move |(place, byte)| {
            let transition = node.transition(node.find_input(byte)?);
            (node, output) = (self.pieces.node(transition.addr), output.cat(transition.out));
            Some(node.is_final().then(|| (place + 1, output.cat(node.final_output()).value() as u32)))
        };
        text.bytes().enumerate().map_while(step).flatten()
    }
}

/// To BERT, each punctuation mark and each Han character is a word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let alone = r"\p{P}[:punct:]\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2fa1f}";
    pattern::regex(&format!(r"[{alone}]|[^\s{alone}]+"))
});

fn clean(text: &str, lowercase: bool, strip_accents: bool) -> String {
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"[\p{Cc}\p{Cf}\p{Co}\x{fffd}--\t\n\r]"));
    static ACCENT: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"\p{Mn}"));
    let mut text = UNSEEN.replace_all(text, "").into_owned();
    if strip_accents {
        text = ACCENT.replace_all(&text.nfd().collect::<String>(), "").into_owned();
    }
    if lowercase { text.chars().flat_map(char::to_lowercase).collect() } else { text }
}

/// The parts of a `tokenizer.json` that matter here.
#[derive(Deserialize)]
struct Published<'a> {
    normalizer: Value,
    added_tokens: Vec<Added>,
    #[serde(borrow)]
    model: PublishedModel<'a>,
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    content: String,
}

#[derive(Deserialize)]
struct PublishedModel<'a> {
    #[serde(borrow)]
    vocab: &'a RawValue,
}

/// Borrowed where it has no escapes, which spares 250,000 allocations.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct VocabularyPiece<'a>(#[serde(borrow)] Cow<'a, str>);

/// Converts a `tokenizer.json` to what [`Tokenizer::read`] reads.
pub fn prepare(json: &str, vocabulary_size: usize, out: &mut PartWriter) -> Result<()> {
    let Published { normalizer, added_tokens, model } = serde_json::from_str(json)?;
    let mut steps = normalizer["normalizers"].as_array().into_iter().flatten().chain([&normalizer]);
    let (mut pieces, mut scores): (Vec<(VocabularyPiece, u32)>, Vec<f32>) = Default::default();
    let scheme = if normalizer["type"] == "BertNormalizer" {
        pieces.extend(serde_json::from_str::<BTreeMap<VocabularyPiece, u32>>(model.vocab.get())?);
        let lowercase = normalizer["lowercase"] == true;
        Scheme::WordPiece { lowercase, strip_accents: normalizer["strip_accents"].as_bool().unwrap_or(lowercase) }
    } else if let Some(step) = steps.find(|step| step["type"] == "Precompiled") {
        let scored: Vec<(VocabularyPiece, f32)> = serde_json::from_str(model.vocab.get())?;
        (pieces, scores) = scored.into_iter().zip(0..).map(|((piece, score), token)| ((piece, token), score)).unzip();
        let unknown_score = scores.iter().copied().fold(0.0, f32::min) - UNKNOWN_PENALTY;
        Scheme::Unigram { normalizer: serde_json::from_str(&step.to_string())?, unknown_score }
    } else {
        bail!("only WordPiece and SentencePiece unigram tokenizers are supported");
    };
    let special = |names: [&str; 2]| {
        let found = added_tokens.iter().find(|added| names.contains(&&*added.content));
        found.map(|added| added.id).with_context(|| format!("it has no {} token", names[0]))
    };
    let (first, last) = (special(["[CLS]", "<s>"])?, special(["[SEP]", "</s>"])?);
    let rules = Rules { first, last, unknown: special(["[UNK]", "<unk>"])?, scheme };
    let mut tokens = pieces.iter().map(|(_, token)| *token).chain([first, last, rules.unknown]);
    ensure!(tokens.all(|token| (token as usize) < vocabulary_size), "it has more tokens than the model");

    // Drop the special tokens, so that `[SEP]` typed in a chat is ordinary text.
    pieces.retain(|(_, token)| ![first, last, rules.unknown].contains(token));
    pieces.sort_unstable();
    pieces.dedup_by(|a, b| a.0 == b.0);
    out.json(&rules)?;
    out.bytes(Fst::from_iter_map(pieces.iter().map(|(piece, token)| (&*piece.0, u64::from(*token))))?.as_bytes())?;
    out.floats(&scores)
}
