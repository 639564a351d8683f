//! What can happen, and what the model expects to come of it.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::word::{Fate, Word};
use super::{LOCAL_ONLY, SHARED, World};
use crate::chat_server::{Play, Request};
use crate::reflect::note;
use crate::support::{Daemon, eventually};

const CLOCK_ERROR: SignedDuration = SignedDuration::from_hours(24 * 400);

const STATEMENTS: [&str; 5] = [
    "Remember that the release is called {}.",
    "Remember that we deploy with {}.",
    "记住：这个项目的测试库叫 {}。",
    "Remember that my dentist is Dr {}.",
    "Could you look into how the {} queue drains at night?",
];

const ERASING_POINTS: [&str; 3] = ["erase-decided", "erase-records-revised", "erase-markdown-written"];

impl World {
    pub fn converse(&mut self, machine: usize, project: &'static str) {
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
        match self.machines[machine].daemon {
            Some(_) => thread::sleep(Duration::from_millis(10)),
            None => self.shift += SignedDuration::from_secs(1),
        }
        File::open(path).unwrap().set_modified(self.now(machine).try_into().unwrap()).unwrap();
    }

    pub fn remember(&mut self, machine: usize, project: &'static str) {
        let word = self.new_word(machine, project);
        let text = match self.random.u8(..3) {
            0 => format!("I am allergic to {}", self.words[word].text),
            _ => format!("The {} rota belongs to {}", self.step, self.words[word].text),
        };
        let folder = self.machines[machine].folder(project);
        self.log.push(format!("{machine}: remembers in {project}: {text}"));
        self.add_directly(word, &["remember", &text], &folder);
    }

    pub fn import_instructions(&mut self, machine: usize, project: &'static str) {
        let (word, folder) = (self.new_word(machine, project), self.machines[machine].folder(project));
        let (file, rule) =
            (format!("{folder}/rules-{}.md", self.step), format!("- Ask {} first", self.words[word].text));
        self.log.push(format!("{machine}: imports in {project}: {rule}"));
        fs::write(&file, rule).unwrap();
        File::open(&file).unwrap().set_modified(self.now(machine).try_into().unwrap()).unwrap();
        self.add_directly(word, &["import", &file], &folder);
    }

    /// No answer changes what may be stored or sent.
    pub fn review(&mut self, machine: usize) {
        self.catch_up(machine);
        let mut memories = self.memories(machine);
        memories.retain(|memory| memory["state"] == "active");
        let Some(memory) = self.random.choice(memories) else { return };
        let (id, answer) = (memory["id"].as_str().unwrap(), self.random.choice(["keep", "drop", "here"]).unwrap());
        for store in self.machines[machine].stores() {
            let store = store.to_str().unwrap();
            if self.attempt(machine, &["--home", store, "review", answer, id]).status.success() && self.random.bool() {
                self.run(machine, &["--home", store, "review", "undo"]);
            }
        }
    }

    fn add_directly(&mut self, word: usize, arguments: &[&str], folder: &str) {
        let machine = self.words[word].machine;
        let was_stored = self.command(machine, arguments).current_dir(folder).output().unwrap().status.success();
        self.expect(was_stored == (self.words[word].fates[machine] == Fate::Kept), "it obeys the boundaries");
        (self.words[word].is_direct, self.words[word].was_read) = (true, true);
        if !was_stored {
            self.words[word].bar_from_the_start();
        }
    }

    pub fn pause_or_resume(&mut self, machine: usize) {
        self.machines[machine].is_paused ^= true;
        // What has not been read may now seem to be from within the pause.
        let is_clock_wrong = !self.machines[machine].clock_error.is_zero();
        let held_back = self.words.iter_mut().filter(|word| word.fates[machine] == Fate::HeldBack);
        held_back.for_each(|word| word.is_misdated |= is_clock_wrong);
        self.run(machine, &[if self.machines[machine].is_paused { "pause" } else { "resume" }]);
    }

