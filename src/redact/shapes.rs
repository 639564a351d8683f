//! Tells a secret from the ordinary words, names and numbers that can stand in the same place.

use std::sync::LazyLock;

use regex::Regex;

/// What a rule's pattern found where a secret could be.
#[derive(Clone, Copy)]
pub(super) struct Suspect<'a> {
    pub text: &'a str,
    pub quoted: bool,
}

/// What people write in a secret's place: references, placeholders, paths, code, and the names of algorithms.
static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"\$[{(].*|\$[A-Z_]+[A-Z0-9_]*|\$[a-z_]+|%[A-Za-z_]+%|[<{\[(].*|--?[a-z-]+|[&*]+[A-Za-z]+",
        r"(?i:[x*.•…_-]+|(?:your|my|the|some)[_-].*|.*(?:\.\.\.|…|\*\*\*|xxx).*)",
        r"(?:~|\.\.?)?/[A-Za-z.].*|[a-z]+://.*|\.[a-z.]+|v?[0-9]+(?:\.[0-9x]+)+",
        r"[A-Za-z_][A-Za-z0-9_.:]*[(\[<].*|[A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_][A-Za-z0-9_]*)*(?:\.|::|->)[A-Za-z_]+",
        r"[A-Z]+(?:_[A-Z][A-Z0-9]*)+|[0-9]+(?:[-~+][0-9]{0,2})?[-+][a-z]*|[0-9]+-[0-9]{1,3}",
        r"(?i:(?:[bs]crypt|argon2?(?:id?|d)?|pbkdf2|md5|sha-?[0-9]+|aes-?[0-9]*|rsa-?[0-9]*|sm[234]|base64|utf-?8|ed25519|oauth2?)(?:-[a-z0-9]+)*)",
        r"(?i:1password|bitwarden|vault|hash|null|none|nil|undefined|true|false|empty|string|text|required|optional|pass(?:word|wd)?|secret)",
    ];
    Regex::new(&format!("^(?:{})$", shapes.join("|"))).expect("the tests run it")
});

/// Anything that is itself a value, where the words before it leave no doubt that a secret follows.
pub(super) fn is_literal(found: Suspect) -> bool {
    found.text.chars().count() >= 4 && !STAND_IN.is_match(found.text)
}

/// A value in quotes, or one that no sentence would go on with.
pub(super) fn is_password(found: Suspect) -> bool {
    let unlike_a_word = |character: char| character.is_ascii_digit() || "!@#$%^&*+=".contains(character);
    (found.quoted || found.text.trim_end_matches('!').contains(unlike_a_word)) && is_literal(found)
}

/// For a value that only stands next to the word "password".
pub(super) fn is_surely_password(found: Suspect) -> bool {
    found.text.len() >= 6 && found.text.contains(|character: char| character.is_ascii_digit()) && is_literal(found)
}

/// After a user's name and a slash or colon, where a path or a port could stand too.
pub(super) fn is_login_password(found: Suspect) -> bool {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    is_surely_password(found) && !found.text.contains('/') && !found.text.chars().all(is_plain)
}

/// A plain word that ends "the password is…" is the password, unless it reads as a remark about it.
pub(super) fn is_no_predicate(found: Suspect) -> bool {
    const ENDINGS: &[&str] =
        &["ed", "ing", "ble", "ent", "ant", "ive", "ous", "ful", "less", "ly", "al", "ary", "ory", "ate", "where"];
    const REMARKS: &str = "wrong right correct incorrect valid invalid blank short strong secure insecure unsafe known \
        unknown hidden shown given taken stolen broken forgotten chosen written reset below above there stale unique \
        random simple plain plaintext cleartext public ready again enough complex default unset better longer \
        shorter stronger weaker saved yours theirs never always often still being somewhere";
    let word = found.text.split(' ').next().unwrap_or_default().to_ascii_lowercase();
    !ENDINGS.iter().any(|ending| word.ends_with(ending))
        && !REMARKS.split_whitespace().any(|remark| remark == word)
        && is_literal(found)
}

pub(super) fn is_url_password(found: Suspect) -> bool {
    // In `host:3000?mail=ann@example.com` it is a port.
    let after_digits = found.text.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_port = after_digits.len() < found.text.len() && after_digits.starts_with('?');
    !is_port && !STAND_IN.is_match(found.text)
}

/// Made by a machine, and not a path or a name in code.
pub(super) fn is_token(found: Suspect) -> bool {
    is_random(found) && !found.text.starts_with(['/', '~', '.'])
}

/// Keys of caches and tables are hashes, UUIDs and names, none of which mixes its letters and digits like this.
pub(super) fn is_key(found: Suspect) -> bool {
    let bytes = found.text.as_bytes();
    let words = bytes.split(|byte| !byte.is_ascii_lowercase()).filter(|run| run.len() >= 3).map(<[u8]>::len);
    let has_both_cases = bytes.iter().any(u8::is_ascii_lowercase) && bytes.iter().any(u8::is_ascii_uppercase);
    has_both_cases && 2 * words.sum::<usize>() < bytes.len() && is_token(found)
}

/// Names change between small letters, capitals and digits now and then; random text does so all the time.
pub(super) fn is_random(found: Suspect) -> bool {
    let changes = |run: &str| {
        let pairs = run.as_bytes().windows(2);
        let change = |pair: &&[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        pairs.filter(change).count()
    };
    let runs = found.text.split(|character: char| !character.is_ascii_alphanumeric());
    let (all, most) = runs.map(changes).fold((0, 0), |(all, most), run| (all + run, most.max(run)));
    let has_digit = found.text.contains(|character: char| character.is_ascii_digit());
    if has_digit { most >= 3 || all >= 6 } else { most >= 5 }
}

/// A Chinese resident's number, by its ISO 7064 check character.
pub(super) fn is_resident_id(found: Suspect) -> bool {
    let values = found.text.chars().filter(|&character| character != ' ').map(|digit| digit.to_digit(10).unwrap_or(10));
    values.fold(0, |sum, value| (2 * sum + value) % 11) == 1
}

/// One number in ten passes the Luhn check, so the issuer and the length have to fit as well.
pub(super) fn is_card_number(found: Suspect) -> bool {
    let digits: Vec<u32> = found.text.chars().filter_map(|digit| digit.to_digit(10)).collect();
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
    let without_code = digits.get(..16).filter(|_| found.text.contains([' ', '-']));
    [Some(&digits[..]), without_code].into_iter().flatten().any(|digits| issued(digits) && passes(digits))
}

pub(super) fn is_iban(found: Suspect) -> bool {
    let (country, account) = found.text.split_at(4);
    let values = account.chars().chain(country.chars()).filter_map(|character| character.to_digit(36));
    values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
}
