//! The CPU backend: vector instructions chosen at run time, on `rayon`'s threads.
//!
//! It computes in f32, widening bf16 and f16 as it reads them. Work on f64, and arithmetic on ids, goes to
//! the reference backend, which shares its memory.

mod elementwise;
mod functions;
mod fused;
mod gemm;
mod index;
mod isa;
mod reduce;
pub(crate) mod threads;
mod vectors;

pub use isa::Isa;

use crate::backend::{Backend, BinaryOp, Buffer, ReduceOp, UnaryOp};
use crate::dtype::with_element;
use crate::fused::FusedKernels;
use crate::reference::Reference;
use crate::{DType, Element, Precision, Result, Tensor, host};

/// The CPU backend. It uses as many threads as `rayon`'s current pool has.
///
/// ```
/// use atumpan_tensor::{Device, Precision, cpu::{Cpu, Isa}};
///
/// let device = Device::new(Cpu::new(Isa::best(), Precision::Bf16));
/// assert!(device.to_string().contains("bf16"));
/// ```
pub struct Cpu {
    isa: Isa,
    precision: Precision,
    int8: bool,
    poison: bool,
    reference: Reference,
}

impl Cpu {
    /// A backend that uses exactly this instruction set. Without [`Isa::has_bf16`], bf16 is emulated and slow.
    pub fn new(isa: Isa, precision: Precision) -> Self {
        Self { isa, precision, int8: false, poison: false, reference: Reference::default() }
    }

    /// For decoding: a linear map whose weights do not learn rounds them, and its inputs, to 8 bits.
    pub fn with_int8(self) -> Self {
        Self { int8: true, ..self }
    }

    /// Fills new memory with NaN, so that a test sees any output that a kernel leaves unwritten.
    pub fn poisoned(self) -> Self {
        Self { poison: true, ..self }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new(Isa::best(), Precision::F32)
    }
}

/// Whether f32 holds every value of these tensors exactly.
fn fit_f32(tensors: &[&Tensor]) -> bool {
    tensors.iter().all(|x| matches!(x.dtype(), DType::F32 | DType::Bf16 | DType::F16))
}

impl Backend for Cpu {
    fn name(&self) -> String {
        let products = match self.precision {
            _ if self.int8 => "int8",
            Precision::F32 => "f32",
            Precision::Bf16 if self.isa.has_bf16() => "bf16",
            Precision::Bf16 => "emulated bf16",
        };
        format!("cpu ({}, {products})", self.isa)
    }

    fn precision(&self) -> Precision {
        self.precision
    }

    fn allocate(&self, bytes: usize) -> Box<Buffer> {
        host::allocate(bytes, self.poison)
    }

    fn upload(&self, bytes: &[u8], out: &Tensor) {
        self.reference.upload(bytes, out);
    }

    fn download(&self, x: &Tensor, bytes: &mut [u8]) -> Result<()> {
        self.reference.download(x, bytes)
    }

    fn synchronize(&self) -> Result<()> {
        self.reference.synchronize()
    }

    fn fill(&self, value: f64, out: &Tensor) {
        if !out.layout().is_contiguous() {
            return out.assign(&out.scalar(value));
        }
        if value.to_bits() == 0 {
            // As bytes, this is `memset`, which does not first read what it overwrites.
            threads::over_rows(&mut host::write::<u8>(out), 1, 1, |_, part| part.fill(0));
            return;
        }
        with_element!(out.dtype(), T => {
            let value = <T as Element>::from_f64(value);
            threads::over_rows(&mut host::write::<T>(out), 1, 1, |_, part| part.fill(value));
        })
    }

    fn copy(&self, x: &Tensor, out: &Tensor) {
        if fit_f32(&[x, out]) { elementwise::copy(self.isa, x, out) } else { self.reference.copy(x, out) }
    }

    fn unary(&self, op: UnaryOp, x: &Tensor, out: &Tensor) {
        if fit_f32(&[x]) {
            elementwise::unary(self.isa, op, x, out)
        } else {
            self.reference.unary(op, x, out)
        }
    }

