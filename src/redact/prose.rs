//! Secrets in sentences: the words around a label, and the answer to a request for one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::labels::{self, Announced, Label, is_among};
use super::shapes::{self, Likeness};
use super::values::{self, MaybeSecret};
use crate::base::pattern;
use crate::language::text;

/// How far from its label a secret can stand, in bytes.
const REACH_AFTER: usize = 140;
const REACH_BEFORE: usize = 60;

/// How much of the end of a request, and of the start of its answer, is read.
const EXCHANGE: usize = 400;

const COMMON_USERS: &str = "root admin administrator sa postgres ubuntu test user guest elastic system";

/// Words that introduce a value.
const LEAD_INS: &str = " is| are| was|'s|’s| to| be| type| enter| paste|给你|給你|输入|輸入|填";

/// How the words between a label and a value tie the two, from loosest to closest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    /// "the password that Ann gave me, X, fails"
    Near,
    /// "I changed the password yesterday, and the new one is X"
    Introduced,
    /// "password X"
    Adjacent,
    /// "the password for staging is X"
    Stated,
}

impl Tie {
    fn of(between: &str) -> Self {
        static STATED: LazyLock<Regex> = LazyLock::new(|| {
            let of = r"(?: (?:for|of|to|on|in|at)(?: [!-~]+){1,5}?|, [a-z ]{3,12},| ?[(（][^()（）]{1,24}[)）])?";
            let is = r"(?:['’]s| is| was| will be| should be| (?:has been |was |is |got )?(?:re)?(?:changed|set) to)(?: now| still| just)?:? ";
            let 是 = r" ?(?:都|就|也|还|還|先|我|已[经經]?|[现現]在|默[认認]|[统統]一|[暂暫][时時]|[应應][该該])*(?:是|[为為]|(?:修?改|[换換]|[设設][置定]?|重置)[成为為])了?[:：]?";
            pattern::regex(&format!(r"^{of}(?:{is}|{是}| ?[:：=＝])[ 　*]*$"))
        });
        let rest = between.trim_end_matches([' ', '　', '*', '(', '（']);
        if STATED.is_match(between) {
            Self::Stated
        } else if rest.chars().all(|it| " 　,，-—–>→|/就都用的".contains(it)) {
            Self::Adjacent
        } else if LEAD_INS.split('|').any(|end| rest.ends_with(end))
            || rest.ends_with([':', '：', '=', '/', '+', '是', '为', '為', '成', '→'])
        {
            Self::Introduced
        } else {
            Self::Near
        }
    }
}

/// The secrets that follow a label in its sentence, or stand alone on the next line.
pub(super) fn after(text: &str, label: &Label) -> Vec<Range<usize>> {
    let (from, mut secrets) = (label.place.end, Vec::<Range<usize>>::new());
    let reach = from..text.floor_char_boundary(from + REACH_AFTER);
    // Most labels are in sentences with no digit or symbol, where only a plain password could stand.
    let window = &text[from..text.floor_char_boundary(reach.end + 20)];
    if label.announces != Announced::Password && !has_digit_or_symbol(window) {
        return secrets;
    }
    for value in values::within(text, reach) {
        let between = text[from..value.start].trim_end_matches(|it| Some(it) == value.quote);
        if between.contains('\n') {
            secrets.extend(is_alone_below(text, label, between, &value).then(|| value.place(text)));
            if !text[..value.start].ends_with("```") {
                break;
            }
            continue;
        }
        // In `checkout-token@v4` the label is part of a longer word.
        let goes_on_from_label = between.is_empty() && label.name.is_ascii() && !value.text.starts_with('/');
        if goes_on_from_label || label.announces != Announced::Password && !has_digit_or_symbol(value.text) {
            continue;
        }
        // An assignment was already checked by `assignments`, so it doesn't count as a statement here.
        let is_assigned = matches!(between.trim(), ":" | "=")
            && !matches!(label.announces, Announced::Token | Announced::PerhapsToken);
        let tie = match Tie::of(between) {
            _ if is_assigned => Tie::Adjacent,
            // "I set the password to…", but not "use the password to…".
            Tie::Introduced
                if between == " to " && follows(text, label, 6, "set reset change changed update updated") =>
            {
                Tie::Stated
            }
            Tie::Adjacent
                if between == " "
                    && !label.is_code
                    && !label.is_attribute(text)
                    && follows(text, label, 3, "using with")
                    && follows(text, label, 2, "the") =>
            {
                Tie::Stated
            }
            Tie::Adjacent if label.is_code && between == " " && value.quote == Some('"') => Tie::Stated,
            // In a Chinese sentence, an English word stands out enough.
            Tie::Adjacent | Tie::Introduced
                if !label.name.is_ascii()
                    && value.text.len() >= 8
                    && ends_sentence(&text[value.after..])
                    && shapes::of(value.text) == Likeness::Word =>
            {
                Tie::Stated
            }
            tie => tie,
        };
        let is_in_next_sentence =
            between.contains(['。', '？', '！']) || [". ", "? ", "! "].iter().any(|it| between.contains(it));
        if label.is_code && tie < Tie::Adjacent && between != " to " {
            continue;
        }
        // A value after a secret is mostly the host or the user, unless it is introduced as the new secret.
        let follows_one = secrets.last().is_some_and(|last| {
            let since = text.get(last.end..value.start).unwrap_or_default();
            since.len() > 3 && !["to ", "new", "成", "为", "新", ">", "→"].iter().any(|it| since.contains(it))
        });
        let is_second_of_two = tie > Tie::Near && between.trim_end().ends_with(['/', '+']);
        let announces = match label.announces {
            Announced::Password | Announced::PerhapsPassword if follows_one || label.is_attribute(text) => {
                Announced::Account
            }
            // As in "account: ann / X".
            Announced::Account if is_second_of_two && value.text.contains(char::is_uppercase) => Announced::Password,
            Announced::Password if is_in_next_sentence && tie == Tie::Introduced => Announced::PerhapsPassword,
            Announced::Password | Announced::PerhapsPassword if is_in_next_sentence => Announced::Account,
            announces => announces,
        };
        let is_user = is_among(label.name, COMMON_USERS) && !text[..label.place.start].ends_with('/');
        let secret = match value.text.strip_prefix('/') {
            Some(password) if is_user && between.is_empty() => is_login_password(password).then(|| value.from(1)),
            _ => password_of_login(&value, announces)
                .or_else(|| is_secret(text, &value, announces, tie).then_some(value)),
        };
        secrets.extend(secret.map(|secret| secret.place(text)));
    }
    secrets
}

