//! The few validation pairs that a report follows through a run.

use serde::{Deserialize, Serialize};

use crate::inspect::{AttentionMap, Inside};
use crate::model::{AttentionKind, Head};
use crate::text::{Pair, Vocabularies};
use crate::{Decoding, Result, Translator};

const COUNT: usize = 4;
/// Longer pairs would be slow to translate, and too wide to draw.
const MOST_TOKENS: usize = 64;
const MOST_TOKENS_DRAWN_WELL: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub source: String,
    pub reference: String,
    pub translation: String,
}

pub struct Samples {
    /// The shortest first.
    pairs: Vec<Pair>,
    /// The one whose attention is drawn.
    drawn: usize,
}

/// The model's attention for one pair, while it reads the reference.
pub struct Gallery {
    pub step: u64,
    pub cross: AttentionMap,
    pub heads: Vec<(Head, AttentionMap)>,
}

impl Samples {
    /// Pairs of different lengths, from the shorter two thirds.
    pub fn choose<'a>(valid: impl Iterator<Item = &'a Pair>, vocabularies: &Vocabularies) -> Self {
        let tokens = |pair: &Pair| {
            vocabularies.encode_source(&pair.source).len().max(vocabularies.encode_target(&pair.target).len())
        };
        let sized = valid.take(500).map(|pair| (tokens(pair), pair));
        let mut sized = Vec::from_iter(sized.filter(|&(tokens, _)| tokens <= MOST_TOKENS));
        sized.sort_by_key(|&(tokens, _)| tokens);
        let mut chosen = Vec::from_iter((1..=COUNT).flat_map(|rank| sized.get(sized.len() * rank / 6)));
        chosen.dedup_by_key(|(_, pair)| &pair.source);
        let drawn = chosen.iter().rposition(|(tokens, _)| *tokens <= MOST_TOKENS_DRAWN_WELL).unwrap_or(0);
        Self { pairs: chosen.into_iter().map(|&(_, pair)| pair.clone()).collect(), drawn }
    }

    pub fn translated(&self, translator: &Translator) -> Result<Vec<Sample>> {
        let translations = translate(translator, &Vec::from_iter(&self.pairs))?;
        let sample =
            |(Pair { source, target }, translation)| Sample { source, reference: target, translation };
        Ok(self.pairs.iter().cloned().zip(translations).map(sample).collect())
    }

    /// `None` for a system that is no Transformer.
    pub fn gallery(&self, translator: &Translator, step: u64) -> Result<Option<Gallery>> {
        let Some(pair) = self.pairs.get(self.drawn).filter(|_| translator.transformer().is_some()) else {
            return Ok(None);
        };
        let inside = Inside::new(translator, &pair.source, &pair.target)?;
        let heads = inside.heads().map(|head| Ok((head, inside.map(head)?)));
        Ok(Some(Gallery {
            step,
            cross: inside.mean_map(AttentionKind::Cross)?,
            heads: heads.collect::<Result<_>>()?,
        }))
    }
}

/// A network searches greedily, as in validation.
pub fn translate(translator: &Translator, pairs: &[&Pair]) -> Result<Vec<String>> {
    let beam = if translator.network().is_some() { 1 } else { Decoding::default().beam };
    let sources = Vec::from_iter(pairs.iter().map(|pair| &pair.source));
    let found = translator.translate_all(&sources, &Decoding { beam, ..Decoding::default() })?;
    Ok(found.into_iter().map(|mut best| best.swap_remove(0).text).collect())
}

impl Gallery {
    /// The mean cross-attention, to two places.
    pub fn alignment(&self) -> AttentionMap {
        let mut map = self.cross.clone();
        map.weights.iter_mut().flatten().for_each(|weight| *weight = (*weight * 100.0).round() / 100.0);
        map
    }
}
