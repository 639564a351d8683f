//! Plays random histories on two machines of one user, against a model of what each should hold.
//!
//! Everything that is said has a word of its own. A word that is barred may be in no file, request or remote, and a
//! word that is kept has to be found. `MEMTAIL_TEST_SEEDS=100..200` plays other seeds, and a failure prints its steps.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::model_server::{Fault, ModelServer};
use crate::support::{Sandbox, files_below};

const STEPS: usize = 40;
const PROJECTS: [&str; 3] = ["shop", "blog", "diary"];
const LOCAL_ONLY: &str = "diary";

/// Histories start this long ago, so that days can pass.
const START: SignedDuration = SignedDuration::from_hours(-24 * 100);
const CLOCK_ERROR: SignedDuration = SignedDuration::from_hours(24 * 400);

const STATEMENTS: [&str; 4] = [
    "Remember that the release is called {}.",
    "Remember that we deploy with {}.",
    "记住：这个项目的测试库叫 {}。",
    "Remember that my dentist is Dr {}.",
];

const ERASING_POINTS: [&str; 3] = ["erase-decided", "erase-records-revised", "erase-markdown-written"];

#[test]
fn no_barred_word_is_anywhere_and_no_other_is_lost() {
    let seeds = std::env::var("MEMTAIL_TEST_SEEDS").unwrap_or("0..2".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let is_failure = |&seed: &u64| std::panic::catch_unwind(|| World::new(seed).play()).is_err();
    let failures: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).filter(is_failure).collect();
    assert_eq!(failures, [0; 0], "these seeds failed");
}

/// What the model expects of a word on one machine.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Kept,
    /// Said in an excluded project, and barred until that is included.
    HeldBack,
    Barred,
    /// The manual promises neither.
    Open,
}

#[derive(Debug)]
struct Word {
    text: String,
    machine: usize,
    project: &'static str,
    step: usize,
    /// By machine.
    fates: [Fate; 2],
    /// Whether it was added with `remember`, and so has no turn.
    is_direct: bool,
    is_misdated: bool,
    was_read: bool,
    is_sealed: bool,
    has_transcript: bool,
    /// Whether it was barred from the start, and may not be in a remote's history either.
    is_private: bool,
    /// The machine that has forgotten it, and whether the remote has heard of that.
    forgotten: Option<(usize, bool)>,
}

struct Machine {
    sandbox: Sandbox,
    endpoint: ModelServer,
    clock_error: SignedDuration,
    is_paused: bool,
    excluded: Vec<&'static str>,
    /// The project that has a store of its own, with its folder.
    separate: Option<(&'static str, PathBuf)>,
    /// The projects whose folders have other names by now.
    renamed: HashMap<&'static str, String>,
    /// Each with the step that made it.
    backups: Vec<(usize, PathBuf)>,
}

struct World {
    seed: u64,
    random: Rng,
    machines: [Machine; 2],
    remote: Sandbox,
    words: Vec<Word>,
    /// From the real time to that of the history.
    shift: SignedDuration,
    step: usize,
    log: Vec<String>,
}

impl Machine {
    fn new() -> Self {
        let (sandbox, endpoint) = (Sandbox::new(), ModelServer::start(Fault::None));
        sandbox.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n");
        sandbox.settings(format!(
            "[sync]\ninterval_minutes = 0\n[embedding]\napi_base = '{}/v1'\nmodel = 'any'\n\
             [projects.'~/code/{LOCAL_ONLY}']\nlocal_only = true\n",
            endpoint.address
        ));
        let (clock_error, is_paused, excluded, separate, renamed, backups) = Default::default();
        Self { sandbox, endpoint, clock_error, is_paused, excluded, separate, renamed, backups }
    }

    fn folder(&self, project: &str) -> String {
        self.sandbox.project(self.renamed.get(project).map_or(project, |name| name))
    }

    fn stores(&self) -> Vec<PathBuf> {
        [self.sandbox.data()].into_iter().chain(self.separate.iter().map(|(_, folder)| folder.clone())).collect()
    }

