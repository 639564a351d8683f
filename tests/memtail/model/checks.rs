//! Looks at the machines, their requests and the remotes.

use std::path::PathBuf;

use serde_json::Value;

use super::word::Fate;
use super::{LOCAL_ONLY, World};
use crate::support::{files_below, unpacked};

impl World {
    pub fn check(&mut self, machine: usize) {
        self.catch_up(machine);
        self.check_requests(machine);
        let stores = self.machines[machine].stores();
        let files: Vec<(PathBuf, String)> = stores
            .iter()
            .flat_map(|store| files_below(store))
            .map(|file| (file.clone(), String::from_utf8_lossy(&unpacked(&file)).into_owned()))
            .collect();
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
    pub fn check_requests(&self, machine: usize) {
        let state = &self.machines[machine];
        let mut requests = std::mem::take(&mut state.endpoint.state().requests).concat();
        requests.extend(state.language_model.take_requests().iter().map(|request| request.body.to_string()));
        for word in self.words.iter().filter(|word| requests.contains(&word.text)) {
            let is_barred = matches!(word.fates[machine], Fate::Barred | Fate::HeldBack);
            let is_excluded = word.machine == machine && state.excluded.contains(&word.project);
            self.expect(!is_barred && !is_excluded && word.project != LOCAL_ONLY, format!("no request has {word:?}"));
        }
    }

    /// After this machine has synced.
    pub fn check_remotes(&self, machine: usize) {
        let (newest, history) = (self.personal.newest(), self.personal.history());
        let (teams_newest, teams_history) = (self.team.newest(), self.team.history());
        for word in &self.words {
            let stays_here = word.is_private || word.project == LOCAL_ONLY || word.fates.contains(&Fate::HeldBack);
            self.expect(!(stays_here && history.contains(&word.text)), format!("the remote never gets {word:?}"));
            self.expect(word.is_approved || !teams_history.contains(&word.text), format!("no team gets {word:?}"));
            if word.forgotten.is_some_and(|(by, _)| word.fates[machine] == Fate::Barred && by == machine) {
                self.expect(!newest.contains(&word.text), format!("the remote loses {word:?}"));
                self.expect(machine == 1 || !teams_newest.contains(&word.text), format!("the team loses {word:?}"));
            }
        }
    }

    pub fn memories(&self, machine: usize) -> Vec<Value> {
        let list =
            |store: PathBuf| self.output(machine, &["--home", store.to_str().unwrap(), "list", "--all", "--json"]);
        let lists = self.machines[machine].stores().into_iter().map(list);
        lists.flat_map(|list| serde_json::from_str::<Vec<Value>>(&list).unwrap()).collect()
    }

    #[track_caller]
    pub fn expect(&self, holds: bool, what: impl AsRef<str>) {
        assert!(holds, "seed {}: expected that {}, after\n{}", self.seed, what.as_ref(), self.log.join("\n"));
    }
}