    fn binary(&self, op: BinaryOp, a: &Tensor, b: &Tensor, out: &Tensor) {
        if fit_f32(&[out]) {
            elementwise::binary(self.isa, op, Some(a), b, out);
        } else {
            self.reference.binary(op, a, b, out);
        }
    }

    fn update(&self, op: BinaryOp, x: &Tensor, out: &Tensor) {
        if fit_f32(&[out]) {
            elementwise::binary(self.isa, op, None, x, out);
        } else {
            self.reference.update(op, x, out);
        }
    }

    fn select(&self, condition: &Tensor, a: &Tensor, b: &Tensor, out: &Tensor) {
        if fit_f32(&[out]) && condition.dtype() != DType::F64 {
            elementwise::select(self.isa, [condition, a, b], out);
        } else {
            self.reference.select(condition, a, b, out);
        }
    }

    fn reduce(&self, op: ReduceOp, x: &Tensor, axis: usize, out: &Tensor) {
        let (last, is_plain) = (x.rank() - 1, x.layout().is_contiguous());
        if !is_plain && last > 0 && x.t().layout().is_contiguous() {
            // A transposed matrix is read in the order of its memory.
            let swapped = if axis + 1 >= last { 2 * last - 1 - axis } else { axis };
            self.reduce(op, &x.t(), swapped, &out.t());
        } else if fit_f32(&[x]) && !x.is_empty() {
            through_f32(out, false, |out| reduce::along(self.isa, op, &dense(x), axis, out));
        } else {
            self.reference.reduce(op, x, axis, out);
        }
    }

    fn top_k(&self, x: &Tensor, out: &Tensor) {
        if fit_f32(&[x]) && out.size(-1) <= reduce::FEW && out.layout().is_contiguous() {
            reduce::top_k(self.isa, &dense(x), out);
        } else {
            self.reference.top_k(x, out);
        }
    }

    fn gather(&self, x: &Tensor, axis: usize, ids: &Tensor, out: &Tensor) {
        if fit_f32(&[x]) {
            through_f32(out, false, |out| index::gather(&self.reference, &dense(x), axis, ids, out));
        } else {
            self.reference.gather(x, axis, ids, out);
        }
    }

    fn scatter(&self, x: &Tensor, axis: usize, ids: &Tensor, accumulate: bool, out: &Tensor) {
        if fit_f32(&[x]) {
            through_f32(out, true, |out| {
                index::scatter(&self.reference, &dense(x), axis, ids, accumulate, out)
            });
        } else {
            self.reference.scatter(x, axis, ids, accumulate, out);
        }
    }

    fn matmul(&self, a: &Tensor, b: &Tensor, accumulate: bool, out: &Tensor) {
        if !fit_f32(&[out]) {
            return self.reference.matmul(a, b, accumulate, out);
        }
        let precision = match out.dtype() {
            DType::F32 => self.precision,
            // Operands that are bf16 already lose nothing to the bf16 instructions.
            DType::Bf16 if self.isa.has_bf16() => Precision::Bf16,
            _ => Precision::F32,
        };
        let gemm = gemm::Gemm::new(self.isa, precision);
        through_f32(out, accumulate, |out| gemm.batched(a, b, accumulate, out));
    }

    fn fused(&self) -> Option<&dyn FusedKernels> {
        Some(self)
    }

    fn multiply_in_registers(&self, rounds: usize) -> Option<f64> {
        let word = if self.int8 { gemm::Word::Int8 } else { self.precision.into() };
        Some(gemm::Gemm::new(self.isa, word).multiply_in_registers(rounds))
    }

    fn parallelism(&self) -> usize {
        threads::available()
    }
}

/// `x` as contiguous f32, which is what most kernels read.
fn dense(x: &Tensor) -> Tensor {
    x.cast(DType::F32).contiguous()
}

/// Lets a kernel that writes contiguous f32 serve any `out`. `reads` says that it needs the old values.
fn through_f32(out: &Tensor, reads: bool, kernel: impl FnOnce(&Tensor)) {
    if out.dtype() == DType::F32 && out.layout().is_contiguous() {
        return kernel(out);
    }
    let wide = if reads { dense(out) } else { Tensor::empty(out.shape(), DType::F32, out.device()) };
    kernel(&wide);
    out.assign(&wide);
}
