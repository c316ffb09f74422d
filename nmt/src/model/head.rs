//! Names for a model's attention heads.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{Architecture, StackConfig};
use crate::error::require;
use crate::{Error, Result};

/// The three uses of attention (section 3.2.3).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum AttentionKind {
    /// The source attends to itself
    Encoder,
    /// The translation attends to its own past
    Decoder,
    /// The translation attends to the source
    Cross,
}

impl AttentionKind {
    /// The stack whose layers and heads these are.
    pub fn stack(self, architecture: &Architecture) -> &StackConfig {
        if self == Self::Encoder { &architecture.encoder } else { &architecture.decoder }
    }
}

/// One attention head, written `cross.1.3`. Layers and heads count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Head {
    /// What it attends to.
    pub kind: AttentionKind,
    /// Its layer in the encoder or the decoder.
    pub layer: usize,
    /// Its place among that layer's heads.
    pub index: usize,
}

impl Head {
    /// Every head of a model, by kind and then by layer.
    pub fn all(architecture: &Architecture) -> impl Iterator<Item = Self> {
        AttentionKind::value_variants().iter().flat_map(|&kind| {
            let &StackConfig { layers, heads, .. } = kind.stack(architecture);
            (0..layers).flat_map(move |layer| (0..heads).map(move |index| Self { kind, layer, index }))
        })
    }

    /// Refuses a head that the model does not have.
    pub fn check(self, architecture: &Architecture) -> Result<()> {
        let stack = self.kind.stack(architecture);
        require(&format!("the layer of {self}"), self.layer, 0..=stack.layers - 1)?;
        require(&format!("the head of {self}"), self.index, 0..=stack.heads - 1)
    }
}

impl fmt::Display for AttentionKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["encoder", "decoder", "cross"][*self as usize])
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.kind, self.layer, self.index)
    }
}

impl FromStr for Head {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let parse = || {
            let [kind, layer, index] = Vec::from_iter(name.split('.')).try_into().ok()?;
            let kind = AttentionKind::from_str(kind, false).ok()?;
            Some(Self { kind, layer: layer.parse().ok()?, index: index.parse().ok()? })
        };
        let form = "a head is KIND.LAYER.HEAD, such as cross.1.3; the kinds are encoder, decoder and cross";
        parse().ok_or_else(|| Error::Invalid(form.into()))
    }
}

impl TryFrom<String> for Head {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Head> for String {
    fn from(head: Head) -> Self {
        head.to_string()
    }
}
