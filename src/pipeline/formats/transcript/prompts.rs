//! What a person typed of a prompt, and whether a person wrote it at all.

use std::path::Path;

use super::Transcript;
use super::author::RecordedPrompt;
use super::templates::Template;
use crate::domain::cursor::ParserState;
use crate::domain::turn::InputMode;
use crate::pipeline::formats::Format;

impl Transcript {
    /// Decides who wrote a prompt, and returns their words.
    pub(super) fn take_prompt(&mut self, whole: &str, format: &Format) -> String {
        let own = (format.typed)(whole);
        let own = self.command_called(&own, format).unwrap_or(own);
        let ParserState { interface, manner: before, .. } = &self.thread;
        if *before == Some(InputMode::RolePlay) {
            return own;
        }
        if (RecordedPrompt { whole, own: &own, interface: *interface, before: *before }).is_scripted() {
            self.thread.manner = Some(InputMode::Scripted);
            return whole.to_owned();
        }
        if !own.is_empty() {
            self.thread.manner = Some(InputMode::Typed);
        }
        own
    }

    /// What was typed, if a prompt is what one of the user's own commands expands to.
    fn command_called(&mut self, prompt: &str, format: &Format) -> Option<String> {
        let place = &self.thread.place;
        if self.templates.as_ref().is_none_or(|(known, _)| known != place) {
            let mut folders = (format.templates)(&std::env::home_dir()?, Path::new(place));
            folders.retain(|folder| folder.is_absolute());
            self.templates = Some((place.clone(), Template::all_in(&folders)));
        }
        let calls =
            self.templates.iter().flat_map(|(_, templates)| templates).filter_map(|template| template.call(prompt));
        calls.min_by_key(String::len)
    }
}
