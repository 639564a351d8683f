//! BERT's layers: from a vector for each token to that token's vector in context.

use anyhow::Result;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::Dimensions;
use super::file::Parts;
use super::linear::{Linear, Scratch};

pub struct Encoder {
    shape: Dimensions,
    /// A row for each position, with the first segment's embedding added.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// Queries, keys and values, side by side.
    qkv: Linear,
    attention_out: Linear,
    attention_norm: Norm,
    ffn_up: Linear,
    ffn_down: Linear,
    output_norm: Norm,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
}

impl Encoder {
    pub(super) fn read(parts: &mut Parts, shape: Dimensions) -> Result<Self> {
        let (positions, norm) = (parts.floats()?, Norm::read(parts)?);
        let layer = |_| {
            Ok(Layer {
                qkv: Linear::read(parts)?,
                attention_out: Linear::read(parts)?,
                attention_norm: Norm::read(parts)?,
                ffn_up: Linear::read(parts)?,
                ffn_down: Linear::read(parts)?,
                output_norm: Norm::read(parts)?,
            })
        };
        Ok(Self { shape, positions, norm, layers: (0..shape.num_hidden_layers).map(layer).collect::<Result<_>>()? })
    }

    /// `states` has a row for each token of texts that are `lengths` long.
    pub fn run(&self, states: &mut [f32], lengths: &[usize]) -> Result<()> {
        let Dimensions { hidden_size: width, layer_norm_eps: epsilon, .. } = self.shape;
        let mut change: Vec<f32> =
            lengths.iter().flat_map(|length| &self.positions[..length * width]).copied().collect();
        self.norm.add_and_normalize(states, &change, epsilon);

        let (mut scratch, mut wide, mut attended) = (Scratch::default(), Vec::new(), vec![0.0; states.len()]);
        for layer in &self.layers {
            layer.qkv.apply(states, &mut wide, &mut scratch)?;
            let mut start = 0;
            for length in lengths {
                let end = start + length * width;
                self.attend(&wide[3 * start..3 * end], &mut attended[start..end])?;
                start = end;
            }
            layer.attention_out.apply(&attended, &mut change, &mut scratch)?;
            layer.attention_norm.add_and_normalize(states, &change, epsilon);

            layer.ffn_up.apply(states, &mut wide, &mut scratch)?;
            Gelu {}.map_mut(&mut wide);
            layer.ffn_down.apply(&wide, &mut change, &mut scratch)?;
            layer.output_norm.add_and_normalize(states, &change, epsilon);
        }
        Ok(())
    }

    /// Self-attention within one text, in floats.
    fn attend(&self, projected: &[f32], output: &mut [f32]) -> Result<()> {
        let width = self.shape.hidden_size;
        let (tokens, head_width) = (output.len() / width, width / self.shape.num_attention_heads);
        let kernel = GemmExecutor::<f32>::new();
        let (mut weights, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * head_width]);
        for head in (0..width).step_by(head_width) {
            let columns = |start: usize| {
                NdTensorView::from_slice_with_strides([tokens, head_width], &projected[start + head..], [3 * width, 1])
            };
            let (queries, keys, values) = (columns(0)?, columns(width)?, columns(2 * width)?);
            let scaled = GemmOptions { alpha: 1.0 / (head_width as f32).sqrt(), ..Default::default() };
            kernel.gemm(
                &mut weights,
                GemmInputA::Unpacked(queries),
                GemmInputB::Unpacked(keys.transposed()),
                scaled,
            )?;
            for row in weights.chunks_exact_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let weights = NdTensorView::from_data([tokens, tokens], &weights[..]);
            kernel.gemm(&mut mixed, GemmInputA::Unpacked(weights), GemmInputB::Unpacked(values), Default::default())?;
            for (row, mixed) in output.chunks_exact_mut(width).zip(mixed.chunks_exact(head_width)) {
                row[head..head + head_width].copy_from_slice(mixed);
            }
        }
        Ok(())
    }
}

impl Norm {
    fn read(parts: &mut Parts) -> Result<Self> {
        Ok(Self { scale: parts.floats()?, bias: parts.floats()? })
    }

    fn add_and_normalize(&self, states: &mut [f32], change: &[f32], epsilon: f32) {
        states.iter_mut().zip(change).for_each(|(state, change)| *state += change);
        for row in states.chunks_exact_mut(self.scale.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + epsilon).sqrt(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
