//! The Transformer as a [`StepModel`].

use std::ops::Range;

use atumpan_autograd::fused::{AttentionPattern, Span, log_softmax_top_k};
use atumpan_autograd::no_grad;
use atumpan_tensor::{MAX_ELEMENTS, Tensor};

use super::{Choice, Extension, StepModel};
use crate::model::{Cache, DecoderPatterns, Dropout, KeysValues, Sentences, Tokens, Transformer};
use crate::text::{BOS, EOS};
use crate::{Error, Result};

/// A Transformer that has read its source sentences, and remembers what it has written.
pub struct Stepper<'a> {
    model: &'a Transformer,
    /// Computed once, and shared by all the hypotheses of a sentence.
    memory: Vec<KeysValues>,
    source_rows: Vec<Range<usize>>,
    caches: Vec<Cache>,
    cached_rows: u32,
    /// For each hypothesis of the last step, the rows of the caches that hold its tokens.
    pasts: Vec<Vec<u32>>,
}

impl<'a> Stepper<'a> {
    /// Encodes `sources`, and makes room for `capacity` extensions over all steps.
    pub fn new(model: &'a Transformer, sources: &[&[u32]], capacity: usize) -> Result<Self> {
        let source = Sentences::new(sources, model.device());
        let memory = no_grad(|| model.encode(&source, &mut Dropout::off()));
        let width = memory[0].keys.size(1);
        if 2 * memory.len() * width * capacity > MAX_ELEMENTS {
            return Err(Error::Invalid(
                "the search would need more than 8 GiB of memory; use a narrower beam".into(),
            ));
        }
        let caches = memory.iter().map(|_| Cache::new(capacity, width, model.device())).collect();
        Ok(Self { model, memory, source_rows: source.rows, caches, cached_rows: 0, pasts: Vec::new() })
    }

    /// Gives each extension its parent's past, and one new row.
    fn advance(&mut self, extensions: &[Extension]) -> (Tokens, DecoderPatterns) {
        let inherited =
            |extension: &Extension| extension.parent.map_or(&[][..], |parent| &self.pasts[parent]);
        let rows = extensions.iter().zip(self.cached_rows..);
        self.pasts = rows.map(|(extension, row)| [inherited(extension), &[row]].concat()).collect();
        self.cached_rows += extensions.len() as u32;

        let device = self.model.device();
        let ids: Vec<_> = extensions.iter().map(|extension| extension.token).collect();
        let positions: Vec<_> = self.pasts.iter().map(|past| past.len() as u32 - 1).collect();
        let tokens =
            Tokens { ids: Tensor::vector(&ids, device), positions: Tensor::vector(&positions, device) };

        let own_pasts = end_to_end(self.pasts.iter().map(Vec::len)).enumerate();
        let target = own_pasts.map(|(query, keys)| Span { queries: query..query + 1, keys }).collect();
        let beams = end_to_end(extensions.chunk_by(|a, b| a.sentence == b.sentence).map(<[_]>::len));
        let source = beams.map(|queries| Span {
            keys: self.source_rows[extensions[queries.start].sentence].clone(),
            queries,
        });
        let target = AttentionPattern::full(target).through(&self.pasts.concat(), device);
        (tokens, DecoderPatterns { target, source: AttentionPattern::full(source.collect()) })
    }
}

impl StepModel for Stepper<'_> {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        let (tokens, patterns) = self.advance(extensions);
        let logits = no_grad(|| {
            self.model.logits(&self.model.decode(
                &tokens,
                &self.memory,
                &patterns,
                &mut self.caches,
                &mut Dropout::off(),
            ))
        });
        // Two to spare: a translation never starts over, and is never empty.
        let asked = logits.size(1).min(count + 2);
        let (best, ids) = log_softmax_top_k(logits.value(), asked);
        let (best, ids) = (best.to_vec::<f32>()?, ids.to_vec::<u32>()?);
        if best.iter().any(|log_probability| log_probability.is_nan()) {
            return Err(Error::NotFinite(
                "the model's scores are not numbers; its weights are broken".into(),
            ));
        }
        let rows = extensions.iter().zip(ids.chunks(asked).zip(best.chunks(asked)));
        let allowed_choices = |(extension, (ids, best)): (&Extension, (&[u32], &[f32]))| {
            let choices =
                ids.iter().zip(best).map(|(&token, &log_probability)| Choice { token, log_probability });
            let is_allowed =
                |choice: &Choice| choice.token != BOS && (choice.token != EOS || extension.parent.is_some());
            choices.filter(is_allowed).take(count).collect()
        };
        Ok(rows.map(allowed_choices).collect())
    }
}

/// Ranges of these lengths, one after another from 0.
fn end_to_end(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
}