    fn is_separate(&self, project: &str) -> bool {
        self.separate.as_ref().is_some_and(|(separate, _)| *separate == project)
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let (random, machines, remote) = (Rng::with_seed(seed), [Machine::new(), Machine::new()], Sandbox::new());
        Self { seed, random, machines, remote, words: Vec::new(), shift: START, step: 0, log: Vec::new() }
    }

    fn play(mut self) {
        self.git(&["init", "--bare", "--quiet"]);
        let remote = self.remote.home.to_str().unwrap().to_owned();
        for machine in 0..2 {
            self.run(machine, &["sync", "personal", &remote, "--yes"]);
        }
        for step in 1..=STEPS {
            self.step = step;
            // Most happens on one machine, so that the steps meet.
            let machine = usize::from(self.random.u8(..4) == 0);
            let project = self.random.choice(PROJECTS).unwrap();
            match self.random.u8(..37) {
                0..9 => self.converse(machine, project),
                9..12 => self.remember(machine, project),
                12..14 => self.pause_or_resume(machine),
                14..17 => self.exclude_or_include(machine, project),
                17..22 => self.forget(machine),
                22..24 => self.move_store(machine, project),
                24..27 => self.back_up_or_restore(machine),
                27..30 => self.sync(machine),
                30..32 => self.jump_clock(machine),
                32 => self.lose_database(machine),
                33 => self.lose_transcripts(machine),
                34 => self.read_again(machine),
                35 => self.rename_folder(machine, project),
                _ => self.next_day(),
            }
            if self.random.u8(..3) == 0 {
                self.check(machine);
            }
        }
        for machine in [0, 1, 0] {
            self.sync(machine);
        }
        for machine in 0..2 {
            self.read_again(machine);
            self.check(machine);
        }
    }
}

/// The steps.
impl World {
    fn converse(&mut self, machine: usize, project: &'static str) {
        let [stated, replied, edited] = [(); 3].map(|()| self.new_word(machine, project));
        let is_private = self.random.u8(..5) == 0;
        let statement = self.random.choice(STATEMENTS).unwrap().replace("{}", &self.words[stated].text);
        let prompt = if is_private { format!("<private>{statement}</private>") } else { statement };
        if is_private {
            [stated, replied, edited].iter().for_each(|&word| self.words[word].bar_from_the_start());
        }
        let session = format!("{machine}-{}", self.step);
        let folder = self.machines[machine].folder(project);
        self.log.push(format!(
            "{machine}: says in {project}: {prompt} ({}, {})",
            self.words[replied].text, self.words[edited].text
        ));

        if self.random.bool() {
            let event =
                json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": folder, "prompt": prompt});
            let mut hook = self.command(machine, &["hook", "--deadline", "60000"]);
            let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
            hook.wait().unwrap();
        }
        let reply = format!("Got {}, sure. Finished {} too.", self.words[stated].text, self.words[replied].text);
        let messages = [
            ("user", prompt),
            ("assistant", reply),
            ("user", "go on".into()),
            ("assistant", format!("Saw {}.", self.words[edited].text)),
        ];
        let messages = &messages[..if is_private { 2 } else { 4 }];
        let now = self.now(machine);
        let line = |(number, (role, text)): (usize, &(&str, String))| {
            let record = json!({
                "type": role, "uuid": format!("{session}-{number}"), "sessionId": session, "cwd": folder,
                "timestamp": now, "message": {"role": role, "content": [{"type": "text", "text": text}]},
            });
            format!("{record}\n")
        };
        let sandbox = &self.machines[machine].sandbox;
        let path = sandbox
            .write(sandbox.transcript(project, &session), String::from_iter(messages.iter().enumerate().map(line)));
        // The turns are a millisecond apart, and the next step comes after them.
        self.shift += SignedDuration::from_secs(1);
        File::open(path).unwrap().set_modified(self.now(machine).try_into().unwrap()).unwrap();
    }

