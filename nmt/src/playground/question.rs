//! What a request may say.

use serde::Deserialize;

use crate::error::require;
use crate::model::{AttentionKind, Head};
use crate::text::plain_spaces;
use crate::{Error, Result};

/// A count-based system's tokens are words, and a word can be of any length.
const MAX_CHARACTERS: usize = 2000;

/// The body of every request. Each answer takes the fields that it needs.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Question {
    text: String,
    pub off: Vec<Head>,
    pub beam: Option<usize>,
    pub length_penalty: Option<f64>,
    /// What the decoder writes: as ids, or else as text.
    pub target: Option<Vec<u32>>,
    pub translation: Option<String>,
    pub kind: Option<AttentionKind>,
    pub layer: Option<usize>,
    pub head: Option<Head>,
    pub query: Option<usize>,
}

impl Question {
    pub fn sentence(&self) -> Result<String> {
        require("the sentence's length in characters", self.text.chars().count(), 0..=MAX_CHARACTERS)?;
        needed(
            Some(plain_spaces(&self.text).trim().to_owned()).filter(|text| !text.is_empty()),
            "a text to translate",
        )
    }
}

pub fn needed<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| Error::Invalid(format!("the request needs {name}")))
}
