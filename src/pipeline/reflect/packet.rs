//! Builds the request for a page. Chat text only ever stands inside JSON strings, apart from the instructions.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::backlog::Selection;
use super::known::{Group, Knowledge, Known};
use super::page::{PageTurn, TurnPage};
use super::{outline, reply};
use crate::app::App;
use crate::base::id::Id;
use crate::domain::privacy::Tombstones;
use crate::language::text;
use crate::models::llm::Question;
use crate::pipeline::gate::Gate;
use crate::store::Reader;

pub const INSTRUCTIONS: &str = include_str!("instructions.txt");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packet {
    /// To hand in with the reply.
    pub ticket: Ticket,
    pub instructions: String,
    /// JSON, with a line for each memory and each turn.
    pub data: String,
    /// How many of the selection's turns it covers, including small talk, and how many wait for later pages.
    pub covered: usize,
    pub left: usize,
}

/// Identifies a packet. Nothing of a packet is stored: the page is read again for the reply, and has to be the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub selection: Selection,
    pub turns: usize,
    pub(super) fingerprint: Id,
    /// The memories that were shown.
    pub(super) shown: Vec<Id>,
    /// For each conversation whose digest was asked for, its label and the last turn that was shown.
    pub(super) digests: Vec<(String, Id)>,
}

impl Packet {
    /// The next page of a selection, of at most `max_turns` turns. `None` once only small talk is left.
    pub fn next(selection: &Selection, max_turns: usize, app: &App) -> Result<Option<Self>> {
        let (gate, snapshot, config) = (Gate::new(app)?, app.full_snapshot()?, app.config());
        let tombstones = app.store.tombstones()?;
        app.store.read(|store| {
            let backlog = selection.turns(&gate, store)?;
let page = TurnPage::read(&backlog, max_turns, config.summary.batch_tokens, &tombstones, store)?;
            if page.exchanges.is_empty() {
                return Ok(None);
            }
            let knowledge = Knowledge::of(&page, &snapshot, &gate, store)?;
            let groups = [Group::Notes, Group::Drafts, Group::SaidOnce].map(|group| knowledge.shown(group, &page));
            let [notes, drafts, said_once] =
                groups.each_ref().map(|group| list(group.iter().map(|known| memory(known, &page).to_string())));
            let mut digests = Vec::new();
            let conversations = conversations(&page, &mut digests, &tombstones, store)?;
            let data = format!(
                "{{\"notes\":{notes},\n\"drafts\":{drafts},\n\"said_once\":{said_once},\n\"conversations\":{conversations}}}"
            );
            let ticket = Ticket {
                selection: selection.clone(),
                turns: page.exchanges.len(),
                fingerprint: fingerprint(&page, app)?,
                shown: groups.iter().flatten().map(|known| known.memory.id).collect(),
                digests,
            };
            let instructions = INSTRUCTIONS.replace("{max_length}", &config.summary.max_length.to_string());
            Ok(Some(Self { ticket, instructions, data, covered: backlog.len() - page.left, left: page.left }))
        })
    }

    pub fn question(&self) -> Question {
        Question { instructions: self.instructions.clone(), data: self.data.clone(), schema: reply::schema() }
    }
}

/// A hash of the page. Any forgetting changes it too, since a reply may draw on any memory or turn in the packet.
pub(super) fn fingerprint(page: &TurnPage, app: &App) -> Result<Id> {
    let forgotten = app.store.tombstones()?.all().len().to_string();
    let texts = page.exchanges.iter().flat_map(|it| [it.turn.key.to_string(), it.turn.text.to_string()]);
    Ok(Id::of(texts.chain([forgotten])))
}

fn memory(known: &Known, page: &TurnPage) -> Value {
    let memory = known.memory;
    let mut item = json!({"id": memory.id.short(), "text": memory.text});
    if known.wording.is_note() {
        item["kind"] = json!(memory.kind);
    } else if let Some(source) = &known.wording.source
        && let Some(index) = page.exchanges.iter().position(|exchange| exchange.turn.key == source.key)
    {
        item["turn"] = json!(format!("u{}", index + 1));
    }
    for (name, holds) in [("everywhere", memory.project.is_none()), ("fixed", known.is_fixed)] {
        if holds {
            item[name] = true.into();
        }
    }
    item
}

fn conversations(
    page: &TurnPage,
    digests: &mut Vec<(String, Id)>,
    tombstones: &Tombstones,
    store: &Reader,
) -> Result<String> {
    let all = page.conversations();
    let mut written = Vec::new();
    for (index, exchanges) in all.iter().enumerate() {
        let (label, first, last) = (format!("c{}", index + 1), exchanges[0].1, exchanges[exchanges.len() - 1].1);
        let turns = list(exchanges.iter().map(|(label, exchange)| turn(label, exchange).to_string()));
        let mut fields = format!("\"id\":\"{label}\",\"date\":\"{}\",\"turns\":{turns}", text::day(first.turn.time));
        let is_recent = page.left == 0 && index + outline::MAX_CONVERSATIONS >= all.len();
        if is_recent && let Some(request) = outline::DigestRequest::of(first, last, tombstones, store)? {
            fields += &format!(",\n\"last_reply\":{},\n\"digest\":{}", json!(request.last_reply), request.so_far);
            digests.push((label, request.last_turn));
        }
        written.push(format!("{{{fields}}}"));
    }
    Ok(list(written.into_iter()))
}

fn turn(label: &str, exchange: &PageTurn) -> Value {
    match text::excerpt(exchange.reply_end(), usize::MAX) {
        reply if reply.is_empty() => json!({"id": label, "user": exchange.said()}),
        reply => json!({"reply": reply, "id": label, "user": exchange.said()}),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.map(|item| format!("\n{item}")).collect::<Vec<_>>().join(","))
}
