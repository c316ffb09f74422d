//! What happens to a product's sums on their way from registers to memory.

use atumpan_tensor::Tensor;
use atumpan_tensor::fused::Activation;

use crate::ptx::*;
use crate::{Argument, arguments};

/// `out = activation(sums + bias)`, or `out += …`.
#[derive(Clone, Copy)]
pub struct Epilogue<'a> {
    /// Contiguous, with a number for each column.
    pub bias: Option<&'a Tensor>,
    pub activation: Activation,
    pub accumulate: bool,
}

impl<'a> Epilogue<'a> {
    /// `out = sums`.
    pub const NONE: Self = Self { bias: None, activation: Activation::Identity, accumulate: false };

    /// What [`Destination::declare`] takes, for the contiguous `out: […, rows, columns]`.
    pub fn arguments(self, out: &'a Tensor) -> Vec<Argument<'a>> {
        let is_aligned = out.layout().offset().is_multiple_of(4) && out.size(-1).is_multiple_of(4);
        let flags = [self.bias.is_some(), self.activation == Activation::Relu, self.accumulate, is_aligned];
        let flags = flags.map(|flag| Argument::U32(flag.into()));
        [arguments![out, out.size(-2), out.size(-1), self.bias], flags].concat()
    }
}

/// The elements of the product that one thread holds.
pub struct Sums {
    /// The `[row, column]` of the first.
    corner: [Value<u32>; 2],
    /// How far each row, and each column, lies from the first.
    rows: Vec<u32>,
    columns: Vec<u32>,
    /// By row, then by column.
    pub values: Vec<Vec<Variable<f32>>>,
}

impl Sums {
    /// Zeros at these distances from a corner.
    pub fn zeros(corner: [Value<u32>; 2], rows: Vec<u32>, columns: Vec<u32>) -> Self {
        let values = rows.iter().map(|_| columns.iter().map(|_| variable(0f32)).collect()).collect();
        Self { corner, rows, columns, values }
    }
}

/// The output, as a kernel sees it. Its flags are the same for all threads, so their branches cost next to
/// nothing, and save a variant for each.
pub struct Destination {
    out: Pointer<f32>,
    matrix: Value<u32>,
    pub rows: Value<u32>,
    pub columns: Value<u32>,
    bias: Pointer<f32>,
    has_bias: Value<u32>,
    has_relu: Value<u32>,
    accumulates: Value<u32>,
    is_aligned: Value<u32>,
}

impl Destination {
    /// Declares the parameters. The output is `[matrices, rows, columns]`, and the block writes to one `matrix`.
    pub fn declare(matrix: Value<u32>) -> Self {
        let (out, rows, columns) =
            (output::<f32>("out"), parameter::<u32>("rows"), parameter::<u32>("columns"));
        Self {
            out,
            matrix,
            rows,
            columns,
            bias: input("bias"),
            has_bias: parameter("has_bias"),
            has_relu: parameter("has_relu"),
            accumulates: parameter("accumulates"),
            is_aligned: parameter("is_aligned"),
        }
    }

    /// Finishes and writes the sums that lie inside the output. Their columns come in runs of `RUN` neighbours.
    pub fn write<const RUN: usize>(&self, sums: &Sums) {
        comment("the epilogue");
        when(self.has_bias.gt(0), || {
            let first = self.bias.at(sums.corner[1]);
            for (j, &column) in sums.columns.iter().enumerate() {
                let bias = first.at(column).load_if((sums.corner[1] + column).lt(self.columns), 0.0);
                sums.values.iter().for_each(|row| row[j].update(|sum| sum + bias));
            }
        });
        when(self.has_relu.gt(0), || {
            sums.values.iter().flatten().for_each(|sum| sum.update(|sum| sum.lt(0.0).select(0f32, sum)));
        });
        if RUN == 1 {
            return self.store::<1>(sums);
        }
        when_else(self.is_aligned.gt(0), || self.store::<RUN>(sums), || self.store::<1>(sums));
    }

    fn store<const RUN: usize>(&self, sums: &Sums) {
        // The loads of four rows all come before their stores, so that they need not wait for each other.
        for (rows, values) in sums.rows.chunks(4).zip(sums.values.chunks(4)) {
            let runs =
                || rows.iter().zip(values).flat_map(|(&row, values)| self.runs::<RUN>(sums, row, values));
            when(self.accumulates.gt(0), || {
                for (address, inside, run) in runs() {
                    let before = address.load_vector_if::<RUN>(inside, 0.0);
                    run.iter().zip(before).for_each(|(sum, before)| sum.update(|sum| sum + before));
                }
            });
            runs().for_each(|(address, inside, run)| address.store_vector_if(inside, run.map(Variable::get)));
        }
    }

    /// For each run of one row: its address, whether that is inside the output, and its sums.
    fn runs<const RUN: usize>(
        &self,
        sums: &Sums,
        row: u32,
        values: &[Variable<f32>],
    ) -> impl Iterator<Item = (Pointer<f32>, Value<bool>, [Variable<f32>; RUN])> {
        let (row, first_column) = (sums.corner[0] + row, sums.corner[1]);
        let first = self.out.at(self.matrix.mul_add(self.rows, row).mul_add(self.columns, first_column));
        // A row outside the output has no columns.
        let columns = row.lt(self.rows).select(self.columns, 0u32);
        let runs = sums.columns.iter().step_by(RUN).zip(values.as_chunks().0);
        runs.map(move |(&column, &run)| (first.at(column), (first_column + column).lt(columns), run))
    }
}
