//! What search keeps in memory: a few facts about each turn, and a sketch of each passage's vector.
//!
//! A sketch is the sign of each number, so it takes an eighth of the vector's room.

use std::ops::Index;

use anyhow::Result;

use crate::base::id::Id;
use crate::domain::turn::Speaker;
use crate::domain::vector::Vector;
use crate::store::{Reader, TurnFacts, TurnRow};

/// A turn's row, as an index.
pub type TurnPosition = u32;

/// No turn has this row, so it stands for a missing neighbour.
pub const NOWHERE: TurnPosition = 0;

/// Stands for the cosine of a turn that has no vector.
pub const UNKNOWN: f32 = -2.0;

/// The cosine between a typical vector and its signs: the square root of 2/π.
const SKETCH_LIKENESS: f32 = 0.8;

#[derive(Default)]
pub struct TurnCatalog {
    generation: Option<Id>,
    /// The embedding model that made the vectors.
    pub model: Option<Id>,
    /// Indexed by row. The entries of deleted turns are blank.
    turns: Vec<TurnEntry>,
    /// The latest turn of each conversation.
    latest: Vec<TurnPosition>,
    pub clients: Vec<String>,
    last_passage: i64,
    sketches: Vec<u8>,
    /// The turn of each sketch.
    sketched: Vec<TurnPosition>,
}

#[derive(Clone, Copy, Debug)]
pub struct TurnEntry {
    pub second: i64,
    /// Zero for a blank entry.
    pub session: u32,
    pub project: u32,
    /// Its neighbours in the conversation.
    pub before: TurnPosition,
    pub after: TurnPosition,
    /// The number of terms in its window, which includes a share of its neighbours'.
    pub window_length: f32,
    pub terms: u16,
    pub client: u16,
    pub speaker: Speaker,
    pub asks: bool,
    pub is_shown: bool,
}

const BLANK: TurnEntry = TurnEntry {
    second: 0,
    session: 0,
    project: 0,
    before: NOWHERE,
    after: NOWHERE,
    window_length: 0.0,
    terms: 0,
    client: 0,
    speaker: Speaker::User,
    asks: false,
    is_shown: false,
};

impl Index<TurnPosition> for TurnCatalog {
    type Output = TurnEntry;

    #[inline]
    fn index(&self, place: TurnPosition) -> &TurnEntry {
        &self.turns[place as usize]
    }
}

impl TurnCatalog {
    pub fn is_current(&self, store: &Reader, with_sketches: bool) -> Result<bool> {
        Ok(self.generation == store.search_generation()?
            && self.turns.len() as TurnRow > store.last_turn_row()?
            && (!with_sketches || self.last_passage >= store.last_passage()?))
    }

    /// Reads what was added since the last time, or everything if anything else has changed.
    pub fn update(&mut self, store: &Reader, with_sketches: bool) -> Result<()> {
        let generation = store.search_generation()?;
        if self.generation != generation || self.turns.is_empty() {
            *self = Self { generation, turns: vec![BLANK], latest: vec![NOWHERE], ..Self::default() };
        }
        self.model = store.vector_model()?;
        store.scan_turns(self.turns.len() as TurnRow - 1, |turn| self.add(turn))?;
        if with_sketches {
            store.scan_passages(self.last_passage, |number, turn, vector| {
                let signs = |values: &[u8]| values.iter().rev().fold(0, |bits, value| bits << 1 | value >> 7);
                self.sketches.extend(vector.chunks(8).map(signs));
                self.sketched.push(turn as TurnPosition);
                self.last_passage = number;
            })?;
        }
        Ok(())
    }

    /// The length of a list that is indexed by [`TurnPosition`].
    pub fn place_count(&self) -> usize {
        self.turns.len()
    }

    pub fn session_count(&self) -> usize {
        self.latest.len()
    }

    pub fn places(&self) -> Vec<TurnPosition> {
        (0..).zip(&self.turns).filter(|(_, turn)| turn.session != 0).map(|(place, _)| place).collect()
    }

    /// The turns whose windows include this one, each with the weight that its terms have there.
    ///
    /// An answer seldom repeats the words of its question, so keywords are matched in windows of neighbouring turns.
    pub fn borrowers(&self, place: TurnPosition) -> impl Iterator<Item = (TurnPosition, f32)> + use<> {
        let turn = &self[place];
        let shares = [
            (self[turn.before].before, 0.15),
            (turn.before, 0.3),
            (place, 1.0),
            (turn.after, if turn.asks { 0.75 } else { 0.3 }),
            (self[turn.after].after, 0.35),
        ];
        shares.into_iter().filter(|&(borrower, _)| borrower != NOWHERE)
    }

    /// The estimated cosine of each turn's nearest passage, by position. It is accurate to about 0.04.
    pub fn estimate_cosines(&self, query: &Vector) -> Vec<f32> {
        let values = query.values();
        let scale = query.inverse_length() / (values.len() as f32).sqrt() / SKETCH_LIKENESS;
        // For each byte of a sketch, the dot product of the query with every pattern of signs.
        let products = |values: &[i8]| -> [i16; 256] {
            std::array::from_fn(|signs| {
                let signed = |(bit, &value)| if signs >> bit & 1 == 1 { -i16::from(value) } else { i16::from(value) };
                values.iter().enumerate().map(signed).sum()
            })
        };
        let tables: Vec<[i16; 256]> = values.chunks(8).map(products).collect();
        let mut cosines = vec![UNKNOWN; self.turns.len()];
        for (sketch, &place) in self.sketches.chunks_exact(tables.len()).zip(&self.sketched) {
            let dot: i32 = sketch.iter().zip(&tables).map(|(&signs, table)| i32::from(table[usize::from(signs)])).sum();
            if let Some(cosine) = cosines.get_mut(place as usize) {
                *cosine = cosine.max(dot as f32 * scale);
            }
        }
        cosines
    }

    fn add(&mut self, turn: TurnFacts) {
        let (place, session) = (turn.row as TurnPosition, turn.session as usize);
        if self.latest.len() <= session {
            self.latest.resize(session + 1, NOWHERE);
        }
        // Steps of work get no neighbours, or they would come between a question and its answer.
        let is_step = turn.speaker == Speaker::Tool;
        let before = if is_step { NOWHERE } else { std::mem::replace(&mut self.latest[session], place) };
        if before != NOWHERE {
            self.turns[before as usize].after = place;
        }
        let client = self.clients.iter().position(|client| client == turn.client).unwrap_or_else(|| {
            self.clients.push(turn.client.to_owned());
            self.clients.len() - 1
        });
        self.turns.resize(place as usize, BLANK);
        self.turns.push(TurnEntry {
            second: turn.time.as_second(),
            session: session as u32,
            project: turn.project as u32,
            before,
            after: NOWHERE,
            window_length: 0.0,
            terms: turn.terms.try_into().unwrap_or(u16::MAX),
            client: client as u16,
            speaker: turn.speaker,
            asks: turn.asks,
            is_shown: turn.is_shown,
        });
        for lender in [place, before, self[before].before] {
            for (borrower, share) in self.borrowers(lender) {
                if lender == place || borrower == place {
                    self.turns[borrower as usize].window_length += share * f32::from(self[lender].terms);
                }
            }
        }
    }
}
