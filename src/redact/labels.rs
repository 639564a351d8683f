//! The words and names that say that a secret is near: "password", `STRIPE_KEY`, `--token`, "密码".

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// What a label announces, which decides how much its value has to look like a secret.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Announced {
    /// A password, which a person chose, so even a plain word may be one.
    Password,
    /// Something that a machine made: a token or an API key.
    Token,
    /// A word with other uses, such as the "key" of a cache.
    PerhapsToken,
    /// A word for a password that has other uses, such as the "pass" of a test.
    PerhapsPassword,
    /// A user's name or a login, which a password often follows without a label of its own.
    Account,
}

#[derive(Clone, Debug)]
pub(super) struct Label<'a> {
    pub name: &'a str,
    pub place: Range<usize>,
    pub announces: Announced,
    /// Whether it is a name in code or a flag, and no word of a sentence.
    pub is_code: bool,
}

/// Every English label holds one of these.
const STEMS: &str = "pass pw psk secret token key auth cred salt pepper sig sk appid bearer login user root admin ssh wifi \
    wi-fi account";

/// Labels that are no single English word.
const PHRASES: &[(Announced, &str)] = &[
    (Announced::Password, "密码|密碼|口令|账密|帳密|帐密|暗号"),
    (Announced::Token, "密钥|秘钥|密鑰|金鑰|私钥|私鑰|令牌|授权码|授權碼|凭证|凭据|憑證|權杖|激活码|密匙|盐值"),
    (Announced::Account, "账号|帐号|帳號|账户|帳戶|用户名|登录|登陆|登入|log in|sign in"),
];

/// Words that may follow the label in a name, as in `DB_PASSWORD_PROD` or `client-key-data`.
const SUFFIXES: &str = "prod production dev staging test live local old new value base data b base64 hex raw plain \
    str string confirm confirmation primary secondary v";

/// A name that starts with one of these is a flag, a function or a caption, as `showPassword` is.
const VERBS: &str = "show hide forgot reset change enter invalid wrong incorrect has is use no toggle check validate \
    verify ask prompt missing empty weak get update handle on max min allow need needs with without existing";

/// Words that, before "key", mean that it is no secret.
const OPEN_KEYS: &str = "public pub publishable primary foreign cache idempotency partition sort row object storage \
    lookup unique hash project issue site translation message dedup shard routing gpg host composite redis map \
    query item file asset registry cite citation";

const SECRET_KEYS: &str = "api app access secret private priv signing sign master license licence encryption encrypt \
    auth client account subscription service aes hmac jwt session shared admin consumer role";

const NOT_PASSWORDS: &str = "bypass compass encompass surpass overpass underpass trespass lowpass highpass bandpass \
    multipass renderpass subpass askpass getpass lastpass keepass sshpass prepass";

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The labels in a text, in order.
pub(super) fn find(text: &str) -> impl Iterator<Item = Label<'_>> {
    static TRIGGERS: LazyLock<(AhoCorasick, Vec<Option<Announced>>)> = LazyLock::new(|| {
        let phrases = PHRASES.iter().flat_map(|&(kind, words)| words.split('|').map(move |word| (word, Some(kind))));
        let (words, kinds): (Vec<&str>, _) = STEMS.split(' ').map(|stem| (stem, None)).chain(phrases).unzip();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        (builder.build(words).expect("the triggers are few"), kinds)
    });
    let mut read_to = 0;
    TRIGGERS.0.find_iter(text).filter_map(move |found| {
        if let Some(announces) = TRIGGERS.1[found.pattern()] {
            return Some(Label { name: &text[found.range()], place: found.range(), announces, is_code: false });
        }
        if found.start() < read_to {
            return None;
        }
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
        let start = found.start() - text[..found.start()].bytes().rev().take_while(is_in_name).count();
        read_to = found.end() + text[found.end()..].bytes().take_while(is_in_name).count();
        let name = text[start..read_to].trim_end_matches(['.', '-']);
        let words = words_of(Some(name).filter(|name| name.len() <= 80 && !name.eq_ignore_ascii_case("1password"))?);
        let announces = announced_by(&words, &text[..start])?;
        let is_code = name.contains(['_', '.']) || name.starts_with('-') || (words.len() > 1 && name != "WiFi");
        Some(Label { name, place: start..start + name.len(), announces, is_code })
    })
}

