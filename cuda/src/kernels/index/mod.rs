//! Gather and scatter, and the report of an id that lies outside its table.

mod elements;
mod rows;

use atumpan_tensor::{DType, Tensor};

use self::elements::{Gather, Scatter};
use super::Variants;
use super::stored::Stored;
use super::walk::{Lanes, Walk};
use crate::ptx::*;
use crate::{Argument, Gpu, arguments};

pub fn gather(gpu: &Gpu, table: &Tensor, axis: usize, ids: &Tensor, out: &Tensor) {
    if out.is_empty() {
        return;
    }
    let ids = without_repeats(ids).broadcast_to(ids.shape());
    let (size, stride) = (table.shape()[axis], table.layout().strides()[axis]);
    // The walk finds a place in the table's first slice, and the id moves it along the axis.
    let in_table = replaced(table.layout().strides(), axis, 0);
    let walk = Walk::new(out.shape(), &[out.layout().strides(), &in_table, ids.layout().strides()]);
    let allowed = walk.is_aligned(0, out) && walk.is_aligned(1, table) && stride % 4 == 0 && walk.repeats(2);
    let others = arguments![&ids, Argument::Faults, size, stride];
    let arguments = [&Stored::arguments(out)[..], &Stored::arguments(table), &others].concat();
    walk.in_vectors(allowed, Lanes::one_of(&[out]), |walk, lanes| {
        walk.launch(gpu, &Gather(lanes), lanes, &arguments);
    });
}

pub fn scatter(gpu: &Gpu, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, table: &Tensor) {
    if x.is_empty() {
        return;
    }
    if accumulate && table.dtype().size() < 4 {
        // A sum is rounded once, and not after each term.
        let wide = table.cast(DType::F32);
        scatter(gpu, &x.cast(DType::F32), axis, ids, true, &wide);
        return table.assign(&wide);
    }
    let (distinct, count) = (without_repeats(ids), ids.shape()[axis]);
    let ids = distinct.broadcast_to(ids.shape());
    let strides = [table, x, &ids].map(|operand| operand.layout().strides());
    let slice = Walk::new(&replaced(x.shape(), axis, 1), &strides);
    if table.dtype() == DType::F32 && slice.axes.len() == 1 && slice.repeats(2) {
        let ids = distinct.reshape([distinct.len()]).broadcast_to([count]).contiguous();
        return rows::scatter(gpu, x, axis, &slice.axes[0], &ids, accumulate, table);
    }
    let (lanes, size) = (Lanes::one_of(&[table]), table.shape()[axis]);
    let others = arguments![&ids, Argument::Faults, size, count, u32::from(accumulate)];
    let along_axis = strides.map(|strides| Argument::Size(strides[axis]));
    let arguments = [&Stored::arguments(table)[..], &Stored::arguments(x), &others, &along_axis].concat();
    slice.launch(gpu, &Scatter(lanes), lanes, &arguments);
}

/// The ids before they were broadcast, and contiguous, so that an earlier id lies earlier in memory.
fn without_repeats(ids: &Tensor) -> Tensor {
    let repeated = (0..).zip(ids.layout().strides()).filter(|&(_, &stride)| stride == 0);
    repeated.fold(ids.clone(), |ids, (axis, _)| ids.slice(axis, 0..1)).contiguous()
}

fn replaced(numbers: &[usize], axis: usize, number: usize) -> Vec<usize> {
    [&numbers[..axis], &[number], &numbers[axis + 1..]].concat()
}

/// Records an id that is outside a table of `size` entries, unless there is a record already. `faults` is the
/// parameter that gets [`Argument::Faults`]: `[seen, id, size]`. Of threads that call it at once, any may win.
pub fn report_bad_id(faults: Pointer<u32>, id: Value<u32>, size: Value<u32>) {
    let seen: Value<u32> = instruction("atom.global.exch.b32", &[&faults, &1]);
    when(seen.eq(0), || {
        faults.at(1).store(id);
        faults.at(2).store(size);
    });
}

/// For a thread that has found `ids[position]` to be outside the table: reports it if it is the first such id.
/// So the error does not depend on which thread runs first.
pub fn report_if_first(faults: Pointer<u32>, ids: Pointer<u32>, position: Value<u32>, size: Value<u32>) {
    comment("Look back as far as the last bad id.");
    let start = variable(position);
    repeat_while(
        || ids.at(start.get() - 1).load_if(start.get().gt(0), u32::MAX).lt(size),
        || start.update(|start| start - 1),
    );
    when(start.get().eq(0), || report_bad_id(faults, ids.at(position).load(), size));
}

pub fn variants() -> Variants {
    let mut all = rows::variants();
    all.extend(Lanes::ALL.map(|lanes| Box::new(Gather(lanes)) as _));
    all.extend([Lanes::F32, Lanes::F64].map(|lanes| Box::new(Scatter(lanes)) as _));
    all
}
