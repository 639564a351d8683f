//! Whether a file says what a memory does, or the opposite.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{InstructionFile, Instructions};
use crate::base::id::{Id, IdMap};
use crate::base::pattern::Pattern;
use crate::domain::memory::{Memory, Relation};
use crate::language::{subject, text};
use crate::pipeline::distil::reconcile::{ParsedClaim, relate};
use crate::redact::Redacted;

/// How many of a file's sentences a memory is weighed against: those that share the most words with it.
const MAX_RIVALS: usize = 6;

/// The confidence needed to report a contradiction. It is higher than for closing a memory, as each line is a chance of
/// error.
const SURELY_CONTRADICTS: f32 = 0.85;

static WORD: Pattern = Pattern::new(&[r"\p{Han}", r"[^\s\p{Han}，。、；：！？（）「」“”]+"]);
static ADDS_NOTHING: Pattern = Pattern::new(&[
    r"^(?:important: ?|we (?:must |should )?|you (?:must|should) |(?:make sure|be sure|remember) to )+",
    r"(?:^| )(?:please|pls|always|the)\b",
    r"\bin this (?:repo|repository|project|codebase)\b",
    r" here[.!]?$",
    r"^(?:请|我们|在?(?:本|这个)(?:项目|仓库)[里中]?[，,]?|一律|始终|务必|必须)+",
]);
static PROHIBITION: Pattern = Pattern::new(&[r"\b(?:do not|don['’]?t|never)\b", "^请?(?:不要|禁止|不许|请勿)"]);

/// One line of an instruction file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileLine {
    pub file: PathBuf,
    pub number: usize,
    pub text: String,
}

#[derive(Debug, Default)]
pub(super) struct Comparison {
    /// For each wording, the index of the first instruction that has it.
    wordings: IdMap<usize>,
    sentences: OnceLock<Vec<FileSentence>>,
    /// By a hash of a memory's text, the index of the instruction that it contradicts.
    contradicted: Mutex<IdMap<Option<usize>>>,
}

#[derive(Debug)]
struct FileSentence {
    instruction: usize,
    text: String,
    keys: HashSet<String>,
}

/// A hash that ignores only case, punctuation, markup and words such as "please". A looser match could wrongly keep a
/// memory from being told.
pub fn wording_of(text: &str) -> Id {
    let folded = text::fold(text).replace(['`', '\\'], "");
    let plain = PROHIBITION.replace_all(&folded, "not");
    let plain = ADDS_NOTHING.replace_all(&plain, "");
    let words = WORD.find_iter(&plain).flat_map(|word| word.as_str().split([',', ';', '(', ')']));
    let words = words.map(|word| word.trim_end_matches(['.', '!']).trim_matches([':', '"', '\'', '*']));
    Id::of(words.filter(|word| !word.is_empty()))
}

impl Comparison {
    pub fn with(contents: &Instructions) -> Self {
        let mut wordings = IdMap::default();
        for (place, instruction) in contents.all.iter().enumerate().rev() {
            let alone = instruction.alone.iter().flat_map(|alone| sentences(alone).chain([&**alone]));
            wordings.extend(alone.chain([&*instruction.text]).map(|words| (wording_of(words), place)));
        }
        Self { wordings, ..Self::default() }
    }
}

impl InstructionFile {
    pub(super) fn has(&self, wording: Id) -> bool {
        self.comparison.wordings.contains_key(&wording)
    }

    /// The line that has this [wording](wording_of).
    pub fn line_saying(&self, wording: Id) -> Option<FileLine> {
        self.comparison.wordings.get(&wording).map(|&place| self.line(place))
    }

    /// The line that contradicts a memory.
    pub fn line_against(&self, memory: &Memory) -> Option<FileLine> {
        let mut known = self.comparison.contradicted.lock();
        known.entry(Id::of([&*memory.text])).or_insert_with(|| self.contradicted_by(memory)).map(|it| self.line(it))
    }

    fn contradicted_by(&self, memory: &Memory) -> Option<usize> {
        let all = self.comparison.sentences.get_or_init(|| {
            let texts = self.contents.all.iter().map(|it| it.alone.as_ref().unwrap_or(&it.text)).enumerate();
            let texts = texts.flat_map(|(place, text)| sentences(text).map(move |sentence| (place, sentence)));
            texts.map(|(instruction, text)| FileSentence { instruction, text: text.into(), keys: keys(text) }).collect()
        });
        let own = keys(&memory.text);
        let shared = all.iter().map(|sentence| (Reverse(sentence.keys.intersection(&own).count()), sentence));
        // Two long sentences need more than one word in common to be compared.
        let is_rival = |shared: usize, its: usize| shared > 0 && 3 * shared >= its.min(own.len());
        let mut rivals: Vec<_> = shared.filter(|&(Reverse(shared), it)| is_rival(shared, it.keys.len())).collect();
        rivals.sort_by_key(|&(shared, _)| shared);

        let later = ParsedClaim::of_memory(memory);
        let weighed = rivals.into_iter().take(MAX_RIVALS).filter_map(|(_, sentence)| {
            let text = Redacted::stored(sentence.text.clone());
            let line = Memory { id: Id::default(), text, last_seen: Timestamp::UNIX_EPOCH, ..memory.clone() };
            Some((relate(&ParsedClaim::of_memory(&line), &later)?, sentence.instruction))
        });
        let (link, place) = weighed.max_by(|(a, _), (b, _)| a.strength.total_cmp(&b.strength))?;
        let contradicts = matches!(link.relation, Relation::Replaces | Relation::Retracts);
        (contradicts && link.strength >= SURELY_CONTRADICTS).then_some(place)
    }

    fn line(&self, place: usize) -> FileLine {
        let instruction = &self.contents.all[place];
        FileLine { file: self.path.clone(), number: instruction.line, text: instruction.text.clone() }
    }
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text::sentences(text).into_iter().map(|range| &text[range])
}

fn keys(text: &str) -> HashSet<String> {
    let words = subject::words(text);
    let subjects = subject::subjects(&words).into_iter().map(|subject| subject.name.to_owned());
    words.iter().filter(|word| word.is_content()).map(|word| word.key()).chain(subjects).collect()
}
