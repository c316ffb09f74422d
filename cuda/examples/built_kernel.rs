//! A kernel built in Rust, which sums each row of a matrix, and its test. Try `.le(columns)` for `.lt(columns)`.

use atumpan_cuda::arguments;
use atumpan_cuda::harness::{Failure, Harness, emulator};
use atumpan_cuda::ptx::*;

/// Tests the kernel on the emulator.
pub fn main() -> Result<(), Failure> {
    let row_sums = Program::build("row_sums", Target::Sm61, 64, || {
        let (x, out, columns) = (input::<f32>("x"), output::<f32>("out"), parameter::<u32>("columns"));
        let (row, sum) = (x.at(block(0) * columns), variable(0.0f32));
        for_range(0, columns, 64, |start| {
            let column = start + thread();
            when(column.lt(columns), || sum.set(sum.get() + row.at(column).load()));
        });
        out.at(block(0)).store_if(thread().eq(0), block_reduce(sum.get(), |a, b| a + b));
    });

    Harness::new([("rows", 9), ("columns", 300)]).check(&emulator(), |trial, [rows, columns]| {
        let (x, values) = trial.input([rows, columns]);
        let out = trial.output([rows], |[row]| values[row * columns..][..columns].iter().sum());
        trial.launch(&row_sums, [rows, 1, 1], &arguments![&x, &out, columns]);
    })?;
    println!("row_sums is right");
    Ok(())
}
