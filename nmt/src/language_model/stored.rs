//! A language model in a file.

use std::path::Path;

use super::{LanguageModel, Lexicon, ROOT};
use crate::Result;
use crate::arrays::{self, Arrays, Named, named};

impl LanguageModel {
    /// Writes one safetensors file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        arrays::write(path.as_ref(), self.arrays())
    }

    /// Reads what [`save`](Self::save) wrote. A damaged file is an error.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&Arrays::open(path.as_ref())?)
    }

    pub(crate) fn arrays(&self) -> Vec<Named<'_>> {
        vec![
            self.lexicon.array("ngrams.lexicon"),
            named("ngrams.last", &self.last),
            named("ngrams.log_probabilities", &self.log_probabilities),
            named("ngrams.suffixes", &self.suffixes),
            named("ngrams.first_children", &self.first_children),
            named("ngrams.log_backoffs", &self.log_backoffs),
        ]
    }

    pub(crate) fn read(file: &Arrays) -> Result<Self> {
        let model = Self {
            lexicon: Lexicon::read(file, "ngrams.lexicon")?,
            last: file.read("ngrams.last")?,
            log_probabilities: file.read("ngrams.log_probabilities")?,
            suffixes: file.read("ngrams.suffixes")?,
            first_children: file.read("ngrams.first_children")?,
            log_backoffs: file.read("ngrams.log_backoffs")?,
        };
        file.require(model.is_sound()).map(|()| model)
    }

    /// Whether every index is in range, and backing off always reaches the root.
    fn is_sound(&self) -> bool {
        let nodes = self.last.len();
        nodes > self.lexicon.size()
            && [self.log_probabilities.len(), self.suffixes.len()] == [nodes; 2]
            && self.first_children.len() == self.log_backoffs.len() + 1
            && self.first_children.is_sorted()
            && self.first_children.last() == Some(&(nodes as u32))
            && self
                .suffixes
                .iter()
                .enumerate()
                .all(|(node, &suffix)| node == ROOT || (suffix as usize) < node)
            && self.log_probabilities.iter().chain(&self.log_backoffs).all(|number| number.is_finite())
    }
}
