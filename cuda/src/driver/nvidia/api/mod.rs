//! The few functions of the driver API that the backend needs, behind safe types. Only here is `cust` used.
//!
//! Its own wrappers lack graphs, the shared-memory opt-in and the compiler's log, so these call `cust::sys`.
#![allow(unsafe_code)]

#[macro_use]
mod call;
mod context;
mod memory;
mod stream;

pub use call::Failure;
pub use context::{Context, Function, initialise};
pub use memory::{Global, Pinned};
pub use stream::{Event, Graph, Stream};
