//! Secrets that have a form of their own: providers' keys, addresses, command lines and numbers.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

use super::checksums;
use super::labels::is_among;
use super::shapes::{self, Likeness};
use crate::base::pattern;

pub(super) struct Rule {
    /// The pattern runs only on a text that holds one of these, in any letter case. A rule with no triggers runs on a
    /// text with a long run of digits.
    triggers: &'static [&'static str],
    /// The group that takes part in a match is the candidate. Names between `%` are [`PIECES`].
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
}

/// Fragments for the rules' patterns. A piece can use those above it. Word boundaries and letter case are ASCII only,
/// which keeps the regex engine on its fast path in Chinese text.
const PIECES: &[(&str, &str)] = &[
    ("%B%", r"(?-u:\b)"),
    // In quotes, or up to the next space less the punctuation of the sentence around it.
    ("%VALUE%", r#"(?:"([^"\n]+)"|'([^'\n]+)'|([!-~&&[^"'`-]][!-~&&[^"`]]*[!-~&&[^"'`.,;:?)\]}\\]]))"#),
    ("%ARGUMENTS%", r"(?:(?: |\\\n)+[!-~&&[^|;&]]+){0,14}?(?: |\\\n)+"),
    ("%OF%", r"(?: (?i-u:for|of|to|on|in|at)(?: [!-~]+){1,5}?)?"),
    ("%IS%", r"(?:(?i-u: is| are| was)(?: now)?:?\s+| ?(?:是|[为為])[:：]?\s*| ?[:=：]\s*| )"),
    ("%NOT_WORD%", r"[^0-9A-Za-z_/\-]"),
];

/// Prefixes that only providers' keys have.
const PREFIXES: &str = "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ gsk_ \
    nvapi- tvly- tgp_v1_ pcsk_ lsv2_ wandb_v1_ bedrock-api-key- AIza AKID LTAI AKLT GOCSPX- ya29. \
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glagent- ATATT \
    dckr_pat_ dckr_oat_ bkua_ xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- xkeysib- ntn_ lin_api_ lin_oauth_ figd_ \
    PMAK- dop_v1_ doo_v1_ dor_v1_ HRKU- fm1a_ fm1r_ cfat_ cfut_ tskey- sb_secret_ pscale_pw_ pscale_tkn_ hvs. hvb. \
    dp.st. dp.pt. dp.sa. dp.ct. ops_eyJ sk.eyJ AGE-SECRET-KEY- glsa_ NRAK- ddapp_ sntrys_ sntryu_ dt0c01. \
    shpat_ shpss_ shppa_ shpca_ sq0csp- sq0atp-";

/// Prefixes that ordinary names have too, so the rest has to look random.
const AMBIGUOUS_PREFIXES: &str = "sk- sk_ csk- xai- pplx- hf_ r8_ fw_ jina_ fc- e2b_ rpa_ ABSK 1//0 ATBB npm_ pypi- \
    rubygems_ CLOJARS_ sqa_ sqp_ squ_ sgp_ SG. re_ key- secret_ nfp_ vcp_ vck_ fm2_ fo1_ pul- dapi sbp_ napi_ xau_ \
    glc_ phx_ apify_api_ EAAA";

/// `fixtures/secrets` has samples of what each rule masks and leaves.
pub(super) const RULES: &[Rule] = &[
    Rule { triggers: &["AKIA", "ASIA"], pattern: r"%B%(A[KS]IA[A-Z0-9]{16})%B%", is_secret: always },
    // A JSON Web Token, or other JSON that was encoded to be pasted
    Rule {
        triggers: &["eyJ"],
        pattern: r"%B%(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]+)*|eyJ[A-Za-z0-9_+/-]{100,}=*)",
        is_secret: always,
    },
    // The tokens of Telegram, Terraform Cloud, Microsoft Entra, Mailchimp and Discord have their mark further in.
    Rule {
        triggers: &[":AA", ".atlasv1.", "Q~", "-us", "discord"],
        pattern: r"([0-9]{8,10}:AA[A-Za-z0-9_-]{30,}|[A-Za-z0-9]{14}\.atlasv1\.[A-Za-z0-9_=-]{40,}|[A-Za-z0-9_.~-]{3}[78]Q~[A-Za-z0-9_.~-]{30,}|%B%[0-9a-f]{32}-us[0-9]{1,2}|%B%[MNO][A-Za-z0-9_-]{23,27}\.[A-Za-z0-9_-]{6}\.[A-Za-z0-9_-]{27,})",
        is_secret: shapes::is_random,
    },
    // A paste is often cut off, so the last line is optional.
    Rule {
        triggers: &["PRIVATE KEY"],
        pattern: r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\[rn])*(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]*))+(?:(?:\s|\\[rn]|[A-Za-z0-9+/=])*-----END [A-Z0-9 ]*-----)?)",
        is_secret: always,
    },
    // A password's hash, which can be cracked
    Rule {
        triggers: &["$2a$", "$2b$", "$2y$", "$6$", "$5$", "$y$", "$apr1$", "$argon2"],
        pattern: r"(\$(?:2[aby]|[56y]|apr1|argon2id?)\$[A-Za-z0-9./$=,+]{20,})",
        is_secret: shapes::is_random,
    },
    // A password in an address, in a Go DSN, for Oracle, and in `.pgpass`
    Rule {
        triggers: &["://"],
        pattern: r#"://[!-~&&[^:/@"'`]]*:([!-~&&[^/"'`]]+)@[A-Za-z0-9\[]"#,
        is_secret: is_url_password,
    },
    Rule {
        triggers: &["@tcp(", "@unix(", "sqlplus ", "oracle:thin:", "expdp ", "impdp "],
        pattern: r#"[A-Za-z0-9_]:([!-~&&[^"'`]]+)@(?:tcp|unix)\(|(?:(?:sqlplus|expdp|impdp) (?:-[A-Za-z] )*|oracle:thin:)[A-Za-z0-9_]+/([!-~&&[^@`]]+)"#,
        is_secret: is_literal,
    },
    Rule {
        triggers: &[":543", ":643", ":*:"],
        pattern: r"(?:^|[\s`'\x22])[A-Za-z0-9.*_-]+:(?:[56]43[0-9]|\*):[A-Za-z0-9*_-]+:[A-Za-z][A-Za-z0-9_.-]*:([!-~&&[^`'\x22]]+)",
        is_secret: is_literal,
    },
    // An address that is itself a secret: a Sentry DSN, a token in place of a user, a webhook, an RPC endpoint
    Rule {
        triggers: &["://"],
        pattern: r"://([A-Za-z0-9_-]{20,})(?::[a-z-]*)?@[A-Za-z0-9]",
        is_secret: shapes::is_token,
    },
    Rule {
        triggers: &["hook", "sctapi.", "infura.io", "alchemy.com", "day.app"],
        pattern: r"(?:/bot/v2/hook/|hooks\.slack\.com/[a-z]+/|/api/webhooks/[0-9]+/|/IncomingWebhook/|/webhook/send\?key=|sctapi\.ftqq\.com/|infura\.io/v3/|alchemy\.com/v2/|api\.day\.app/)([A-Za-z0-9/_-]{20,})",
        is_secret: shapes::is_random,
    },
    // Headers and cookies
    Rule {
        triggers: &["bearer"],
        pattern: r"(?i-u:bearer)[ \t]+([A-Za-z0-9._~+/=-]{11,}[A-Za-z0-9=])",
        is_secret: |token| token.contains(char::is_numeric) && is_literal(token),
    },
    Rule {
        triggers: &["authorization"],
        pattern: r#"(?i-u:authorization)["']?[:=,] ?["']?[A-Za-z-]{3,10} ([A-Za-z0-9._~+/=:|-]{8,})"#,
        is_secret: |value| shapes::is_random(value) || value.ends_with('=') || shapes::of(value) == Likeness::Strong,
    },
    Rule {
        triggers: &["cookie", "curl "],
        pattern: r#"(?:(?i-u:cookie)["']?(?:[:：]| ?是) ?|curl%ARGUMENTS%(?:-b|--cookie) )["']?([!-~&&[^"'=]]+=[!-~&&[^"']]+(?: [!-~&&[^"'=]]+=[!-~&&[^"']]+)*)"#,
        is_secret: shapes::is_random,
    },
    Rule {
        triggers: &["sessid=", "sessionid=", "sessdata=", ".sid="],
        pattern: r"(?:(?:PHPSESSID|JSESSIONID|SESSDATA|sessionid|connect\.sid)=)([A-Za-z0-9%._*-]{16,})",
        is_secret: shapes::is_random,
    },
    // Command lines, by the flag that takes the password
    Rule {
        triggers: &["mysql", "mariadb", "7z", "rar "],
        pattern: r"%B%(?:mysql(?:dump|admin)?|mariadb(?:-dump)?|7z[az]?|(?:un)?rar)%ARGUMENTS%-p%VALUE%",
        is_secret: is_literal,
    },
    Rule {
        triggers: &[" -p", " -a ", " -w "],
        pattern: r"%B%(?:(?:(?:docker|podman|nerdctl|buildah|skopeo|registry|az|oc|cf) login|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell)%ARGUMENTS%-p |sshpass -p ?|(?:sqlcmd|bcp|osql|ipmitool|mosquitto_[ps]ub|zip|unzip)%ARGUMENTS%-P ?|(?:redis|valkey)-cli%ARGUMENTS%-a |(?:ldap[a-z]+|add-generic-password)%ARGUMENTS%-w )%VALUE%",
        is_secret: is_literal,
    },
    Rule {
        triggers: &["curl ", "smbclient", "lftp ", "http ", "pass:"],
        pattern: r#"(?:%B%(?:curl|smbclient|lftp|https?)%ARGUMENTS%(?:-[sSLkfiv]*[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])["']?[A-Za-z0-9._@\\/-]*[:%,]|-pass(?:in|out)? ["']?pass:)([!-~&&[^"'`]]+)"#,
        is_secret: is_literal,
    },
    Rule {
        triggers: &[
            "requirepass",
            "masterauth",
            "--pass",
            "password",
            "securestring",
            "htpasswd",
            "add_user",
            "/user:",
        ],
        pattern: r"(?:%B%(?:requirepass|masterauth) |ConvertTo-SecureString (?:-String )?|htpasswd -[A-Za-z]*b[A-Za-z]* (?:[!-~]*[./][!-~]* )?[A-Za-z0-9_-]+ |rabbitmqctl (?:add_user|change_password) [!-~]+ |net use [!-~ ]*/user:[!-~]+ |(?:machine [!-~]+\s+login|wifi connect) [!-~]+\s+password |--pass(?:word|phrase) )%VALUE%",
        is_secret: |value| {
            is_literal(value)
                && (value.contains(' ') || !shapes::is_remark(value))
                && !is_among(value, "flag flags argument arguments parameter options switch")
        },
    },
    Rule {
        triggers: &["identified ", "password "],
        pattern: r#"(?i-u:identified (?:with [a-z0-9_]+ )?by|(?:with|encrypted|login|superuser) password) (?:= )?(?:N?'([^'\n]+)'|"([^"\n]+)"|([A-Za-z_#$]+[0-9][A-Za-z0-9_#$]*)(?:;|$| [A-Z]{4}))"#,
        is_secret: is_literal,
    },
    Rule {
        triggers: &["sudo -S", "-stdin", "chpasswd", "--with-token"],
        pattern: r#"(?:echo|printf)(?: -n)? (?:["']?[a-z_][a-z0-9_-]*:([!-~&&[^"']]+)["']? ?\| ?(?:sudo )?chpasswd|%VALUE% ?\| ?(?:sudo -S|[ -~]*(?:-stdin|--with-token)))"#,
        is_secret: is_literal,
    },
    Rule {
        triggers: &["redis-cli", "wandb login", "xfreerdp", "snmp"],
        pattern: r"(?:redis-cli(?: [!-~]+){0,6} (?i-u:auth) |wandb login |xfreerdp%ARGUMENTS%/p:|snmp[a-z]+%ARGUMENTS%-c )%VALUE%",
        is_secret: |value| shapes::of(value) >= Likeness::Weak,
    },
    // Any command that is given a user as well
    Rule {
        triggers: &[" -u", "--user"],
        pattern: r" (?:-[uU] ?|--user(?:name)?[ =])[A-Za-z][!-~]*%ARGUMENTS%-[pP] ?%VALUE%",
        is_secret: |value| {
            shapes::of(value) >= Likeness::Weak && value.contains(char::is_alphabetic) && !value.contains([':', '/'])
        },
    },
    // Every value of a Kubernetes secret, whatever its name
    Rule {
        triggers: &["kind: Secret"],
        pattern: r"(?m)^ +[A-Za-z0-9._-]+: ([A-Za-z0-9+/]{6,}={1,2}|(?:[A-Za-z0-9+/]{4}){3,})\r?$",
        is_secret: |value| value.ends_with('=') || shapes::is_mixed(value),
    },
    // A call that takes a user and then a password
    Rule {
        triggers: &["auth", "login(", "connect", "credential", "wifi.begin("],
        pattern: r#"(?i-u:(?:auth ?= ?|auth|auth\.basic|authenticate|login|connect|connection|credentials?|wifi\.begin)\()[^()\n]{1,160}, ?["']([^"'\n]+)["'][,)]"#,
        is_secret: |value| shapes::of(value) == Likeness::Strong || shapes::is_mixed(value) || is_app_password(value),
    },
    // Several words: a wallet's seed, a passphrase, and the application password of a mail account
    Rule {
        triggers: &["seed", "mnemonic", "recovery", "助记词", "助記詞"],
        pattern: r#"(?:(?i-u:seed|mnemonic|recovery)(?: phrase| words)?|助[记記][词詞])["']?%OF%%IS%["'`]?((?:(?:[0-9]{1,2}[.)] ?)?[a-z]{3,}[ ,\n]+){11,23}(?:[0-9]{1,2}[.)] ?)?[a-z]{3,})"#,
        is_secret: has_no_grammar,
    },
    Rule {
        triggers: &["passphrase", "password", "_pass", "专用密码"],
        pattern: r#"(?:(?:(?i-u:pass(?:word|phrase))|专用密码)%OF%(?: is |[:=：是] ?)["']?([a-z]{3,}(?: [a-z]{3,}){2,7})|_PASS=([a-z]{4}(?: [a-z]{4}){3}))(?:["']|[.,;!]?(?:\r?\n|$)|[.,;!] |[，。])"#,
        is_secret: |words| has_no_grammar(words) && !words.split(' ').take(2).any(shapes::is_remark),
    },
    // A mailbox's authorisation code is sixteen small letters.
    Rule {
        triggers: &["授权码", "授權碼"],
        pattern: r"授[权權][码碼]%IS%?([a-zA-Z]{16})%B%",
        is_secret: |code| shapes::of(code) == Likeness::Word,
    },
    Rule {
        triggers: &["密码", "密碼"], pattern: r"密[码碼]%IS%([０-９Ａ-Ｚａ-ｚ]{4,})", is_secret: always
    },
    // Numbers
    Rule {
        triggers: &["backup code", "recovery code", "恢复码", "備用碼", "备用码"],
        pattern: r"(?:(?i-u:(?:backup|recovery) codes?)|恢复码|[备備]用[码碼])%OF%%IS%((?:[A-Za-z0-9-]*[0-9][A-Za-z0-9-]*[ ,\n]+)*[A-Za-z0-9-]*[0-9][A-Za-z0-9-]*)",
        is_secret: |codes| codes.len() >= 8,
    },
    Rule {
        triggers: &["pin", "cvv", "cvc", "door code", "gate code", "alarm code", "safe code", "unlock code", "安全码"],
        pattern: r"(?:%B%(?:PIN|(?i-u:my (?:[a-z]+ )?pin|pin (?:code|number)|cv[vc]|(?:door|gate|alarm|safe|unlock) code))|(?i-u:pin) ?[码碼]|安全码)%OF%%IS%([0-9]{3,8})%B%",
        is_secret: always,
    },
    Rule {
        triggers: &[],
        pattern: r"(?:^|%NOT_WORD%)([1-8][0-9]{5} ?(?:19|20)[0-9]{2}[01][0-9][0-3][0-9] ?[0-9]{3}[0-9Xx])(?:$|%NOT_WORD%)",
        is_secret: checksums::is_resident_id,
    },
    Rule {
        triggers: &[],
        pattern: r"(?:^|[^0-9A-Za-z_/.\-]|[^0-9]\.)([2-6][0-9]{14,18}|[2-6][0-9]{3}(?:[ -][0-9]{4}){3}(?: [0-9]{3})?|3[47][0-9]{2}[ -][0-9]{6}[ -][0-9]{5})(?:$|%NOT_WORD%)",
        is_secret: checksums::is_card_number,
    },
    Rule {
        triggers: &["iban"],
        pattern: r"%B%([A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?)%B%",
        is_secret: checksums::is_iban,
    },
    Rule {
        triggers: &[
            "ssn",
            "social security",
            "passport",
            "card n",
            "id number",
            "身份",
            "身分",
            "护照",
            "護照",
            "卡号",
            "卡號",
        ],
        pattern: r"(?:(?i-u:\bssn|social security(?: number)?|passport(?: number| no\.?)?|card number|\bid number)%IS%|(?:身[份分][证證]字?|[护護]照|卡)(?:[号號][码碼]?)?%IS%?)([A-Z]{0,2}[0-9]{3}(?:[ -]?[0-9]{2,}){1,5}[Xx]?)",
        is_secret: |number| number.bytes().filter(u8::is_ascii_digit).count() >= 7,
    },
];

