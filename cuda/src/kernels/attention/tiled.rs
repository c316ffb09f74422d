//! The three kernels of training. With scores `S = Q·Kᵀ / √d`, perhaps with a bias, weights `P = softmax(S)` and `O = P·V`:
//!
//! ```text
//! dP = dO·Vᵀ      δ = Σ P ⊙ dP over each row      dS = P ⊙ (dP − δ)
//! dQ = dS·K / √d      dK = dSᵀ·Q / √d      dV = Pᵀ·dO
//! ```
//!
//! `O` and `dQ` are sums over keys, so blocks share out the queries. `dK` and `dV` are sums over queries, so
//! blocks share out the keys. Each number thus has one writer, and no atomics are needed.

use std::array;

use super::bias::BiasGradient;
use super::head::{Columns, Head, Matrix};
use super::products::{Cores, Quarters, ROW_LANES, own_column, own_rows, zeros};
use super::softmax::{Softmax, score};
use super::tiles::{Block, ROWS, Step, THREADS, Tile};
use crate::kernels::Kernel;
use crate::ptx::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Forward,
    /// Also leaves each query's [`Statistics`] for the next pass.
    QueryGradient,
    KeyGradients,
}

pub struct Tiled {
    pub pass: Pass,
    pub cores: Cores,
    pub columns: Columns,
    pub biased: bool,
}

impl Kernel for Tiled {
    fn name(&self) -> String {
        let pass = match self.pass {
            Pass::Forward => "forward",
            Pass::QueryGradient => "backward_queries",
            Pass::KeyGradients => "backward_keys",
        };
        let bias = if self.biased { "_biased" } else { "" };
        format!("attention_{pass}_{}_{}{bias}", self.cores.dtype(), self.columns)
    }

    fn body(&self) {
        // Left to itself, the compiler spills a few registers to make room for more blocks.
        resident_blocks(if self.columns.count() <= 32 { 6 } else { 4 });
        let head = Head::declare(self.columns);
        let qkv = ["q", "k", "v"].map(|name| head.matrix(name));
        let block = || Block::declare(head, self.cores, self.biased);
        match self.pass {
            Pass::Forward => forward(qkv, &block()),
            Pass::QueryGradient => query_gradient(qkv, head.matrix("d_out"), &block()),
            Pass::KeyGradients => key_gradients(qkv, head.matrix("d_out"), &block()),
        }
    }

    fn threads(&self) -> u32 {
        THREADS
    }

    fn oldest_target(&self) -> Target {
        if self.cores == Cores::Tensor { Target::Sm80 } else { Target::Sm61 }
    }
}

fn forward([q, k, v]: [Matrix; 3], block: &Block) {
    let out = output("out");
    let ([q], [k, v]) = (block.own_tiles([q]), block.tiles([k, v]));
    let (softmax, mixed) = ([ROW_LANES; 2].map(Softmax::new), zeros(block.head.columns.count()));
    block.walk([k, v], |step| {
        let scores = scores(block, q, k, step, Rows::Queries);
        let powers = array::from_fn(|row| softmax[row].add(&scores[row], &mixed[row]));
        block.mix(&powers, v, step, &mixed);
    });
    block.store(out, &mixed, softmax.map(|softmax| softmax.total().recip()));
}

fn query_gradient([q, k, v]: [Matrix; 3], d_out: Matrix, block: &Block) {
    let (d_q, table) = (output("d_q"), Table::declare(output("statistics"), block.head));
    let d_bias = block.bias.map(|bias| BiasGradient::declare(bias, block.head));
    let ([q, d_out], [k, v]) = (block.own_tiles([q, d_out]), block.tiles([k, v]));

    comment("first walk: each query's statistics");
    let (softmax, deltas) = ([ROW_LANES; 2].map(Softmax::new), [0.0; 2].map(variable::<f32>));
    block.walk([k, v], |step| {
        let (scores, d_weights) = (scores(block, q, k, step, Rows::Queries), block.dots(d_out, v, step));
        for row in 0..2 {
            let powers = softmax[row].add(&scores[row], &[deltas[row]]);
            powers.into_iter().zip(&d_weights[row]).for_each(|(p, &d_p)| deltas[row].add_product(p, d_p));
        }
    });
    let statistics: [_; 2] = array::from_fn(|row| {
        let (total, delta) = (softmax[row].total(), deltas[row].get().warp_reduce(ROW_LANES, |a, b| a + b));
        Statistics { log_total: softmax[row].ceiling() + total.log2(), delta: delta / total }
    });
    let is_writer = (lane() % ROW_LANES).eq(0) & block.head.part.eq(0);
    for (row, Statistics { log_total, delta }) in own_rows().into_iter().zip(statistics) {
        table.at(block.own.first + row).store_vector_if(is_writer & block.own.has(row), [log_total, delta]);
    }

    comment("second walk: the gradient");
    let sums = zeros(block.head.columns.count());
    block.walk([k, v], |step| {
        let (scores, d_weights) = (scores(block, q, k, step, Rows::Queries), block.dots(d_out, v, step));
        let (_, d_scores) = softmax_backward(&scores, &d_weights, |row, _| statistics[row]);
        block.mix(&d_scores, k, step, &sums);
        d_bias.iter().for_each(|d_bias| d_bias.add(&d_scores, block, step));
    });
    block.store(d_q, &sums, [block.head.scale; 2]);
}

