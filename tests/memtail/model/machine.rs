//! One of the user's machines, with the servers that it may call.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::SignedDuration;

use super::LOCAL_ONLY;
use crate::chat_server::ChatServer;
use crate::model_server::{Fault, ModelServer};
use crate::support::{Daemon, Sandbox};

pub struct Machine {
    /// It has to stop before its folder goes.
    pub daemon: Option<Daemon>,
    pub sandbox: Sandbox,
    pub endpoint: ModelServer,
    pub language_model: ChatServer,
    pub clock_error: SignedDuration,
    pub is_paused: bool,
    pub excluded: Vec<&'static str>,
    /// The project that has a store of its own, with its folder.
    pub separate: Option<(&'static str, PathBuf)>,
    /// The projects whose folders have other names by now.
    pub renamed: HashMap<&'static str, String>,
    /// Each with the step that made it.
    pub backups: Vec<(usize, PathBuf)>,
}

impl Machine {
    pub fn new() -> Self {
        let (sandbox, endpoint, language_model) =
            (Sandbox::new(), ModelServer::start(Fault::None), ChatServer::start());
        sandbox.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n");
        sandbox.settings(format!(
            "[sync]\ninterval_minutes = 0\n[embedding]\napi_base = '{}/v1'\nmodel = 'any'\n\
             [summary]\napi_base = '{}'\nmodel = 'any'\n[projects.'~/code/{LOCAL_ONLY}']\nlocal_only = true\n",
            endpoint.address, language_model.address
        ));
        let (clock_error, is_paused, excluded, separate, renamed, backups) = Default::default();
        Self {
            daemon: None,
            sandbox,
            endpoint,
            language_model,
            clock_error,
            is_paused,
            excluded,
            separate,
            renamed,
            backups,
        }
    }

    pub fn folder(&self, project: &str) -> String {
        self.sandbox.project(self.renamed.get(project).map_or(project, |name| name))
    }

    pub fn stores(&self) -> Vec<PathBuf> {
        [self.sandbox.data()].into_iter().chain(self.separate.iter().map(|(_, folder)| folder.clone())).collect()
    }

    pub fn is_separate(&self, project: &str) -> bool {
        self.separate.as_ref().is_some_and(|(separate, _)| *separate == project)
    }
}