fn always(_: &str) -> bool {
    true
}

fn is_literal(value: &str) -> bool {
    shapes::of(value) != Likeness::StandIn
}

fn is_url_password(value: &str) -> bool {
    // In `host:3000?mail=ann@example.com` it is a port.
    let after_digits = value.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_port = after_digits.len() < value.len() && after_digits.starts_with('?');
    !is_port && is_literal(value)
}

/// Four groups of four small letters, as mail providers give them out.
fn is_app_password(value: &str) -> bool {
    let is_group = |group: &str| group.len() == 4 && group.bytes().all(|byte| byte.is_ascii_lowercase());
    value.len() == 19 && value.split([' ', '-']).all(is_group) && has_no_grammar(value)
}

/// Whether there are no grammar words, as in a randomly generated phrase.
fn has_no_grammar(words: &str) -> bool {
    const GRAMMAR: &str = "the and for with are was not but has have its our your their from should must does been";
    !words.split([' ', ',', '\n']).any(|word| is_among(word, GRAMMAR))
}

/// Where the secrets in a text are, in no order.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static TRIGGERS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let rows = RULES.iter().enumerate();
        let (words, rows): (Vec<&str>, _) =
            rows.flat_map(|(row, rule)| rule.triggers.iter().map(move |&word| (word, row))).unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("the triggers are few"), rows)
    });
    static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

    let mut triggered = [false; RULES.len()];
    for trigger in TRIGGERS.0.find_overlapping_iter(text) {
        triggered[TRIGGERS.1[trigger.pattern()]] = true;
    }
    let mut numbers = text.as_bytes().split(|byte| !byte.is_ascii_digit() && !b" -".contains(byte));
    let has_long_number =
        numbers.any(|run| run.len() >= 15 && run.iter().filter(|it| it.is_ascii_digit()).count() >= 15);

    let mut secrets = providers_keys(text);

    for (row, rule) in RULES.iter().enumerate() {
        if !(triggered[row] || rule.triggers.is_empty() && has_long_number) {
            continue;
        }
        let pattern = PATTERNS[row].get_or_init(|| compile(rule.pattern));
        let mut from = 0;
        // The search goes on from the candidate's end, as what follows it may begin the next match.
        while let Some(found) = pattern.captures_at(text, from).and_then(|groups| groups.iter().flatten().nth(1)) {
            secrets.extend((rule.is_secret)(found.as_str()).then(|| found.range()));
            from = found.end();
        }
    }
    secrets
}

