//! Tells the user's own prose from what they pasted, quoted or handed over to be worked on.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::class::WordClass;
use super::pastes::without_handed_over;
use super::words::{has, words};
use crate::base::pattern;
use crate::language::text::{is_han, lines, sentences};

/// Nobody types more bytes of prose than this into a chat.
const MAX_TYPED: usize = 4000;
/// The most bytes that people write before a paste, or after it.
const MAX_REMARK: usize = 500;

/// Blocks that are marked as someone else's. One that isn't closed runs to the end.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    let blocks = [
        r"<pasted_content.*?(</pasted_content[^>]*>|\z)",
        r"```.*?(```|\z)",
        r#"""".*?("""|\z)"#,
        r"<[a-z][a-z_-]+>\r?\n.*\n</[a-z_-]+>",
        r#"(?m:^)"[^"\n]*\n[^"]*""#,
        r"“[^”\n]*\n[^“”]*”",
        r"(?m:^ *>[^\n]*)",
    ];
    pattern::regex(&format!("(?s){}", blocks.join("|")))
});

/// What gives away a line of a log, a terminal, a table, a document or code.
static PASTED_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"^\s*(\||\$ |//|/\*|#+ |#!|@@|[-=+]{3}|[{}<])",
        r"[❯›⏺●⎿│┌└├╭╰─━✓✗✘⚠➜]",
        r"^\s*\[[^\]]*(INFO|WARN|ERR|DEBUG|[0-9]:[0-9]|[a-z]\] )",
        r"^\s*([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9]|[0-9]{2}:[0-9]{2}:[0-9]{2}|[0-9]+ *\|)",
        r"^\s*(npm (WARN|ERR|warn|error)|(INFO|WARN|WARNING|ERROR|DEBUG|FATAL|FAIL|FAILED|PASS)[ :\]]|Traceback)",
        r"^\s*((?i:error|warning|fatal|hint|remote|panic|help)|[A-Za-z. ]*(Error|Exception|Warning))(\[[A-Z0-9]+\])?: ",
        r"^\s*(提示|警告|错误|錯誤)[:：]",
        r"^\s*(at )?[^ ]+\.[a-z]+:[0-9]+",
        r"^\s*(const|let|var|def|fn|func|pub|import|class|return|export) .*[=({]",
        r"([{}]|\);|[\])],|\t.*\t.*)\s*$",
        r"^( {2,}|\t)[^-*•0-9 \r\n]",
        r"[^ ] {5,}[^ \r\n]",
        r"^[A-Z][A-Za-z]+ [A-Z][A-Za-z]+ +\[?[0-9]+:[0-9]{2}",
    ];
    pattern::regex(&shapes.join("|"))
});

/// The sentences that the user wrote in their own voice.
pub fn own_sentences(said: &str, reply_before: &str) -> Vec<Range<usize>> {
    let typed = own_lines(said).into_iter().flat_map(|line| within(said, line, sentences));
    let mut own = without_handed_over(said, typed.collect());
    // People copy a line of the assistant's to ask about it. What they copy has lost its Markdown.
    const MIN_ECHO: usize = 40;
    if own.iter().any(|sentence| sentence.len() >= MIN_ECHO) {
        let plain = |text: &str| text.replace(['*', '`'], "");
        let reply =
            plain(&reply_before[reply_before.ceil_char_boundary(reply_before.len().saturating_sub(MAX_TYPED))..]);
        own.retain(|sentence| sentence.len() < MIN_ECHO || !reply.contains(&plain(&said[sentence.clone()])));
    }
    own
}

/// The lines that look typed. Many lines of a paste do too, so with an unmarked paste only the turn's two ends count.
fn own_lines(said: &str) -> Vec<Range<usize>> {
    let parts = unmarked(said).into_iter().flat_map(|part| within(said, part, |text| lines(text).collect()));
    let mut lines: Vec<_> = parts.filter(|line| !said[line.clone()].trim().is_empty()).collect();
    let looks_pasted = |line: &Range<usize>| {
        let text = &said[line.clone()];
        PASTED_LINE.is_match(if line.start == 0 { text.trim_start() } else { text }) || is_mostly_symbols(text)
    };
    if lines.iter().map(Range::len).sum::<usize>() <= MAX_TYPED && !lines.iter().any(looks_pasted) {
        return lines;
    }
    // After a document, even the last line is the document's.
    let is_document = lines.iter().any(|line| said[line.clone()].starts_with("## "));
    let stands_apart = |line: &Range<usize>| said[..line.start].trim_end_matches(['\n', '\r']).len() + 2 <= line.start;
    let speaks = |line: &Range<usize>| {
        has(&words(said, line.clone()), &[WordClass::I, WordClass::We, WordClass::Our, WordClass::My, WordClass::Lead])
    };
    let is_remark = |line: &Range<usize>| line.len() <= MAX_REMARK && !looks_pasted(line);
    let closing = lines.pop().filter(|line| is_remark(line) && !is_document && (stands_apart(line) || speaks(line)));
    lines.into_iter().next().filter(is_remark).into_iter().chain(closing).collect()
}

/// What lies outside the marked blocks.
pub fn unmarked(said: &str) -> Vec<Range<usize>> {
    let blocks = MARKED.find_iter(said).map(|block| block.range()).chain(std::iter::once(said.len()..said.len()));
    blocks.scan(0, |start, block| Some(std::mem::replace(start, block.end)..block.start)).collect()
}

fn within(text: &str, part: Range<usize>, split: impl Fn(&str) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    split(&text[part.clone()]).into_iter().map(|piece| part.start + piece.start..part.start + piece.end).collect()
}

fn is_mostly_symbols(line: &str) -> bool {
    let symbols = line.chars().filter(|&character| "{}[]()<>=|\\;".contains(character)).count();
    let weight = |character: char| if is_han(character) { 3 } else { usize::from(character.is_alphabetic()) };
    symbols >= 5 && symbols * 6 > line.chars().map(weight).sum()
}
