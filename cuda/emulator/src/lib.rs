//! Runs PTX without a GPU, a warp at a time, and reports the mistakes that a GPU lets pass.
//!
//! ```
//! use atumpan_emulator::{FaultKind, Launch, Memory, Module};
//!
//! let module = Module::parse(
//!     ".version 6.0
//!     .target sm_61
//!     .address_size 64
//!     .entry count(.param .u64 out) {
//!         .reg .u32 %i;
//!         .reg .u64 %at;
//!         mov.u32 %i, %tid.x;
//!         ld.param.u64 %at, [out];
//!         mad.wide.u32 %at, %i, 1, %at;
//!         st.global.u8 [%at], %i;
//!     }",
//! )?;
//! let count = module.kernel("count").unwrap();
//! let threads = |n| Launch { grid: [1, 1, 1], block: [n, 1, 1], shared_bytes: 0 };
//! let mut memory = Memory::default();
//! let out = memory.allocate(4);
//!
//! count.run(&threads(4), &[out], &mut memory)?;
//! let mut bytes = [0; 4];
//! memory.read(out, &mut bytes)?;
//! assert_eq!(bytes, [0, 1, 2, 3]);
//!
//! let fault = count.run(&threads(5), &[out], &mut memory).unwrap_err();
//! assert_eq!((fault.kind, fault.thread, fault.line), (FaultKind::OutOfBounds, Some([4, 0, 0]), Some(10)));
//! # Ok::<(), atumpan_emulator::Fault>(())
//! ```
//!
//! `text` splits PTX into statements, `decode` turns each into an `Instruction`, and `run` executes them.

mod counts;
mod decode;
mod fault;
mod instruction;
mod kernel;
mod lanewise;
mod memory;
mod registers;
mod run;
mod text;
mod types;

pub use counts::{Counts, LineCounts};
pub use fault::{Fault, FaultKind};
pub use kernel::{Kernel, Launch, Module};
pub use memory::Memory;
