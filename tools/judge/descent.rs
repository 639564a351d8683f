//! The steps of gradient descent that both trainers take.

use std::array::from_fn;

use fastrand::Rng;
use memtail::internals::network::{Dense, add};

/// One SGD step on a layer. Returns the gradient at the inputs, which is zero for an input that ReLU or dropout cut
/// off.
pub fn correct<const IN: usize, const OUT: usize>(
    layer: &mut Dense<OUT>,
    inputs: &[f32],
    errors: &[f32; OUT],
    rate: f32,
) -> [f32; IN] {
    add(&mut layer.0[IN], errors, -rate);
    from_fn(|at| {
        if inputs[at] == 0.0 {
            return 0.0;
        }
        let gradient = dot(&layer.0[at], errors);
        add(&mut layer.0[at], errors, -rate * inputs[at]);
        gradient
    })
}

/// Keeps several sums, so that the compiler can work on them at once.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums = a_chunks.iter().zip(b_chunks).fold([0.0; 8], |sums, (a, b)| from_fn(|at| sums[at] + a[at] * b[at]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

pub fn noise<const LENGTH: usize>(random: &mut Rng, size: f32) -> [f32; LENGTH] {
    from_fn(|_| (random.f32() * 2.0 - 1.0) * size)
}
