//! A dense layer in int8, with a scale for each output's weights and for each token's inputs.

use anyhow::Result;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::{Isa, SimdOp};
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

use super::file::Parts;

type Kernel = GemmExecutor<u8, i8, i32>;

pub struct Linear {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

/// Buffers that all layers share.
#[derive(Default)]
pub struct Scratch {
    kernel: Kernel,
    inputs: Vec<u8>,
    scales: Vec<f32>,
    zeros: Vec<u8>,
    sums: Vec<i32>,
}

impl Linear {
    pub fn read(parts: &mut Parts) -> Result<Self> {
        let mut scales = parts.floats()?;
        let mut weights: Vec<i8> = parts.bytes()?.into_iter().map(u8::cast_signed).collect();
        let kernel = Kernel::new();
        // Without VNNI, x86 adds two products in 16 bits, which holds 2 × 255 × 64 and no more.
        if kernel.may_saturate() {
            weights.iter_mut().for_each(|weight| *weight = halve_to_even(*weight));
            scales.iter_mut().for_each(|scale| *scale *= 2.0);
        }
        let by_output = NdTensorView::from_data([scales.len(), weights.len() / scales.len()], &weights[..]);
        Ok(Self { weights: kernel.prepack_b(by_output.transposed()), scales, bias: parts.floats()? })
    }

    pub fn apply(&self, input: &[f32], output: &mut Vec<f32>, scratch: &mut Scratch) -> Result<()> {
        let (width, outputs) = (self.weights.rows(), self.weights.cols());
        let tokens = input.len() / width;
        Quantize { input, width, scratch }.dispatch();
        scratch.sums.resize(tokens * outputs, 0);
        scratch.kernel.gemm(
            &mut scratch.sums,
            GemmInputA::Unpacked(NdTensorView::from_data([tokens, width], &scratch.inputs[..])),
            GemmInputB::Packed(&self.weights),
            GemmOptions { a_quant: Some(QuantParams { zero_point: &scratch.zeros }), ..Default::default() },
        )?;
        output.resize(tokens * outputs, 0.0);
        Rescale { layer: self, scratch, output }.dispatch();
        Ok(())
    }
}

/// Half of all weights are ties, so rounding those one way would shift every sum.
fn halve_to_even(weight: i8) -> i8 {
    (weight >> 1) + (weight & (weight >> 1) & 1)
}

// Plain loops, which as a `SimdOp` are compiled for each instruction set.

struct Quantize<'a> {
    input: &'a [f32],
    width: usize,
    scratch: &'a mut Scratch,
}

impl SimdOp for Quantize<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        /// Adding this rounds a small float and leaves the integer in its low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let Scratch { inputs, scales, zeros, .. } = self.scratch;
        inputs.resize(self.input.len(), 0);
        scales.clear();
        zeros.clear();
        for (floats, bytes) in self.input.chunks_exact(self.width).zip(inputs.chunks_exact_mut(self.width)) {
            let (least, most) = MinMax::new(floats).eval(isa);
            let (least, most) = (least.min(0.0), most.max(1e-20));
            // One step is spare, so that rounding both the zero and a value can't leave the byte's range.
            let steps = 254.0 / (most - least);
            let zero = (-least * steps).ceil();
            for (byte, float) in bytes.iter_mut().zip(floats) {
                *byte = (float * steps + (zero + ROUNDER)).to_bits() as u8;
            }
            scales.push(1.0 / steps);
            zeros.push(zero as u8);
        }
    }
}

struct Rescale<'a> {
    layer: &'a Linear,
    scratch: &'a Scratch,
    output: &'a mut [f32],
}

impl SimdOp for Rescale<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let Linear { scales, bias, .. } = self.layer;
        let rows = self.output.chunks_exact_mut(bias.len()).zip(self.scratch.sums.chunks_exact(bias.len()));
        for ((floats, sums), token_scale) in rows.zip(&self.scratch.scales) {
            for (((float, &sum), scale), bias) in floats.iter_mut().zip(sums).zip(scales).zip(bias) {
                *float = sum as f32 * token_scale * scale + bias;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;
    use crate::models::embed::bert::file::PartWriter;

    /// `.ci/run` repeats this with AVX2 alone, where full-range weights would overflow.
    #[test]
    fn the_largest_products_add_up_right() {
        let (file, width) = (tempfile::NamedTempFile::new().unwrap(), 64);
        let mut out = PartWriter(std::io::BufWriter::new(file.reopen().unwrap()));
        out.matrix(&[vec![2.0; width], vec![-1.0; width]].concat(), width).unwrap();
        out.floats(&[10.0, 0.0]).unwrap();
        drop(out);
        let layer = Linear::read(&mut Parts::new(File::open(&file).unwrap()).unwrap()).unwrap();
        let mut output = Vec::new();
        layer.apply(&[vec![3.0; width], vec![-1.0; width]].concat(), &mut output, &mut Scratch::default()).unwrap();
        let close = |(ours, right): (&f32, f32)| (ours / right - 1.0).abs() < 0.01;
        assert!(output.len() == 4 && output.iter().zip([394.0, -192.0, -118.0, 64.0]).all(close), "{output:?}");
    }

    #[test]
    fn halved_weights_are_near_and_cannot_saturate() {
        for weight in -127..=127_i8 {
            assert_eq!(f32::from(super::halve_to_even(weight)), (f32::from(weight) / 2.0).round_ties_even());
        }
    }
}
