//! The passwords and keys that a model finds where redaction missed them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::page::TurnPage;
use crate::app::App;
use crate::language::text;
use crate::redact::Secret;
use crate::store::Reader;

const MAX_SECRETS: usize = 5;

/// A value that occurs in more turns than this is a name that people work with.
const MAX_TURNS_WITH_A_SECRET: usize = 25;

/// The values that the model offered which occur in the page and look like secrets.
pub fn flagged(offered: &[String], page: &TurnPage, store: &Reader) -> Result<Vec<Secret>> {
    let mut secrets = Vec::new();
    for value in offered.iter().map(|value| value.trim()).collect::<BTreeSet<_>>() {
        let mut turns = page.exchanges.iter().flat_map(|exchange| exchange.reply.iter().chain([&exchange.turn]));
        if let Some(secret) = turns.find_map(|turn| Secret::pointed_out(value, &turn.text))
            && store.turns_with_phrase(&text::terms(value))?.len() <= MAX_TURNS_WITH_A_SECRET
            && secrets.len() < MAX_SECRETS
        {
            secrets.push(secret);
        }
    }
    Ok(secrets)
}

/// Adds the secrets to the known ones, which makes erasing pending, and warns the user.
pub fn mask(app: &App, secrets: Vec<Secret>) -> Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    app.store.change_known_secrets(|known| {
        secrets.iter().for_each(|secret| known.add(secret));
        known.found_late += 1;
    })?;
    app.health.problem(
        "the language model found a secret that the patterns had missed. It is masked from now on, \
         but the model has seen it and the client's transcript still has it: change it"
            .to_owned(),
    );
    Ok(())
}
