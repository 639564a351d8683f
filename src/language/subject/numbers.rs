//! Gives numbers one spelling, so that "seven days", "7 days" and 七天 are the same, and `150ms` is `150 ms`.

use super::lexicon::{Class, Concept, LEXICON};
use super::word::Word;
use crate::language::tokens::Shape;

const ENGLISH: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
                       sixteen seventeen eighteen nineteen";
const ENGLISH_TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const HAN: &str = "零 一 二 三 四 五 六 七 八 九";

/// The most words in a spelled-out number.
const MAX_NUMERALS: usize = 12;

pub fn in_digits(words: Vec<Word>) -> Vec<Word> {
    let words: Vec<Word> = words.into_iter().flat_map(without_unit).flatten().collect();
    let (mut read, mut rest) = (Vec::with_capacity(words.len()), words.as_slice());
    while let Some(first) = rest.first() {
        let (mut word, length) = spelled_out(rest).map_or((first.clone(), 1), |(value, length)| {
            let range = first.range.start..rest[length - 1].range.end;
            (Word { range, text: value.to_string(), shape: Shape::Number, concept: None }, length)
        });
        if read.last().is_some_and(|last: &Word| last.shape == Shape::Number) {
            word.concept = abbreviated_unit(&word.text).or(word.concept);
        }
        read.push(word);
        rest = &rest[length..];
    }
    read
}

/// The number that these words open with, and how many of them spell it. `None` for digits that stand alone.
fn spelled_out(words: &[Word]) -> Option<(f64, usize)> {
    let has_unit = |length: usize| words.get(length).and_then(Word::class) == Some(Class::Unit);
    let (mut total, mut last, mut length) = (0.0, None, 0);
    // The place value of a final digit: the 五 of 一万五 is five thousand.
    let mut place = 1.0;
    for word in words.iter().take(MAX_NUMERALS) {
        match (word.text.as_str(), last) {
            (digits, _) if word.shape == Shape::Number && length == 0 => last = Some(digits.parse().ok()?),
            ("半", _) if length == 0 && has_unit(1) => return Some((0.5, 1)),
            // In 十一点 ("eleven o'clock") the lexicon has matched 一点 ("a little").
            ("一点", None) if length > 0 => last = Some(1.0),
            ("十", _) => (total, place) = (total + last.take().unwrap_or(1.0) * 10.0, 1.0),
            ("百" | "hundred", Some(count)) => (total, last, place) = (total + count * 100.0, None, 10.0),
            ("千" | "thousand" | "k", Some(count)) => (total, last, place) = (total + count * 1e3, None, 100.0),
            ("万", _) if length > 0 => (total, place) = ((total + last.take().unwrap_or(0.0)) * 1e4, 1e3),
            ("million", _) if length > 0 => total = (total + last.take().unwrap_or(0.0)) * 1e6,
            ("零", None) if length > 0 => place = 1.0,
            (name, None) if let Some(value) = digit(name) => {
                (last, place) = (Some(value), if name.is_ascii() { 1.0 } else { place });
            }
            (name, Some(tens))
                if ENGLISH_TENS.contains(&words[length - 1].text)
                    && let Some(ones) = digit(name) =>
            {
                last = Some(tens + ones);
            }
            _ => break,
        }
        length += 1;
    }
    let value: f64 = total + last.unwrap_or(0.0) * place;
    // "One" and 一 are mostly grammar.
    let is_number = length > usize::from(words[0].shape == Shape::Number) && (value != 1.0 || has_unit(length));
    is_number.then_some(((value * 1e3).round() / 1e3, length))
}

/// These are units only after a number: anywhere else "min" is "minimum".
fn abbreviated_unit(word: &str) -> Option<&'static Concept> {
    let units = [("s", "sec"), ("second", "sec"), ("min", "minute"), ("h", "hour"), ("d", "day")];
    LEXICON.concept(units.iter().find(|(short, _)| *short == word)?.1)
}

pub fn digit(name: &str) -> Option<f64> {
    let among = |names: &str| names.split(' ').position(|known| known == name).map(|index| index as f64);
    let tens = || Some(among(ENGLISH_TENS)? * 10.0 + 20.0);
    among(ENGLISH).or_else(|| among(HAN)).or_else(tens).or(matches!(name, "两" | "俩" | "twice").then_some(2.0))
}

/// Splits `150ms` or `$5` into the number and its unit.
fn without_unit(word: Word) -> [Option<Word>; 2] {
    if word.shape != Shape::Number || word.concept.is_some() {
        return [Some(word), None];
    }
    let unsigned = word.text.trim_start_matches(|first: char| !first.is_ascii_digit());
    let digits = unsigned.trim_end_matches(|last: char| last.is_ascii_alphabetic() || "%-+".contains(last));
    let unit = match (unsigned[digits.len()..].trim_matches(['-', '+']), word.text.chars().next()) {
        ("", Some('$')) => "usd",
        ("", Some('€')) => "eur",
        ("", Some('£')) => "gbp",
        ("", Some('¥')) => "元",
        ("%", _) => "percent",
        ("x", _) if !digits.ends_with('.') => "times",
        ("st" | "nd" | "rd" | "th" | "ish", _) => "",
        (other, _) => other,
    };
    let unit = Word { text: unit.to_owned(), shape: Shape::Plain, concept: LEXICON.concept(unit), ..word.clone() };
    [Some(Word { text: digits.to_owned(), ..word.clone() }), Some(unit).filter(|unit| !unit.text.is_empty())]
}

#[cfg(test)]
mod tests {
    use crate::language::subject::{Word, words};

    #[test]
    fn spellings_of_a_number_agree() {
        for (spellings, keys) in [
            ("thirty days|三十天|30d|30-day", "30 day"),
            ("一千五百毫秒|一千五毫秒|1,500ms|1.5k ms|fifteen hundred ms", "1500 millisecond"),
            ("twenty-five|二十五|25|v25|25th", "25"),
            ("一万五|1.5万|15k", "15000"),
            ("一百零五|one hundred five", "105"),
            ("半小时|0.5h", "0.5 hour"),
        ] {
            for spelling in spellings.split('|') {
                assert_eq!(words(spelling).iter().map(Word::key).collect::<Vec<_>>().join(" "), keys, "{spelling}");
            }
        }
    }
}
