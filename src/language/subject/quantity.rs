//! Numbers with their units, compared by what they measure: 7 days is a week, and is not 7 years.

use super::lexicon::Class;
use super::word::Word;
use crate::language::tokens::Shape;

/// Each unit's size in the smallest unit of its measure. A unit that isn't here is compared only with itself.
const SIZES: [(&str, f64); 17] = [
    ("millisecond", 1.0),
    ("sec", 1e3),
    ("minute", 6e4),
    ("hour", 36e5),
    ("day", 864e5),
    ("week", 7.0 * 864e5),
    ("month", 30.0 * 864e5),
    ("year", 365.0 * 864e5),
    ("kb", 1.0),
    ("mb", 1024.0),
    ("gb", 1024.0 * 1024.0),
    ("tb", 1024.0 * 1024.0 * 1024.0),
    ("mg", 1.0),
    ("gram", 1e3),
    ("斤", 5e5),
    ("kg", 1e6),
    ("lb", 453_592.0),
];

/// In different units, amounts this close are the same, as 12 months and a year are.
const ROUNDING: f64 = 0.025;

const CLOCK: &str = "clock";
const HALF_A_DAY: f64 = 12.0 * 60.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// In digits. A version or an address is a number too.
    pub number: String,
    unit: Option<&'static str>,
    /// What its unit measures, such as `duration`.
    pub measure: Option<&'static str>,
    /// In the smallest unit. A time of day is in minutes, and has a `unit` only if it says which half of the day.
    amount: Option<f64>,
}

impl Quantity {
    /// The quantity whose number is the word at `index`, and how many words it takes from there on.
    pub fn at(words: &[Word], index: usize) -> Option<(Self, usize)> {
        let number =
            words.get(index).filter(|word| word.shape == Shape::Number && word.concept.is_none())?.text.clone();
        if let Some(time) = Self::time_of_day(words, index) {
            return Some(time);
        }
        let is_currency = |word: &Word| word.concept.is_some_and(|it| it.value_of().any(|of| of.name == "currency"));
        let next = words.get(index + 1).filter(|next| next.class() == Some(Class::Unit) || is_currency(next));
        let concept = next.and_then(|next| next.concept);
        let (unit, measure) = (concept.map(|it| it.name), concept.map(|it| it.set.unwrap_or("money")));
        let size = SIZES.iter().find(|(name, _)| Some(*name) == unit).map(|(_, size)| size);
        let amount = number.parse::<f64>().ok().zip(size).map(|(count, size)| count * size);
        Some((Self { number, unit, measure, amount }, 1 + usize::from(unit.is_some())))
    }

    fn time_of_day(words: &[Word], index: usize) -> Option<(Self, usize)> {
        let (number, next) = (&words[index].text, words.get(index + 1));
        let mark = next.filter(|next| next.text == "am" || next.concept.is_some_and(|it| it.set == Some(CLOCK)));
        let mark = mark.map(|mark| &*mark.text);
        let (hour, minute) =
            number.split_once(':').or(mark.map(|mark| (&**number, if mark == "点半" { "30" } else { "0" })))?;
        let (hours, minutes) = (hour.parse::<u8>().ok().filter(|&hours| hours <= 24)?, minute.parse::<u8>().ok()?);
        let part_of_day = index.checked_sub(1).and_then(|before| words[before].concept).map(|concept| concept.name);
        let half = match (mark, part_of_day) {
            _ if hours > 12 => Some("pm"),
            (Some("pm"), _) | (_, Some("afternoon" | "evening")) => Some("pm"),
            (Some("am"), _) | (_, Some("morning")) => Some("am"),
            _ => hour.starts_with('0').then_some("am"),
        };
        let amount = f64::from(hours % 12) * 60.0 + f64::from(minutes);
        let amount = Some(amount + if half == Some("pm") { HALF_A_DAY } else { 0.0 });
        Some((
            Self { number: number.clone(), unit: half, measure: Some(CLOCK), amount },
            1 + usize::from(mark.is_some()),
        ))
    }

    /// Whether both can be the same. A number with no unit may have any.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let both_have_units = self.unit.is_some() && other.unit.is_some();
        match self.amount.zip(other.amount).filter(|_| self.measure == other.measure) {
            Some((one, two)) if self.measure == Some(CLOCK) && !both_have_units => one % HALF_A_DAY == two % HALF_A_DAY,
            Some((one, two)) if self.measure == Some(CLOCK) || self.unit == other.unit => one == two,
            Some((one, two)) => (one - two).abs() <= ROUNDING * one.max(two),
            None => self.number == other.number && (self.unit == other.unit || !both_have_units),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::subject::words;

    fn agree(pair: &str) -> bool {
        let read = |text| {
            let words = words(text);
            (0..words.len()).find_map(|index| Quantity::at(&words, index)).unwrap().0
        };
        let (one, other) = pair.split_once('|').unwrap();
        read(one).agrees_with(&read(other))
    }

    #[test]
    fn quantities_are_compared_with_their_units() {
        let same = [
            "7 days|one week",
            "8000 ms|八秒",
            "12 months|1 year",
            "3pm|15:00",
            "下午三点|3 pm",
            "3点|3am",
            "30|30s",
            "$5|5 dollars",
        ];
        let different = [
            "7 days|7 years",
            "3am|3pm",
            "凌晨三点|15:00",
            "5 分钟|5 小时",
            "10mb|10gb",
            "100 ms|101 ms",
            "1.10|1.1",
            "€5|$5",
        ];
        assert_eq!(same.map(agree), [true; 8]);
        assert_eq!(different.map(agree), [false; 8]);
    }
}
