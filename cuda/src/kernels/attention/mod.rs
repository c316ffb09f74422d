//! Attention over ragged sentences. The weights never reach memory: the backward pass makes them again.
//!
//! Launches follow from shapes alone. The sentences are read from the pattern's tables on the device, which
//! give each row the range of rows that it is paired with, so a recording can be replayed for another batch.

mod decoding;
mod head;
mod products;
mod softmax;
mod tiled;
mod tiles;

use atumpan_tensor::fused::AttentionPattern;
use atumpan_tensor::{DType, Precision, Tensor};

use self::decoding::Decoding;
use self::head::Columns;
use self::products::Cores;
use self::tiled::{Pass, Tiled};
use crate::kernels::{Kernel, Variants};
use crate::{Argument, Gpu, arguments};

/// Up to this many queries are too few to fill a card with tiles, so each gets blocks of its own.
const FEW_QUERIES: usize = 256;

pub fn forward(gpu: &Gpu, qkv: [&Tensor; 3], heads: usize, pattern: &AttentionPattern) -> Tensor {
    let [q, k, _] = qkv;
    let (out, ranges) = (empty_like(q), pattern.keys_of_queries(q.device()));
    let operands = Operands { gpu, matrices: &qkv, heads };
    // Self-attention always goes by tiles, so that a sentence is rounded alike in a small batch and a large one.
    if pattern.key_rows().is_some() || (q.size(0) <= FEW_QUERIES && q.size(0) != k.size(0)) {
        operands.launch_decoding(ranges, pattern.key_rows(), &out);
    } else {
        operands.launch_tiled(Pass::Forward, ranges, &[&out]);
    }
    out
}

pub fn backward(
    gpu: &Gpu,
    upstream: &Tensor,
    [q, k, v]: [&Tensor; 3],
    heads: usize,
    pattern: &AttentionPattern,
) -> [Tensor; 3] {
    assert!(pattern.key_rows().is_none(), "attention through a list of key rows has no backward kernel");
    let ([d_q, d_k, d_v], device) = ([q, k, v].map(empty_like), q.device());
    let statistics = Tensor::empty([heads, q.size(0), 2], DType::F32, device);
    let operands = Operands { gpu, matrices: &[q, k, v, upstream], heads };
    operands.launch_tiled(Pass::QueryGradient, pattern.keys_of_queries(device), &[&d_q, &statistics]);
    operands.launch_tiled(Pass::KeyGradients, pattern.queries_of_keys(device), &[&d_k, &d_v, &statistics]);
    [d_q, d_k, d_v]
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
}

impl Operands<'_> {
    /// The first of the `results` has a row for each row that the blocks share out.
    fn launch_tiled(&self, pass: Pass, ranges: &Tensor, results: &[&Tensor]) {
        let on_tensor_cores = self.columns(Cores::Tensor.widths());
        let (cores, columns) = if self.gpu.precision == Precision::Bf16 && on_tensor_cores != Columns::Any {
            (Cores::Tensor, on_tensor_cores)
        } else {
            (Cores::Plain, self.columns(Cores::Plain.widths()))
        };
        let (rows, queries) = (results[0].size(0), self.matrices[0].size(0));
        let mut rest = arguments![ranges, ranges.size(0), rows].to_vec();
        rest.extend(results.iter().map(|&result| Argument::from(result)));
        rest.extend((pass != Pass::Forward).then_some(Argument::from(queries)));
        self.launch(&Tiled { pass, cores, columns }, columns, rows.div_ceil(tiles::ROWS as usize), &rest);
    }

    fn launch_decoding(&self, ranges: &Tensor, key_rows: Option<&Tensor>, out: &Tensor) {
        let (columns, keys) = (self.columns(decoding::WIDTHS), self.matrices[1].size(0));
        let has_list = u32::from(key_rows.is_some());
        let rest = arguments![ranges, key_rows, has_list, keys, Argument::Faults, out];
        self.launch(&Decoding { columns }, columns, out.size(0), &rest);
    }

    /// Starts a block for each place, head and part of a head. See [`head::Head::declare`].
    fn launch(&self, kernel: &dyn Kernel, columns: Columns, places: usize, rest: &[Argument]) {
        let parts = self.head_width().div_ceil(columns.count() as usize);
        let scale = (self.head_width() as f32).sqrt().recip();
        let mut all = arguments![self.heads, self.head_width(), scale].to_vec();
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

pub fn variants() -> Variants {
    let aligned = |widths: &'static [u32]| widths.iter().map(|&width| Columns::Aligned(width));
    let mut variants = Variants::new();
    for pass in [Pass::Forward, Pass::QueryGradient, Pass::KeyGradients] {
        variants.push(Box::new(Tiled { pass, cores: Cores::Plain, columns: Columns::Any }));
        for cores in [Cores::Plain, Cores::Tensor] {
            for columns in aligned(cores.widths()) {
                variants.push(Box::new(Tiled { pass, cores, columns }));
            }
        }
    }
    for columns in aligned(decoding::WIDTHS).chain([Columns::Any]) {
        variants.push(Box::new(Decoding { columns }));
    }
    variants
}
