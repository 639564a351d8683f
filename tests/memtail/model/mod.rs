//! Plays random histories on two machines of one user, against a model of what each should hold.
//!
//! Everything that is said has a word of its own. A word that is barred may be in no file, request or remote, and a
//! word that is kept has to be found. A failure prints its steps.

mod checks;
mod machine;
mod steps;
mod word;

use std::process::{Command, Output};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use self::machine::Machine;
use self::word::Word;
use crate::support::play_seeds;
use crate::sync::Remote;

const STEPS: usize = 40;
const PROJECTS: [&str; 3] = ["shop", "blog", "diary"];
const LOCAL_ONLY: &str = "diary";

/// The first machine shares it with a team.
const SHARED: &str = "shop";

/// Histories start this long ago, so that days can pass.
const START: SignedDuration = SignedDuration::from_hours(-24 * 100);

#[test]
fn no_barred_word_is_anywhere_and_no_other_is_lost() {
    play_seeds(|seed| World::new(seed).play());
}

struct World {
    seed: u64,
    random: Rng,
    machines: [Machine; 2],
    personal: Remote,
    team: Remote,
    words: Vec<Word>,
    /// From the real time to that of the history.
    shift: SignedDuration,
    step: usize,
    log: Vec<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let (random, machines) = (Rng::with_seed(seed), [Machine::new(), Machine::new()]);
        let (personal, team, words, log) = (Remote::new(), Remote::new(), Vec::new(), Vec::new());
        Self { seed, random, machines, personal, team, words, shift: START, step: 0, log }
    }

    fn play(mut self) {
        let (personal, team) = (self.personal.url().to_owned(), self.team.url().to_owned());
        for machine in 0..2 {
            self.run(machine, &["sync", "personal", &personal, "--yes"]);
        }
        self.run(0, &["sync", "team", &team, "--project", &self.machines[0].folder(SHARED), "--yes"]);
        while self.step < STEPS {
            // Most happens on one machine, so that the steps meet.
            let machine = usize::from(self.random.u8(..4) == 0);
            self.take_step(machine);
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

    fn take_step(&mut self, machine: usize) {
        self.step += 1;
        let project = self.random.choice(PROJECTS).unwrap();
        // A daemon keeps the clock that it was started with, and has the database open.
        let choices = if self.machines[machine].daemon.is_some() { 38 } else { 50 };
        match self.random.u8(..choices) {
            0..10 => self.converse(machine, project),
            10..13 => self.remember(machine, project),
            13..15 => self.pause_or_resume(machine),
            15..18 => self.exclude_or_include(machine, project),
            18..23 => self.forget(machine),
            23..26 => self.back_up_or_restore(machine),
            26..29 => self.sync(machine),
            29..32 => self.reflect(machine, project),
            32..36 => self.review(machine),
            36..38 => self.import_instructions(machine, project),
            38..40 => self.move_store(machine, project),
            40..42 => self.jump_clock(machine),
            42 => self.lose_database(machine),
            43 => self.lose_transcripts(machine),
            44 => self.read_again(machine),
            45..47 => self.rename_folder(machine, project),
            47..49 => self.go_on_with_daemon(machine),
            _ => self.next_day(),
        }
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
}