fn providers_keys(text: &str) -> Vec<Range<usize>> {
    const MIN_REST: usize = 16;
    static STARTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let prefixes = PREFIXES.split(' ').chain(AMBIGUOUS_PREFIXES.split(' '));
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(prefixes).expect("the prefixes are few")
    });
    let (mut keys, mut read_to) = (Vec::new(), 0);
    for prefix in STARTS.find_iter(text) {
        let before = &text[..prefix.start()];
        let starts_word =
            !before.ends_with(|it: char| it.is_ascii_alphanumeric() || "_-".contains(it)) || before.ends_with("\\n");
        if prefix.start() < read_to || !starts_word {
            continue;
        }
        let is_in_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+/=".contains(byte);
        read_to = prefix.end() + text[prefix.end()..].bytes().take_while(is_in_key).count();
        let rest = text[prefix.end()..read_to].trim_end_matches('.');
        let is_placeholder = || ["xxxx", "your", "..."].iter().any(|it| rest.to_ascii_lowercase().contains(it));
        let is_sure = || PREFIXES.split(' ').any(|sure| *sure == text[prefix.range()]) && !is_placeholder();
        if rest.len() >= MIN_REST && (shapes::is_token(rest) || is_sure()) {
            keys.push(prefix.start()..prefix.end() + rest.len());
        }
    }
    keys
}

fn compile(pattern: &str) -> Regex {
    let whole = PIECES.iter().rev().fold(pattern.to_owned(), |pattern, (name, piece)| pattern.replace(name, piece));
    pattern::regex(&whole)
}
