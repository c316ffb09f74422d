//! Phrase-based statistical translation in the manner of Moses (Koehn et al., 2007), the best there was before
//! neural networks.
//!
//! Read it in the order that it works: `alignment` links words, `table` extracts the phrase pairs that agree with
//! the links, `decoder` strings them together, and `tune` weighs the `features` that it goes by.
//!
//! ```
//! let model = atumpan_nmt::phrase::PhraseModel::train(&atumpan_nmt::demo::corpus(300, 1))?;
//! assert!(model.translate("Zanzibar sees a dog.", 100, 1)[0].text.contains("Zanzibar"));
//! # Ok::<(), atumpan_nmt::Error>(())
//! ```

mod alignment;
mod bitext;
mod casing;
mod decoder;
mod features;
mod stored;
mod system;
mod table;
#[cfg(test)]
mod tests;
mod tune;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use crate::language_model::{DEFAULT_ORDER, LanguageModel, Lexicon, Token, detokenize, tokenize};
use crate::text::Pair;
use crate::{Error, Result};
pub use alignment::MAX_TOKENS;
use bitext::MAX_PHRASE;
use decoder::{Chart, Choice, Entries, Search};
use features::{COPIED, Features, PHRASES, TOKENS, UNTUNED};
pub(crate) use system::FILE;
use table::{Entry, Table};

/// The hypotheses in a stack, in tuning and by default.
pub const DEFAULT_STACK_SIZE: usize = 100;
/// In search of `n` different texts, this many times `n` derivations are read.
const DERIVATIONS_PER_TEXT: usize = 10;

/// A phrase table, a language model, and the weights of their features.
pub struct PhraseModel {
    /// Of the lower-cased sources. The language model has that of the targets.
    lexicon: Lexicon,
    table: Table,
    language_model: LanguageModel,
    weights: Features,
    /// Whether the targets were truecased.
    capitalizes: bool,
}

/// One translation of a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// With its spaces and its capital.
    pub text: String,
    /// The weighted sum of its features. Higher is better.
    pub score: f32,
    features: Features,
}

/// A source with all that the table knows of it.
struct Sentence<'a> {
    spellings: Vec<Cow<'a, str>>,
    entries: Entries,
    opens: bool,
}

/// Whether both sides have from 1 to [`MAX_TOKENS`] words and marks. Other pairs teach only the language model.
pub fn is_alignable(pair: &Pair) -> bool {
    pair.sides().iter().all(|side| (1..=MAX_TOKENS).contains(&tokenize(side).len()))
}

fn no_pair_fits(set: &str) -> Error {
    Error::Invalid(format!("no {set} pair has from 1 to {MAX_TOKENS} words and marks on each side"))
}

impl PhraseModel {
    /// Aligns the pairs and learns the language model. The weights are yet to be [tuned](Self::tune).
    pub fn train(pairs: &[Pair]) -> Result<Self> {
        let (mut lexicon, mut target_lexicon) = (Lexicon::default(), Lexicon::default());
        let (sources, mut targets): (Vec<Vec<Token>>, Vec<Vec<Token>>) = pairs
            .iter()
            .map(|pair| {
                let source =
                    tokenize(&pair.source).iter().map(|word| lexicon.add(&word.to_lowercase())).collect();
                (source, tokenize(&pair.target).iter().map(|word| target_lexicon.add(word)).collect())
            })
            .unzip();
        let opens = pairs.iter().map(|pair| casing::opens_sentence(&pair.source));
        let capitalizes = casing::truecase(&mut targets, opens, &target_lexicon);

        let alignable = (0..pairs.len()).filter(|&index| is_alignable(&pairs[index]));
        let sentences = Vec::from_iter(alignable.map(|index| [&sources[index][..], &targets[index][..]]));
        if sentences.is_empty() {
            return Err(no_pair_fits("training"));
        }
        let links = alignment::align(&sentences, [lexicon.size(), target_lexicon.size()]);
        let table = Table::new(bitext::index(&sentences, &links));
        let language_model =
            LanguageModel::of_tokens(target_lexicon, targets.iter().map(Vec::as_slice), DEFAULT_ORDER)?;
        Ok(Self { lexicon, table, language_model, weights: UNTUNED.map(|(_, weight)| weight), capitalizes })
    }

    /// The name and the weight of each feature.
    pub fn weights(&self) -> Vec<(&'static str, f32)> {
        UNTUNED.iter().map(|&(name, _)| name).zip(self.weights).collect()
    }

    /// From 1 to `n_best` different translations, best first. A word that the table lacks is passed through.
    /// Time and memory grow with the sentence's length times `stack_size`.
    pub fn translate(&self, source: &str, stack_size: usize, n_best: usize) -> Vec<Candidate> {
        self.decode(&self.look_up(source), stack_size.max(1), n_best.max(1))
    }

    fn look_up<'a>(&self, source: &'a str) -> Sentence<'a> {
        let spellings = tokenize(source);
        let tokens = Vec::from_iter(spellings.iter().map(|word| self.lexicon.token(&word.to_lowercase())));
        let from = |start: usize| {
            let ends = (start + 1..=tokens.len()).take(MAX_PHRASE);
            let mut by_length =
                Vec::from_iter(ends.map_while(|end| self.table.translations(&tokens[start..end])));
            by_length.resize(by_length.len().max(1), Arc::default());
            if by_length[0].is_empty() {
                by_length[0] = [self.copy(&spellings[start])].into();
            }
            by_length
        };
        Sentence {
            entries: (0..tokens.len()).map(from).collect(),
            opens: casing::opens_sentence(source),
            spellings,
        }
    }

    /// The entry that passes a word through.
    fn copy(&self, word: &str) -> Entry {
        let mut entry = Entry { target: vec![self.language_model.lexicon().token(word)], ..Entry::default() };
        [PHRASES, TOKENS, COPIED].into_iter().for_each(|feature| entry.features[feature] = 1.0);
        // Such words, mostly names, tend to stay in their place.
        entry.log_orientations = [[0.8, 0.1, 0.1].map(f32::ln); 2];
        entry
    }

    fn decode(&self, sentence: &Sentence, stack_size: usize, n_best: usize) -> Vec<Candidate> {
        let chart = Chart::new(&sentence.entries, &self.language_model, &self.weights);
        let search = Search::run(&chart, &self.language_model, &self.weights, stack_size);
        let candidates =
            search.derivations().take(n_best.saturating_mul(DERIVATIONS_PER_TEXT)).map(|derivation| {
                Candidate {
                    text: self.spell(&derivation.choices, sentence),
                    score: derivation.score,
                    features: derivation.features,
                }
            });
        let mut seen = HashSet::new();
        candidates.filter(|candidate| seen.insert(candidate.text.clone())).take(n_best).collect()
    }

    fn spell(&self, choices: &[&Choice], sentence: &Sentence) -> String {
        let spellings = choices.iter().flat_map(|Choice { span, entry, .. }| {
            entry.target.iter().map(|&token| match entry.features[COPIED] > 0.0 {
                true => &sentence.spellings[span.start],
                false => self.language_model.lexicon().spelling(token),
            })
        });
        let mut text = detokenize(spellings);
        if self.capitalizes && sentence.opens {
            casing::capitalize(&mut text);
        }
        text
    }
}
