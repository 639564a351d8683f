//! A remote's files, read and changed through the user's own `git`.
//!
//! Each sync fetches the newest commit into a scratch repository and deletes that afterwards. No clone stays that
//! could keep forgotten text, and nothing is ever merged: a change is one commit on top of what was fetched.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::settings;
use crate::app::App;
use crate::base::files::{DRAFT_PREFIX, open_private};
use crate::domain::project::Project;
use crate::language::text;
use crate::store::Remote;

/// A branch of its own, so that the remote can be any repository, even the project's.
pub const BRANCH: &str = "refs/heads/memtail";

const OPTIONS: [&str; 4] = ["-c", "gc.auto=0", "-c", "maintenance.auto=false"];

const SHA256_DIGITS: usize = 64;

const MAX_COMMAND: Duration = Duration::from_secs(120);

/// Limits on a remote: several times the largest record, and enough records for 200,000 memories.
const MAX_FILE_BYTES: usize = 16 << 10;
const MAX_FILES: usize = 500_000;
const MAX_BYTES: usize = 256 << 20;

/// Contents by path. A file that is over the size limit is listed as empty.
pub type Files = BTreeMap<String, Vec<u8>>;

/// By path, the new contents, or `None` to delete the file.
pub type FileChanges = BTreeMap<String, Option<Vec<u8>>>;

/// What a push builds on.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    /// The remote has no branch yet.
    Nothing,
    Commit(&'a str),
    /// The files of this commit without its history, which the push replaces.
    FilesOf(&'a str),
}

pub struct Git<'a> {
    app: &'a App,
    url: &'a str,
    /// The caller's variables, such as its SSH agent's, which the daemon doesn't have.
    variables: &'a BTreeMap<String, String>,
    /// The checkout of a team's project, whose own Git settings apply.
    checkout: Option<&'a Path>,
    scratch: TempDir,
}

impl<'a> Git<'a> {
    pub fn new(app: &'a App, remote: &'a Remote, variables: &'a BTreeMap<String, String>) -> Result<Self> {
        let mut scratch = tempfile::Builder::new();
        let scratch = scratch.prefix(DRAFT_PREFIX).permissions(Permissions::from_mode(0o700));
        let checkout = remote.project.as_ref().and_then(Project::folder).filter(|folder| folder.is_dir());
        let git = Self { app, url: &remote.url, variables, checkout, scratch: scratch.tempdir_in(&app.paths.data)? };
        git.init("sha1").map(|()| git)
    }

    /// Makes the scratch repository, or makes it anew with another kind of hash.
    fn init(&self, hash: &str) -> Result<()> {
        for entry in self.scratch.path().read_dir()? {
            let path = entry?.path();
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
        }
        // The variable outranks `init.defaultObjectFormat`, and a git that is too old for it passes it over.
        self.finish(self.command(&["init", "--quiet", "--bare", "--template="]).env("GIT_DEFAULT_HASH", hash), b"")?;
        let Some(checkout) = self.checkout else { return Ok(()) };
        let list = ["config", "--list", "-z"];
        let theirs = self.finish(self.command(&list).env_remove("GIT_DIR").current_dir(checkout), b"")?;
        let carried = settings::only_in(&String::from_utf8_lossy(&theirs), &self.text(&list)?);
        Ok(open_private(&self.scratch.path().join("config"))?.write_all(carried.as_bytes())?)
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
        let Some(head) = self.head()? else { return Ok((None, Files::new())) };
        if head.len() == SHA256_DIGITS {
            self.init("sha256")?;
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
            // Each blob comes between two line breaks: one after its empty header, and one after itself.
            let (framed, after) = rest.split_at_checked(size + 2).context("git gave less than it listed")?;
            files.insert(path.to_owned(), framed[1..=size].to_vec());
            rest = after;
        }
        Ok((Some(commit), files))
    }

