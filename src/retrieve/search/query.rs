//! What a query asks for: terms, exact text, dates, a speaker and a meaning.

use std::sync::LazyLock;

use jiff::ZonedDateTime;
use regex::Regex;

use super::dates::Dates;
use crate::base::pattern;
use crate::domain::turn::Speaker;
use crate::language::tokens::{Shape, Token, tokens};
use crate::language::{subject, text};

/// Of a longer query, only this many bytes are searched for.
const MAX_QUERY: usize = 2000;
const MAX_TERMS: usize = 64;
const MAX_LITERALS: usize = 4;

/// With fewer terms, a query matches only turns that hold them, and not their neighbours.
pub const TERMS_OF_A_QUESTION: usize = 3;

/// The weight of words that frame a question, and of dates, which the turn itself may not spell out.
const FRAMING_WEIGHT: f32 = 0.25;

/// Git shortens a commit's name to this.
pub const SHORT_HASH: usize = 7;
const MIN_PREFIX: usize = 4;

/// "What did we discuss about X" asks for X.
static FRAMING: LazyLock<Vec<String>> = LazyLock::new(|| {
    text::terms(
        "say tell talk discuss mention remember recall ago earlier previously kind type topic conversation \
         曾经 之前 以前 记得 提到 提过 说过 聊过 聊了 告诉 讨论 话题 哪些 哪个 一些 一个 怎么",
    )
});

/// The forms of irregular words, which the stemmer leaves apart.
static IRREGULAR: LazyLock<Vec<Vec<String>>> =
    LazyLock::new(|| include_str!("irregular.txt").split([',', '\n']).map(text::terms).collect());

pub struct Query {
    pub terms: Vec<QueryTerm>,
    pub phrases: Vec<QueryPhrase>,
    /// The terms of its [`codes`].
    pub codes: Vec<String>,
    pub dates: Dates,
    /// Whose words it asks about.
    pub speaker: Option<Speaker>,
    /// The text to embed. An identifier, a quotation or a date alone has none.
    pub meaning: Option<String>,
}

pub struct QueryTerm {
    /// The term's forms, with the typed one first.
    pub forms: Vec<String>,
    /// The prefix to look for if no turn has any of the forms.
    pub prefix: Option<String>,
    pub weight: f32,
}

/// Text that is best found as it stands: a quotation, a name from code, or the whole query.
pub struct QueryPhrase {
    /// Folded.
    pub text: String,
    pub terms: Vec<String>,
    /// How much of the query it stands for, up to 1.
    pub share: f32,
}

impl Query {
    pub fn parse(text: &str, now: &ZonedDateTime) -> Self {
        let text = text.trim();
        let text = &text[..text.floor_char_boundary(MAX_QUERY)];
        let literals = literals(text);
        let (dates, undated) = Dates::find(text, now);

        let (all, main) = (text::terms(text), text::terms(&undated));
        let folded = text::fold(text);
        let whole_words: Vec<&str> = text::runs(&folded).map(|run| &folded[run]).collect();
        let mut terms: Vec<QueryTerm> = Vec::new();
        for word in &all {
            if terms.len() < MAX_TERMS && !terms.iter().any(|term| term.forms.contains(word)) {
                // Use only whole words as prefixes, since a stem begins too many others: "recipe" is not short for
                // "recipient".
                let may_be_short =
                    all.len() < TERMS_OF_A_QUESTION && word.is_ascii() && whole_words.contains(&word.as_str());
                terms.push(QueryTerm::new(word, main.contains(word), may_be_short));
            }
        }

        let phrase = |text: &str| {
            let terms = text::terms(text);
            let share = (terms.len() as f32 / all.len() as f32).sqrt();
            (!terms.is_empty()).then(|| QueryPhrase { text: text::fold(text), terms, share })
        };
        let only_literal = matches!(literals[..], [literal] if text::terms(literal) == all);
        let whole = (!only_literal && all.len() > 1).then_some(text);
        let phrases = literals.into_iter().take(MAX_LITERALS).chain(whole).filter_map(phrase).collect();

        let only_date = main.is_empty() && !all.is_empty();
        let meaning = (!only_literal && !only_date && !undated.trim().is_empty()).then_some(undated);
        Self {
            terms,
            phrases,
            codes: text::terms(&codes(text).join(" ")),
            dates,
            speaker: named_speaker(text),
            meaning,
        }
    }
}