    pub fn exclude_or_include(&mut self, machine: usize, project: &'static str) {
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

    pub fn forget(&mut self, machine: usize) {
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
        let is_alone = self.machines[machine].separate.is_none() && self.machines[machine].daemon.is_none();
        if is_alone && self.random.u8(..4) == 0 {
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
        if is_sure {
            word.forgotten.get_or_insert((machine, false));
        }
    }

    pub fn move_store(&mut self, machine: usize, project: &'static str) {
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

    pub fn rename_folder(&mut self, machine: usize, project: &'static str) {
        let is_stored = |word: &Word| word.was_read && !word.is_direct && word.fates[machine] == Fate::Kept;
        let is_known = self.words.iter().any(|word| word.project == project && is_stored(word));
        let state = &mut self.machines[machine];
        // The settings file names it by its path.
        if !is_known || project == LOCAL_ONLY {
            return;
        }
        let old = state.folder(project);
        state.renamed.insert(project, format!("{project}-{}", self.step));
        let new = state.folder(project);
        fs::rename(&old, &new).unwrap();
        self.run(machine, &["project", "move", &old, &new]);
    }

    pub fn back_up_or_restore(&mut self, machine: usize) {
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

    pub fn sync(&mut self, machine: usize) {
        self.catch_up(machine);
        self.check_requests(machine);
        let approves = self.random.u8(..3) > 0;
        self.run(machine, if approves { &["sync", "--yes"] } else { &["sync"] });
        let may_share = machine == 0 && approves && !self.machines[0].excluded.contains(&SHARED);
        for word in &mut self.words {
            word.is_approved |= may_share && word.project == SHARED && word.fates[0] != Fate::Barred;
            match &mut word.forgotten {
                Some((by, is_pushed)) if *by == machine => *is_pushed = true,
                Some((_, true)) => word.fates[machine] = Fate::Barred,
                _ => {}
            }
        }
        self.check_remotes(machine);
    }

    pub fn reflect(&mut self, machine: usize, project: &'static str) {
        let folder = self.machines[machine].folder(project);
        self.catch_up(machine);
        self.machines[machine].language_model.play([Play::Answer(write_notes)]);
        let has_worked = self.attempt(machine, &["reflect", "--project", &folder, "--yes"]).status.success();
        let state = &self.machines[machine];
        let is_refused = project == LOCAL_ONLY || state.is_paused || state.excluded.contains(&project);
        self.expect(has_worked != is_refused, "`reflect` obeys the boundaries");
        if self.random.u8(..3) == 0 {
            self.attempt(machine, &["reflect", "--project", &folder, "--yes", "--undo"]);
        }
    }

    pub fn go_on_with_daemon(&mut self, machine: usize) {
        self.log.push(format!("{machine}: the daemon starts"));
        let daemon = self.command(machine, &["run"]).stderr(Stdio::null()).spawn().unwrap();
        self.machines[machine].daemon = Some(Daemon(daemon));
        eventually("it answers", || self.machines[machine].sandbox.data().join("memtail.sock").exists());
        for _ in 0..4 {
            self.catch_up(machine);
            self.take_step(machine);
        }
        self.catch_up(machine);
        self.log.push(format!("{machine}: the daemon stops"));
        self.machines[machine].daemon.take().unwrap().stop();
    }

    /// The clock goes wrong by over a year, each machine's its own way, or is set right. A running daemon would notice at once.
    pub fn jump_clock(&mut self, machine: usize) {
        self.catch_up(machine);
        self.shift += SignedDuration::from_hours(2);
        let wrong = if (self.seed + machine as u64).is_multiple_of(2) { CLOCK_ERROR } else { -CLOCK_ERROR };
        let error = &mut self.machines[machine].clock_error;
        *error = if error.is_zero() { wrong } else { SignedDuration::ZERO };
        self.log.push(format!("{machine}: the clock is off by {error:#}"));
        self.catch_up(machine);
    }

    pub fn lose_database(&mut self, machine: usize) {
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

    pub fn lose_transcripts(&mut self, machine: usize) {
        self.catch_up(machine);
        self.log.push(format!("{machine}: the transcripts are deleted"));
        _ = fs::remove_dir_all(self.machines[machine].sandbox.home.join(".claude"));
        self.words.iter_mut().filter(|word| word.machine == machine).for_each(|word| word.has_transcript = false);
    }

    pub fn read_again(&mut self, machine: usize) {
        self.log.push(format!("{machine}: the transcripts are renamed"));
        self.machines[machine].sandbox.rename_transcripts();
        self.run(machine, &["rebuild"]);
    }

    pub fn next_day(&mut self) {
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
            is_approved: false,
            forgotten: None,
        };
        if state.is_paused {
            word.bar_from_the_start();
        }
        self.words.push(word);
        self.words.len() - 1
    }
}

/// What a language model makes of the statements that the judge passes over.
fn write_notes(request: &Request) -> Value {
    let of_turn = |(index, said): (usize, &String)| {
        let words = said.strip_prefix("Could you look into how ")?.strip_suffix('?')?;
        Some(note(&[(&format!("u{}", index + 1), words)], words, json!({})))
    };
    json!({"notes": Vec::from_iter(request.said().iter().enumerate().filter_map(of_turn))})
}
