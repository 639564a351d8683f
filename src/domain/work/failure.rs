//! Whether a command failed, and the line of its output that names the error.

use std::collections::VecDeque;

use super::{CommandLine, Purpose};
use crate::base::pattern::Pattern;
use crate::language::text;

/// An error is near the start or the end of a long output.
const READ_BYTES: usize = 12_000;
/// In bytes. The line is cut between words, since half a secret would not be recognised.
const MAX_ERROR: usize = 240;
/// If a failed command prints at most this many lines, the first is taken as its error, however it is worded.
const FEW_LINES: usize = 3;

/// How compilers, interpreters, package managers and shells begin or word an error.
static ERROR: Pattern = Pattern::new(&[
    r"(?m-u)^(?:E  |Caused by:|Uncaught)? *[\w.]*(?:Error|Exception)(?: \[\w+\])?: ",
    r"^ *(?:error|Error|ERROR|fatal|FATAL|panic)(?:\[\w+\])?: |^\[ERROR\] \w|^npm (?:ERR!|error) \w|^ *ERR_[A-Z_]+ ",
    r"^[\w./\\-]+(?::\d+:\d+:|:\d+:|\(\d+,\d+\):|:\d+:\d+ -) (?:fatal )?error\b|^[\w./-]+\.go:\d+:\d+: ",
    r": (?:command not found|no matches found|Permission denied|[\w.-]+: not found)|is not recognized as ",
    r"^(?:[\w-]+: )?(?:[Uu]nknown|[Uu]nrecognized|[Ii]nvalid) (?:shorthand )?(?:flag|option|command|argument)",
    r"^[\w./-]+: (?:fatal )?error: |^CONFLICT \(|^ ! \[(?:remote )?rejected\]|^make(?:\[\d+\])?: \*\*\* No ",
]);

/// The name of a test that failed.
static FAILED_TEST: Pattern =
    Pattern::new(&[r"(?m-u)^ *(?:--- FAIL: |FAILED \w|FAIL\s+\w|\(fail\) |(?u:[✗✕×]) )| \.\.\. FAILED$"]);

/// Error lines that don't identify the cause.
static GENERIC: Pattern = Pattern::new(&[
    r"(?m-u)expect\(|[Ee]xit(?:ed)? (?:with )?(?:code|status)|could not compile|aborting due to|failed to push some refs",
    r"test failed, to rerun|ELIFECYCLE|AssertionError:? *$|[Cc]ommand failed|[Tt]ask failed|Lifecycle script",
    r"^npm (?:ERR!|error) (?:code 1$|path|workspace|location|command|A complete log)",
    r"usage: |errors were emitted|failed with \d+ error",
]);

/// A test runner's totals. Tests that pass often log errors on the way.
static NONE_FAILED: Pattern = Pattern::new(&[r"(?m-u)\b0 fail|\b\d+ pass|^ok\s|^OK$"]);
static SOME_FAILED: Pattern = Pattern::new(&[r"(?m-u)\b[1-9]\d* (?:fail|errors?\b)|^(?:--- )?FAIL"]);

#[derive(Clone, Debug, PartialEq)]
pub enum CommandResult {
    Worked,
    /// The line that names the error, or an empty string if none does.
    Failed(String),
    /// Something on the line failed, but maybe only a `grep` that found nothing.
    Unclear,
}

impl CommandResult {
    /// `printed` is what a client's shell tool returned, and `is_error` whether the client flagged that.
    pub fn of(line: &CommandLine, is_error: bool, printed: &str) -> Self {
        let printed = text::ends(printed, 2 * READ_BYTES);
        let is_background = printed.starts_with("Command running in background") || running_process(&printed).is_some();
        if is_background {
            // A server that stays up has worked. Any other background command has no result yet.
            let is_server = line.purposes().iter().any(|(purpose, _)| *purpose == Purpose::Run);
            if !is_server {
                return Self::Unclear;
            }
        }
        let (code, output) = without_envelope(&printed);
        // An error with no exit code may be a refusal to run the command at all.
        Self::of_output(
            code.map_or(is_error, |code| code != 0),
            line.hides_status || code.is_none() && is_error,
            &output,
        )
    }

    /// If the command line `hides_status`, only the output shows whether it failed.
    fn of_output(exited_badly: bool, hides_status: bool, output: &str) -> Self {
        if !exited_badly && !hides_status {
            return Self::Worked;
        }
        let output = console::strip_ansi_codes(output).replace('\r', "");
        let named = error_line(&output);
        if !hides_status {
            let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
            let short = lines.first().copied().filter(|_| lines.len() <= FEW_LINES);
            return Self::Failed(shortened(named.or(short).unwrap_or_default()));
        }
        match named {
            _ if SOME_FAILED.is_match(&output) => Self::Failed(shortened(named.unwrap_or_default())),
            Some(line) if !NONE_FAILED.is_match(&output) => Self::Failed(shortened(line)),
            _ if exited_badly => Self::Unclear,
            _ => Self::Worked,
        }
    }
}

/// The session number that Codex prints for a command that is still running.
pub fn running_process(printed: &str) -> Option<&str> {
    printed.lines().take(4).find_map(|line| line.strip_prefix("Process running with session ID "))
}