impl QueryTerm {
    fn new(word: &str, is_main: bool, may_be_short: bool) -> Self {
        let mut forms = vec![word.to_owned()];
        let family = IRREGULAR.iter().find(|family| family.contains(&forms[0]));
        forms.extend(family.into_iter().flatten().filter(|form| *form != word).cloned());
        // Assistants and code name things in English, whatever the user's language.
        if word.chars().filter(|&letter| text::is_han(letter)).count() > 1 {
            forms.extend(subject::concepts(word).into_iter().map(text::terms).filter(|name| name.len() == 1).flatten());
        }
        let is_hash = word.len() >= SHORT_HASH && word.bytes().all(|digit| digit.is_ascii_hexdigit());
        let prefix = match is_hash {
            true => Some(&word[..SHORT_HASH]),
            false => Some(word).filter(|word| may_be_short && word.len() >= MIN_PREFIX),
        };
        let is_aside = !is_main || forms.iter().any(|form| FRAMING.contains(form));
        Self { forms, prefix: prefix.map(str::to_owned), weight: if is_aside { FRAMING_WEIGHT } else { 1.0 } }
    }
}

impl QueryPhrase {
    /// Whether a folded text holds it, other than as part of a longer name.
    pub fn is_in(&self, folded: &str) -> bool {
        let in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        folded.match_indices(&self.text).any(|(start, found)| {
            let runs_in = folded[..start].ends_with(in_name) && found.starts_with(in_name);
            let runs_on = folded[start + found.len()..].starts_with(in_name) && found.ends_with(in_name);
            !runs_in && !runs_on
        })
    }
}

/// Error codes, hashes and the like: letters with several digits. A text without one is not about it.
pub fn codes(text: &str) -> Vec<&str> {
    let is_code = |word: &&str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric()) && word.bytes().filter(u8::is_ascii_digit).count() >= 3
    };
    literals(text).into_iter().filter(is_code).collect()
}

/// What is quoted, and what looks like code: `snake_case`, `camelCase`, `a/path.rs`, `--flag`, `E0502`.
fn literals(text: &str) -> Vec<&str> {
    let literal = |token: Token| {
        let written = &text[token.range];
        if text::quotation(written).is_some() {
            let mark = written.chars().next()?.len_utf8();
            return Some(written[mark..written.len() - mark].trim());
        }
        let is_exact = token.shape == Shape::Number && !written.bytes().all(|digit| digit.is_ascii_digit());
        (token.shape.is_code() || is_exact || written.matches('-').count() > 1).then_some(written)
    };
    tokens(text).into_iter().filter_map(literal).collect()
}

/// The subject of the first verb of saying.
fn named_speaker(text: &str) -> Option<Speaker> {
    static SAYING: LazyLock<Regex> = LazyLock::new(|| {
        let english = "say|said|tell|told|mention|ask|suggest|recommend|explain|advise|propose|share|give|gave";
        let chinese = "说|提|问|告诉|建议|推荐|解释|分享";
        pattern::regex(&format!(r"(?-u:\b)(i|you) (?:[a-z]+ )?(?:{english})|([我你])[^，。？们]{{0,6}}?(?:{chinese})"))
    });
    let folded = text::fold(text);
    let subject = SAYING.captures(&folded)?.iter().skip(1).flatten().next()?.as_str();
    Some(if matches!(subject, "i" | "我") { Speaker::User } else { Speaker::Assistant })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_quotations_are_literal_and_prose_is_not() {
        let text =
            "why does self-care in src/db/pool.rs:42, getUser() or --dry-run give E0502 \"not found\"? 看《活着》.";
        assert_eq!(literals(text), ["src/db/pool.rs:42", "getUser", "--dry-run", "E0502", "not found", "活着"]);
    }

    #[test]
    fn the_speaker_is_the_one_who_said_it() {
        for (text, speaker) in [
            ("What did you suggest for caching?", Some(Speaker::Assistant)),
            ("the book I once told you about", Some(Speaker::User)),
            ("你上次给我推荐的书", Some(Speaker::Assistant)),
            ("我跟你说过的那家店", Some(Speaker::User)),
            ("the api said no", None),
        ] {
            assert_eq!(named_speaker(text), speaker, "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_query_parses_and_marks_any_text(text in "(\\PC|in May |[0-9]{1,5}|[-/年月日周天前 \"]|last |上个|days ago){0,14}") {
            let query = Query::parse(&text, &ZonedDateTime::now());
            let excerpt = crate::retrieve::search::Excerpt::of(&text.repeat(20), &query, 0);
            let pieces: String = excerpt.pieces().into_iter().map(|(piece, _)| piece).collect();
            proptest::prop_assert_eq!(pieces, excerpt.excerpt);
        }
    }
}
