//! Secrets in files, code and tables, where a name is given a value.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::labels::{Announced, Label};
use super::shapes::{self, Likeness};
use super::values::MaybeSecret;
use crate::base::pattern;

/// What stands between a name and its value.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // An entry of a Kubernetes `env` list, or of an XML settings file
        r#"["']?,?[ \t]*(?:\r?\n[ \t]*)?["']?value["']?[ \t]*[:=][ \t]*"#,
        // A variable of Terraform
        r#"" \{\s*(?:[a-z]+ *= [^\n]*\s*){0,3}?default *= "#,
        // A YAML block
        r":[ \t]*[>|][+-]?\r?\n[ \t]*",
        // A declaration with a type
        r"(?:: ?&?(?:'static )?(?i-u:str|string)|\[\]| string) ?= ?",
        r#"(?:\\?["'`]\]?|\*\*)?[ \t　]*(?:=>|[:?]=|[:=：＝])(?:\*\*)?[ \t　]*"#,
        // An element, a call's argument, or the next argument
        r#">|\(|["'], ?"#,
    ];
    pattern::regex(&format!("^(?:{})", forms.join("|")))
});

/// The value that is assigned to a label, if it looks like a secret.
pub(super) fn value_of(text: &str, label: &Label) -> Option<Range<usize>> {
    let separator = SEPARATOR.find(&text[label.place.end..])?.as_str();
    let mut value = MaybeSecret::at(text, label.place.end + separator.len())?;
    let is_tight = separator == "=" && value.quote.is_none();
    if is_tight && let Some(end) = next_parameter(value.text) {
        value = value.until(end);
    }
    let is_argument = separator.contains(['(', ',']) && !separator.contains("value");
    let is_secret = match label.announces {
        _ if is_argument && value.quote.is_none() => false,
        // In a list of names, the next is no value.
        Announced::Password if is_argument && !label.is_upper_case() => shapes::of(value.text) >= Likeness::Weak,
        Announced::Password => is_password(text, label, separator, &value),
        Announced::Token if label.name.to_ascii_lowercase().contains("api") && value.text.len() >= 8 => {
            shapes::is_token(value.text) || is_password(text, label, separator, &value)
        }
        // Kubernetes gives the name of a secret this way, always in small letters.
        Announced::Token
            if label.name == "secret"
                && value.text.contains(char::is_uppercase)
                && shapes::of(value.text) >= Likeness::Weak =>
        {
            true
        }
        Announced::Token => {
            let is_surely_data = label.is_upper_case() || value.quote.is_some();
            let is_made_up =
                shapes::of(value.text) == Likeness::Strong && value.text.len() >= 8 && !value.text.contains(' ');
            shapes::is_token(value.text)
                || (is_made_up
                    && (is_surely_data && !value.text.contains(['-', '_']) || shapes::has_symbol(value.text)))
        }
        Announced::PerhapsPassword => {
            shapes::of(value.text) >= if label.is_code { Likeness::Weak } else { Likeness::Strong }
                || shapes::is_mixed(value.text)
        }
        Announced::PerhapsToken => {
            let is_parameter = is_tight && value.text.len() >= 24 && shapes::is_token(value.text);
            let is_made_up = label.name == "auth"
                && shapes::of(value.text) >= Likeness::Weak
                && value.text.starts_with(char::is_uppercase)
                && value.ends_line(text);
            is_parameter || is_made_up || (value.text.len() >= 16 && shapes::is_mixed(value.text))
        }
        Announced::Account => false,
    };
    is_secret.then(|| value.place(text))
}

/// Where the next `&name=` of a query, or `;name=` of a connection string, starts.
fn next_parameter(value: &str) -> Option<usize> {
    value.match_indices(['&', ';']).map(|(at, _)| at).find(|&at| {
        let rest = value[at + 1..].trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "_-".contains(it));
        rest.starts_with('=') || (value[at..].starts_with(';') && rest.is_empty())
    })
}

