//! The instructions of sm_80 that feed and drive tensor cores. A `u32` here holds two 16-bit floats.

use atumpan_tensor::DType;

use super::value::braced;
use super::{Pointer, Scalar, Value, Variable, emit, instruction};

/// Starts to copy 16 aligned bytes from global to shared memory. Only the first `bytes` are read, and zeros
/// stand for the rest.
pub fn copy_async<T: Scalar>(to: Pointer<T>, from: Pointer<T>, bytes: impl Into<Value<u32>>) {
    emit(format_args!("cp.async.cg.shared.global {to}, {from}, 16, {}", bytes.into()));
}

/// Makes a group of this thread's copies since the last group.
pub fn commit_copies() {
    emit("cp.async.commit_group");
}

/// Waits until only the newest `pending` groups of this thread can still be on their way.
pub fn wait_for_copies(pending: u32) {
    emit(format_args!("cp.async.wait_group {pending}"));
}

/// The warp reads `N` matrices of 8 × 8 from shared memory. Lane `8n + r` gives the address of row `r` of matrix
/// `n`. Lane `4r + c` gets columns `2c` and `2c + 1` of row `r` of each matrix, or of its transpose.
pub fn load_matrices<const N: usize>(row: Pointer<u16>, transposed: bool) -> [Value<u32>; N] {
    let matrices = std::array::from_fn(|_| Value::unwritten());
    let transposed = if transposed { ".trans" } else { "" };
    emit(format_args!("ldmatrix.sync.aligned.m8n8.x{N}{transposed}.shared.b16 {}, {row}", braced(&matrices)));
    matrices
}

/// The warp adds `a: [16, 16]` times `b: [16, 8]`, both bf16 or both f16, to `sums: [16, 8]`.
///
/// Lane `4r + c` holds a pair of neighbours at each of these places:
/// - `a`: `[r, 2c]`, `[r + 8, 2c]`, `[r, 2c + 8]` and `[r + 8, 2c + 8]`, along the row;
/// - `b`: `[2c, r]` and `[2c + 8, r]`, down the column;
/// - `sums`: `[r, 2c]` and `[r + 8, 2c]`, along the row, as four f32.
pub fn mma(dtype: DType, a: [Value<u32>; 4], b: [Value<u32>; 2], sums: [Variable<f32>; 4]) {
    let (a, b, sums) = (braced(&a), braced(&b), braced(&sums.map(|sum| sum.0)));
    emit(format_args!("mma.sync.aligned.m16n8k16.row.col.f32.{dtype}.{dtype}.f32 {sums}, {a}, {b}, {sums}"));
}

/// Rounds two numbers to bf16 or f16. The first takes the low half.
pub fn narrow_pair(dtype: DType, [first, second]: [Value<f32>; 2]) -> Value<u32> {
    instruction(format_args!("cvt.rn.{dtype}x2.f32"), &[&second.in_register(), &first.in_register()])
}
