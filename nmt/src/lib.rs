//! A Transformer translator.

pub mod demo;
mod error;
pub mod metrics;
pub mod text;

pub use error::{Error, Result};
