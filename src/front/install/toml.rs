//! Adds a table to a TOML file and takes it out again, leaving every other byte alone. A library that writes the whole
//! document back would change its line endings.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use toml_edit::{Document, Item, Table};

use super::draft::Draft;
use crate::config::toml_error_line;

pub fn value(text: &str) -> Result<Value> {
    toml::from_str(text).map_err(|error| {
        // The library's own message quotes the line, which may hold a key.
        anyhow!("it is not valid TOML: {} on line {}", error.message(), toml_error_line(text, &error))
    })
}

/// Writes `[parent.name]`, in place of any that is there.
pub fn set(draft: &mut Draft, parent: &str, name: &str, table: &Value) -> Result<()> {
    if draft.existed && draft.text.is_empty() {
        draft.empties.insert(String::new(), String::new());
    }
    cut_table(&mut draft.text, parent, name)?;
    let settings = ::toml::Table::try_from(table)?;
    let document = Document::parse(draft.text.clone())?;
    if let Some(inline) = document.get(parent).and_then(Item::as_inline_table) {
        let start = inline.span().context("a table has no place")?.start + 1;
        let comma = if inline.is_empty() { "" } else { "," };
        draft.text.insert_str(start, &format!(" {name} = {}{comma}", ::toml::Value::Table(settings)));
    } else {
        append(draft, &format!("[{parent}.{name}]"), &settings);
    }
    value(&draft.text).map(drop).with_context(|| format!("{parent} in it should be a table"))
}

/// Replaces memtail's `[[list]]` tables with `wanted`.
pub fn set_listed(draft: &mut Draft, list: &str, is_ours: impl Fn(&Value) -> bool, wanted: &[Value]) -> Result<()> {
    let known = value(&draft.text)?[list].as_array().cloned().unwrap_or_default();
    if known.iter().filter(|table| is_ours(table)).eq(wanted) {
        return Ok(());
    }
    if draft.existed && draft.text.is_empty() {
        draft.empties.insert(String::new(), String::new());
    }
    let document = Document::parse(draft.text.clone())?;
    let mut sections = Vec::new();
    if let Some(item) = document.get(list) {
        let tables = item.as_array_of_tables().with_context(|| format!("{list} in it should be [[{list}]] tables"))?;
        for (table, _) in tables.iter().zip(&known).filter(|(_, table)| is_ours(table)) {
            sections.extend(section_of(table));
        }
    }
    sections.into_iter().rev().for_each(|section| cut_lines(&mut draft.text, section));
    for table in wanted {
        append(draft, &format!("[[{list}]]"), &::toml::Table::try_from(table)?);
    }
    draft.is_to_delete = wanted.is_empty() && draft.empties.remove("").is_none() && draft.text.is_empty();
    Ok(())
}

fn append(draft: &mut Draft, header: &str, settings: &::toml::Table) {
    let newline = draft.newline();
    let lines: String = settings.iter().map(|(key, value)| format!("{newline}{key} = {value}")).collect();
    if draft.text.is_empty() {
        draft.text = format!("{header}{lines}{newline}");
    } else {
        let end = without_line_break(&draft.text).len();
        draft.text.insert_str(end, &format!("{newline}{newline}{header}{lines}"));
    }
}

pub fn remove(draft: &mut Draft, parent: &str, name: &str) -> Result<()> {
    cut_table(&mut draft.text, parent, name)?;
    draft.is_to_delete = draft.empties.remove("").is_none() && draft.text.is_empty();
    Ok(())
}

/// Also takes out the tables below it, which the client may have added anywhere in the file.
fn cut_table(text: &mut String, parent: &str, name: &str) -> Result<()> {
    let document = Document::parse(text.clone())?;
    let Some(siblings) = document.get(parent) else { return Ok(()) };
    let Some((key, item)) = siblings.as_table_like().and_then(|table| table.get_key_value(name)) else { return Ok(()) };
    if siblings.is_inline_table() {
        let (key, value) = key.span().zip(item.span()).context("its entry for memtail has to be removed by hand")?;
        let after = text[value.end..].trim_start().strip_prefix(',').map_or(value.end, |rest| text.len() - rest.len());
        text.replace_range(text[..key.start].trim_end_matches(' ').len()..after, "");
    } else {
        let mut sections = Vec::new();
        find_sections(item, &mut sections);
        sections.sort_by_key(|section| section.start);
        sections.into_iter().rev().for_each(|section| cut_lines(text, section));
    }
    value(text).map(drop).context("its entry for memtail has to be removed by hand")
}

/// Each stretch from a header, or a lone key, to its last value.
fn find_sections(item: &Item, sections: &mut Vec<Range<usize>>) {
    let Some(table) = item.as_table() else { return sections.extend(item.span()) };
    let has_header = |table: &Table| !table.is_implicit() && !table.is_dotted();
    sections.extend(section_of(table).filter(|_| has_header(table)));
    for (_, child) in table.iter() {
        if !has_header(table) || child.as_table().is_some_and(|child| !child.is_dotted()) {
            find_sections(child, sections);
        }
    }
}

/// From a table's header to its last value.
fn section_of(table: &Table) -> Option<Range<usize>> {
    let header = table.span()?;
    let ends = table.get_values().into_iter().filter_map(|(_, value)| Some(value.span()?.end));
    Some(header.start..ends.max().unwrap_or(header.end))
}

/// Cuts whole lines, with the blank one before them.
fn cut_lines(text: &mut String, section: Range<usize>) {
    let start = text[..section.start].rfind('\n').map_or(0, |newline| newline + 1);
    let end = section.end + text[section.end..].lines().next().map_or(0, str::len);
    if start == 0 {
        let next_line = text[end..].find('\n').map_or(text.len(), |newline| end + newline + 1);
        text.replace_range(..next_line, "");
    } else {
        text.replace_range(without_line_break(without_line_break(&text[..start])).len()..end, "");
    }
}

fn without_line_break(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_added_can_be_read_and_leaves_no_trace() {
        let table = json!({"command": "/a \"b\"\\c", "env": {"A": "1"}});
        for before in [
            "",
            "\n",
            "a = 1",
            "a = 1 # why\r\n\r\n\r\n",
            "# only a comment\n",
            "[servers.other]\nx = 1\n[last]\ny = [\n  1,\n]\n",
            "[servers]\nother = { x = 1 }\n",
            "servers.other.x = 1\n",
            "servers = {}\n",
            "servers = { other = { x = 1 } }\n",
        ] {
            let mut draft = Draft::of_text(before);
            set(&mut draft, "servers", "ours", &table).unwrap();
            assert_eq!(value(&draft.text).unwrap()["servers"]["ours"], table, "{}", draft.text);
            remove(&mut draft, "servers", "ours").unwrap();
            assert_eq!((draft.text.as_str(), draft.is_to_delete), (before, false));
        }
    }

    #[test]
    fn what_the_client_added_below_it_goes_too() {
        for (before, after) in [
            (
                "a = 1\n\n[s.ours]\nx = 1 # ours\n\n# theirs\n[b]\n\n[s.ours.tools.t]\ny.z = 2\n",
                "a = 1\n\n# theirs\n[b]\n",
            ),
            ("[s]\nours = { x = 1 }\nother = 2\n", "[s]\nother = 2\n"),
            ("s.ours.x = 1\ns.other.x = 2\ns.ours.y = 3\n", "s.other.x = 2\n"),
        ] {
            let mut draft = Draft::of_text(before);
            remove(&mut draft, "s", "ours").unwrap();
            assert_eq!(draft.text, after);
        }
    }
}