    /// Commits and pushes. False if someone else pushed first.
    pub fn push(&self, base: Base, changes: &FileChanges) -> Result<bool> {
        let known = match base {
            Base::Nothing => None,
            Base::Commit(commit) | Base::FilesOf(commit) => Some(commit),
        };
        let commit_and_push = || {
            let parent = if let Base::Commit(commit) = base { Some(commit) } else { None };
            let commit = self.commit(&self.tree(known, changes)?, parent)?;
            let lease = format!("--force-with-lease={BRANCH}:{}", known.unwrap_or(""));
            self.run(&["push", "--quiet", "--no-verify", &lease, "--", self.url, &format!("{commit}:{BRANCH}")], b"")
        };
        let mut pushed = commit_and_push();
        // A remote without memtail's branch reveals its hash algorithm only on a push.
        if known.is_none() && pushed.as_ref().is_err_and(|error| error.to_string().contains("hash algorithm")) {
            self.init("sha256")?;
            pushed = commit_and_push();
        }
        match pushed {
            Ok(_) => Ok(true),
            Err(_) if self.head()?.as_deref() != known => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Writes the files of a commit with these changes, and returns a name for them.
    fn tree(&self, commit: Option<&str>, changes: &FileChanges) -> Result<String> {
        let mut script = Vec::new();
        writeln!(script, "reset {BRANCH}\ncommit {BRANCH}\ncommitter <> 0 +0000\ndata 0")?;
        commit.map_or(Ok(()), |commit| writeln!(script, "from {commit}"))?;
        for (path, contents) in changes {
            match contents {
                Some(contents) => {
                    writeln!(script, "M 100644 inline {path}\ndata {}", contents.len())?;
                    script.extend(contents);
                }
                None => writeln!(script, "D {path}")?,
            }
        }
        self.run(&["fast-import", "--quiet", "--force"], &script).map(|_| format!("{BRANCH}^{{tree}}"))
    }

    /// Signed if the user signs their commits.
    fn commit(&self, tree: &str, parent: Option<&str>) -> Result<String> {
        let ((name, address), mut arguments) = (self.identity()?, vec!["commit-tree", "-m", "Share memories", tree]);
        arguments.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        if self.text(&["config", "--type=bool", "--default=false", "commit.gpgsign"])? == "true" {
            arguments.push("-S");
        }
        let committer = [("GIT_COMMITTER_NAME", name), ("GIT_COMMITTER_EMAIL", address)];
        Ok(String::from_utf8_lossy(&self.finish(self.command(&arguments).envs(committer), b"")?).trim().to_owned())
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"")?).trim().to_owned())
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.finish(&mut self.command(arguments), input)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(OPTIONS).args(arguments).current_dir(self.scratch.path()).envs(self.variables);
        git.env("GIT_DIR", self.scratch.path()).env("GIT_TERMINAL_PROMPT", "0").env_remove("GIT_WORK_TREE");
        // Force English, since one error is recognised by its message.
        git.env("LANGUAGE", "en");
        git
    }

    /// Runs git with a timeout. Its streams are temporary files, so that no pipe can fill up meanwhile.
    fn finish(&self, git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        let name = git.get_args().nth(OPTIONS.len()).unwrap_or_default().to_string_lossy().into_owned();
        let stream = || tempfile::tempfile_in(self.scratch.path());
        let (mut given, mut output, mut complaints) = (stream()?, stream()?, stream()?);
        given.write_all(input)?;
        given.rewind()?;
        git.stdin(Stdio::from(given)).stdout(output.try_clone()?).stderr(complaints.try_clone()?);
        let (mut child, began) = (git.spawn().context("can't run git; is it installed?")?, Instant::now());
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if began.elapsed() > MAX_COMMAND || self.app.is_stopping() => {
                    child.kill()?;
                    child.wait()?;
                    bail!("git {name} didn't end in time");
                }
                None => thread::sleep((began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50))),
            }
        };
        let mut bytes = Vec::new();
        let wanted = if status.success() { &mut output } else { &mut complaints };
        wanted.rewind()?;
        wanted.take(2 * MAX_BYTES as u64).read_to_end(&mut bytes)?;
        let complaint = || self.app.redactor().redact(&text::excerpt(&String::from_utf8_lossy(&bytes), 400));
        ensure!(status.success(), "git {name} failed: {}", complaint());
        Ok(bytes)
    }
}