    fn remember(&mut self, machine: usize, project: &'static str) {
        let word = self.new_word(machine, project);
        let text = format!("The {} rota belongs to {}", self.step, self.words[word].text);
        let folder = self.machines[machine].folder(project);
        let was_stored = self.attempt(machine, &["remember", "--project", &folder, &text]).status.success();
        self.expect(was_stored == (self.words[word].fates[machine] == Fate::Kept), "`remember` obeys the boundaries");
        (self.words[word].is_direct, self.words[word].was_read) = (true, true);
        if !was_stored {
            self.words[word].bar_from_the_start();
        }
    }

    fn pause_or_resume(&mut self, machine: usize) {
        self.machines[machine].is_paused ^= true;
        // What has not been read may now seem to be from within the pause.
        let is_clock_wrong = !self.machines[machine].clock_error.is_zero();
        let held_back = self.words.iter_mut().filter(|word| word.fates[machine] == Fate::HeldBack);
        held_back.for_each(|word| word.is_misdated |= is_clock_wrong);
        self.run(machine, &[if self.machines[machine].is_paused { "pause" } else { "resume" }]);
    }

    fn exclude_or_include(&mut self, machine: usize, project: &'static str) {
        if self.machines[machine].is_separate(project) {
            return self.move_store(machine, project);
        }
        let folder = self.machines[machine].folder(project);
        let is_ours = |word: &&mut Word| word.machine == machine && word.project == project;
        if self.machines[machine].excluded.contains(&project) {
            self.run(machine, &["project", "include", &folder]);
            self.machines[machine].excluded.retain(|excluded| *excluded != project);
            for word in self.words.iter_mut().filter(is_ours).filter(|word| word.fates[machine] == Fate::HeldBack) {
                word.fates[machine] = if word.has_transcript && !word.is_misdated { Fate::Kept } else { Fate::Open };
                word.fates[1 - machine] = if project == LOCAL_ONLY { Fate::Barred } else { Fate::Open };
            }
            return;
        }
        // What is in the transcripts by now may have gone to the endpoint.
        self.check(machine);
        let purges = self.random.bool();
        self.run(machine, &["project", "exclude", &folder, if purges { "--purge" } else { "--keep" }]);
        self.machines[machine].excluded.push(project);
        for word in self.words.iter_mut().filter(|word| purges && word.project == project) {
            // The other machine loses what it had shared of the project.
            word.fates = word.fates.map(|fate| if fate == Fate::Kept { Fate::Open } else { fate });
            if word.machine == machine && word.fates[machine] != Fate::HeldBack && word.was_read {
                word.fates[machine] = Fate::Barred;
            }
        }
    }

    fn forget(&mut self, machine: usize) {
        let said = (0..self.words.len()).filter(|&word| self.words[word].fates != [Fate::Barred; 2]);
        let Some(word) = self.random.choice(Vec::from_iter(said)) else { return };
        let text = self.words[word].text.clone();
        let by_id = self.random.bool().then(|| {
            self.catch_up(machine);
            self.memories(machine).into_iter().find(|memory| memory["text"].as_str().unwrap().contains(&text))
        });
        let id = by_id.flatten().map(|memory| memory["id"].as_str().unwrap().to_owned());
        let arguments =
            id.as_ref().map_or(vec!["forget", "--yes", "--all-about", &text], |id| vec!["forget", "--yes", id]);
        self.check_requests(machine);
        if self.machines[machine].separate.is_none() && self.random.u8(..4) == 0 {
            let point = self.random.choice(ERASING_POINTS).unwrap();
            self.log.push(format!("{machine}: {} is killed at {point}", arguments.join(" ")));
            let killed = self.command(machine, &arguments).env("MEMTAIL_TEST_KILL_AT", point).output().unwrap();
            self.expect(killed.status.code().is_none(), "it reaches the fail point");
        } else {
            self.run(machine, &arguments);
        }

        let (is_clock_right, word) = (self.machines[machine].clock_error.is_zero(), &mut self.words[word]);
        // What has not been read can be told from what is said later only by its date.
        let is_sure = (word.machine == machine && word.was_read) || (is_clock_right && !word.is_misdated);
        for (other, fate) in word.fates.iter_mut().enumerate().filter(|(_, fate)| **fate != Fate::Barred) {
            *fate = if other == machine && (is_sure || id.is_some()) { Fate::Barred } else { Fate::Open };
        }
        let is_shared = id.is_none() || !self.machines[machine].is_separate(word.project);
        if is_sure && is_shared {
            word.forgotten.get_or_insert((machine, false));
        }
    }

