//! One row of logits, shared among the threads of a block.

use crate::ptx::*;

/// The sizes of a block: for rows that are short, and long.
pub const THREADS: [u32; 2] = [256, 1024];
/// How many loads a thread has under way at once.
const BATCH: usize = 8;

/// The size of a block for rows of this length.
pub fn threads_for(length: usize) -> u32 {
    THREADS[usize::from(length > 8192)]
}

/// The block's row.
#[derive(Clone, Copy)]
pub struct Row {
    pub first: Pointer<f32>,
    pub length: Value<u32>,
    threads: u32,
}

/// One element of a [`Row`].
#[derive(Clone, Copy)]
pub struct Logit {
    pub column: Value<u32>,
    /// Whether the row reaches this column.
    pub inside: Value<bool>,
    /// −∞ beyond the row, which adds nothing to a softmax.
    pub value: Value<f32>,
}

/// What turns a row's logits into probabilities.
#[derive(Clone, Copy)]
pub struct Softmax {
    /// The largest logit.
    pub most: Value<f32>,
    /// `Σ e^(x − most)`.
    pub total: Value<f32>,
}

impl Row {
    /// The row of the contiguous `matrix: [blocks, length]` that belongs to this block of `threads` threads.
    pub fn of_block(matrix: Pointer<f32>, length: Value<u32>, threads: u32) -> Self {
        Self { first: matrix.at(block(0) * length), length, threads }
    }

    /// Goes through this thread's elements, a few at a time. Neighbouring threads read neighbours.
    pub fn scan(self, body: impl FnOnce([Logit; BATCH])) {
        for_batches(thread(), self.length, self.threads, |batch| {
            body(batch.map(|(column, inside)| Logit {
                column,
                inside,
                value: self.first.at(column).load_if(inside, f32::NEG_INFINITY),
            }));
        });
    }

    /// The online softmax: one pass finds both the largest logit and the total, by shrinking the total so far
    /// whenever a larger logit comes. `also` sees each element on the way. A NaN makes the total NaN.
    pub fn softmax(self, also: impl Fn(Logit)) -> Softmax {
        // A finite start keeps −∞ − (−∞) out of the exponents.
        let (most, total) = (variable::<f32>(f32::MIN), variable::<f32>(0.0));
        self.scan(|logits| {
            let new = logits.iter().fold(most.get(), |most, x| most.max(x.value));
            let shrunk = total.get() * (most.get() - new).exp();
            total.set(logits.iter().fold(shrunk, |total, x| total + (x.value - new).exp()));
            most.set(new);
            logits.into_iter().for_each(also);
        });
        let most_of_all = block_reduce(most.get(), |a, b| a.max(b));
        let total = block_reduce(total.get() * (most.get() - most_of_all).exp(), |a, b| a + b);
        // The largest power is 1, so only a row that is all −∞ has a smaller total.
        Softmax { most: most_of_all, total: total.maximum(1.0) }
    }
}
