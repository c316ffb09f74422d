//! A Transformer translator, written to be read.
//!
//! ```no_run
//! let translator = atumpan_nmt::Translator::load("my-model")?;
//! let twi = translator.translate("The small child sees a dog.")?;
//! println!("{twi}");
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```
//!
//! Start reading at [`model`], which follows "Attention Is All You Need". Then [`train`] makes a model from
//! [`text`], [`search`] finds its best translations, and [`metrics`] scores them.

mod arrays;
pub mod data;
pub mod demo;
pub mod device;
pub mod download;
mod error;
pub mod evaluation;
pub mod experiment;
pub mod files;
pub mod folder;
pub mod inspect;
pub mod language_model;
pub mod lookup;
pub mod metrics;
pub mod model;
pub mod phrase;
pub mod playground;
pub mod posterior;
pub mod pretrained;
pub mod properties;
pub mod rating;
pub mod report;
pub mod rnn;
pub mod search;
pub mod system;
pub mod text;
pub mod train;
mod translator;

pub use error::{Error, Result};
pub use translator::{Decoding, Position, Translation, Translator};

#[cfg(doctest)]
#[path = "../../tests/manual/snippets.rs"]
mod manual;
