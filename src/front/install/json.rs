//! Edits JSON with comments by inserting and cutting text, so that taking out what was added gives the same bytes back.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};

use super::draft::Draft;

/// The step of a path that means the end of a list.
pub const END: &str = "-";

/// Allows comments and no other extension. No client reads more, and a file that it can't read is left alone.
const ONLY_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// An object or a list.
struct Container {
    /// With its brackets.
    range: Range<usize>,
    is_list: bool,
    members: Vec<JsonMember>,
}

struct JsonMember {
    /// Its key, or its place in the list.
    name: String,
    start: usize,
    value: Range<usize>,
}

pub fn value(text: &str) -> Result<Value> {
    Ok(parse(text)?.value.map_or(Value::Null, Value::from))
}

/// Sets the value at a path, making the objects and the list that lead to it.
pub fn set(draft: &mut Draft, path: &[&str], mut value: Value) -> Result<()> {
    let before = draft.text.clone();
    if parse(&before)?.value.is_none() {
        let newline = draft.newline();
        draft.text += &format!("{}{{}}{newline}", if before.contains('/') { newline } else { "" });
    }
    let (depth, container) = deepest(&draft.text, path)?;
    if let Some(known) = container.member(path[depth]) {
        let written = laid_out(&value, draft, indent_at(&draft.text, known.start));
        draft.text.replace_range(known.value.clone(), &written);
        return Ok(());
    }
    if container.members.is_empty() && draft.existed {
        let empty = if depth == 0 { &before } else { &before[container.range.clone()] };
        draft.empties.insert(path[..depth].join("/"), empty.to_owned());
    }
    for &step in path[depth + 1..].iter().rev() {
        value = if step == END { json!([value]) } else { json!({ step: value }) };
    }
    append(draft, &container, path[depth], &value);
    Ok(())
}

/// Takes out the value at a path, and with it any container that was made only to hold it.
pub fn remove(draft: &mut Draft, path: &[&str]) -> Result<()> {
    let (depth, container) = deepest(&draft.text, path)?;
    let place = container.members.iter().rposition(|member| member.name == path[depth]);
    let Some(place) = place.filter(|_| depth + 1 == path.len()) else { return Ok(()) };
    let length = draft.text.len();
    cut(&mut draft.text, &container, place)?;
    if container.members.len() > 1 {
        return Ok(());
    }

    let shrunk = container.range.start..container.range.end - (length - draft.text.len());
    let emptied = if depth == 0 { 0..draft.text.len() } else { shrunk };
    let comments = |text: &str| text.replace(|letter: char| letter.is_whitespace() || "{}[]".contains(letter), "");
    let left = comments(&draft.text[emptied.clone()]);
    match draft.empties.remove(&path[..depth].join("/")) {
        Some(before) if comments(&before) == left => draft.text.replace_range(emptied, &before),
        None if left.is_empty() && depth == 0 => draft.is_to_delete = true,
        None if left.is_empty() => remove(draft, &path[..depth])?,
        _ => {}
    }
    Ok(())
}

fn parse(text: &str) -> Result<ParseResult<'_>> {
    let with_tokens = CollectOptions { tokens: true, ..CollectOptions::default() };
    jsonc_parser::parse_to_ast(text, &with_tokens, &ONLY_COMMENTS).context("it is not valid JSON")
}

/// The last container that exists on the way to a value, and how many steps lead to it.
fn deepest(text: &str, path: &[&str]) -> Result<(usize, Container)> {
    let root = parse(text)?.value.context("it is empty")?;
    let (mut node, mut depth) = (&root, 0);
    loop {
        let wants_list = path[depth] == END || path[depth].parse::<usize>().is_ok();
        let children: Vec<(String, usize, &Node)> = match node {
            Node::Array(list) if wants_list => {
                list.elements.iter().enumerate().map(|(place, item)| (place.to_string(), item.start(), item)).collect()
            }
            Node::Object(object) if !wants_list => {
                object.properties.iter().map(|it| (it.name.as_str().to_owned(), it.name.start(), &it.value)).collect()
            }
            _ if depth == 0 => bail!("it should hold a JSON object"),
            _ => {
                bail!("{} in it should be {}", path[..depth].join("."), if wants_list { "a list" } else { "an object" })
            }
        };
        // Of two equal keys the last counts, as in the clients.
        match children.iter().rfind(|(name, ..)| name == path[depth]) {
            Some(&(.., child)) if depth + 1 < path.len() => (node, depth) = (child, depth + 1),
            _ => {
                let member =
                    |(name, start, value): (_, _, &Node)| JsonMember { name, start, value: value.start()..value.end() };
                let members = children.into_iter().map(member).collect();
                return Ok((depth, Container { range: node.start()..node.end(), is_list: wants_list, members }));
            }
        }
    }
}

impl Container {
    fn member(&self, name: &str) -> Option<&JsonMember> {
        self.members.iter().rfind(|member| member.name == name)
    }
}