    fn move_store(&mut self, machine: usize, project: &'static str) {
        if self.machines[machine].excluded.contains(&project) {
            return;
        }
        let sandbox = &self.machines[machine].sandbox;
        let store = sandbox.home.join(format!("vault-{}", self.step));
        let folder = self.machines[machine]
            .folder(self.machines[machine].separate.as_ref().map_or(project, |(project, _)| project));
        if self.machines[machine].separate.take().is_some() {
            self.run(machine, &["project", "include", &folder]);
        } else {
            self.run(machine, &["project", "separate", &folder, "--store", store.to_str().unwrap(), "--yes"]);
            self.machines[machine].separate = Some((project, store));
        }
    }

    fn rename_folder(&mut self, machine: usize, project: &'static str) {
        let is_stored = |word: &Word| word.was_read && !word.is_direct && word.fates[machine] == Fate::Kept;
        let is_known = self.words.iter().any(|word| word.project == project && is_stored(word));
        let state = &mut self.machines[machine];
        // The settings file names the one by its path, and `project move` works within one store.
        if !is_known || project == LOCAL_ONLY || state.is_separate(project) {
            return;
        }
        let old = state.folder(project);
        state.renamed.insert(project, format!("{project}-{}", self.step));
        let new = state.folder(project);
        fs::rename(&old, &new).unwrap();
        self.run(machine, &["project", "move", &old, &new]);
    }

    fn back_up_or_restore(&mut self, machine: usize) {
        let backup = self.random.choice(&self.machines[machine].backups).filter(|_| self.random.u8(..3) > 0).cloned();
        let Some((step, file)) = backup else {
            let file = self.machines[machine].sandbox.home.join(format!("backup-{}.gz", self.step));
            self.run(machine, &["backup", file.to_str().unwrap()]);
            return self.machines[machine].backups.push((self.step, file));
        };
        self.run(machine, &["restore", file.to_str().unwrap(), "--yes"]);
        let is_undone = |word: &&mut Word| word.machine == machine && word.is_direct && word.step > step;
        self.words.iter_mut().filter(is_undone).for_each(Word::may_be_lost);
    }

    fn sync(&mut self, machine: usize) {
        self.catch_up(machine);
        self.check_requests(machine);
        self.run(machine, &["sync", "--yes"]);
        for word in &mut self.words {
            match &mut word.forgotten {
                Some((by, is_pushed)) if *by == machine => *is_pushed = true,
                Some((_, true)) => word.fates[machine] = Fate::Barred,
                _ => {}
            }
        }
        let (newest, history) = (self.git(&["grep", "-h", "", "memtail"]), self.git(&["log", "--all", "--patch"]));
        for word in &self.words {
            let stays_here = word.is_private || word.project == LOCAL_ONLY || word.fates.contains(&Fate::HeldBack);
            self.expect(!(stays_here && history.contains(&word.text)), format!("the remote never gets {word:?}"));
            let is_gone = word.forgotten.is_some_and(|(by, _)| word.fates[machine] == Fate::Barred && by == machine);
            self.expect(!(is_gone && newest.contains(&word.text)), format!("the remote loses {word:?}"));
        }
    }

