//! A small typed language for writing PTX, NVIDIA's portable assembly.
//!
//! A kernel is a Rust function that runs once, on the host, and leaves a line of PTX for each operation on a
//! [`Value`]. Rust's own `if` and `for` therefore choose and unroll code, while [`when`] and [`for_range`] become
//! branches and loops on the GPU.
//!
//! ```
//! use atumpan_cuda::ptx::*;
//!
//! let program = Program::build("double", Target::Sm61, 256, || {
//!     let (x, out, count) = (input::<f32>("x"), output::<f32>("out"), parameter::<u32>("count"));
//!     let i = block(0) * 256 + thread();
//!     when(i.lt(count), || out.at(i).store(x.at(i).load() * 2.0));
//! });
//! assert!(program.text.contains("mul.f32"));
//! ```

mod control;
mod math;
mod memory;
mod program;
mod tensor_cores;
mod threads;
mod value;

pub use control::{for_batches, for_range, repeat_while, return_if, switch, when, when_else};
pub use math::Arithmetic;
pub use memory::{Pointer, input, output, parameter, shared};
pub use program::{Parameter, Program, Target, comment, emit, resident_blocks, target};
pub use tensor_cores::{commit_copies, copy_async, load_matrices, mma, narrow_pair, wait_for_copies};
pub use threads::{
    WARP, barrier, block, block_reduce, blocks, lane, thread, thread_in_grid, warp, warp_barrier,
};
pub use value::{Scalar, Value, Variable, constant, instruction, variable};
