//! Attention over ragged sentences. The weights never reach memory: the backward pass makes them again.
//!
//! Launches follow from shapes alone. The sentences are read from the pattern's tables on the device, which
//! give each row the range of rows that it is paired with, so a recording can be replayed for another batch.

mod bias;
mod decoding;
mod head;
mod products;
mod softmax;
mod tiled;
mod tiles;

use atumpan_tensor::fused::{AttentionPattern, Heads};
use atumpan_tensor::{DType, Precision, Tensor};

use self::decoding::Decoding;
use self::head::Columns;
use self::products::{Cores, WARP_ROWS};
use self::tiled::{Pass, Tiled};
use self::tiles::ROWS;
use crate::kernels::{Kernel, Variants};
use crate::{Argument, Gpu, arguments};

/// Up to this many queries are too few to fill a card with tiles, so each gets blocks of its own.
const FEW_QUERIES: usize = 256;
/// The head width of every T5 that fits a card. With a bias, wider heads take the variant for any width.
const BIASED_WIDTHS: &[u32] = &[64];

pub fn forward(gpu: &Gpu, qkv: [&Tensor; 3], heads: Heads, pattern: &AttentionPattern) -> Tensor {
    let [q, k, _] = qkv;
    let (out, ranges) = (empty_like(q), pattern.keys_of_queries(q.device()));
    let operands = Operands::new(gpu, &qkv, heads);
    // Self-attention always goes by tiles, so that a sentence is rounded alike in a small batch and a large one.
    let are_few = q.size(0) <= FEW_QUERIES && q.size(0) != k.size(0) && heads.bias.is_none();
    if pattern.key_rows().is_some() || are_few {
        operands.launch_decoding(ranges, pattern.key_rows(), &out);
    } else {
        operands.launch_tiled(Pass::Forward, ranges, &[&out], None);
    }
    out
}

pub fn backward(
    gpu: &Gpu,
    upstream: &Tensor,
    [q, k, v]: [&Tensor; 3],
    heads: Heads,
    pattern: &AttentionPattern,
) -> Vec<Tensor> {
    assert!(pattern.key_rows().is_none(), "attention through a list of key rows has no backward kernel");
    let ([d_q, d_k, d_v], device) = ([q, k, v].map(empty_like), q.device());
    let statistics = Tensor::empty([heads.count, q.size(0), 2], DType::F32, device);
    let (matrices, warps) =
        ([q, k, v, upstream], q.size(0).next_multiple_of(ROWS as usize) / WARP_ROWS as usize);
    let operands = Operands::new(gpu, &matrices, heads);
    let by_warp = heads.bias.map(|bias| Tensor::zeros([warps, heads.count, bias.size(1)], device));
    operands.launch_tiled(
        Pass::QueryGradient,
        pattern.keys_of_queries(device),
        &[&d_q, &statistics],
        by_warp.as_ref(),
    );
    operands.launch_tiled(
        Pass::KeyGradients,
        pattern.queries_of_keys(device),
        &[&d_k, &d_v, &statistics],
        None,
    );
    [d_q, d_k, d_v].into_iter().chain(by_warp.map(|sums| sums.sum_to(&sums.shape()[1..]))).collect()
}

fn empty_like(x: &Tensor) -> Tensor {
    Tensor::empty(x.shape(), DType::F32, x.device())
}

/// What every launch starts from.
struct Operands<'a> {
    gpu: &'a Gpu,
    /// Queries, keys, values and perhaps the upstream gradient, each `[rows, heads·head_width]`.
    matrices: &'a [&'a Tensor],
    heads: usize,
    scale: f32,
    bias: Option<Tensor>,
}

