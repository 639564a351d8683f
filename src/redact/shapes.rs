//! Tells a secret from the ordinary words, names and numbers that can stand in the same place.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::labels::is_among;

/// How much a value looks like a secret, from least to most. The surer its label, the less it has to.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Likeness {
    /// No secret: a reference, a placeholder, a path, code or a version.
    StandIn,
    /// `userInput`, `Blue.Heron`
    Name,
    /// `sunshine`, `blue-heron`
    Word,
    /// `hunter2`, `583920`
    Weak,
    /// `Winter2031`, `h7Kp!zz9`
    Strong,
}

const SYMBOLS: [char; 8] = ['!', '@', '#', '$', '%', '^', '&', '*'];

static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        // References and flags
        r"\$[{(].*|\$[A-Z_0-9]+(?:[/:\\].*)?|\$(?:env:)?[A-Za-z_]*(?i:pass|pw|secret|token|key|_)[A-Za-z_]*|\$[a-z]{1,5}|.*\$\{.*",
        r"%[A-Za-z_]+%.*|&#?[a-z0-9]+;.*|\+[a-z]+[A-Z][a-z]+[A-Za-z0-9]{0,4}|%\(?[a-z_]*\)?s|#?[<{\[(].*|--?[a-z][a-z-]*(?:=.*)?|[&*:@#!]{1,2}[A-Za-z_][A-Za-z_./-]*",
        r"[A-Z]+(?:_[A-Z][A-Z0-9]*)+|.*\[REDACTED.*|#[0-9]{1,6}|#[0-9A-Fa-f]{6}",
        // Placeholders
        r"(?i:[x*.|>=_-]+|(?:your|some|enter|insert|replace|paste)[_-].*|(?:test|dummy|fake|mock|sample|example)[_-][a-z_-]+|.*[_-]here|.*(?:\.\.\.|\*\*\*|xxx).*)",
        // Places
        r"(?:~|\.\.?)?/[A-Za-z._][A-Za-z0-9._/\[\]:*-]*|[A-Z]:\\.*|.*://.*|\.[a-z.]+|[a-z0-9._+-]+@[A-Za-z0-9.-]+\.[a-z]{2,}",
        r"[A-Za-z0-9@._/\[\]-]+\.(?:[a-z]{1,4}|local|conf|swift|plist|properties)(?:[:#][L0-9:-]+)?|[a-z0-9._@-]+(?:/[a-z0-9._-]*){2,}",
        r"[a-z]+@[a-z][a-z-]*[0-9]{0,2}|[a-z]+@[0-9.]{7,15}(?::.*)?|(?:localhost|[0-9.:]+):[0-9]+",
        // Code: calls, generics, subscripts, members, format strings and escapes
        r#"[&*]?[A-Za-z_$][A-Za-z0-9_.:!?>$-]*[(\[<{](?:[A-Za-z_$&{\[][^!@#%^]*|[0-9]*(?:[,)\]"'`].*)?)"#,
        r"(?:self|this)\.[A-Za-z0-9_.]+|[A-Z][A-Za-z:]*#[a-z_]+!?|[A-Za-z_]*::?[A-Za-z<].*::.*|::?<.*|//.*|.*%s(?:[ :/].*)?|.*\\[A-Za-z].*",
        // Versions, dates, ranges, amounts and tickets
        r"(?:[A-Za-z@/_-]+[@^~=-]*)?v?[0-9]+(?:\.[0-9x]+)+(?:[-+][a-z0-9.]*)?|[A-Za-z@/-]+[@#]v?[0-9]{1,2}|20[0-9]{2}-[0-9T:.Z-]{5,}",
        r"[0-9]+(?:[-~+][0-9]{0,2})?[-+][a-z]*|[0-9]{1,3}-[0-9]{1,3}|[0-9,]+(?:[kKMG]i?B?|ms|s|m|h|d|px|%|x|th|bits?)|[A-Z]{2,6}-[0-9]{1,5}",
        // Algorithms and standards
        r"(?i:(?:[bs]crypt|argon2?(?:id?|d)?|pbkdf2|md5|(?:hmac-?)?sha-?[0-9]{1,3}|aes-?[0-9]{0,3}|rsa-?[0-9]{0,4}|sm[234]|base(?:32|64)|utf-?8|utf8mb4|ed25519|oauth2?|wpa[23]?|[hre]s(?:256|384|512)|rfc-?[0-9]{3,4}|iso-?[0-9]{4,5}|x509|pkcs#?[0-9]+|[a-z]+_sha2(?:56)?_password)(?:[-_/][a-z0-9]+)*)",
        // Types, and what says that there is no value
        r"(?i:1password|bitwarden|vault|hash|null|none|nil|undefined|true|false|empty|string|text|bytes|boolean|bool|number|varchar|required|optional|placeholder|redacted|pass(?:word|wd)?|secret|token)",
    ];
    Regex::new(&format!("^(?-u:{})$", shapes.join("|"))).expect("the tests run it")
});