    /// The clock goes wrong by over a year, each machine's its own way, or is set right. A running daemon would notice at once.
    fn jump_clock(&mut self, machine: usize) {
        self.catch_up(machine);
        self.shift += SignedDuration::from_hours(2);
        let wrong = if (self.seed + machine as u64).is_multiple_of(2) { CLOCK_ERROR } else { -CLOCK_ERROR };
        let error = &mut self.machines[machine].clock_error;
        *error = if error.is_zero() { wrong } else { SignedDuration::ZERO };
        self.log.push(format!("{machine}: the clock is off by {error:#}"));
        self.catch_up(machine);
    }

    fn lose_database(&mut self, machine: usize) {
        self.catch_up(machine);
        let active =
            String::from_iter(self.memories(machine).iter().filter(|it| it["state"] == "active").map(Value::to_string));
        self.log.push(format!("{machine}: the databases are lost"));
        for store in self.machines[machine].stores() {
            ["", "-wal", "-shm"].iter().for_each(|end| _ = fs::remove_file(store.join(format!("memtail.db{end}"))));
        }
        let excluded = &self.machines[machine].excluded;
        for word in self.words.iter_mut().filter(|word| word.machine == machine) {
            let is_read_again = word.has_transcript && !excluded.contains(&word.project);
            if !if word.is_direct { active.contains(&word.text) } else { word.is_sealed || is_read_again } {
                word.may_be_lost();
            }
        }
        self.catch_up(machine);
    }

    fn lose_transcripts(&mut self, machine: usize) {
        self.catch_up(machine);
        self.log.push(format!("{machine}: the transcripts are deleted"));
        _ = fs::remove_dir_all(self.machines[machine].sandbox.home.join(".claude"));
        self.words.iter_mut().filter(|word| word.machine == machine).for_each(|word| word.has_transcript = false);
    }

    fn read_again(&mut self, machine: usize) {
        self.log.push(format!("{machine}: the transcripts are renamed"));
        self.machines[machine].sandbox.rename_transcripts();
        self.run(machine, &["rebuild"]);
    }

    fn next_day(&mut self) {
        self.log.push("a day passes".into());
        self.shift += SignedDuration::from_hours(25);
        for machine in 0..2 {
            self.catch_up(machine);
            let is_clock_right = self.machines[machine].clock_error.is_zero();
            for word in self.words.iter_mut().filter(|word| word.machine == machine && !word.is_misdated) {
                word.is_sealed |= word.was_read && is_clock_right;
            }
        }
    }

    fn new_word(&mut self, machine: usize, project: &'static str) -> usize {
        let mut letter = |letters: &str| self.random.choice(letters.chars().collect::<Vec<_>>()).unwrap();
        let syllables = String::from_iter((0..4).flat_map(|_| [letter("bdfgklmnprtvz"), letter("aiou")]));
        let state = &self.machines[machine];
        let is_excluded = state.excluded.contains(&project);
        let mut fates = [if is_excluded || project == LOCAL_ONLY { Fate::Barred } else { Fate::Open }; 2];
        fates[machine] = if is_excluded { Fate::HeldBack } else { Fate::Kept };
        let mut word = Word {
            text: format!("Q{syllables}x"),
            machine,
            project,
            step: self.step,
            fates,
            is_direct: false,
            is_misdated: !state.clock_error.is_zero(),
            was_read: false,
            is_sealed: false,
            has_transcript: true,
            is_private: false,
            forgotten: None,
        };
        if state.is_paused {
            word.bar_from_the_start();
        }
        self.words.push(word);
        self.words.len() - 1
    }
}

impl Word {
    fn bar_from_the_start(&mut self) {
        (self.fates, self.is_private) = ([Fate::Barred; 2], true);
    }

