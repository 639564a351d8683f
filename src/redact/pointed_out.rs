//! Checks a value that a language model takes for a secret. Masking can't be undone, and the model may be wrong.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::known::{KnownSecrets, Secret};
use super::shapes::{self, Likeness};
use crate::base::pattern;
use crate::language::text;

/// Words that say that a secret is near, and how many bytes before or after it they may stand.
static CUE: LazyLock<Regex> = LazyLock::new(|| {
    let english = "keys?|tokens?|secrets?|pass(?:word|code|phrase)?s?|pwd?|creds|credentials?|auth|unlocks?|pin|wi-?fi|\
        (?:log|sign|get|let)s?[ -]?(?:me |you )?in";
    pattern::regex(&format!("(?:^|[^a-z])(?:{english})(?:$|[^a-z])|密码|密钥|秘钥|口令|令牌|凭证|凭据|登录|解锁|暗号"))
});
const CUE_DISTANCE: usize = 80;

impl Secret {
    /// `None` unless the value is a whole word of the text, and both its shape and the words around it suggest a
    /// secret.
    pub fn pointed_out(value: &str, text: &str) -> Option<Self> {
        let is_one_word = value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_graphic());
        let secret = Self::at(value, &(0..value.len())).filter(|_| is_one_word)?;
        let is_secret = |place: Range<usize>| {
            !text[..place.start].ends_with(|it: char| it.is_ascii_alphanumeric())
                && looks_secret(value, has_cue_near(text, place))
        };
        KnownSecrets::of([&secret]).find(text).into_iter().any(is_secret).then_some(secret)
    }
}

fn looks_secret(secret: &str, has_cue: bool) -> bool {
    let has = |class: fn(&char) -> bool| secret.chars().any(|character| class(&character));
    // Commits, checksums and UUIDs are random too, and so are the ends of many addresses.
    let is_hex = secret.chars().all(|character| character.is_ascii_hexdigit() || character == '-');
    let is_a_place = secret.split_once('.').is_some_and(|(_, rest)| rest.contains('/')) || is_a_dotted_name(secret);
    let is_random =
        secret.len() >= 16 && shapes::is_token(secret) && has(char::is_ascii_uppercase) && has(char::is_ascii_digit);
    // A name with a number on its end, as `postgres16` or `eu-west-1`, is far more often a name.
    let stem = secret.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_a_numbered_name = secret.len() - stem.len() < 4
        && stem.chars().all(|character| character.is_ascii_alphabetic() || "-_".contains(character));
    let is_a_password = has(char::is_ascii_alphabetic) && shapes::of(secret) >= Likeness::Weak && !is_a_numbered_name;
    shapes::of(secret) != Likeness::StandIn
        && !is_a_place
        && if has_cue { is_a_password || is_random } else { is_random && !is_hex }
}

/// A file, a host or a mail address.
fn is_a_dotted_name(word: &str) -> bool {
    word.rsplit_once('.')
        .is_some_and(|(_, end)| (1..=8).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_lowercase()))
}

fn has_cue_near(text: &str, place: Range<usize>) -> bool {
    let before = &text[text.ceil_char_boundary(place.start.saturating_sub(CUE_DISTANCE))..place.start];
    let after = &text[place.end..text.floor_char_boundary(place.end + CUE_DISTANCE)];
    CUE.is_match(&text::fold(&format!("{before} {after}")))
}

#[cfg(test)]
mod tests {
    use super::Secret;

    #[test]
    fn only_what_looks_like_a_secret_can_be_pointed_out() {
        for (secret, text, is_one) in [
            ("Tr0ub4dor&3x", "to unlock the vault type Tr0ub4dor&3x twice", true),
            ("otter2024", "you log in with otter2024.", true),
            ("h7Kp!zz9", "解锁用h7Kp!zz9就行", true),
            ("q8Zr2LmX9vB4nT7kW1", "try q8Zr2LmX9vB4nT7kW1 there", true),
            ("q8Zr2LmX9vB4nT7kW1", "it isn't in this text", false),
            ("8Zr2LmX9vB4nT7kW1", "the key is like q8Zr2LmX9vB4nT7kW1", false),
            ("otter2024", "the otter2024 branch passes, see the log", false),
            ("postgres16", "the password lives in postgres16", false),
            ("eu-west-1", "the key is in eu-west-1", false),
            ("database", "the database password", false),
            ("two words1", "password two words1", false),
            ("20240915", "the token expired 20240915", false),
            ("auth2.config.ts", "the token is read in auth2.config.ts", false),
            ("ann7@example.com", "log in as ann7@example.com", false),
            ("9f2c1e7ab34d5f60c8e1", "revert 9f2c1e7ab34d5f60c8e1", false),
            ("$DEPLOY_KEY2", "the key is $DEPLOY_KEY2", false),
        ] {
            assert_eq!(Secret::pointed_out(secret, text).is_some(), is_one, "{secret} in {text}");
        }
    }
}