/// Here rows are keys and columns are queries, so every matrix of pairs is the transpose.
fn key_gradients([q, k, v]: [Matrix; 3], d_out: Matrix, block: &Block) {
    let (d_k, d_v, table) = (output("d_k"), output("d_v"), Table::declare(input("statistics"), block.head));
    let ([k, v], [q, d_out]) = (block.own_tiles([k, v]), block.tiles([q, d_out]));
    let [key_sums, value_sums] = [block.head.columns.count(); 2].map(zeros);
    block.walk([q, d_out], |step| {
        let [log_total, delta] =
            table.at(step.partners.first + lane()).load_vector_if(step.partners.has(lane()), 0.0);
        let (scores, d_weights) = (scores(block, k, q, step, Rows::Keys), block.dots(v, d_out, step));
        let statistics: Vec<_> = (0..ROWS / ROW_LANES)
            .map(|i| own_column(i, 2))
            .map(|query| Statistics { log_total: log_total.of_lane(query), delta: delta.of_lane(query) })
            .collect();
        let (weights, d_scores) = softmax_backward(&scores, &d_weights, |_, column| statistics[column]);
        block.mix(&weights, d_out, step, &value_sums);
        block.mix(&d_scores, q, step, &key_sums);
    });
    block.store(d_k, &key_sums, [block.head.scale; 2]);
    block.store(d_v, &value_sums, [constant(1.0); 2]);
}

/// What a block's own rows are.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Queries,
    Keys,
}

fn scores(block: &Block, own: Tile, partners: Tile, step: &Step, rows: Rows) -> Quarters<Value<f32>> {
    let dots = block.dots(own, partners, step);
    each_pair(|row, i| {
        let is_paired = step.is_paired(row, i);
        let bias = block.bias.map(|bias| {
            let (own, partner) =
                (block.own.first + own_rows()[row], step.partners.first + own_column(i as u32, 2));
            let (query, key) = if rows == Rows::Queries { (own, partner) } else { (partner, own) };
            bias.between(query, key, is_paired)
        });
        score(dots[row][i], block.head.scale, bias, is_paired)
    })
}

/// `P` and `dS`, given the statistics of each pair's query.
fn softmax_backward(
    scores: &Quarters<Value<f32>>,
    d_weights: &Quarters<Value<f32>>,
    statistics: impl Fn(usize, usize) -> Statistics,
) -> (Quarters<Value<f32>>, Quarters<Value<f32>>) {
    let weights = each_pair(|row, i| (scores[row][i] - statistics(row, i).log_total).exp2());
    let d_scores = each_pair(|row, i| weights[row][i] * (d_weights[row][i] - statistics(row, i).delta));
    (weights, d_scores)
}

/// A number for each pair of rows that this thread looks after in a step.
fn each_pair(number: impl Fn(usize, usize) -> Value<f32>) -> Quarters<Value<f32>> {
    array::from_fn(|row| (0..(ROWS / ROW_LANES) as usize).map(|i| number(row, i)).collect())
}

/// What the gradient of one weight needs to know about the query's other weights.
#[derive(Clone, Copy)]
struct Statistics {
    /// `log₂ Σ 2^score`.
    log_total: Value<f32>,
    /// `δ`.
    delta: Value<f32>,
}

/// This head's part of the statistics in memory, `[heads, queries, 2]`.
struct Table(Pointer<f32>);

impl Table {
    fn declare(statistics: Pointer<f32>, head: Head) -> Self {
        Self(statistics.at(head.index * parameter::<u32>("queries") * 2))
    }

    fn at(&self, query: Value<u32>) -> Pointer<f32> {
        self.0.at(query * 2)
    }
}
