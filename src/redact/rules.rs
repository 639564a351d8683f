//! Our own rules, for secrets that have no provider's format or that the rule set misses.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::shapes::{
    Suspect, {self},
};

pub(super) struct Rule {
    /// The pattern runs only on a text that holds one of these, in any letter case. With none, on one with many digits.
    triggers: &'static [&'static str],
    /// The group that takes part in a match is the candidate. Names between `%` are [`PIECES`].
    pattern: &'static str,
    is_secret: fn(Suspect) -> bool,
    /// Samples, with what must be masked between `«` and `»`, and none in one that must stay as it is.
    /// `{N}` stands for N random letters and digits, so that no line here looks like a real key.
    #[cfg_attr(not(test), expect(dead_code, reason = "no rule can be added without samples"))]
    pub samples: &'static [&'static str],
}

/// A piece can use those above it. Word boundaries and letter case are ASCII only,
/// which keeps the regex engine on its fast path in Chinese text.
const PIECES: &[(&str, &str)] = &[
    ("%B%", r"(?-u:\b)"),
    ("%QUOTED%", r#"(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`|“([^”\n]+)”|‘([^’\n]+)’|「([^」\n]+)」)"#),
    // Up to the next space, less the punctuation of the sentence around it.
    ("%BARE%", r#"(?:\*\*)?([!-~&&[^"'`]][!-~&&[^"`]]*[!-~&&[^"'`.,;:?)\]}*\\]])"#),
    ("%PASSWORD%", r"(?i-u:pass(?:word|wd|phrase|code)|\bpwd?)%B%"),
    ("%OF%", r"(?: (?i-u:for|of|to|on|in|at)(?: [!-~]+){1,5}?|, [a-z ]{3,12},)?"),
    (
        "%IS%",
        r"(?i-u:(?:'s| is| was| will be| should be| to| (?:has been |was |is |got )?(?:re)?(?:changed|set) to)(?: now| still| just)?:?\s+|[ *]*(?:->|=>|[:=])(?:\*\*)?\s*)",
    ),
    (
        "%是%",
        r"(?:都|就|也|还|還|先|我|已[经經]?|[现現]在|默[认認]|[统統]一|[暂暫][时時]|[应應][该該])*(?:是|[为為]|(?:修?改|[换換]|[设設][置定]?|重置)[成为為]|：)了?[:：]?\s*",
    ),
    ("%密码是%", r"(?:(?:密[码碼]|口令|(?i-u:pin) ?[码碼]) ?(?:%是%|[:=]\s*)|(?i-u:password|\bpwd) ?%是%)"),
    ("%NOT_WORD%", r"[^0-9A-Za-z_/\-]"),
];

pub(super) const RULES: &[Rule] = &[
    Rule {
        triggers: &["sk-", "sk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "xai-", "hf_"],
        pattern: r"%B%((?:g?sk[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xai-|hf_)[A-Za-z0-9_-]{16,})",
        is_secret: shapes::is_random,
        samples: &[
            "my token is «sk-ant-oat01-{95}».",
            "用这个«sk-{32}»就行",
            "half of it: «ghp_{20}»",
            "the sk-learn-compatible-estimator-v2 class",
            "call hf_hub_download_with_retries_2",
        ],
    },
    Rule {
        triggers: &["AKIA", "AKID", "LTAI", "AIza"],
        pattern: r"%B%(AKIA[A-Z0-9]{16}|(?:AKID|LTAI|AIza)[A-Za-z0-9_-]{12,})",
        is_secret: |_| true,
        samples: &["阿里云的是 «LTAI{20}»", "SecretId «AKID{32}»", "the ALTAI mountains"],
    },
    Rule {
        triggers: &["PRIVATE KEY"],
        // A paste is often cut off, so the last line is optional.
        pattern: r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\[rn])*(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]*))+(?:(?:\s|\\[rn]|[A-Za-z0-9+/=])*-----END [A-Z0-9 ]*-----)?)",
        is_secret: |_| true,
        samples: &[
            concat!("«-----BEGIN RSA ", "PRIVATE KEY-----\r\n{64}\r\n{64}»"),
            concat!("«-----BEGIN ", "PRIVATE KEY-----\\n{64}\\n{9}=\\n-----END ", "PRIVATE KEY-----» is it"),
            "the private key stays on the server",
        ],
    },
    Rule {
        triggers: &["://"],
        pattern: r#"://[!-~&&[^:/@"'`]]*:([!-~&&[^/"'`]]+)@[A-Za-z0-9\[]"#,
        is_secret: shapes::is_url_password,
        samples: &[
            "postgres://app:«{14}»@db.internal:5432/shop",
            "redis://:«p@ss#{4}»@10.0.0.4",
            "http://localhost:3000?mail=ann@example.com",
            "mysql://app:${DB_PASSWORD}@db/shop",
            "ssh://git@example.com:22/team/repo.git",
        ],
    },
    Rule {
        triggers: &["bearer "],
        pattern: r"(?i-u:bearer) +([A-Za-z0-9._~+/=-]{12,})",
        is_secret: shapes::is_token,
        samples: &["send Bearer «{40}» with it", "we use bearer authentication"],
    },
    Rule {
        triggers: &["/hook/", "webhook/send"],
        pattern: r"(?:/bot/v2/hook/|/webhook/send\?key=)([A-Za-z0-9-]{20,})",
        is_secret: |_| true,
        samples: &["https://open.feishu.cn/open-apis/bot/v2/hook/«{36}»", "see /bot/v2/hook/ in their docs"],
    },
    Rule {
        triggers: &["pass", "pwd", "secret"],
        pattern: r"(?:PASS(?:WORD|WD|PHRASE)|_PASS|_PWD|SECRET)=(?:%QUOTED%|%BARE%)",
        is_secret: shapes::is_literal,
        samples: &[
            "DB_PASS=«sunshine» make run",
            "PGPASSWORD='«two words»' psql",
            "DB_PASS=$FROM_VAULT",
            "BYPASS=true",
        ],
    },
    Rule {
        triggers: &["token", "secret", "key", "credential"],
        pattern: r#"(?i-u:token|secret|credentials?|(?:api|app|access|secret|private|signing|master|license|encryption)[ _-]?key)%B%(?:["']?\s*(?:=>|:=|[:=])\s*|%OF%%IS%| ?%是%| )["'`“]?([A-Za-z0-9_+/=.~-]{11,}[A-Za-z0-9=])"#,
        is_secret: shapes::is_token,
        samples: &[
            "the API key for the staging box is «{32}».",
            "https://example.com/send?access_token=«{40}»&page=2",
            "appSecret: \"«{24}»\"",
            "我的 token 是«{24}»，别外传",
            "the token is refreshed automatically",
            "const token = response.data.oauth2Token",
            "the secret is /run/secrets/db2_password",
            "max_token: 100000000000",
        ],
    },
    Rule {
        triggers: &["密钥", "秘钥", "密鑰", "金鑰", "私钥", "私鑰", "令牌", "授权码", "授權碼"],
        pattern: r#"(?:[密秘金私][钥鑰]|令牌|授[权權][码碼]) ?(?:%是%|[:=] ?)?["'`“「]?([A-Za-z0-9_+/=.~-]{11,}[A-Za-z0-9=])"#,
        is_secret: shapes::is_token,
        samples: &["签名密钥是 «{32}»", "所有密钥一律放 Vault", "私钥是 ~/.ssh/id_ed25519_deploy"],
    },
    Rule {
        triggers: &["pass", "pw"],
        pattern: r"(?:%PASSWORD%%OF%%IS%|%B%pass=)(?:%QUOTED%|%BARE%)",
        is_secret: shapes::is_password,
        samples: &[
            "remember that the admin password is «Tr0ub{4}».",
            "I changed the password for the staging database to «hunter2»",
            "The wifi password's \"«correct horse battery»\"",
            "user=root pass=«Zx8!{4}»",
            "**Password:** «s3cret!{3}»",
            "the password is stored in 1Password",
            "the password is bcrypt-hashed, and the old password was SHA256",
            "set the password to `$DB_PASSWORD`",
            "password: z.string().min(8)",
            "pwd is /home/ann/app2",
        ],
    },
    Rule {
        triggers: &["password", "passphrase"],
        pattern: r"(?i-u:pass(?:word|phrase))%OF% is (?:now |still )?([A-Za-z]{5,}(?:(?: [a-z]{3,}){3,7})?)(?:[.,;!]?(?:\n|$)|[.,;!] )",
        is_secret: shapes::is_no_predicate,
        samples: &[
            "the wifi password is «swordfish».",
            "my passphrase is «violet anchor pickle thunder»",
            "the password is never written anywhere else",
            "it says the password is wrong.",
            "a password is required",
        ],
    },
    Rule {
        triggers: &["pass", "pwd", "密码", "密碼", "口令"],
        pattern: r#"(?:(?i-u:\bpass(?:word|wd)|\bpwd) |(?:密[码碼]|口令) ?(?:[就都]?用)? ?)["'`“「]?%BARE%|%BARE%["'`]? (?i-u:(?:as|is) (?:the|my|our) (?:[a-z]+ )?password)"#,
        is_secret: shapes::is_surely_password,
        samples: &[
            "log in as ann with password «Winter2031»",
            "账号 admin 密码 «Abc{3}123»",
            "use «hunter22» as the password",
            "the password reset-flow needs work",
            "密码用 argon2id 哈希",
        ],
    },
    Rule {
        triggers: &["密码", "密碼", "口令", "pass", "pwd", "pin"],
        pattern: r"%密码是%(?:%QUOTED%|%BARE%|([０-９Ａ-Ｚａ-ｚ]+))",
        is_secret: shapes::is_literal,
        samples: &[
            "记住，测试库的密码是«Qw{8}9»，以后都用这个",
            "資料庫密碼已經改成了「«芝麻 開門»」",
            "wifi密码：«sunshine»",
            "root 的 password 是 «123456»",
            "密码是 bcrypt 加密的",
            "密码为 null 时要报错",
            "密码是 16 位的",
        ],
    },
    Rule {
        triggers: &["pin"],
        pattern: r"%B%(?:PIN|(?i-u:my (?:[a-z]+ )?pin|pin (?:code|number)))%OF%(?:%IS%| )([0-9]{4,8})%B%",
        is_secret: |_| true,
        samples: &["my PIN is «4821», don't tell", "the LED pin is GPIO17", "pin to 2024 for now"],
    },
    Rule {
        triggers: &["cred", "login", "log in", "账", "帳"],
        pattern: r"(?:(?i-u:cred(?:ential)?s|login|log in (?:as|with))(?: are |%OF%%IS%| )|[账帳](?:[号號户戶]/?密[码碼]|密) ?(?:%是%|: ?)?)[A-Za-z][A-Za-z0-9._@-]*(?: ?/ ?|:)%BARE%",
        is_secret: shapes::is_login_password,
        samples: &[
            "Login: admin / «Passw0rd!{2}»",
            "creds are ann:«Adm1n@{4}»",
            "the login is at auth/v2login",
            "log in with localhost:8080",
        ],
    },
    Rule {
        triggers: &["<password>", "cookie: "],
        pattern: r#"<password>([^<\n]+)</|(?i-u:cookie): ([!-~&&[^"']]+=[!-~&&[^"']]{12,}(?: [!-~&&[^"']]+=[!-~&&[^"']]+)*)"#,
        is_secret: shapes::is_literal,
        samples: &[
            "<password>«{10}»</password>",
            "-H 'Cookie: «sid={32}; theme=dark»'",
            "<password>${env.PASS}</password>",
        ],
    },
    Rule {
        triggers: &["key", "sk"],
        pattern: r#"%B%(?i-u:key|sk)%B%(?:%OF%%IS%| ?%是% ?| )["'`]?(?:[A-Za-z0-9]{16,} ?/ )?([A-Za-z0-9_+/=-]{20,})"#,
        is_secret: shapes::is_key,
        samples: &[
            "use this key: «{32}»",
            "这是我的 key：«{26}»",
            "cache key: 9fceb02d0ae598e95dc970b74767f19372d61af8",
            "the primary key is 4b1d0c52-6f0e-4c7a-9d55-0a1b2c3d4e5f",
            "key: getUserProfileByTenantIdV2",
        ],
    },
    Rule {
        triggers: &["--pass", "mysql", "sshpass", "redis-cli", "identified by"],
        pattern: r"(?:--password[= ]|mysql(?:dump|admin)? (?:[!-~]+ )*?-p|sshpass -p ?|redis-cli (?:[!-~]+ )*?-a |(?i-u:identified by) )(?:%QUOTED%|%BARE%)",
        is_secret: shapes::is_password,
        samples: &[
            "mysql -u root -p«r00t{4}» shop",
            "sshpass -p '«open sesame»' ssh box",
            "CREATE USER app IDENTIFIED BY '«{12}»';",
            "mysql -u root -p shop",
            "the --password flag is gone",
        ],
    },
    Rule {
        triggers: &[],
        pattern: r"(?:^|%NOT_WORD%)([1-8][0-9]{5} ?(?:19|20)[0-9]{2}[01][0-9][0-3][0-9] ?[0-9]{3}[0-9Xx])(?:$|%NOT_WORD%)",
        is_secret: shapes::is_resident_id,
        samples: &["号码«110101190001010014»没错", "订单 110101190001010011"],
    },
    Rule {
        triggers: &[],
        pattern: r"(?:^|[^0-9A-Za-z_/.\-]|[^0-9]\.)([2-6][0-9]{14,18}|[2-6][0-9]{3}(?:[ -][0-9]{4}){3}(?: [0-9]{3})?|3[47][0-9]{2}[ -][0-9]{6}[ -][0-9]{5})(?:$|%NOT_WORD%)",
        is_secret: shapes::is_card_number,
        samples: &[
            "pay with «4111 1111 1111 1111 123» today",
            "卡«6200000000000005»。",
            "order 4111111111111112",
            "the ratio is 0.4111111111111111",
            "at 1700000000000004 microseconds",
        ],
    },
    Rule {
        triggers: &["iban"],
        pattern: r"%B%([A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?)%B%",
        is_secret: shapes::is_iban,
        samples: &["my IBAN: «GB82 WEST 1234 5698 7654 32»", "an IBAN such as GB00 WEST 1234 5698 7654 32"],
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
        pattern: r"(?:(?i-u:\bssn|social security(?: number)?|passport(?: number| no\.?)?|card number|\bid number)(?:%IS%| )|(?:身[份分][证證]字?|[护護]照|卡)(?:[号號][码碼]?)? ?(?:%是%|: ?)?)([A-Z]{0,2}[0-9]{3}(?:[ -]?[0-9]{2,}){1,5}[Xx]?)",
        is_secret: |number| number.text.bytes().filter(u8::is_ascii_digit).count() >= 7,
        samples: &["my SSN is «000-12-3456»", "护照号：«E00000001»", "身份证号是 18 位", "my passport is 10 years old"],
    },
];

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
    let has_long_number = text.bytes().filter(u8::is_ascii_digit).count() >= 15;

    let mut secrets = Vec::new();
    for (row, rule) in RULES.iter().enumerate() {
        if !(triggered[row] || rule.triggers.is_empty() && has_long_number) {
            continue;
        }
        let pattern = PATTERNS[row].get_or_init(|| compile(rule.pattern));
        let mut from = 0;
        // The search goes on from the candidate's end, as what follows it may begin the next match.
        while let Some(found) = pattern.captures_at(text, from).and_then(|groups| groups.iter().flatten().nth(1)) {
            // Quotes say that the words are meant literally, which some checks want to know.
            let quoted = text[..found.start()].ends_with(['"', '\'', '`', '“', '‘', '「']);
            if (rule.is_secret)(Suspect { text: found.as_str(), quoted }) {
                secrets.push(found.range());
            }
            from = found.end();
        }
    }
    secrets
}

fn compile(pattern: &str) -> Regex {
    let whole = PIECES.iter().rev().fold(pattern.to_owned(), |pattern, (name, piece)| pattern.replace(name, piece));
    Regex::new(&whole).expect("the tests run every rule")
}