pub(super) fn of(text: &str) -> Likeness {
    if text.len() < 4 || !text.is_ascii() || !text.contains(|it: char| it.is_ascii_alphanumeric()) {
        return Likeness::StandIn;
    }
    if STAND_IN.is_match(text.as_bytes()) {
        return Likeness::StandIn;
    }
    let has = |class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let has_both_cases = text.as_bytes()[1..].iter().any(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    let has_symbol = has_symbol(text);
    if !has(u8::is_ascii_digit) && !has_symbol {
        let is_word = !has_both_cases && text.bytes().all(|byte| byte.is_ascii_alphabetic() || b"- !".contains(&byte));
        return if is_word { Likeness::Word } else { Likeness::Name };
    }
    let is_strong = if has_symbol {
        has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase)
    } else {
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        let is_numbered =
            digits >= 3 || (digits == 2 && has(u8::is_ascii_uppercase) && text.ends_with(char::is_numeric));
        let has_one_part = text.matches(['-', '_', '.', '/', ':', '=', ',', ' ']).count() <= 1;
        (has_one_part && is_numbered || is_random(text)) && !is_hash(text) && !text.contains(['/', ':', '=', ' '])
    };
    if is_strong && text.len() >= 6 && has(u8::is_ascii_alphabetic) { Likeness::Strong } else { Likeness::Weak }
}

/// Whether it has a symbol such as password policies ask for. A final `!` counts only if there is also a digit.
pub(super) fn has_symbol(text: &str) -> bool {
    let has_digit = text.contains(|character: char| character.is_ascii_digit());
    if has_digit { text } else { text.trim_end_matches('!') }.contains(SYMBOLS)
}

/// Whether it looks like a commit hash, a checksum or a UUID. Many keys do too, but `abc123` doesn't.
pub(super) fn is_hash(text: &str) -> bool {
    let is_hex = |byte: u8| byte.is_ascii_hexdigit() || byte == b'-';
    text.len() >= 7
        && text.trim_start_matches("0x").bytes().all(is_hex)
        && (text.len() >= 16 || is_random(text))
        && !(text.contains(char::is_uppercase) && text.contains(char::is_lowercase))
}

/// A name in code for what holds a secret, such as `hashedPassword` or `config.db`.
pub(super) fn is_variable(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let names_one = ["pass", "pw", "secret", "token", "key", "hash", "cred", "env"].iter().any(|it| lower.contains(it));
    names_one
        || text.contains("::")
        || text.contains("->")
        || (text.contains('.') && text.starts_with(char::is_lowercase))
}

/// Whether a word after "the password is" says something about the password, and is not the password.
pub(super) fn is_remark(text: &str) -> bool {
    const ENDINGS: &str = "ed ing ble ive ous ful less ly ary ory where only tion proof";
    const REMARKS: &str = "wrong right correct incorrect valid invalid blank short long strong weak secure insecure \
        unsafe safe known unknown hidden shown given taken stolen broken forgotten chosen written rewritten reset \
        below above there here stale unique random simple plain plaintext cleartext public private ready again \
        enough complex default unset better longer shorter stronger weaker yours theirs mine ours never always often \
        still fine okay good same different present absent lost gone sent kept read back next first last also just \
        that this what when which with without from into only both either neither nothing something everything \
        important irrelevant relevant sufficient consistent persistent permanent constant static dynamic global \
        local critical essential identical normal special separate accurate appropriate clear hard easy done down itself alone too now \
        value input field data body form user name none other another else such very quite rather already \
        prompt manager policy length yes nope sure thanks sorry skip stop wait later continue cancel retry \
        proceed unsure dunno";
    let last = text.trim_end_matches('!').rsplit(['-', ' ']).next().unwrap_or_default().to_ascii_lowercase();
    is_among(&last, REMARKS) || ENDINGS.split(' ').any(|ending| last.ends_with(ending))
}

/// Made by a machine, and not a path, an address or a name in code.
pub(super) fn is_token(text: &str) -> bool {
    let is_address = text.len() == 42 && text.starts_with("0x");
    text.len() >= 12
        && !text.contains(' ')
        && is_random(text)
        && !is_address
        && (is_mixed(text) || of(text) != Likeness::StandIn)
}

/// Whether it mixes small letters and capitals as base64 does, and as hashes, UUIDs and names don't.
pub(super) fn is_mixed(text: &str) -> bool {
    let bytes = text.as_bytes();
    let words = bytes.split(|byte| !byte.is_ascii_lowercase()).filter(|run| run.len() >= 3).map(<[u8]>::len);
    let has_both_cases = bytes.iter().any(u8::is_ascii_lowercase) && bytes.iter().any(u8::is_ascii_uppercase);
    let is_encoded = bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_+/=%-".contains(byte));
    has_both_cases && is_encoded && 2 * words.sum::<usize>() < bytes.len() && is_random(text)
}

/// Names change between small letters, capitals and digits now and then; random text does so all the time.
pub(super) fn is_random(text: &str) -> bool {
    let changes = |run: &str| {
        let pairs = run.as_bytes().windows(2);
        let change = |pair: &&[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        // A long name has many words, but each has several letters.
        Some(pairs.filter(change).count()).filter(|changes| 6 * changes >= run.len().min(60)).unwrap_or(0)
    };
    let mut runs = text.split(|character: char| !character.is_ascii_alphanumeric());
    let (all, most) = runs.clone().map(changes).fold((0, 0), |(all, most), run| (all + run, most.max(run)));
    let has_digit = text.contains(|character: char| character.is_ascii_digit());
    let is_unbroken = |run: &str| {
        let humps =
            run.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        run.len() >= 20 && humps.count() <= 1 && run.contains(char::is_numeric) && run.contains(char::is_alphabetic)
    };
    if has_digit { most >= 3 || all >= 6 || runs.any(is_unbroken) } else { most >= 5 && 5 * most >= text.len() }
}
