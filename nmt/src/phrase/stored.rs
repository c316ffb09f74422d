//! A phrase-based system in a file.

use std::path::Path;

use super::PhraseModel;
use super::bitext::{Side, UNLINKED};
use super::table::Table;
use crate::Result;
use crate::arrays::{self, Arrays, Named, named};
use crate::language_model::{END, LanguageModel, Lexicon};

impl PhraseModel {
    /// Writes one safetensors file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let capitalizes = [u8::from(self.capitalizes)];
        let own = [
            self.lexicon.array("source.lexicon"),
            named("weights", &self.weights),
            named("capitalizes", &capitalizes),
        ];
        let sides = [self.table.source.arrays("source"), self.table.target.arrays("target")];
        let all = own.into_iter().chain(sides.into_iter().flatten()).chain(self.language_model.arrays());
        arrays::write(path.as_ref(), all.collect())
    }

    /// Reads what [`save`](Self::save) wrote. A damaged file is an error.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let file = Arrays::open(path.as_ref())?;
        let model = Self {
            lexicon: Lexicon::read(&file, "source.lexicon")?,
            table: Table::new([Side::read(&file, "source")?, Side::read(&file, "target")?]),
            language_model: LanguageModel::read(&file)?,
            weights: file.read("weights")?.try_into().map_err(|_| file.damaged())?,
            capitalizes: file.read::<u8>("capitalizes")? == [1],
        };
        let Table { source, target, .. } = &model.table;
        let is_sound = model.weights.iter().all(|weight| weight.is_finite())
            && source.is_sound(&model.lexicon, target)
            && target.is_sound(model.language_model.lexicon(), source);
        file.require(is_sound).map(|()| model)
    }
}

impl Side {
    fn arrays(&self, side: &str) -> [Named<'_>; 4] {
        [
            named(format!("{side}.tokens"), &self.tokens),
            named(format!("{side}.links"), self.links.as_flattened()),
            named(format!("{side}.log_lexical"), &self.log_lexical),
            named(format!("{side}.sorted"), &self.sorted),
        ]
    }

    fn read(file: &Arrays, side: &str) -> Result<Self> {
        Ok(Self {
            tokens: file.read(&format!("{side}.tokens"))?,
            links: file.read(&format!("{side}.links"))?.as_chunks().0.to_vec(),
            log_lexical: file.read(&format!("{side}.log_lexical"))?,
            sorted: file.read(&format!("{side}.sorted"))?,
        })
    }

    /// Whether every index is in range, and no phrase pair can reach an end of the corpus.
    fn is_sound(&self, lexicon: &Lexicon, other: &Self) -> bool {
        let (places, others) = (self.tokens.len(), other.tokens.len() as u32);
        let is_link_sound = |(&token, &[start, end]): (_, &[u32; 2])| match token {
            END => start < end && end <= others,
            _ => [start, end] == UNLINKED || (0 < start && start < end && end < others),
        };
        [self.links.len(), self.log_lexical.len(), self.sorted.len()] == [places; 3]
            && [self.tokens.first(), self.tokens.last()] == [Some(&END); 2]
            && self.tokens.iter().all(|&token| (token as usize) < lexicon.size())
            && self.tokens.iter().zip(&self.links).all(is_link_sound)
            && self.log_lexical.iter().all(|number| number.is_finite())
            && self.sorted.iter().all(|&place| (place as usize) < places)
    }
}
