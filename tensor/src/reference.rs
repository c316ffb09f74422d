//! The reference backend: each primitive as a plain loop in f64, rounded once at the end.

use std::cmp::Ordering;
use std::sync::Mutex;

use crate::backend::{Backend, BinaryOp, Buffer, ReduceOp, UnaryOp};
use crate::dtype::with_element;
use crate::{Element, Error, Result, Tensor, host};

#[derive(Default)]
pub(crate) struct Reference {
    fault: Mutex<Option<Error>>,
}

impl Reference {
    /// The id as an index, or else `None` and a fault for the next wait to return.
    pub fn checked_id(&self, id: u32, size: usize) -> Option<usize> {
        if id as usize >= size {
            self.fault.lock().unwrap().get_or_insert(Error::IdOutOfRange { id, size });
            return None;
        }
        Some(id as usize)
    }

    /// For each element of `ids`, the row-major index of the element of `table` that it points to.
    fn targets(&self, table: &Tensor, axis: usize, ids: &Tensor) -> Vec<Option<usize>> {
        let inner: usize = table.shape()[axis + 1..].iter().product();
        let (size, count) = (table.shape()[axis], ids.shape()[axis]);
        let target = |(i, id)| {
            let id = self.checked_id(id as u32, size)?;
            Some((i / inner / count * size + id) * inner + i % inner)
        };
        values(ids).into_iter().enumerate().map(target).collect()
    }
}

/// The elements in row-major order.
fn values(x: &Tensor) -> Vec<f64> {
    let layout = x.layout().merged();
    with_element!(x.dtype(), T => {
        let memory = &*host::read::<T>(x);
        (0..x.len()).map(|i| memory[layout.position(i)].to_f64()).collect()
    })
}

/// Sets each element, in row-major order, to `value(its index)`.
fn set(out: &Tensor, value: impl Fn(usize) -> f64) {
    let layout = out.layout().merged();
    with_element!(out.dtype(), T => {
        let memory = &mut *host::write::<T>(out);
        (0..out.len()).for_each(|i| memory[layout.position(i)] = <T as Element>::from_f64(value(i)))
    })
}

/// Larger values first, and NaN before them all.
pub(crate) fn descending(a: f64, b: f64) -> Ordering {
    b.partial_cmp(&a).unwrap_or(b.is_nan().cmp(&a.is_nan()))
}

impl Backend for Reference {
    fn name(&self) -> String {
        "reference".into()
    }

    fn allocate(&self, bytes: usize) -> Box<Buffer> {
        host::allocate(bytes, true)
    }

    fn upload(&self, bytes: &[u8], out: &Tensor) {
        host::write(out).copy_from_slice(bytes);
    }

    fn download(&self, x: &Tensor, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&host::read(x));
        self.synchronize()
    }

    fn synchronize(&self) -> Result<()> {
        self.fault.lock().unwrap().take().map_or(Ok(()), Err)
    }

    fn fill(&self, value: f64, out: &Tensor) {
        set(out, |_| value);
    }

    fn copy(&self, x: &Tensor, out: &Tensor) {
        let x = values(x);
        set(out, |i| x[i]);
    }

    fn unary(&self, op: UnaryOp, x: &Tensor, out: &Tensor) {
        let x = values(x);
        set(out, |i| op.apply(x[i]));
    }

    fn binary(&self, op: BinaryOp, a: &Tensor, b: &Tensor, out: &Tensor) {
        let (a, b) = (values(a), values(b));
        set(out, |i| op.apply(a[i], b[i]));
    }

    fn update(&self, op: BinaryOp, x: &Tensor, out: &Tensor) {
        self.binary(op, out, x, out);
    }

    fn select(&self, condition: &Tensor, a: &Tensor, b: &Tensor, out: &Tensor) {
        let (condition, a, b) = (values(condition), values(a), values(b));
        set(out, |i| if condition[i] != 0.0 { a[i] } else { b[i] });
    }

    fn reduce(&self, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor) {
        let size = x.shape()[axis];
        let [x, out] = [x, out].map(|tensor| tensor.transpose(axis as isize, -1));
        let x = values(&x);
        set(&out, |row| x[row * size..][..size].iter().fold(op.identity(), |so_far, &x| op.fold(so_far, x)));
    }

    fn top_k(&self, x: &Tensor, out: &Tensor) {
        let (size, k) = (x.size(-1), out.size(-1));
        let mut best = Vec::new();
        for row in values(x).chunks(size.max(1)) {
            let mut order = Vec::from_iter(0..size);
            order.sort_by(|&a, &b| descending(row[a], row[b]));
            best.extend_from_slice(&order[..k]);
        }
        set(out, |i| best[i] as f64);
    }

    fn gather(&self, x: &Tensor, axis: usize, ids: &Tensor, out: &Tensor) {
        let (targets, x) = (self.targets(x, axis, ids), values(x));
        set(out, |i| targets[i].map_or(f64::NAN, |target| x[target]));
    }

    fn scatter(&self, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, out: &Tensor) {
        let mut table = values(out);
        for (target, value) in self.targets(out, axis, ids).into_iter().zip(values(x)) {
            if let Some(target) = target {
                table[target] = if accumulate { table[target] + value } else { value };
            }
        }
        set(out, |i| table[i]);
    }

    fn matmul(&self, a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor) {
        let (rows, depth, columns) = (a.size(-2), a.size(-1), b.size(-1));
        let (a, b, before) = (values(a), values(&b.t()), values(out));
        set(out, |i| {
            let row = &a[i / columns * depth..][..depth];
            let column = &b[(i / columns / rows * columns + i % columns) * depth..][..depth];
            let start = if accumulate { before[i] } else { 0.0 };
            row.iter().zip(column).fold(start, |sum, (a, b)| sum + a * b)
        });
    }
}
