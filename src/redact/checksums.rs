//! Numbers that prove what they are by a check digit.

/// A Chinese resident's number, by its ISO 7064 check character.
pub(super) fn is_resident_id(number: &str) -> bool {
    let values = number.chars().filter(|&character| character != ' ').map(|digit| digit.to_digit(10).unwrap_or(10));
    values.fold(0, |sum, value| (2 * sum + value) % 11) == 1
}

/// One number in ten passes the Luhn check, so the issuer and the length have to fit as well.
pub(super) fn is_card_number(number: &str) -> bool {
    let digits: Vec<u32> = number.chars().filter_map(|digit| digit.to_digit(10)).collect();
    let passes = |digits: &[u32]| {
        let weigh =
            |(place, &digit): (usize, &u32)| if place % 2 == 1 { 2 * digit / 10 + 2 * digit % 10 } else { digit };
        digits.iter().rev().enumerate().map(weigh).sum::<u32>() % 10 == 0
    };
    let issued = |digits: &[u32]| {
        matches!(
            (10 * digits[0] + digits[1], digits.len()),
            (34 | 37, 15) | (22..=27 | 35 | 40..=55 | 60 | 64 | 65, 16) | (62, 16..=19)
        )
    };
    // Three digits after four groups can be the security code.
    let without_code = digits.get(..16).filter(|_| number.contains([' ', '-']));
    [Some(&digits[..]), without_code].into_iter().flatten().any(|digits| issued(digits) && passes(digits))
}

pub(super) fn is_iban(number: &str) -> bool {
    let (country, account) = number.split_at(4);
    let values = account.chars().chain(country.chars()).filter_map(|character| character.to_digit(36));
    values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
}
