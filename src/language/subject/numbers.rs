//! Gives numbers one spelling, so that "seven days", "7 days" and 七天 are the same, and `150ms` is `150 ms`.

use super::lexicon::{Class, LEXICON};
use super::word::{Shape, Word};

const ENGLISH: [&str; 13] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const ENGLISH_TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const HAN: [&str; 10] = ["零", "一", "二", "三", "四", "五", "六", "七", "八", "九"];

pub fn in_digits(words: Vec<Word>) -> Vec<Word> {
    let (mut read, mut rest) = (Vec::with_capacity(words.len()), words.as_slice());
    while let Some(word) = rest.first() {
        if let Some((value, length)) = spelled_out(rest) {
            read.push(number(value.to_string()));
            rest = &rest[length..];
            continue;
        }
        match with_unit(word) {
            Some(both) => read.extend(both),
            None => read.push(word.clone()),
        }
        rest = &rest[1..];
    }
    read
}

/// The number that these words open with, and how many of them spell it.
fn spelled_out(words: &[Word]) -> Option<(u64, usize)> {
    let (value, length) = match english(&words[0].text) {
        Some(value) => (value, 1),
        None => chinese(words)?,
    };
    // "One" and 一 are mostly grammar.
    let has_unit = words.get(length).and_then(|next| next.concept?.class) == Some(Class::Unit);
    (value != 1 || has_unit).then_some((value, length))
}

fn english(word: &str) -> Option<u64> {
    let place = |names: &[&str]| names.iter().position(|name| *name == word).map(|place| place as u64);
    place(&ENGLISH).or_else(|| Some(place(&ENGLISH_TENS)? * 10 + 20)).or((word == "twice").then_some(2))
}

fn chinese(words: &[Word]) -> Option<(u64, usize)> {
    let (mut total, mut digit, mut length) = (0, None, 0);
    for word in words.iter().take(12) {
        match word.text.as_str() {
            // Of 十一点 the lexicon reads 一点, "a little".
            "一点" if length > 0 => digit = Some(1),
            "两" => digit = Some(2),
            "十" => total += digit.take().unwrap_or(1) * 10,
            "百" if digit.is_some() => total += digit.take()? * 100,
            "千" if digit.is_some() => total += digit.take()? * 1000,
            "万" if length > 0 => total = (total + digit.take().unwrap_or(0)) * 10_000 % 1_000_000_000_000,
            other => match HAN.iter().position(|name| *name == other) {
                Some(value) => digit = Some(value as u64),
                None => break,
            },
        }
        length += 1;
    }
    (length > 0).then_some((total + digit.unwrap_or(0), length))
}

fn with_unit(word: &Word) -> Option<[Word; 2]> {
    let digits = word.text.trim_end_matches(|last: char| last.is_ascii_alphabetic() || "%-".contains(last));
    let name = match word.text[digits.len()..].trim_start_matches('-') {
        _ if word.shape != Shape::Number || word.concept.is_some() => return None,
        "%" => "percent",
        "s" => "sec",
        "min" => "minute",
        "h" => "hour",
        "d" => "day",
        "am" => "pm",
        other => other,
    };
    let unit = LEXICON.concept(name)?;
    Some([number(digits.to_owned()), Word { text: name.to_owned(), shape: Shape::Plain, concept: Some(unit) }])
}

fn number(text: String) -> Word {
    Word { text, shape: Shape::Number, concept: None }
}

#[cfg(test)]
mod tests {
    use crate::language::subject::{Word, words};

    #[test]
    fn spellings_of_a_number_agree() {
        let keys = |text| words(text).iter().map(Word::key).collect::<Vec<_>>();
        for spelling in ["thirty days", "三十天", "30d", "30-day"] {
            assert_eq!(keys(spelling), ["30", "day"], "{spelling}");
        }
        assert_eq!(keys("一千五百毫秒"), keys("1,500ms"));
    }
}
