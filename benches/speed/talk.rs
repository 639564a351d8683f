//! Seeded chat text in English and Chinese, from the lists in `phrases.txt`.

use std::collections::HashMap;

use fastrand::Rng;

const SYLLABLES: &[&str] = &[
    "ba", "cor", "dil", "fen", "gra", "hul", "jor", "kes", "lum", "mar", "nov", "pel", "quo", "ris", "sil", "tam",
    "ul", "vek", "wyn", "zor", "an", "bri", "cla", "dov", "el", "fi", "gon", "ith", "lo", "mi", "ox", "tre",
];
const HAN: &str = "青云星海山川风雷松竹梅兰江湖岚霜鹤鹿麟凤玄赤苍碧锦晨岳泉枫潮岩翼";

/// How many names recur. Like a language's words, a few are common and most are not.
const VOCABULARY: f64 = 30_000.0;

pub struct Talk {
    pub random: Rng,
    pub chinese: bool,
    lists: HashMap<&'static str, Vec<&'static str>>,
}

impl Talk {
    pub fn new(seed: u64) -> Self {
        let sections = include_str!("phrases.txt").split("\n[").skip(1).filter_map(|it| it.split_once("]\n"));
        let lists = sections.map(|(name, body)| {
            (name, body.lines().filter(|line| !line.is_empty()).flat_map(|line| line.split(" | ")).collect())
        });
        Self { random: Rng::with_seed(seed), chinese: false, lists: lists.collect() }
    }

    /// A quarter of all conversations are in Chinese.
    pub fn pick_language(&mut self) {
        self.chinese = self.random.u8(..4) == 0;
    }

    /// A phrase from this list.
    pub fn say(&mut self, list: &str) -> String {
        match list {
            "n" => self.random.u32(2..10_000).to_string(),
            "word" => name(self.skewed(VOCABULARY) + SYLLABLES.len()),
            "rare" => name(self.random.usize(1 << 15..1 << 20)),
            "Word" => {
                let word = self.say("word");
                word[..1].to_uppercase() + &word[1..]
            }
            "han" => (0..3).filter_map(|_| HAN.chars().nth(self.random.usize(..HAN.chars().count()))).collect(),
            _ => {
                let translated = self.chinese.then(|| self.lists.get(&*format!("{list}.zh"))).flatten();
                let phrases = translated.unwrap_or_else(|| &self.lists[list]);
                let phrase = phrases[self.random.usize(..phrases.len())];
                self.fill(phrase)
            }
        }
    }

    /// A number below `end`, with a Zipf distribution.
    pub fn skewed(&mut self, end: f64) -> usize {
        (end + 1.0).powf(self.random.f64()) as usize - 1
    }

    pub fn uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.random.u128(..));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    fn fill(&mut self, phrase: &str) -> String {
        let mut pieces = phrase.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for (list, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
            text += &(self.say(list) + rest);
        }
        text.replace("\\n", "\n").replace("\\t", "\t")
    }
}

fn name(number: usize) -> String {
    let digits = std::iter::successors(Some(number), |rest| Some(rest / SYLLABLES.len()).filter(|&rest| rest > 0));
    digits.map(|digit| SYLLABLES[digit % SYLLABLES.len()]).collect()
}