/// Whether the value of a password label is a password. In code it may be a variable or a type, and in a form a
/// caption.
fn is_password(text: &str, label: &Label, separator: &str, value: &MaybeSecret) -> bool {
    let shape = shapes::of(value.text);
    let is_variable_of_the_shell = label.is_upper_case() && separator == "=";
    if shape == Likeness::StandIn || shape == Likeness::Strong || is_variable_of_the_shell {
        return shape != Likeness::StandIn;
    }
    if value.quote.is_some() {
        let is_caption = value.text.contains(' ') && value.text.starts_with(char::is_uppercase);
        let is_name = shape < Likeness::Weak && (names_a_password(value.text) || shapes::is_remark(value.text));
        return label.is_upper_case() && !is_name || !(is_caption || is_name || value.quote == Some('`'));
    }
    if shape == Likeness::Weak {
        return true;
    }
    let rest = &text[value.after..];
    let ends_field = value.ends_line(text)
        || rest.starts_with("</")
        || (separator == "=" && !rest.starts_with([',', ')', '(']))
        || (separator.contains([':', '：']) && [", ", ". ", "，", "。"].iter().any(|end| rest.starts_with(end)));
    // A settings file doesn't indent, and code does.
    let is_statement = separator == " = " && text[..label.place.start].ends_with([' ', '\t']);
    let is_code =
        !label.is_upper_case() && (is_statement || shape == Likeness::Name && shapes::is_variable(value.text));
    ends_field && !is_code && !shapes::is_remark(value.text) && !names_a_password(value.text)
}

/// Whether the value has the word "password", as `new-password` and "Confirm password" do, and `mysecretpassword`
/// doesn't.
fn names_a_password(value: &str) -> bool {
    let mut words = value.split(|character: char| !character.is_ascii_alphabetic());
    words.any(|word| word.eq_ignore_ascii_case("password") || word.ends_with("Password"))
}

/// The secrets in the column that a label heads, in a Markdown table or in text with tabs or commas.
pub(super) fn column_of(text: &str, label: &Label) -> Vec<Range<usize>> {
    const MAX_HEADER: usize = 300;
    let nearby = text.ceil_char_boundary(label.place.start.saturating_sub(MAX_HEADER));
    let (earlier, before) =
        text[nearby..label.place.start].rsplit_once('\n').unwrap_or(("", &text[nearby..label.place.start]));
    let after = text[label.place.end..].trim_start_matches([' ', '*', '"']);
    let next_to = [after.chars().next(), before.trim_end_matches([' ', '*', '"']).chars().last()];
    let Some(delimiter) = next_to.into_iter().flatten().find(|it| "|\t,".contains(*it)) else { return Vec::new() };
    let is_header = !earlier.rsplit('\n').next().is_some_and(|line| line.contains(delimiter));
    let Some(length) = after.bytes().take(MAX_HEADER).position(|byte| byte == b'\n').filter(|_| is_header) else {
        return Vec::new();
    };
    let (column, later) = (before.matches(delimiter).count(), after[..length].matches(delimiter).count());
    let is_secret = |cell: &str| match label.announces {
        Announced::Password => shapes::of(cell) >= Likeness::Weak,
        Announced::Token | Announced::PerhapsToken => cell.len() >= 16 && shapes::is_token(cell),
        Announced::PerhapsPassword => shapes::of(cell) == Likeness::Strong,
        Announced::Account => false,
    };
    let rows = after[length + 1..].lines().filter(|row| !row.starts_with("+-"));
    let rows = rows.take_while(|row| row.matches(delimiter).count() == column + later);
    let cells = rows.filter_map(|row| row.split(delimiter).nth(column)).map(|cell| cell.trim_matches([' ', '`', '"']));
    let place = |cell: &str| {
        let start = cell.as_ptr().addr() - text.as_ptr().addr();
        start..start + cell.len()
    };
    cells.filter(|cell| !cell.contains(' ') && is_secret(cell)).map(place).collect()
}