impl Label<'_> {
    /// Whether it only says what kind of thing the next word is, as in "password reset" and "密码框".
    pub fn is_attribute(&self, text: &str) -> bool {
        const NOUNS: &str = "field reset hash hashing policy manager page form input strength validation length check \
        rules column flow recovery authentication auth login prompt";
        let rest = &text[self.place.end..];
        let next_word = rest.strip_prefix(' ').and_then(|rest| rest.split(|it: char| !it.is_ascii_alphabetic()).next());
        next_word.is_some_and(|word| is_among(word, NOUNS))
            || ["框", "字段", "接口", "页面", "强度", "策略", "规则", "校验", "登录", "长度"]
                .iter()
                .any(|noun| rest.starts_with(noun))
    }

    /// Whether it is in capitals, as the names of environment variables are.
    pub fn is_upper_case(&self) -> bool {
        self.name.len() > 4 && self.name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_lowercase())
    }
}

/// The words of a name in any style, without its digits.
fn words_of(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut run in name.split(|character: char| !character.is_ascii_alphabetic()) {
        while !run.is_empty() {
            let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
            let (word, rest) = run.split_at(run.as_bytes().windows(2).position(is_hump).map_or(run.len(), |at| at + 1));
            words.push(word);
            run = rest;
        }
    }
    words
}

/// The last word of a name says what it holds: `password_file` is a file. `before` is the text up to the name.
fn announced_by(words: &[&str], before: &str) -> Option<Announced> {
    let words = &words[..=words.iter().rposition(|word| !is_among(word, SUFFIXES))?];
    let (last, earlier) = words.split_last()?;
    let last = &*last.to_ascii_lowercase();
    let ends_in = |endings: &str| endings.split(' ').any(|ending| last.ends_with(ending));
    let word_before = || before.trim_end_matches(' ').rsplit(|it: char| !it.is_ascii_alphabetic()).next();
    let follows = |list: &str| earlier.last().copied().or_else(word_before).is_some_and(|word| is_among(word, list));
    let announced = match last {
        "pass" | "pw" | "psk" if earlier.is_empty() => {
            let near = &before[before.ceil_char_boundary(before.len().saturating_sub(60))..].to_ascii_lowercase();
            let has_account =
                ["user", "login", "root", "admin", "ssid", "wifi", "账号"].iter().any(|it| near.contains(it));
            if has_account || last != "pass" { Announced::Password } else { Announced::PerhapsPassword }
        }
        "pass" if follows("proxy fastcgi uwsgi grpc render first second single one multi must should all") => {
            return None;
        }
        "pw" | "psk" | "masterauth" | "bindpw" | "rootpw" => Announced::Password,
        _ if ends_in("password passwd passphrase passcode pwd pass") && !is_among(last, NOT_PASSWORDS) => {
            Announced::Password
        }
        "secret" if !earlier.is_empty() => Announced::Password,
        "key" if !earlier.is_empty() && follows("secret") => Announced::Password,
        "key" | "keys" if follows(OPEN_KEYS) => return None,
        "key" | "keys" if follows(SECRET_KEYS) || !earlier.is_empty() => Announced::Token,
        "auth" if earlier.last().is_some_and(|word| is_among(word, "redis basic")) => Announced::Password,
        "key" | "keys" | "auth" | "sig" | "sk" | "appid" | "salt" | "pepper" => Announced::PerhapsToken,
        "signature" if !earlier.is_empty() => Announced::PerhapsToken,
        "bearer" | "authorization" | "secrets" => Announced::Token,
        _ if ends_in("secret token") || last.strip_suffix("key").is_some_and(|it| is_among(it, SECRET_KEYS)) => {
            Announced::Token
        }
        _ if ends_in("apikey aeskey secretkey accesskey") => Announced::Token,
        "passwords" | "creds" | "credential" | "credentials" => Announced::PerhapsPassword,
        "login" | "user" | "username" | "root" | "admin" | "ssh" | "account" | "wifi" | "fi" => Announced::Account,
        _ => return None,
    };
    earlier.first().is_none_or(|first| !is_among(first, VERBS)).then_some(announced)
}