/// Adds a last member, after any comment that follows the one before it.
fn append(draft: &mut Draft, container: &Container, name: &str, value: &Value) {
    let (text, newline, close) = (&draft.text, draft.newline(), container.range.end - 1);
    let key = if container.is_list { String::new() } else { format!("{}: ", json!(name)) };
    let on_its_own_line = |indent: &str| format!("{newline}{indent}{key}{}", laid_out(value, draft, indent));
    let last = container.members.last();
    let addition = match last {
        Some(last) if text[last.value.end..close].contains('\n') => on_its_own_line(indent_at(text, last.start)),
        Some(_) => format!(" {key}{value}"),
        None => {
            let outer = indent_at(text, container.range.start);
            format!("{}{newline}{outer}", on_its_own_line(&format!("{outer}{}", indent_step(text))))
        }
    };
    let end = text[..close].trim_end_matches(SPACE).len();
    draft.text.insert_str(end, &addition);
    if let Some(last) = last {
        draft.text.insert(last.value.end, ',');
    }
}

/// Cuts out a member, the space before it and one comma.
fn cut(text: &mut String, container: &Container, place: usize) -> Result<()> {
    let member = &container.members[place];
    let tokens = parse(text)?.tokens.unwrap_or_default();
    let mut commas = tokens.iter().filter(|it| it.token == Token::Comma).map(|it| it.range.start..it.range.end);
    let comma = match place {
        _ if place + 1 < container.members.len() => commas.find(|comma| comma.start >= member.value.end),
        0 => None,
        _ => commas.rfind(|comma| comma.end <= member.start),
    };
    let mut start = text[..member.start].trim_end_matches(SPACE).len();
    // What follows on its line must not move up, where it could land in a comment.
    let rest_of_line = text[member.value.end..].lines().next().unwrap_or_default();
    if text[start..member.start].contains('\n') && !matches!(rest_of_line.trim(), "" | ",") {
        start = member.start;
    }
    let mut cuts: Vec<Range<usize>> = comma.into_iter().chain(Some(start..member.value.end)).collect();
    cuts.sort_by_key(|cut| cut.start);
    cuts.into_iter().rev().for_each(|cut| text.replace_range(cut, ""));
    Ok(())
}

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// A value in the file's own style, to follow something on a line with this indent.
fn laid_out(value: &Value, draft: &Draft, indent: &str) -> String {
    let mut written = Vec::new();
    let style = PrettyFormatter::with_indent(indent_step(&draft.text).as_bytes());
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut written, style)).expect("a list takes any write");
    String::from_utf8_lossy(&written).replace('\n', &format!("{}{indent}", draft.newline()))
}

fn indent_at(text: &str, at: usize) -> &str {
    indent_of(&text[text[..at].rfind('\n').map_or(0, |newline| newline + 1)..])
}

fn indent_step(text: &str) -> &str {
    let keys = text.lines().filter(|line| line.trim_start().starts_with('"'));
    keys.map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ")
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An object that may hold `hooks` and its `Event`, with any spacing and comments.
    fn settings(random: &mut fastrand::Rng) -> String {
        let mut text = String::from("~OBJECT~");
        let choices: [(&str, &[&str]); 3] = [
            ("OBJECT", &["", "{~}", r#"{~"a"~:~"},"~}"#, r#"{~"hooks":~HOOKS~}"#, r#"{~"hooks":HOOKS~,~"é":[1,2]~}"#]),
            ("HOOKS", &["{~}", r#"{~"Other":[]~}"#, r#"{~"Event":~LIST~}"#, r#"{"Event":1,~"Event":LIST,"z":0~}"#]),
            ("LIST", &["[~]", "[~1~]", r#"[~{"b":2}~,~3~]"#]),
        ];
        for (name, forms) in choices {
            text = text.replace(name, forms[random.usize(..forms.len())]);
        }
        let gaps = ["", "", " ", "\n", "\n\t", "\r\n  ", " // a, [b] \n", "/* , */", "\n\n  /* c */\n"];
        text.split('~').flat_map(|part| [part, gaps[random.usize(..gaps.len())]]).collect()
    }

    #[test]
    fn what_is_added_can_be_read_and_leaves_no_trace() {
        let mut random = fastrand::Rng::with_seed(4);
        let added = json!({"hooks": [{"command": "x"}]});
        for _ in 0..2000 {
            let before = settings(&mut random);
            let mut draft = Draft::of_text(&before);
            set(&mut draft, &["hooks", "Event", END], added.clone()).unwrap();
            set(&mut draft, &["servers", "ours"], added.clone()).unwrap();

            let read = value(&draft.text).unwrap_or_else(|error| panic!("{error:#}: {:?}", draft.text));
            let list = read["hooks"]["Event"].as_array().unwrap();
            assert_eq!((list.last().unwrap(), &read["servers"]["ours"]), (&added, &added));

            remove(&mut draft, &["servers", "ours"]).unwrap();
            remove(&mut draft, &["hooks", "Event", &(list.len() - 1).to_string()]).unwrap();
            assert_eq!((draft.text.as_str(), draft.is_to_delete), (before.as_str(), false));
        }
    }

    #[test]
    fn a_member_that_others_have_moved_is_cut_cleanly() {
        for (before, after) in [
            ("{\n  \"ours\": 1,\n  \"b\": 2\n}", "{\n  \"b\": 2\n}"),
            ("{\"a\": 0, // why\n \"ours\": 1, \"b\": 2}", "{\"a\": 0, // why\n  \"b\": 2}"),
            ("{\"a\": 0, // why\n \"ours\": 1}", "{\"a\": 0 // why\n }"),
        ] {
            let mut draft = Draft::of_text(before);
            remove(&mut draft, &["ours"]).unwrap();
            assert_eq!(draft.text, after);
        }
    }
}