/// The secrets just before their label, as in "use X as the password" and "用 root/X 登录".
pub(super) fn before(text: &str, label: &Label) -> Vec<Range<usize>> {
    static NAMES_IT: LazyLock<Regex> = LazyLock::new(|| {
        pattern::regex(
            r"^(?: (?:as|is|was|for) (?:(?:the|my|our|your|its|a) )?(?:[A-Za-z]+ ){0,2}| ?(?:就?是|[当作做][为作]?|这个)[^，。]{0,8})$",
        )
    });
    let end = label.place.start;
    let near = &text[text.ceil_char_boundary(end.saturating_sub(REACH_BEFORE + 40))..end];
    let line = near.rsplit('\n').next().unwrap_or_default();
    if label.is_code || !has_digit_or_symbol(line) {
        return Vec::new();
    }
    // The first word may have begun earlier.
    let is_cut = line.len() == near.len() && near.len() < end;
    let values = values::within(text, end - line.len()..end).skip(usize::from(is_cut));
    let secret = |value: MaybeSecret| {
        let between = text.get(value.after..end)?;
        let is_named = label.announces != Announced::Account && NAMES_IT.is_match(between);
        let (announces, tie) =
            if is_named { (label.announces, Tie::Introduced) } else { (Announced::Account, Tie::Near) };
        let is_about_logins = is_named || !matches!(label.announces, Announced::Token | Announced::PerhapsToken);
        let password = password_of_login(&value, announces);
        let secret = password.or_else(|| is_secret(text, &value, announces, tie).then_some(value));
        secret.filter(|_| is_about_logins).map(|secret| secret.place(text))
    };
    values.filter_map(secret).collect()
}

/// The secrets in a turn that follows a request for one.
pub(super) fn in_answer(text: &str, request: &str) -> Vec<Range<usize>> {
    let Some((announces, is_direct)) = requested(request) else { return Vec::new() };
    let values: Vec<MaybeSecret> = values::within(text, 0..text.floor_char_boundary(EXCHANGE)).collect();
    let secret = |value: &MaybeSecret| {
        let before = text[..value.start].trim_end_matches(|it| Some(it) == value.quote).trim_end().to_lowercase();
        let lead = before.rsplit([',', '.', '，', '\n']).next().unwrap_or_default().trim();
        let leads_in = ["it's", "it’s", "its", "it is", "that's", "use", "try", "是", "就是", "用"].contains(&lead);
        let is_whole_answer = values.len() == 1 && text.trim().len() <= value.text.len() + 8;
        let tie = if is_direct && (leads_in || is_whole_answer) {
            Tie::Stated
        } else if leads_in
            || is_whole_answer
            || (lead.is_empty() && before.len() < 12)
            || (is_direct && value.quote.is_some())
            || lead.ends_with('/')
        {
            Tie::Introduced
        } else if is_direct {
            Tie::of(&format!(" {lead}")).min(Tie::Introduced)
        } else {
            // The request may be about something else, so only an unmistakable secret counts.
            let surer = if announces == Announced::Password { Announced::Account } else { Announced::PerhapsToken };
            return is_secret(text, value, surer, Tie::Near).then(|| value.place(text));
        };
        let secret = password_of_login(value, announces)
            .or(Some(value.clone()).filter(|it| is_secret(text, it, announces, tie)));
        secret.map(|secret| secret.place(text))
    };
    values.iter().filter_map(secret).collect()
}

