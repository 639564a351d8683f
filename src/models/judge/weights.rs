//! The file that holds a network: a checksum, and then each member. Numbers are little-endian.

use xxhash_rust::xxh3::xxh3_64;

use super::network::{Dense, GruCell, HIDDEN, INPUTS, Network, Subnetwork, WIDTH};
use super::table::{FeatureRow, FeatureTable};

impl Network {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for Subnetwork { vectors, step, cells, hidden, output } in &self.members {
            bytes.push(cells.is_some().into());
            bytes.extend((vectors.rows.len() as u32).to_le_bytes());
            let cells = cells.iter().flatten().flat_map(|GruCell(layer)| layer.0.as_flattened());
            let numbers = [step].into_iter().chain(cells).chain(hidden.0.as_flattened()).chain(output.0.as_flattened());
            bytes.extend(numbers.flat_map(|number| number.to_le_bytes()));
            bytes.extend(vectors.rows.as_flattened());
        }
        [&xxh3_64(&bytes).to_le_bytes()[..], &bytes].concat()
    }

    /// `None` if the bytes were written for a network of another shape.
    pub fn from_bytes(bytes: &'static [u8]) -> Option<Self> {
        let mut unread = WeightReader(bytes.get(8..)?);
        let mut members = Vec::new();
        while !unread.0.is_empty() {
            members.push(unread.member()?);
        }
        Some(Self { members })
    }
}

struct WeightReader(&'static [u8]);

impl WeightReader {
    fn member(&mut self) -> Option<Subnetwork> {
        let (has_cells, count, step) =
            (self.take()? == [1], u32::from_le_bytes(self.take()?), f32::from_le_bytes(self.take()?));
        let cells =
            if has_cells { Some([GruCell(self.layer(2 * WIDTH)?), GruCell(self.layer(2 * WIDTH)?)]) } else { None };
        let (hidden, output) = (self.layer(INPUTS)?, self.layer(HIDDEN)?);
        let rows = self.0.split_off(..count as usize * size_of::<FeatureRow>())?.as_chunks().0;
        Some(Subnetwork { vectors: FeatureTable::new(rows.into()), step, cells, hidden, output })
    }

    fn layer<const OUTPUTS: usize>(&mut self, inputs: usize) -> Option<Dense<OUTPUTS>> {
        let mut rows = vec![[0.0; OUTPUTS]; inputs + 1];
        for weight in rows.as_flattened_mut() {
            *weight = f32::from_le_bytes(self.take()?);
        }
        Some(Dense(rows))
    }

    fn take<const LENGTH: usize>(&mut self) -> Option<[u8; LENGTH]> {
        self.0.split_off(..LENGTH)?.try_into().ok()
    }
}
