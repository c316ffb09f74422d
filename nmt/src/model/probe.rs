//! Looking inside a forward pass, and switching heads off. The model's own probes are idle; only a clone gets
//! ones that act.

use std::sync::mpsc::{Sender, channel};

use atumpan_autograd::fused::{AttentionPattern, Scoring};
use atumpan_autograd::{Var, no_grad};
use atumpan_tensor::{Device, Tensor};

use super::attention::{mask, split_heads};
use super::{AttentionKind, Head, KeysValues, StackConfig, Transformer, scaled_dot_product_attention};
use crate::Result;

/// What one attention sublayer computed for one sentence, on the CPU.
#[derive(Clone, Debug)]
pub struct Attended {
    /// `[heads, queries, d]`.
    pub queries: Tensor,
    /// `[heads, keys, d]`.
    pub keys: Tensor,
    /// `[heads, keys, d]`.
    pub values: Tensor,
    /// What `q·k` is multiplied by: `1 / √d`, or 1 in T5.
    pub scale: f32,
    /// `[heads, queries, keys]`: what is then added. That is 0, or T5's bias for the distance; −∞ hides a key.
    pub mask: Tensor,
    /// `[heads, queries, keys]`: the softmax of the sums.
    pub weights: Tensor,
}

/// All that the probes saw in one pass over one sentence.
#[derive(Clone, Debug)]
pub struct Trace {
    /// For each [`AttentionKind`], each layer's.
    attention: [Vec<Attended>; 3],
    /// `[target tokens, width]`, ready for [`Transformer::logits`]: after the embedding, and after each layer.
    pub states: Vec<Var>,
}

impl Trace {
    /// For each layer, what its attention of this kind computed.
    pub fn attention(&self, kind: AttentionKind) -> &[Attended] {
        &self.attention[kind as usize]
    }
}

impl Transformer {
    /// The same model, in which these heads, and no others, add nothing to their layers' outputs.
    pub fn without_heads(&self, off: &[Head]) -> Result<Self> {
        off.iter().try_for_each(|head| head.check(self.architecture()))?;
        let mut model = self.clone();
        for (kind, layer, probe) in model.attention_probes() {
            let &StackConfig { heads, head_width, .. } = kind.stack(self.architecture());
            let is_on = |index| !off.contains(&Head { kind, layer, index });
            let gate = Vec::from_iter((0..heads * head_width).map(|at| f32::from(is_on(at / head_width))));
            probe.gate = gate.contains(&0.0).then(|| Var::constant(Tensor::vector(&gate, self.device())));
        }
        Ok(model)
    }

    /// Watches `pass`, which takes one whole pair through the model and returns the decoder's states.
    pub(crate) fn watch(&self, pass: impl FnOnce(&Self) -> Var) -> Result<Trace> {
        let (mut model, attention, states) = (self.clone(), [(); 3].map(|()| channel()), channel());
        for (kind, _, probe) in model.attention_probes() {
            probe.attention = Some(attention[kind as usize].0.clone());
        }
        model.probe.states = Some(states.0);
        let last = no_grad(|| pass(&model));
        let states = no_grad(|| states.1.try_iter().map(|x| self.read_out(x)).chain([last]).collect());
        let [encoder, decoder, cross] = attention.map(|(_, noted)| noted.try_iter().collect::<Result<_>>());
        Ok(Trace { attention: [encoder?, decoder?, cross?], states })
    }

    fn attention_probes(&mut self) -> impl Iterator<Item = (AttentionKind, usize, &mut Probe)> {
        use AttentionKind::{Cross, Decoder, Encoder};
        let encoder =
            (0..).zip(&mut self.encoder.layers).map(|(at, layer)| (Encoder, at, &mut layer.self_attention));
        let decoder = (0..).zip(&mut self.decoder.layers).flat_map(|(at, layer)| {
            [(Decoder, at, &mut layer.self_attention), (Cross, at, &mut layer.cross_attention)]
        });
        encoder.chain(decoder).map(|(kind, layer, sublayer)| (kind, layer, &mut sublayer.part.probe))
    }
}

/// A place in the model where its numbers can be seen, or changed.
#[derive(Clone, Default)]
pub(super) struct Probe {
    attention: Option<Sender<Result<Attended>>>,
    states: Option<Sender<Var>>,
    /// `[heads·d]`: 0 in the columns of a head that is off, and 1 in the others.
    gate: Option<Var>,
}

impl Probe {
    pub fn note_attention(&self, q: &Var, seen: &KeysValues, scoring: &Scoring, pattern: &AttentionPattern) {
        if let Some(watcher) = &self.attention {
            _ = watcher.send(by_definition([q, &seen.keys, &seen.values], scoring, pattern));
        }
    }

    pub fn note_state(&self, x: &Var) {
        if let Some(watcher) = &self.states {
            _ = watcher.send(x.clone());
        }
    }

    pub fn switched_on(&self, heads: Var) -> Var {
        if let Some(gate) = &self.gate { heads * gate } else { heads }
    }
}

/// A fused kernel keeps no weights. Equation 1 gives them, in f32, when `V` is the identity matrix.
fn by_definition(qkv: [&Var; 3], scoring: &Scoring, pattern: &AttentionPattern) -> Result<Attended> {
    let cpu = Device::cpu();
    let on_cpu = |x: &Var| x.value().to_device(&cpu).map(Var::constant);
    let [q, k, v] = qkv.map(|x| on_cpu(x).map(|x| split_heads(&x, scoring.heads)));
    let (q, k, v, bias) = (q?, k?, v?, scoring.bias.as_ref().map(on_cpu).transpose()?);
    let (mask, keys) = (mask(pattern, &pattern.spans()[0], bias.as_ref(), q.value()), k.size(1));
    let identity = Vec::from_iter((0..keys * keys).map(|cell| f32::from(cell / keys == cell % keys)));
    let identity = Tensor::new(&identity, [keys, keys], &cpu).broadcast_to([scoring.heads, keys, keys]);
    let weights = scaled_dot_product_attention(&q, &k, &Var::constant(identity), scoring.scale, &mask);
    let [queries, keys, values, weights] = [q, k, v, weights].map(|x| x.value().clone());
    let mask = mask.value().broadcast_to(weights.shape());
    Ok(Attended { queries, keys, values, scale: scoring.scale, mask, weights })
}
