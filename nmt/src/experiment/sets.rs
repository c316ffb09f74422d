//! The pairs that a row trains, validates and tests on.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::data::{Size, Split, Splitting};
use crate::error::require;
use crate::text::{Corpus, Layout, Pair};
use crate::{Error, Result};

/// Decides the row split, and which pairs a smaller training set has.
const SEED: u64 = 1;

/// The `corpus` table of a row.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sets {
    train: Option<Files>,
    valid: Option<Files>,
    test: Option<Files>,
    columns: Option<[String; 2]>,
    pub reverse: bool,
    /// Pool the three sets, and deal their rows out again at random.
    by_row: bool,
    /// Train on only this many pairs.
    pairs: Option<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a corpus is a path, or a list of a source's and a target's")]
enum Files {
    Table(PathBuf),
    Sides([PathBuf; 2]),
}

impl Sets {
    /// Paths start from `data`.
    pub fn read(&self, data: &Path, note: &mut dyn FnMut(String)) -> Result<Split> {
        require("corpus.pairs", self.pairs.unwrap_or(1), 1..=usize::MAX)?;
        let layout = Layout { columns: self.columns.clone(), ..Layout::default() };
        let mut read = |name: &str, files: &Option<Files>| {
            let paths = match files {
                None => return Err(Error::Invalid(format!("corpus.{name} is not set"))),
                Some(Files::Table(path)) => vec![data.join(path)],
                Some(Files::Sides(paths)) => paths.iter().map(|path| data.join(path)).collect(),
            };
            if let Some(path) = paths.iter().find(|path| !path.exists()) {
                let advice = "`nmt data get` fetches a corpus, and --data names the folder that it is in";
                return Err(Error::file(path, format!("there is no such file; {advice}")));
            }
            let Corpus { pairs, notes, .. } = Corpus::read(&paths, Some(&layout))?;
            notes.into_iter().for_each(&mut *note);
            Ok(pairs)
        };
        let (train, valid, test) =
            (read("train", &self.train)?, read("valid", &self.valid)?, read("test", &self.test)?);
        let mut split = if self.by_row {
            let [valid_size, test_size] = [&valid, &test].map(|set| Some(Size::Pairs(set.len())));
            let splitting = Splitting { valid: valid_size, test: test_size, seed: SEED, by_row: true };
            splitting.split([train, valid, test].concat())?
        } else {
            Split { train, valid, test }
        };
        // One shuffle serves every size, so each training set holds the smaller ones.
        if let Some(pairs) = self.pairs.filter(|&pairs| pairs < split.train.len()) {
            fastrand::Rng::with_seed(SEED).shuffle(&mut split.train);
            split.train.truncate(pairs);
        }
        if self.reverse {
            [&mut split.train, &mut split.valid, &mut split.test]
                .into_iter()
                .flatten()
                .for_each(Pair::reverse);
        }
        Ok(split)
    }
}
