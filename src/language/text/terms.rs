//! The terms that keyword search works on: English stems, and single characters and pairs of them in scripts whose
//! words are not set apart. Pairs find a word whatever a dictionary would make of the text around it.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use rust_stemmers::{Algorithm, Stemmer};

use super::{fold, is_han};

/// Longer runs are hashes and encoded data, which nobody types into a search.
const MAX_WORD: usize = 64;

const MAX_RECENT_STEMS: usize = 3500;

/// Characters that are only grammar when they stand alone. In a bigram they can still be part of a word.
const STOP_CHARACTERS: &str =
    "的了是在我你他她它们这那吗呢吧啊呀哦嘛么什和与及或也都就还又很把被给让对从到有个着过得地之其而且但请";

static STOP_WORDS: LazyLock<HashSet<&str, RandomState>> = LazyLock::new(|| {
    "a about after again all also am an and any are as at be because been before being both but by can could d did do \
     does doing for from had has have having he her here hers him his how i if in into is it its just ll m me my of on \
     or our ours please re s she should so some such t than that the their them then there these they this those to \
     too us ve very was we were what when where which while who whom why will with would you your yours"
        .split_whitespace()
        .collect()
});

/// In the order of the text, repeats included.
pub fn terms(text: &str) -> Vec<String> {
    let folded = fold(text);
    let mut terms = Vec::new();
    for run in runs(&folded).map(|range| &folded[range]) {
        if run.starts_with(is_unspaced) {
            push_characters_and_pairs(run, &mut terms);
        } else if run.len() <= MAX_WORD && !STOP_WORDS.contains(run) {
            terms.push(stem(run));
        }
    }
    terms
}

/// What terms are made from: each run of letters and digits, cut where the script changes to an unspaced one or back.
pub fn runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(char::is_alphanumeric)?;
        let unspaced = text[start..].starts_with(is_unspaced);
        let length = text[start..].find(|next: char| !next.is_alphanumeric() || is_unspaced(next) != unspaced);
        end = length.map_or(text.len(), |length| start + length);
        Some(start..end)
    })
}

/// The stem of a folded English word.
pub fn stem(word: &str) -> String {
    thread_local! {
        /// Stemming takes far longer than a lookup, and a few thousand words make up most of any text.
        static RECENT: RefCell<HashMap<Box<str>, Box<str>, RandomState>> = RefCell::default();
    }
    RECENT.with_borrow_mut(|recent| {
        if let Some(stem) = recent.get(word) {
            return stem.to_string();
        }
        if recent.len() == MAX_RECENT_STEMS {
            recent.clear();
        }
        let stem = Stemmer::create(Algorithm::English).stem(word).into_owned();
        recent.insert(word.into(), (*stem).into());
        stem
    })
}

/// Chinese, Japanese, Thai and Lao have no spaces, and Korean joins particles to its words.
pub fn is_unspaced(character: char) -> bool {
    is_han(character) || matches!(character, '\u{e01}'..='\u{eff}' | '\u{3041}'..='\u{30ff}' | '\u{ac00}'..='\u{d7a3}')
}

/// A text's terms, then the words inside its camelCase names, so that "user name" finds `getUserName`.
///
/// Stored indexes depend on these, since erasing a turn repeats them. A change needs a new index.
pub fn index_terms(text: &str) -> Vec<String> {
    let mut inner_words = String::new();
    for name in text.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|name| name.len() <= MAX_WORD) {
        let humps =
            name.as_bytes().chunk_by(|before, letter| !(before.is_ascii_lowercase() && letter.is_ascii_uppercase()));
        // JavaScript and GitHub are single words.
        if humps.clone().count() > 1 + usize::from(name.starts_with(char::is_uppercase)) {
            inner_words.extend(humps.flat_map(|hump| hump.iter().chain(b" ")).map(|&letter| char::from(letter)));
        }
    }
    let mut all = terms(text);
    all.extend(terms(&inner_words));
    all
}

fn push_characters_and_pairs(run: &str, terms: &mut Vec<String>) {
    let mut previous: Option<(char, bool)> = None;
    for character in run.chars() {
        let grammar = STOP_CHARACTERS.contains(character);
        if let Some((before, _)) = previous.filter(|&(_, grammar_before)| !(grammar && grammar_before)) {
            terms.push([before, character].iter().collect());
        }
        if !grammar {
            terms.push(character.to_string());
        }
        previous = Some((character, grammar));
    }
}

#[cfg(test)]
mod tests {
    use super::terms;

    #[test]
    fn mixed_text_gives_stems_unigrams_and_bigrams() {
        assert_eq!(terms("The Tests 用ｐｎｐｍ的測試"), ["test", "用", "pnpm", "的测", "测", "测试", "试"]);
    }

    #[test]
    fn japanese_and_korean_give_characters_and_pairs() {
        assert_eq!(
            terms("APIを叩く ﾃｽﾄ 서버를").join(" "),
            "api を を叩 叩 叩く く テ テス ス スト ト 서 서버 버 버를 를"
        );
    }

    /// Stored indexes, tombstones and weights depend on the stemmer's and the Chinese converter's output.
    #[test]
    fn stems_and_simplified_characters_stay_as_they_are() {
        let stems = terms("Generously dying skies agreed conditional hopping caresses university deployments");
        assert_eq!(stems.join(" "), "generous die sky agre condit hop caress univers deploy");
        assert_eq!(super::fold("資料庫後臺 頭髮發現 乾淨 裡麵 軟體"), "资料库后台 头发发现 干净 里面 软体");
    }
}
