//! Gather and scatter over contiguous f32. Where one id serves a whole slice, the slice moves at once.

use std::ops::Range;

use crate::reference::Reference;
use crate::{Layout, Tensor, host};

pub fn gather(faults: &Reference, table: &Tensor, axis: usize, ids: &Tensor, out: &Tensor) {
    let (from, to) = (&*host::read::<f32>(table), &mut *host::write::<f32>(out));
    each_slice(faults, table, axis, ids, |picked, in_table| match in_table {
        Some(in_table) => to[picked].copy_from_slice(&from[in_table]),
        None => to[picked].fill(f32::NAN),
    });
}

pub fn scatter(faults: &Reference, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, table: &Tensor) {
    let (from, to) = (&*host::read::<f32>(x), &mut *host::write::<f32>(table));
    each_slice(faults, table, axis, ids, |picked, in_table| {
        let places = to[in_table.unwrap_or(0..0)].iter_mut().zip(&from[picked]);
        places.for_each(|(old, &x)| *old = if accumulate { *old + x } else { x });
    });
}

/// Calls `visit(elements in the shape of ids, the elements of the table that they point to)`, in order.
fn each_slice(
    faults: &Reference,
    table: &Tensor,
    axis: usize,
    ids: &Tensor,
    mut visit: impl FnMut(Range<usize>, Option<Range<usize>>),
) {
    if ids.is_empty() {
        return;
    }
    // table: [outer, size, inner]; ids: [outer, count, inner]
    let (size, count) = (table.shape()[axis], ids.shape()[axis]);
    let inner: usize = ids.shape()[axis + 1..].iter().product();
    let repeated = ids.layout().axes().skip(axis + 1).all(|(size, stride)| size == 1 || stride == 0);
    let length = if repeated { inner } else { 1 };
    let (layout, memory): (Layout, _) = (ids.layout().merged(), &*host::read::<u32>(ids));
    for start in (0..ids.len()).step_by(length) {
        let id = faults.checked_id(memory[layout.position(start)], size);
        let first = id.map(|id| (start / inner / count * size + id) * inner + start % inner);
        visit(start..start + length, first.map(|first| first..first + length));
    }
}
