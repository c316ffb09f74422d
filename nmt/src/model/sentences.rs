//! A batch with no padding between its sentences.

use std::ops::Range;

use atumpan_autograd::fused::{AttentionPattern, Span};
use atumpan_tensor::{Device, Tensor};

/// Tokens on a device.
pub struct Tokens {
    /// `[tokens]`.
    pub ids: Tensor,
    /// `[tokens]`: each token's place in its sentence, from 0.
    pub positions: Tensor,
}

/// Sentences laid end to end.
pub struct Sentences {
    /// All their tokens.
    pub tokens: Tokens,
    /// Where each sentence lies among them.
    pub rows: Vec<Range<usize>>,
}

impl Sentences {
    /// Sends sentences of token ids to a device.
    pub fn new(sentences: impl IntoIterator<Item: AsRef<[u32]>>, device: &Device) -> Self {
        Self::filling(0, sentences, device)
    }

    /// The same, followed by unused rows up to `capacity`, since a replayed step needs fixed shapes.
    pub fn filling(
        capacity: usize,
        sentences: impl IntoIterator<Item: AsRef<[u32]>>,
        device: &Device,
    ) -> Self {
        let (mut ids, mut positions, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for sentence in sentences {
            let sentence = sentence.as_ref();
            rows.push(ids.len()..ids.len() + sentence.len());
            ids.extend_from_slice(sentence);
            positions.extend(0..sentence.len() as u32);
        }
        let [ids, positions] = [ids, positions].map(|values| filled(values, capacity, 0, device));
        Self { tokens: Tokens { ids, positions }, rows }
    }

    /// Lets each sentence see the sentence at the same place in `other`, and nothing else.
    #[track_caller]
    pub fn attending_to(&self, other: &Sentences) -> AttentionPattern {
        assert_eq!(self.rows.len(), other.rows.len(), "both batches must have as many sentences");
        let pairs = self.rows.iter().cloned().zip(other.rows.iter().cloned());
        let spans = pairs.map(|(queries, keys)| Span { queries, keys }).collect();
        AttentionPattern::full(spans).extended_to(self.tokens.ids.len(), other.tokens.ids.len())
    }
}

/// `values` on a device, followed by `filler` up to `capacity`.
pub(crate) fn filled<T: atumpan_tensor::Element>(
    mut values: Vec<T>,
    capacity: usize,
    filler: T,
    device: &Device,
) -> Tensor {
    values.resize(capacity.max(values.len()), filler);
    Tensor::vector(&values, device)
}
