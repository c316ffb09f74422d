//! Dropout and the residual sum, with the mask computed on the way.

use crate::cpu::isa::{Isa, vectorized};
use crate::cpu::threads;
use crate::formulas::hash;
use crate::fused::DropoutMask;
use crate::{Tensor, host};

pub fn apply(isa: Isa, x: &Tensor, residual: Option<&Tensor>, mask: &DropoutMask) -> Tensor {
    let (out, width, keys) = (x.empty_like(x.shape()), x.size(1), mask.row_keys.contiguous());
    let (x, keys, residual) =
        (host::read::<f32>(x), host::read::<u32>(&keys), residual.map(host::read::<f32>));
    let (x, keys, residual) = (&*x, &*keys, residual.as_deref());
    let (threshold, scale, zeros) = (mask.threshold(), mask.scale(), vec![0.0; width]);
    threads::over_rows(&mut host::write::<f32>(&out), width, 2, |rows, out| {
        vectorized!(isa, _ => for (row, out) in rows.zip(out.chunks_mut(width)) {
            let residual = residual.map_or(&zeros[..], |residual| &residual[row * width..]);
            one_row(&x[row * width..], residual, hash(keys[row], mask.site), threshold, scale, out);
        })
    });
    out
}

/// A loop simple enough for the compiler to vectorise.
#[inline(always)]
fn one_row(x: &[f32], residual: &[f32], key: u32, threshold: u32, scale: f32, out: &mut [f32]) {
    for (column, ((out, x), residual)) in out.iter_mut().zip(x).zip(residual).enumerate() {
        *out = residual + x * if hash(key, column as u32) < threshold { 0.0 } else { scale };
    }
}
