//! A remote's files, read and changed through the user's own `git`.
//!
//! Each sync fetches the newest commit into a scratch repository and deletes that afterwards. No clone stays that
//! could keep forgotten text, and nothing is ever merged: a change is one commit on top of what was fetched.

use std::collections::BTreeMap;
use std::io::{Read, Seek, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use tempfile::TempDir;

use crate::app::App;
use crate::base::files::DRAFT_PREFIX;
use crate::language::text;

/// A branch of its own, so that the remote can be any repository, even the project's.
pub const BRANCH: &str = "refs/heads/memtail";

const MAX_COMMAND: Duration = Duration::from_secs(120);

/// Several times the largest record, and the records of twenty times 10,000 memories.
const MAX_FILE_BYTES: usize = 16 << 10;
const MAX_FILES: usize = 500_000;
const MAX_BYTES: usize = 256 << 20;

/// By path. A file that is over the limit is there, but empty.
pub type Files = BTreeMap<String, Vec<u8>>;

/// By path, the new contents, or `None` to delete the file.
pub type Changes = BTreeMap<String, Option<Vec<u8>>>;

pub struct Git<'a> {
    app: &'a App,
    url: &'a str,
    /// The caller's variables, such as its SSH agent's, which the daemon doesn't have.
    variables: &'a BTreeMap<String, String>,
    scratch: TempDir,
}

impl<'a> Git<'a> {
    pub fn new(app: &'a App, url: &'a str, variables: &'a BTreeMap<String, String>) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(&app.paths.data)?;
        let git = Self { app, url, variables, scratch };
        git.run(&["init", "--quiet", "--bare", "--template=", "--shared=0600"], b"").map(|_| git)
    }

    /// Erasing deletes the scratch repository, since that may hold the forgotten text.
    pub fn was_erased(&self) -> bool {
        !self.scratch.path().join("HEAD").exists()
    }

    /// The name and address that the user commits under.
    pub fn identity(&self) -> Result<(String, String)> {
        let identity =
            self.text(&["var", "GIT_AUTHOR_IDENT"]).context("git doesn't know your name and e-mail address")?;
        let (name, rest) = identity.split_once(" <").context("git gave no author")?;
        Ok((name.to_owned(), rest.split('>').next().unwrap_or_default().to_owned()))
    }

    /// `None` before the first push.
    pub fn head(&self) -> Result<Option<String>> {
        let listing = self.text(&["ls-remote", "--", self.url, BRANCH]).context("can't reach the remote")?;
        Ok(listing.split_whitespace().next().map(str::to_owned))
    }

    /// The newest commit, and its files.
    pub fn fetch(&self) -> Result<(Option<String>, Files)> {
        if self.head()?.is_none() {
            return Ok((None, Files::new()));
        }
        self.run(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", self.url, BRANCH], b"")?;
        let commit = self.text(&["rev-parse", "FETCH_HEAD"])?;
        let listing = self.text(&["ls-tree", "-r", "-l", "-z", &commit])?;
        let blobs = listing.split('\0').filter_map(|entry| {
            let (facts, path) = entry.split_once('\t')?;
            let ["100644", "blob", object, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((path, object, size.parse::<usize>().ok()?))
        });
        let (small, large): (Vec<_>, Vec<_>) = blobs.partition(|&(_, _, size)| size <= MAX_FILE_BYTES);
        ensure!(small.len() + large.len() <= MAX_FILES, "the remote has more than the limit of {MAX_FILES} files");
        ensure!(
            small.iter().map(|blob| blob.2).sum::<usize>() <= MAX_BYTES,
            "the remote holds more than the limit of {} MiB",
            MAX_BYTES >> 20
        );

        let wanted: String = small.iter().map(|(_, object, _)| format!("{object}\n")).collect();
        let contents = self.run(&["cat-file", "--batch=", "--buffer"], wanted.as_bytes())?;
        let mut files: Files = large.into_iter().map(|(path, ..)| (path.to_owned(), Vec::new())).collect();
        let mut rest = &contents[..];
        for (path, _, size) in small {
            // Each comes between two line breaks: one after its empty heading, and one after itself.
            let (framed, after) = rest.split_at_checked(size + 2).context("git gave less than it listed")?;
            files.insert(path.to_owned(), framed[1..=size].to_vec());
            rest = after;
        }
        Ok((Some(commit), files))
    }

    /// Commits on top of `parent` and pushes. False if someone else pushed first.
    pub fn push(&self, parent: Option<&str>, changes: &Changes) -> Result<bool> {
        let ((name, address), message) = (self.identity()?, "Share memories\n");
        let mut script = Vec::new();
        writeln!(
            script,
            "reset {BRANCH}\ncommit {BRANCH}\ncommitter {name} <{address}> {} +0000",
            Timestamp::now().as_second()
        )?;
        writeln!(script, "data {}\n{message}", message.len())?;
        parent.map_or(Ok(()), |parent| writeln!(script, "from {parent}"))?;
        for (path, contents) in changes {
            match contents {
                Some(contents) => {
                    writeln!(script, "M 100644 inline {path}\ndata {}", contents.len())?;
                    script.extend(contents);
                }
                None => writeln!(script, "D {path}")?,
            }
        }
        self.run(&["fast-import", "--quiet", "--force"], &script)?;
        match self.run(&["push", "--quiet", "--no-verify", "--", self.url, &format!("{BRANCH}:{BRANCH}")], b"") {
            Ok(_) => Ok(true),
            Err(_) if self.head()?.as_deref() != parent => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"")?).trim().to_owned())
    }

    /// Its streams are nameless files, so that no pipe can fill up while we watch the time.
    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let stream = || tempfile::tempfile_in(self.scratch.path());
        let (mut given, mut output, mut complaints) = (stream()?, stream()?, stream()?);
        given.write_all(input)?;
        given.rewind()?;
        let mut git = Command::new("git");
        git.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]).args(arguments).current_dir(self.scratch.path());
        git.envs(self.variables)
            .env("GIT_DIR", self.scratch.path())
            .env("GIT_TERMINAL_PROMPT", "0")
            .env_remove("GIT_WORK_TREE");
        git.stdin(Stdio::from(given)).stdout(output.try_clone()?).stderr(complaints.try_clone()?);
        let (mut child, began) = (git.spawn().context("can't run git; is it installed?")?, Instant::now());
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if began.elapsed() > MAX_COMMAND || self.app.is_stopping() => {
                    child.kill()?;
                    child.wait()?;
                    bail!("git {} didn't end in time", arguments[0]);
                }
                None => thread::sleep((began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50))),
            }
        };
        let mut bytes = Vec::new();
        let wanted = if status.success() { &mut output } else { &mut complaints };
        wanted.rewind()?;
        wanted.take(2 * MAX_BYTES as u64).read_to_end(&mut bytes)?;
        let complaint = || self.app.redactor().redact(&text::excerpt(&String::from_utf8_lossy(&bytes), 400));
        ensure!(status.success(), "git {} failed: {}", arguments[0], complaint());
        Ok(bytes)
    }
}
