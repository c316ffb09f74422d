//! The recurrent model as a [`StepModel`]. All that a hypothesis remembers is one state for each layer.

use std::ops::Range;

use atumpan_autograd::fused::likeliest;
use atumpan_autograd::{Var, no_grad};
use atumpan_tensor::Tensor;

use super::Rnn;
use super::gru::Gru;
use crate::Result;
use crate::model::{Dropout, KeysValues, Sentences};
use crate::search::{
    Choice, Extension, Room, SPARE_CHOICES, StepModel, allowed_choices, attending_to_sources,
};
use crate::system::Network;

pub struct Stepper<'a> {
    model: &'a Rnn,
    memory: Vec<KeysValues>,
    source_rows: Vec<Range<usize>>,
    /// For each layer, `[1 + hypotheses, width]`: zeros to start from, and then the states of the last step.
    states: Vec<Var>,
    most_sentences: usize,
}

impl<'a> Stepper<'a> {
    pub fn new(model: &'a Rnn, sources: &[&[u32]], room: Room) -> Self {
        let sources = Sentences::new(sources, model.device());
        let memory = no_grad(|| model.encode(&sources, &mut Dropout::off()));
        let zeros = Var::constant(Tensor::zeros([1, model.target_table.size(1)], model.device()));
        let states = vec![zeros; memory.len()];
        Self { model, memory, source_rows: sources.rows, states, most_sentences: room.sentences }
    }

    /// Returns `[extensions, width]`: what predicts each one's next token.
    fn advance(&mut self, extensions: &[Extension]) -> Var {
        let column = |of: fn(&Extension) -> u32| {
            Tensor::vector(&Vec::from_iter(extensions.iter().map(of)), self.model.device())
        };
        let ids = column(|extension| extension.token);
        let parents = column(|extension| extension.parent.map_or(0, |parent| 1 + parent as u32));
        let step = |layer: usize, gru: &Gru, x: &Var| {
            let states = &mut self.states[layer];
            let next = gru.step(x, &states.index_select(0, &parents));
            *states = Var::concat(&[states.slice(0, 0..1), next.clone()], 0);
            next
        };
        let pattern = attending_to_sources(extensions, &self.source_rows);
        no_grad(|| self.model.decode(&ids, step, &self.memory, &pattern, &mut Dropout::off()))
    }
}

impl StepModel for Stepper<'_> {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        let (states, table) = (self.advance(extensions), self.model.target_table.value());
        let (best, ids) =
            likeliest(states.value(), table, count.saturating_add(SPARE_CHOICES).min(table.size(0)));
        allowed_choices(extensions, &best, &ids, count)
    }

    fn probabilities(&mut self, extensions: &[Extension]) -> Result<Tensor> {
        let states = self.advance(extensions);
        Ok(self.model.next_logits(&states).softmax(-1))
    }

    fn has_room(&self, sentences: usize, _tokens: usize) -> bool {
        sentences <= self.most_sentences
    }
}