/// The kind of secret that the end of a turn mentions, and whether it explicitly asks for the value.
fn requested(turn: &str) -> Option<(Announced, bool)> {
    static DIRECT: LazyLock<Regex> = LazyLock::new(|| {
        let english = r"what(?:['’]s| is| was| are)|provide|enter|give me|send|paste|share|tell me|remind me|what the|let me know|need (?:the|your|a)|do you have|(?:which|what) [a-z]+ (?:should|shall|do) i use";
        let chinese =
            "是什么|是什麼|多少|是啥|提供|输入|輸入|告诉|告訴|告知|发给?我|發給?我|给我|給我|[发發贴貼]一下|需要";
        pattern::regex(&format!(r"(?i-u:\b)(?:{english})|{chinese}"))
    });
    let end = turn[turn.ceil_char_boundary(turn.len().saturating_sub(EXCHANGE))..].trim_end();
    let sentences = end.split_inclusive(['\n', '。', '？', '?']).flat_map(|part| part.split_inclusive(". "));
    let request = |sentence: &str| {
        let announces = labels::find(sentence).filter(|label| !label.is_attribute(sentence)).find_map(|label| {
            match label.announces {
                Announced::Password => Some(Announced::Password),
                Announced::PerhapsPassword if label.name != "pass" => Some(Announced::Password),
                Announced::Token | Announced::PerhapsToken => Some(Announced::Token),
                _ => None,
            }
        })?;
        let is_short_prompt =
            sentence.len() < 40 && sentence.ends_with(['?', '？', ':', '：']) && end.ends_with(sentence);
        let is_direct =
            DIRECT.is_match(&sentence.to_lowercase()) || (is_short_prompt && sentence.split(' ').count() <= 3);
        // The answer may be to a later question.
        let rest = &end[sentence.as_ptr().addr() - end.as_ptr().addr() + sentence.len()..];
        Some((announces, is_direct && !rest.contains(['?', '？'])))
    };
    sentences.filter_map(request).max_by_key(|&(announces, is_direct)| (is_direct, announces == Announced::Password))
}

fn is_secret(text: &str, value: &MaybeSecret, announces: Announced, tie: Tie) -> bool {
    let word = value.text;
    if word.contains(' ') && (tie < Tie::Stated || value.quote == Some('`')) {
        return false;
    }
    let is_long = |least: usize| word.len() >= least;
    match announces {
        // Chinese quotation marks leave no doubt, and can hold a password in Chinese.
        Announced::Password if !word.is_ascii() => {
            tie == Tie::Stated && (2..=24).contains(&word.chars().count()) && !word.contains(['*', '密'])
        }
        Announced::Password => match shapes::of(word) {
            Likeness::Strong if tie == Tie::Near => {
                let is_numbered = is_long(7) && word.bytes().filter(u8::is_ascii_digit).count() >= 3;
                let stands_out =
                    value.quote.is_some() || is_numbered || shapes::has_symbol(word) || shapes::is_mixed(word);
                stands_out && !word.contains(['/', '=', '\\'])
            }
            Likeness::Strong => true,
            Likeness::Weak if tie < Tie::Adjacent && shapes::is_hash(word) => false,
            Likeness::Weak if word.bytes().all(|byte| byte.is_ascii_digit()) => {
                (tie == Tie::Stated || is_long(6) && (tie > Tie::Near || text[..value.start].ends_with(text::is_han)))
                    && !is_an_amount(&text[value.after..])
            }
            Likeness::Weak => {
                tie == Tie::Stated || (tie > Tie::Near && is_long(6) && !word.contains(['/', ':', '=', '_', '.']))
            }
            Likeness::Word if tie == Tie::Stated => {
                !shapes::is_remark(word) && (value.quote.is_some() || ends_clause(&text[value.after..]))
            }
            Likeness::Name if tie == Tie::Stated => {
                let is_code =
                    shapes::is_variable(word) && (word.starts_with(char::is_lowercase) || value.quote == Some('`'));
                !is_code && !word.contains('/') && (value.quote.is_some() || ends_clause(&text[value.after..]))
            }
            _ => false,
        },
        Announced::PerhapsPassword => match shapes::of(word) {
            Likeness::Strong => tie > Tie::Near || shapes::has_symbol(word),
            shape => {
                shape == Likeness::Weak && tie == Tie::Stated && is_long(6) && !word.contains(['/', ':', '=', '_', '.'])
            }
        },
        Announced::Account => is_long(8) && shapes::has_symbol(word) && is_login_password(word),
        Announced::Token => match tie {
            Tie::Stated | Tie::Adjacent => {
                shapes::is_token(word)
                    || (shapes::of(word) == Likeness::Strong
                        && (shapes::has_symbol(word) || !word.contains(['-', '_']))
                        && is_long(8))
            }
            Tie::Introduced => {
                is_long(20) && shapes::is_token(word) && !word.contains('/') || is_long(20) && shapes::is_mixed(word)
            }
            Tie::Near => is_long(20) && shapes::is_mixed(word) || word.len() == 32 && shapes::is_hash(word),
        },
        Announced::PerhapsToken => {
            is_long(20) && shapes::is_mixed(word)
                || tie > Tie::Near
                    && is_long(24)
                    && word.len() != 40
                    && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
                    && shapes::is_token(word)
        }
    }
}

