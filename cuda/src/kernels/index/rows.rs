//! Scatters whole rows of f32: an embedding's gradient, or new rows of a cache.
//!
//! Of the rows that share an id, only one acts. So no two threads write to one place, the order is fixed, and
//! the table's other rows are never touched.

use atumpan_tensor::{DType, Tensor};

use super::report_if_first;
use crate::kernels::walk::Axis;
use crate::kernels::{Kernel, Variants};
use crate::ptx::*;
use crate::{Argument, Gpu, arguments};

const THREADS: u32 = 128;
/// Each id of a launch is compared with all the others, so a longer list goes in turns.
const MOST_IDS: usize = 1 << 14;
/// The limit of a grid's second axis.
const MOST_TILES: usize = 65_535;

/// `ids` is a contiguous vector, and `row` has the strides of the table and of `x` within one row.
pub fn scatter(
    gpu: &Gpu,
    x: &Tensor,
    axis: usize,
    row: &Axis,
    ids: &Tensor,
    accumulate: bool,
    table: &Tensor,
) {
    let (size, tiles) = (table.shape()[axis], row.size.div_ceil(THREADS as usize).min(MOST_TILES));
    let [table_stride, x_stride] = [table, x].map(|operand| operand.layout().strides()[axis]);
    for start in (0..ids.len()).step_by(MOST_IDS) {
        let count = MOST_IDS.min(ids.len() - start);
        let (x, ids) = (x.slice(axis as isize, start..start + count), ids.slice(0, start..start + count));
        let rows = arguments![table, table_stride, row.strides[0], &x, x_stride, row.strides[1], row.size];
        let checked_ids = arguments![&ids, Argument::Faults, count, size];
        if accumulate {
            let [order, runs] = [1, 2].map(|width| Tensor::empty([count, width], DType::U32, x.device()));
            let blocks = count.div_ceil((THREADS / WARP) as usize);
            gpu.launch(&Rows::Sort, [blocks, 1, 1], &[&checked_ids[..], &arguments![&order, &runs]].concat());
            gpu.launch(
                &Rows::Add,
                [count, tiles, 1],
                &[&rows[..], &arguments![&ids, &order, &runs]].concat(),
            );
        } else {
            gpu.launch(&Rows::Write, [count, tiles, 1], &[&rows[..], &checked_ids].concat());
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Rows {
    Sort,
    Add,
    Write,
}

impl Kernel for Rows {
    fn name(&self) -> String {
        format!("scatter_rows_{self:?}").to_lowercase()
    }

    fn threads(&self) -> u32 {
        THREADS
    }

    fn body(&self) {
        match self {
            Self::Sort => sort(),
            Self::Add => add(),
            Self::Write => write(),
        }
    }
}

/// Lists the rows in `order`, by id and then by position. `runs[row]` gets the start and end of its id's rows
/// in that list, if it is the first of them, and otherwise an empty range.
fn sort() {
    let (ids, faults) = (input::<u32>("ids"), output::<u32>("faults"));
    let [count, size] = ["count", "size"].map(parameter::<u32>);
    let (order, runs) = (output::<u32>("order"), output::<u32>("runs"));

    comment("A warp finds the place of one row, by counting those that come before it.");
    let row = thread_in_grid() / WARP;
    return_if(row.ge(count));
    let id = ids.at(row).load();
    let counts = [(); 3].map(|()| variable::<u32>(0));
    for_batches::<8>(lane(), count, WARP, |batch| {
        for (i, other) in batch.map(|(i, inside)| (i, ids.at(i).load_if(inside, u32::MAX))) {
            let is_same = other.eq(id);
            for (count, holds) in counts.iter().zip([other.lt(id), is_same, is_same & i.lt(row)]) {
                count.update(|count| count + holds.select::<u32>(1, 0));
            }
        }
    });
    let [smaller, same, earlier] = counts.map(|count| count.get().warp_reduce(WARP, |a, b| a + b));
    when(lane().eq(0), || {
        order.at(smaller + earlier).store(row);
        let acts = earlier.eq(0) & id.lt(size);
        runs.at(row * 2).store_vector([smaller, acts.select(smaller + same, smaller)]);
        when(id.ge(size), || report_if_first(faults, ids, row, size));
    });
}

/// The first row with an id adds all of that id's rows to the table.
fn add() {
    let (table, x) = (matrix(output("table"), "table"), matrix(input("x"), "x"));
    let width = parameter::<u32>("width");
    let [ids, order, runs] = ["ids", "order", "runs"].map(input::<u32>);

    let [start, end] = runs.at(block(0) * 2).load_vector();
    return_if(start.eq(end));
    let id = ids.at(block(0)).load();
    for_columns(width, |column| {
        let total = variable(table(id, column).load());
        let add = |batch: &[(Value<u32>, Value<bool>)]| {
            let term = |&(i, inside): &_| x(order.at(i).load_if(inside, 0), column).load_if(inside, -0.0);
            let terms: Vec<_> = batch.iter().map(term).collect();
            total.update(|total| terms.into_iter().fold(total, |total, term| total + term));
        };
        comment("A common word has hundreds of rows, so many loads are under way at once.");
        let rest = end - (end - start) % 32;
        for_batches::<32>(start, rest, 1, |batch| add(&batch));
        for_batches::<4>(rest, end, 1, |batch| add(&batch));
        table(id, column).store(total.get());
    });
}

/// The last row with an id is copied to the table.
fn write() {
    let (table, x) = (matrix(output("table"), "table"), matrix(input("x"), "x"));
    let width = parameter::<u32>("width");
    let (ids, faults) = (input::<u32>("ids"), output::<u32>("faults"));
    let [count, size] = ["count", "size"].map(parameter::<u32>);

    let (row, later) = (block(0), variable::<u32>(0));
    let id = ids.at(row).load();
    for_batches::<8>(row + 1 + lane(), count, WARP, |batch| {
        for other in batch.map(|(i, inside)| ids.at(i).load_if(inside, u32::MAX)) {
            later.update(|later| other.eq(id).select(1, later));
        }
    });
    let is_last = later.get().eq(1).ballot().eq(0);
    when(id.ge(size) & thread().eq(0), || report_if_first(faults, ids, row, size));
    when(id.lt(size) & is_last, || {
        for_columns(width, |column| table(id, column).store(x(row, column).load()))
    });
}

/// Declares the two strides of a matrix, and returns the way to its elements.
fn matrix(first: Pointer<f32>, name: &str) -> impl Fn(Value<u32>, Value<u32>) -> Pointer<f32> {
    let [stride, step] = ["stride", "step"].map(|part| parameter::<u32>(&format!("{name}_{part}")));
    move |row, column| first.at(row.mul_add(stride, column * step))
}

/// Shares a row's columns among the blocks on the grid's second axis.
fn for_columns(width: Value<u32>, body: impl FnOnce(Value<u32>)) {
    for_range(block(1) * THREADS + thread(), width, blocks(1) * THREADS, body);
}

pub fn variants() -> Variants {
    [Rows::Sort, Rows::Add, Rows::Write].map(|kernel| Box::new(kernel) as _).into()
}
