//! A text's meaning as int8 numbers: a quarter of the size of floats, with cosines that agree to three digits.

mod graph;
mod index;

use std::sync::Arc;

use rten_simd::{Isa, SimdOp};

pub use self::index::VectorIndex;
use crate::base::id::Id;

#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    values: Arc<[i8]>,
    /// One over the length, so that a cosine is a dot product and two multiplications.
    inverse_length: f32,
    /// The embedder that made it, if it is new. The store checks this, and records one model for all vectors.
    model: Option<Id>,
}

impl Vector {
    pub fn quantize(floats: &[f32]) -> Self {
        let largest = floats.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self::new(floats.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(bytes.iter().map(|&byte| byte as i8).collect())
    }

    fn new(values: Arc<[i8]>) -> Self {
        let inverse_length = 1.0 / (dot(&values, &values).max(1) as f32).sqrt();
        Self { values, inverse_length, model: None }
    }

    pub fn made_by(self, model: Id) -> Self {
        Self { model: Some(model), ..self }
    }

    pub fn model(&self) -> Option<Id> {
        self.model
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.values.iter().map(|&value| value as u8).collect()
    }

    pub fn values(&self) -> &[i8] {
        &self.values
    }

    pub fn inverse_length(&self) -> f32 {
        self.inverse_length
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) as f32 * self.inverse_length * other.inverse_length
    }
}

fn dot(left: &[i8], right: &[i8]) -> i32 {
    Dot(left, right).dispatch()
}

/// A plain loop, which SIMD dispatch compiles for the widest instructions that the processor has.
struct Dot<'a>(&'a [i8], &'a [i8]);

impl SimdOp for Dot<'_> {
    type Output = i32;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> i32 {
        let mut sum = 0;
        for (&left, &right) in self.0.iter().zip(self.1) {
            sum += i32::from(left) * i32::from(right);
        }
        sum
    }
}
