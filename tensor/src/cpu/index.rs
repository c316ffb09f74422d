//! Gather and scatter over contiguous f32. Where one id serves a whole slice, the slice moves at once.

use super::threads;
use crate::reference::Reference;
use crate::{Tensor, host};

pub fn gather(faults: &Reference, table: &Tensor, axis: usize, ids: &Tensor, out: &Tensor) {
    let (from, to) = (&*host::read::<f32>(table), &mut *host::write::<f32>(out));
    if let Some(([size, count], ids)) = along_rows(table, axis, ids) {
        let ids = &*host::read::<u32>(&ids);
        threads::over_rows(to, count, 2, |rows, to| {
            for (row, to) in rows.zip(to.chunks_mut(count)) {
                let from = &from[row * size..][..size];
                for (to, &id) in to.iter_mut().zip(&ids[row * count..]) {
                    *to = checked(faults, id, size).map_or(f32::NAN, |column| from[column]);
                }
            }
        });
        return;
    }
    each_slice(faults, table, axis, ids, |picked, in_table, length| match in_table {
        Some(in_table) if length == 1 => to[picked] = from[in_table],
        Some(in_table) => to[picked..][..length].copy_from_slice(&from[in_table..][..length]),
        None => to[picked..][..length].fill(f32::NAN),
    });
}

pub fn scatter(faults: &Reference, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, table: &Tensor) {
    let (from, to) = (&*host::read::<f32>(x), &mut *host::write::<f32>(table));
    let put = |old: &mut f32, x: f32| *old = if accumulate { *old + x } else { x };
    if let Some(([size, count], ids)) = along_rows(table, axis, ids) {
        let ids = &*host::read::<u32>(&ids);
        threads::over_rows(to, size, 2 * count / size, |rows, to| {
            for (row, to) in rows.zip(to.chunks_mut(size)) {
                for (&x, &id) in from[row * count..][..count].iter().zip(&ids[row * count..]) {
                    checked(faults, id, size).inspect(|&column| put(&mut to[column], x));
                }
            }
        });
        return;
    }
    each_slice(faults, table, axis, ids, |picked, in_table, length| {
        let Some(in_table) = in_table else { return };
        let places = to[in_table..][..length].iter_mut().zip(&from[picked..][..length]);
        places.for_each(|(old, &x)| put(old, x));
    });
}

/// If the ids point along the last axis, so that rows are independent: the lengths of the table's rows and of
/// theirs, and the ids made contiguous.
fn along_rows(table: &Tensor, axis: usize, ids: &Tensor) -> Option<([usize; 2], Tensor)> {
    (axis + 1 == table.rank() && !table.is_empty())
        .then(|| ([table.size(-1), ids.size(-1)], ids.contiguous()))
}

#[inline(always)]
fn checked(faults: &Reference, id: u32, size: usize) -> Option<usize> {
    if (id as usize) < size { Some(id as usize) } else { faults.checked_id(id, size) }
}

/// Calls `visit(a place in the shape of ids, the place in the table that it points to, length)`, in order.
fn each_slice(
    faults: &Reference,
    table: &Tensor,
    axis: usize,
    ids: &Tensor,
    mut visit: impl FnMut(usize, Option<usize>, usize),
) {
    if ids.is_empty() {
        return;
    }
    // table: [outer, size, inner]; ids: [outer, count, inner]
    let (size, count) = (table.shape()[axis], ids.shape()[axis]);
    let inner: usize = ids.shape()[axis + 1..].iter().product();
    let repeated = ids.layout().axes().skip(axis + 1).all(|(size, stride)| size == 1 || stride == 0);
    let (length, slices) = if repeated { (inner, 1) } else { (1, inner) };
    let first_of_each =
        |ids: Tensor, axis: usize| if repeated { ids.slice(axis as isize, 0..1) } else { ids };
    let ids = (axis + 1..ids.rank()).fold(ids.clone(), first_of_each).contiguous();
    for (outer, ids) in host::read::<u32>(&ids).chunks(count * slices).enumerate() {
        let mut column = 0;
        for (index, &id) in ids.iter().enumerate() {
            let row = checked(faults, id, size);
            visit(
                outer * count * inner + index * length,
                row.map(|row| (outer * size + row) * inner + column),
                length,
            );
            column = if column + 1 == slices { 0 } else { column + 1 };
        }
    }
}
