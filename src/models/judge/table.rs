//! The vector of each feature. The built-in ones are read where they lie in the program, so they take no memory.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::features::Feature;

/// Numbers in a vector.
pub const WIDTH: usize = 24;

/// Features are hashes, so their first bits spread them evenly over the buckets.
const BUCKET_BITS: u32 = 12;

/// A feature in little-endian bytes, and then its vector.
pub type FeatureRow = [u8; size_of::<Feature>() + WIDTH];

#[derive(Clone, Debug)]
pub struct FeatureTable {
    pub(super) rows: Cow<'static, [FeatureRow]>,
    /// The first row of each bucket, and then the end.
    starts: Vec<usize>,
}

impl FeatureTable {
    /// `rows` are sorted by feature.
    pub(super) fn new(rows: Cow<'static, [FeatureRow]>) -> Self {
        let start = |bucket| rows.partition_point(|row| bucket_of(feature_of(row)) < bucket);
        Self { starts: (0..=1 << BUCKET_BITS).map(start).collect(), rows }
    }

    pub fn get(&self, feature: Feature) -> Option<[i8; WIDTH]> {
        let bucket = bucket_of(feature);
        let row = self.rows[self.starts[bucket]..self.starts[bucket + 1]].iter().find(|row| feature_of(row) == feature);
        Some(row?.last_chunk()?.map(u8::cast_signed))
    }
}

impl FromIterator<(Feature, [i8; WIDTH])> for FeatureTable {
    fn from_iter<Vectors: IntoIterator<Item = (Feature, [i8; WIDTH])>>(vectors: Vectors) -> Self {
        let mut bytes = Vec::new();
        for (feature, vector) in BTreeMap::from_iter(vectors) {
            bytes.extend(feature.to_le_bytes());
            bytes.extend(vector.map(i8::cast_unsigned));
        }
        Self::new(bytes.as_chunks().0.to_vec().into())
    }
}

fn feature_of(&[a, b, c, d, ..]: &FeatureRow) -> Feature {
    Feature::from_le_bytes([a, b, c, d])
}

fn bucket_of(feature: Feature) -> usize {
    (feature >> (Feature::BITS - BUCKET_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_map_holds() {
        let mut random = fastrand::Rng::with_seed(3);
        let features: Vec<Feature> = (0..20_000).map(|_| random.u32(..)).chain([0, Feature::MAX]).collect();
        let map = BTreeMap::from_iter(features[10_000..].iter().map(|&feature| (feature, [random.i8(..); WIDTH])));
        let table = FeatureTable::from_iter(map.clone());
        assert!(features.iter().all(|feature| table.get(*feature) == map.get(feature).copied()));
    }
}
