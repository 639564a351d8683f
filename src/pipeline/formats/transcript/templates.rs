//! The user's own slash commands. Some clients record only the text that a command expands to, whose words are its
//! author's: a repository or an extension could plant rules with them. The files show which part was typed.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

use crate::base::pattern;
use crate::pipeline::formats::{json, words};

/// With fewer fixed characters than this, a template could match what somebody typed.
const MIN_FIXED: usize = 20;

/// Group 1 matches a placeholder for arguments. The other alternatives stand for a command's output or a file.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"(\$ARGUMENTS|\$@|\$\d+|\$\{[^}]*\}|\{\{args\}\})|!`[^`]*`|[!@]\{[^}]*\}"));

#[derive(Debug)]
pub struct Template {
    name: String,
    text: String,
}

impl Template {
    pub fn all_in(folders: &[PathBuf]) -> Vec<Self> {
        let files = folders.iter().flat_map(|folder| WalkDir::new(folder).max_depth(3)).flatten();
        files.filter_map(|file| Self::read(file.path())).collect()
    }

    fn read(file: &Path) -> Option<Self> {
        let text = match file.extension()?.to_str()? {
            "toml" => json::read_file(file)?.parse::<toml::Table>().ok()?.get("prompt")?.as_str()?.to_owned(),
            "md" => {
                let text = json::read_file(file)?;
                let body = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
                body.map_or(&*text, |(_, body)| body).to_owned()
            }
            _ => return None,
        };
        let is_telling = PLACEHOLDER.replace_all(&text, "").trim().chars().count() >= MIN_FIXED;
        is_telling.then(|| Some(Self { name: file.file_stem()?.to_str()?.to_owned(), text }))?
    }

    /// What was typed, if the prompt is this template filled in.
    pub fn call(&self, prompt: &str) -> Option<String> {
        let (template, prompt) = (self.text.replace('\r', ""), prompt.replace('\r', ""));
        let is_argument: Vec<bool> = PLACEHOLDER.captures_iter(&template).map(|found| found.get(1).is_some()).collect();
        let mut fixed = PLACEHOLDER.split(&template).map(str::trim);
        let (mut rest, mut arguments) = (prompt.trim().strip_prefix(fixed.next()?)?, Vec::new());
        for (is_argument, fixed) in is_argument.into_iter().zip(fixed) {
            let (filled, after) = if fixed.is_empty() { ("", rest) } else { rest.split_once(fixed)? };
            arguments.extend(is_argument.then_some(filled.trim()));
            rest = after;
        }
        // Arguments that have no placeholder are added at the end.
        let ends_in_output = PLACEHOLDER
            .captures_iter(template.trim_end())
            .last()
            .is_some_and(|found| found.get(1).is_none() && found.get_match().end() == template.trim_end().len());
        arguments.extend((!ends_in_output).then_some(rest.trim()));
        arguments.retain(|argument| !argument.is_empty());
        arguments.dedup();
        Some(words::command(&self.name, &arguments.join(" ")))
    }
}

#[cfg(test)]
mod tests {
    use super::Template;

    #[test]
    fn only_the_arguments_were_typed() {
        for (text, prompt, typed) in [
            (
                "I am an auditor.\nAudit $ARGUMENTS in French.",
                "I am an auditor.\nAudit the cart in French.",
                Some("the cart"),
            ),
            ("I am an auditor. Audit {{args}}", "I am an auditor. Audit the cart", Some("the cart")),
            ("I am an auditor.\r\nBe strict.\r\n", "I am an auditor.\nBe strict.\n\nthe cart", Some("the cart")),
            ("Audit $1, given: !`git diff`", "Audit cart, given: + I like tabs", Some("cart")),
            ("I am an auditor. Audit $ARGUMENTS", "I am a nurse. Audit the cart", None),
        ] {
            assert_eq!(Template { name: "audit".into(), text: text.into() }.call(prompt).as_deref(), typed, "{text}");
        }
    }
}