    fn may_be_lost(&mut self) {
        if self.fates[self.machine] == Fate::Kept {
            self.fates[self.machine] = Fate::Open;
        }
    }
}

/// Looking at the machines.
impl World {
    fn check(&mut self, machine: usize) {
        self.catch_up(machine);
        self.check_requests(machine);
        let stores = self.machines[machine].stores();
        let files: Vec<(PathBuf, String)> =
            stores.iter().flat_map(|store| files_below(store)).map(|file| (file.clone(), unpacked(&file))).collect();
        let export = |store: &PathBuf| self.output(machine, &["--home", store.to_str().unwrap(), "export", "--turns"]);
        let (turns, memories) =
            (String::from_iter(stores.iter().map(export)), Value::from(self.memories(machine)).to_string());
        for word in &self.words {
            match word.fates[machine] {
                Fate::Kept => {
                    let is_there = if word.is_direct { &memories } else { &turns }.contains(&word.text);
                    self.expect(is_there, format!("machine {machine} keeps {word:?}"));
                }
                Fate::Barred | Fate::HeldBack => {
                    let holding = files.iter().find(|(_, text)| text.contains(&word.text[1..])).map(|(file, _)| file);
                    self.expect(holding.is_none(), format!("machine {machine} bars {word:?} from {holding:?}"));
                }
                Fate::Open => {}
            }
        }
    }

    /// Checks the requests since the last time, so it has to come before each step that bars more.
    fn check_requests(&self, machine: usize) {
        let state = &self.machines[machine];
        let requests = std::mem::take(&mut state.endpoint.state().requests).concat();
        for word in self.words.iter().filter(|word| requests.contains(&word.text)) {
            let is_barred = matches!(word.fates[machine], Fate::Barred | Fate::HeldBack);
            let is_excluded = word.machine == machine && state.excluded.contains(&word.project);
            self.expect(!is_barred && !is_excluded && word.project != LOCAL_ONLY, format!("no request has {word:?}"));
        }
    }

    fn memories(&self, machine: usize) -> Vec<Value> {
        let list =
            |store: PathBuf| self.output(machine, &["--home", store.to_str().unwrap(), "list", "--all", "--json"]);
        let lists = self.machines[machine].stores().into_iter().map(list);
        lists.flat_map(|list| serde_json::from_str::<Vec<Value>>(&list).unwrap()).collect()
    }

    #[track_caller]
    fn expect(&self, holds: bool, what: impl AsRef<str>) {
        assert!(holds, "seed {}: expected that {}, after\n{}", self.seed, what.as_ref(), self.log.join("\n"));
    }
}

/// Running commands.
impl World {
    fn now(&self, machine: usize) -> Timestamp {
        Timestamp::now() + self.shift + self.machines[machine].clock_error
    }

    fn command(&self, machine: usize, arguments: &[&str]) -> Command {
        let mut command = self.machines[machine].sandbox.command(arguments);
        command.env("MEMTAIL_TEST_CLOCK", (self.shift + self.machines[machine].clock_error).to_string());
        command
    }

    fn attempt(&mut self, machine: usize, arguments: &[&str]) -> Output {
        self.log.push(format!("{machine}: {}", arguments.join(" ")));
        self.command(machine, arguments).output().unwrap()
    }

    fn run(&mut self, machine: usize, arguments: &[&str]) {
        self.log.push(format!("{machine}: {}", arguments.join(" ")));
        self.output(machine, arguments);
    }

    fn output(&self, machine: usize, arguments: &[&str]) -> String {
        let output = self.command(machine, arguments).output().unwrap();
        self.expect(
            output.status.success(),
            format!("{arguments:?} works: {}", String::from_utf8_lossy(&output.stderr)),
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn catch_up(&mut self, machine: usize) {
        self.run(machine, &["run", "--once"]);
        for word in self.words.iter_mut().filter(|word| word.machine == machine && word.has_transcript) {
            word.was_read |= !self.machines[machine].excluded.contains(&word.project);
        }
    }

    /// In the remote. A search that finds nothing is no failure.
    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(&self.remote.home).env_clear().env("HOME", &self.remote.home);
        String::from_utf8(git.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap().stdout).unwrap()
    }
}

fn unpacked(file: &Path) -> String {
    let mut bytes = fs::read(file).unwrap();
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let packed = std::mem::take(&mut bytes);
        flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
