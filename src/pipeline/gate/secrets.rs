//! Remembers each masked secret, so that it is masked wherever it recurs.

use anyhow::Result;

use super::Gate;
use crate::domain::turn::Turn;
use crate::language::text;
use crate::redact::{Ambiguity, KnownSecrets, Secret};
use crate::store::{NewTurn, Reader};

/// A plain password that stands in more turns than this is a name that the user works with.
const MAX_TURNS_WITH_A_WORD: usize = 5;

impl Gate<'_> {
    /// Remembers a turn's secrets for the rest of its conversation. Returns those to mask in every conversation.
    pub(super) fn remember_secrets(&self, turn: &Turn, secrets: Vec<Secret>) -> Result<Vec<Secret>> {
        let mut everywhere = Vec::new();
        for secret in secrets {
            let ambiguity = secret.ambiguity();
            let is_a_name = |store: &Reader| {
                let turns = store.turns_with_phrase(&text::terms(secret.expose()))?;
                Ok(turns.len() > MAX_TURNS_WITH_A_WORD || turn.project.as_str().contains(secret.expose()))
            };
            match ambiguity {
                Ambiguity::Some | Ambiguity::High if self.app.store.read(is_a_name)? => {}
                Ambiguity::High => self.app.withheld.get_or_add(&turn.session).lock().secrets.add(&secret),
                Ambiguity::Some | Ambiguity::None => everywhere.push(secret),
            }
        }
        Ok(everywhere)
    }
}

/// Adds secrets to the known ones. If stored text already holds one, erasing becomes pending.
pub(super) fn keep(secrets: &[Secret], reader: &Reader) -> Result<()> {
    let known = reader.store().known_secrets()?;
    let new: Vec<&Secret> = secrets.iter().filter(|secret| !known.holds(secret)).collect();
    if new.is_empty() {
        return Ok(());
    }
    let is_late = is_stored(&new, reader)?;
    reader.store().change_known_secrets(|known| {
        new.iter().for_each(|secret| known.add(secret));
        known.found_late += u32::from(is_late);
    })
}

/// Masks secrets in turns that were admitted before the secrets were found.
pub(super) fn mask_in(turns: &mut [NewTurn], secrets: &KnownSecrets) {
    for new in turns {
        if let Some(text) = new.turn.text.masking(secrets) {
            *new = NewTurn::from(Turn { text, ..new.turn.clone() });
        }
    }
}

fn is_stored(secrets: &[&Secret], store: &Reader) -> Result<bool> {
    const MAX_TURNS_READ: usize = 50;
    let sought = KnownSecrets::of(secrets.iter().copied());
    for secret in secrets {
        let rows = store.turns_with_phrase(&text::terms(secret.expose()))?;
        let turns = store.turns_at(&rows[..rows.len().min(MAX_TURNS_READ)])?;
        if turns.iter().any(|stored| stored.turn.text.masking(&sought).is_some()) {
            return Ok(true);
        }
    }
    // Memories that were added directly have no turn.
    Ok(store.pinned_claims()?.iter().any(|claim| claim.text.masking(&sought).is_some()))
}