/// The exit code and the command's own output, without the header and footer lines that clients add.
fn without_envelope(printed: &str) -> (Option<i32>, String) {
    const HEADERS: &[&str] = &[
        "Command: ",
        "Directory: ",
        "Chunk ID: ",
        "Wall time: ",
        "Process ",
        "Original token",
        "Total output",
        "Output:",
        "Stdout:",
    ];
    const FOOTERS: &[&str] = &["Error: (none)", "Signal: ", "Process Group", "Background PIDs", "</untrusted_context>"];
    let exit_code = |line: &str| {
        let (before, code) = line.trim_end_matches('>').rsplit_once(' ')?;
        let is_status =
            ["Exit code", "Exit code:", "Exit Code:", "Process exited with code", "Command exited with code"]
                .contains(&before)
                || before.starts_with('<') && before.ends_with("with exit code");
        code.parse().ok().filter(|_| is_status)
    };
    let mut lines: VecDeque<&str> = printed.trim().trim_start_matches("<untrusted_context>\n").lines().collect();
    let mut code = None;
    let mut is_envelope = |line: &str, starts: &[&str]| {
        code = code.or(exit_code(line));
        exit_code(line).is_some() || starts.iter().any(|start| line.starts_with(start))
    };
    while lines.pop_back_if(|line| is_envelope(line, FOOTERS)).is_some() {}
    while let Some(line) = lines.pop_front_if(|line| is_envelope(line, HEADERS)) {
        if let Some(first) = line.strip_prefix("Output:").or(line.strip_prefix("Stdout:")) {
            lines.push_front(first.trim());
            break;
        }
    }
    (code, Vec::from(lines).join("\n"))
}

/// Whether two failures with this line are likely to have one cause.
pub fn is_specific(error: &str) -> bool {
    !GENERIC.is_match(error) && signature(error).len() >= 3
}

/// An error's terms, without the line numbers, times and temporary names that differ each time.
pub fn signature(error: &str) -> Vec<String> {
    let is_lasting = |term: &String| {
        let digits = term.bytes().filter(u8::is_ascii_digit).count();
        let is_code = term.len() <= 8 && term.trim_start_matches(char::is_alphabetic).len() == digits;
        digits == 0 || is_code && term.starts_with(char::is_alphabetic)
    };
    let words = error.split_whitespace().map(|word| match word.trim_start_matches(['\'', '"', '`', '(']) {
        // The folder differs between checkouts.
        path if path.starts_with('/') => path.rsplit('/').next().unwrap_or(path),
        _ => word,
    });
    text::terms(&words.collect::<Vec<_>>().join(" ")).into_iter().filter(is_lasting).collect()
}

/// The first line that names a specific error, or else a failed test, or else any error.
pub fn error_line(output: &str) -> Option<&str> {
    let line_at = |at: usize| {
        let start = output[..at].rfind('\n').map_or(0, |end| end + 1);
        output[start..].lines().next().unwrap_or_default()
    };
    let errors = || ERROR.find_iter(output).map(|found| line_at(found.start()));
    let failed_test = || FAILED_TEST.find(output).map(|found| line_at(found.start()));
    errors().find(|line| !GENERIC.is_match(line)).or_else(failed_test).or_else(|| errors().next())
}

fn shortened(line: &str) -> String {
    text::whole_words(line, MAX_ERROR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_that_names_the_error_is_found() {
        for (output, line) in [
            (
                "   Compiling tax\n\x1b[31merror[E0425]\x1b[0m: no `rate`\nerror: could not compile `tax`",
                "error[E0425]: no `rate`",
            ),
            ("Traceback:\n  File \"a.py\"\n    raise KeyError(k)\n\nKeyError: 'vat'\r\n", "KeyError: 'vat'"),
            ("a\nb\nerror: expect(received).toBe(expected)\n(fail) tax > rounds up\n", "(fail) tax > rounds up"),
            ("no space left\n", "no space left"),
            ("one\ntwo\nthree\nfour", ""),
        ] {
            assert_eq!(CommandResult::of_output(true, false, output), CommandResult::Failed(line.into()));
        }
    }

    #[test]
    fn each_client_states_the_exit_code_in_its_own_way() {
        let make = CommandLine::parse("make", "").unwrap();
        for printed in [
            "Exit code 2\nno space left",
            "Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno space left\n",
            "Command: make\nDirectory: (root)\nOutput: no space left\nError: (none)\nExit Code: 2\nSignal: (none)",
            "no space left\n<shellId: 0 completed with exit code 2>",
            "no space left\n\nCommand exited with code 2",
        ] {
            assert_eq!(CommandResult::of(&make, false, printed), CommandResult::Failed("no space left".into()));
        }
        assert_eq!(CommandResult::of(&make, true, "The user declined."), CommandResult::Unclear);
        assert_eq!(CommandResult::of(&make, false, "Process running with session ID 7"), CommandResult::Unclear);
    }

    #[test]
    fn behind_a_pipe_the_output_decides() {
        let result = |exited_badly, output| CommandResult::of_output(exited_badly, true, output);
        assert_eq!(result(false, "sh: 1: vite: not found"), CommandResult::Failed("sh: 1: vite: not found".into()));
        assert_eq!(result(false, "Error: logged on purpose\n12 passed"), CommandResult::Worked);
        assert_eq!(result(true, ""), CommandResult::Unclear);
    }

    #[test]
    fn an_error_is_the_same_on_another_line_of_another_checkout() {
        assert_eq!(
            signature("/a/shop/tax.ts:12:3: error TS2304: no name 'vat'"),
            signature("/b/copy/tax.ts:40:9: error TS2304: no name 'vat'")
        );
        assert_ne!(signature("error TS2304: x"), signature("error TS2305: x"));
        assert!(is_specific("unknown flag: --watch") && !is_specific("error: expect(received).toBe(expected)"));
    }
}