impl<'a> Operands<'a> {
    fn new(gpu: &'a Gpu, matrices: &'a [&'a Tensor], heads: Heads) -> Self {
        Self {
            gpu,
            matrices,
            heads: heads.count,
            scale: heads.scale,
            bias: heads.bias.map(Tensor::contiguous),
        }
    }

    /// The first of the `results` has a row for each row that the blocks share out.
    fn launch_tiled(&self, pass: Pass, ranges: &Tensor, results: &[&Tensor], d_bias: Option<&Tensor>) {
        let biased = self.bias.is_some();
        let on_tensor_cores = self.columns(widths(Cores::Tensor, biased));
        let (cores, columns) = if self.gpu.precision == Precision::Bf16 && on_tensor_cores != Columns::Any {
            (Cores::Tensor, on_tensor_cores)
        } else {
            (Cores::Plain, self.columns(widths(Cores::Plain, biased)))
        };
        let (rows, queries) = (results[0].size(0), self.matrices[0].size(0));
        let mut rest = Vec::from_iter(self.bias.iter().flat_map(|bias| arguments![bias, bias.size(1) / 2]));
        rest.extend(arguments![ranges, ranges.size(0), rows]);
        rest.extend(results.iter().map(|&result| Argument::from(result)));
        rest.extend((pass != Pass::Forward).then_some(Argument::from(queries)));
        rest.extend(d_bias.map(Argument::from));
        self.launch(&Tiled { pass, cores, columns, biased }, columns, rows.div_ceil(ROWS as usize), &rest);
    }

    fn launch_decoding(&self, ranges: &Tensor, key_rows: Option<&Tensor>, out: &Tensor) {
        let (columns, keys) = (self.columns(decoding::WIDTHS), self.matrices[1].size(0));
        let (bias, reach) = (self.bias.as_ref(), self.bias.as_ref().map_or(0, |bias| bias.size(1) / 2));
        let [has_list, has_bias] = [key_rows, bias].map(|tensor| u32::from(tensor.is_some()));
        let rest = arguments![ranges, key_rows, has_list, keys, Argument::Faults, out, bias, reach, has_bias];
        self.launch(&Decoding { columns }, columns, out.size(0), &rest);
    }

    /// Starts a block for each place, head and part of a head. See [`head::Head::declare`].
    fn launch(&self, kernel: &dyn Kernel, columns: Columns, places: usize, rest: &[Argument]) {
        let parts = self.head_width().div_ceil(columns.count() as usize);
        let mut all = arguments![self.heads, self.head_width(), self.scale].to_vec();
        for &x in self.matrices {
            all.extend(arguments![x, x.layout().strides()[0], x.layout().strides()[1]]);
        }
        all.extend(rest);
        self.gpu.launch(kernel, [places * self.heads * parts, 1, 1], &all);
    }

    fn head_width(&self) -> usize {
        self.matrices[0].size(1) / self.heads
    }

    /// The first of `widths` that holds a head, if every head can be read 16 aligned bytes at a time.
    fn columns(&self, widths: &[u32]) -> Columns {
        let is_aligned = self.matrices.iter().map(|x| x.layout()).all(|layout| {
            let steps = [layout.offset(), layout.strides()[0], self.head_width()];
            layout.strides()[1] == 1 && steps.iter().all(|step| step % 4 == 0)
        });
        let width = widths.iter().find(|&&width| is_aligned && self.head_width() <= width as usize);
        width.map_or(Columns::Any, |&width| Columns::Aligned(width))
    }
}

fn widths(cores: Cores, biased: bool) -> &'static [u32] {
    if biased { BIASED_WIDTHS } else { cores.widths() }
}

pub fn variants() -> Variants {
    let aligned = |widths: &'static [u32]| widths.iter().map(|&width| Columns::Aligned(width));
    let mut variants = Variants::new();
    let passes = [Pass::Forward, Pass::QueryGradient, Pass::KeyGradients];
    for (pass, biased) in [false, true].into_iter().flat_map(|biased| passes.map(|pass| (pass, biased))) {
        variants.push(Box::new(Tiled { pass, cores: Cores::Plain, columns: Columns::Any, biased }));
        for cores in [Cores::Plain, Cores::Tensor] {
            for columns in aligned(widths(cores, biased)) {
                variants.push(Box::new(Tiled { pass, cores, columns, biased }));
            }
        }
    }
    for columns in aligned(decoding::WIDTHS).chain([Columns::Any]) {
        variants.push(Box::new(Decoding { columns }));
    }
    variants
}