/// The second half of `ann/X` or `ann:X`.
fn password_of_login<'a>(value: &MaybeSecret<'a>, announces: Announced) -> Option<MaybeSecret<'a>> {
    let (user, password) = value.text.split_once(['/', ':'])?;
    let is_user =
        user.starts_with(char::is_alphanumeric) && user.chars().all(|it| it.is_alphanumeric() || "._@-".contains(it));
    let is_password = match announces {
        Announced::Token | Announced::PerhapsToken => false,
        Announced::Account => {
            is_login_password(password)
                && (is_among(user, COMMON_USERS) || !password.bytes().all(|it| it.is_ascii_digit()))
        }
        _ => is_login_password(password) || shapes::of(password) == Likeness::Strong,
    };
    (is_user && is_password).then(|| value.from(user.len() + 1))
}

/// Whether the word after a user's name is a password, and not the rest of a path or a port.
fn is_login_password(word: &str) -> bool {
    let is_plain = word.bytes().all(|byte| !byte.is_ascii_uppercase()) && !shapes::has_symbol(word);
    let is_lazy = word.len() >= 6 && word.contains("123") && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_code = !word.starts_with(char::is_alphanumeric)
        || word.contains(['/', '=', '(', '\\', ':', '{', '['])
        || word.contains("**");
    is_lazy || (shapes::of(word) == Likeness::Strong && !is_plain && !is_code)
}

/// Whether the value stands alone on the line below its label.
fn is_alone_below(text: &str, label: &Label, between: &str, value: &MaybeSecret) -> bool {
    let indent = between.rsplit('\n').next().unwrap_or_default();
    if !value.ends_line(text) && value.text.len() < 200 || !indent.trim().is_empty() || value.text.contains(' ') {
        return false;
    }
    let shape = shapes::of(value.text);
    match label.announces {
        Announced::Password if shape == Likeness::Word => {
            matches!(between.trim(), ":" | "：") && !label.is_code && !shapes::is_remark(value.text)
        }
        Announced::Password => shape >= Likeness::Weak && !value.text.contains(['=', ':', '/']),
        Announced::PerhapsPassword | Announced::Account => is_secret(text, value, Announced::Account, Tie::Near),
        Announced::Token | Announced::PerhapsToken => {
            !value.text.trim_end_matches('=').contains('=') && is_secret(text, value, label.announces, Tie::Introduced)
        }
    }
}

/// Whether the clause ends before `rest`. It doesn't after "stored" in "the password is stored in Vault".
fn ends_clause(rest: &str) -> bool {
    let next_word = rest[..rest.floor_char_boundary(24)].trim_start_matches(' ').split(' ').next().unwrap_or_default();
    let is_chinese_remark =
        ["加密", "哈希", "存", "里", "中", "的", "生成", "字段"].iter().any(|it| next_word.starts_with(it));
    !is_chinese_remark
        && (!next_word.starts_with(|it: char| it.is_ascii_alphanumeric() || "`\"".contains(it))
            || is_among(next_word, "and but so if now btw please for on too though then until unless"))
}

fn is_an_amount(rest: &str) -> bool {
    ["位", "次", "个", "秒", "char", "bit", "byte", "digit", "round", "iteration", "time", "second"]
        .iter()
        .any(|unit| rest.trim_start().starts_with(unit))
}

fn ends_sentence(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(['\n', '\r', '，', '。', '；'])
}

/// Whether one of `words` is among the last `few` words before a label.
fn follows(text: &str, label: &Label, few: usize, words: &str) -> bool {
    let before = &text[text.ceil_char_boundary(label.place.start.saturating_sub(REACH_BEFORE))..label.place.start];
    before.rsplit(' ').take(few).any(|word| is_among(word, words))
}

fn has_digit_or_symbol(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit() || b"!@#$%^&".contains(&byte))
}
