//! The files, commands and numbers that a conversation kept coming back to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::pattern;

const MAX_DETAILS: usize = 6;

/// Details are looked for in this much of each turn.
const READ_BYTES: usize = 4000;

static FILE: LazyLock<Regex> = LazyLock::new(|| {
    let endings = "rs|py|go|[jt]sx?|mjs|vue|svelte|astro|java|kt|swift|rb|php|cs|c|h|cpp|hpp|sh|sql|s?css|html|mdx?|\
        json|ya?ml|toml|ini|xml|csv|txt|tf|proto|ipynb|dart|lua|tex";
    let name = format!(r"(?:\.?[A-Za-z0-9_]|[~.]*/)(?:[A-Za-z0-9_./\[\]-]*[A-Za-z0-9_\]])?\.(?:{endings})");
    pattern::regex(&format!(r#"(?:^|[\s`@(\[（，：、*"'\p{{Han}}])({name})(?-u:\b)"#))
});

static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let programs = "npm|npx|pnpm|yarn|bunx?|cargo|go|make|just|mise|uvx?|pip|python3?|pytest|poetry|git|gh|docker|\
        kubectl|helm|terraform|mvn|gradle|\\./gradlew|dotnet|bundle|rake|node|deno|flutter|swift|cmake|psql|curl";
    pattern::regex(&format!(r"`((?:{programs}) [^`\n]{{2,70}})`|(?m)^\$ ([^\n]{{4,70}})$"))
});

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"`([0-9a-f]{7,12})`",
        r"((?:PR|MR|[Ii]ssue|[Pp]ull request) ?[#!][0-9]+)",
        r"[ `](v[0-9]+\.[0-9]+\.[0-9]+)",
        r"((?:[Pp]ort|端口) ?[0-9]{2,5})",
    ];
    pattern::regex(&shapes.join("|"))
});

pub fn files(turns: &[&str]) -> Vec<String> {
    // Names of tools, such as Node.js, look like files.
    let is_tool = |name: &str| name.starts_with(char::is_uppercase) && name.ends_with(".js") && !name.contains('/');
    let mut files = commonest(&FILE, turns);
    files.retain(|name| !is_tool(name));
    let paths = files.clone();
    files.retain(|name| !paths.iter().any(|path| path.strip_suffix(name).is_some_and(|folder| folder.ends_with('/'))));
    files.truncate(MAX_DETAILS);
    files
}

pub fn commands(turns: &[&str]) -> Vec<String> {
    commonest(&COMMAND, turns).into_iter().take(MAX_DETAILS).collect()
}

pub fn numbers(turns: &[&str]) -> Vec<String> {
    commonest(&NUMBER, turns).into_iter().take(MAX_DETAILS).collect()
}

/// The most mentioned matches. A mention counts for more the later its turn is, since that is nearer to where work
/// stopped.
fn commonest(pattern: &Regex, turns: &[&str]) -> Vec<String> {
    let mut weights: HashMap<&str, (usize, usize)> = HashMap::new();
    for (turn, number) in turns.iter().zip(1..) {
        let groups = pattern.captures_iter(&turn[..turn.floor_char_boundary(READ_BYTES)]);
        for found in groups.filter_map(|groups| groups.iter().flatten().nth(1)) {
            let (weight, last_turn) = weights.entry(found.as_str()).or_default();
            if std::mem::replace(last_turn, number) != number {
                *weight += number;
            }
        }
    }
    let mut ranked: Vec<_> = weights.into_iter().filter(|(text, _)| text.len() <= 100).collect();
    ranked.sort_by_key(|&(text, (weight, _))| (Reverse(weight), text));
    ranked.into_iter().take(3 * MAX_DETAILS).map(|(text, _)| text.to_owned()).collect()
}
