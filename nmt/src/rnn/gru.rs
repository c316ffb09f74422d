//! The gated recurrent unit of Cho et al. (2014), over sentences of different lengths.

use std::cmp::Reverse;

use atumpan_autograd::{Init, Scope, Var};
use atumpan_tensor::Tensor;

use crate::model::{Linear, Sentences};

/// A batch in the order of time: every first token, then every second, and so on.
///
/// The longest sentences come first, so those that go on are always the top rows, and nothing is padded.
pub struct Steps {
    /// `[tokens]`: for each place in that order, the token's row in the batch; and the other way round.
    rows: Tensor,
    places: Tensor,
    /// How many sentences each step has.
    sizes: Vec<usize>,
}

impl Steps {
    /// From each sentence's first token to its last, or `backwards`.
    pub fn new(batch: &Sentences, backwards: bool) -> Self {
        let (mut sentences, mut rows, mut sizes) = (batch.rows.clone(), Vec::new(), Vec::new());
        sentences.sort_by_key(|sentence| Reverse(sentence.len()));
        while let size @ 1.. = sentences.partition_point(|rest| !rest.is_empty()) {
            let next = sentences[..size]
                .iter_mut()
                .flat_map(|rest| if backwards { rest.next_back() } else { rest.next() });
            rows.extend(next.map(|row| row as u32));
            sizes.push(size);
        }
        let mut places = vec![0u32; batch.tokens.ids.len()];
        (0..).zip(&rows).for_each(|(place, &row)| places[row as usize] = place);
        let [rows, places] = [rows, places].map(|ids| Tensor::vector(&ids, batch.tokens.ids.device()));
        Self { rows, places, sizes }
    }

    /// Runs `next(input, state)` along each sentence, from a state of `width` zeros.
    /// `inputs` and the states that are returned have a row for each token of the batch.
    fn scan(&self, inputs: &Var, width: usize, next: impl Fn(&Var, &Var) -> Var) -> Var {
        let inputs = inputs.index_select(0, &self.rows);
        let mut state = inputs.scalar(0.0).broadcast_to([self.sizes[0], width]);
        let (mut states, mut start) = (Vec::new(), 0);
        for &size in &self.sizes {
            if size < state.size(0) {
                state = state.slice(0, 0..size);
            }
            // A slice's gradient is added to its own rows only, so the backward pass is linear in the length too.
            state = next(&inputs.slice(0, start..start + size), &state);
            states.push(state.clone());
            start += size;
        }
        Var::concat(&states, 0).index_select(0, &self.places)
    }
}

/// One direction of one layer.
#[derive(Clone)]
pub struct Gru {
    /// Each gives `[rows, 3·width]`: its terms of the reset gate, the update gate and the candidate.
    input: Linear,
    recurrent: Linear,
    width: usize,
}

impl Gru {
    pub fn new(scope: &Scope, inputs: usize, width: usize) -> Self {
        let terms =
            |name, inputs, bias| Linear::new(&scope.child(name), [inputs, 3 * width], inputs + width, bias);
        Self {
            input: terms("input", inputs, Some(Init::Constant(0.0))),
            recurrent: terms("recurrent", width, None),
            width,
        }
    }

    /// `[tokens, width]`: the state after each token of `x: [tokens, inputs]`.
    pub fn read(&self, x: &Var, steps: &Steps) -> Var {
        // What does not depend on the state is one large product, outside the loop.
        let inputs = self.input.forward(x);
        steps.scan(&inputs, self.width, |input, state| {
            next_state(input, &self.recurrent.forward(state), state)
        })
    }

    /// The state after one more token, for each row.
    pub fn step(&self, x: &Var, state: &Var) -> Var {
        next_state(&self.input.forward(x), &self.recurrent.forward(state), state)
    }
}

/// `r = σ(Wᵣx + Uᵣh)`, `z = σ(W_z x + U_z h)`, `n = tanh(Wx + r·Uh)`, and the new `h` is `z·h + (1 − z)·n`.
fn next_state(from_input: &Var, from_state: &Var, state: &Var) -> Var {
    let width = state.size(1);
    let part = |terms: &Var, index: usize| terms.slice(1, index * width..(index + 1) * width);
    let [reset, update] = [0, 1].map(|gate| (part(from_input, gate) + part(from_state, gate)).sigmoid());
    let candidate = (part(from_input, 2) + reset * part(from_state, 2)).tanh();
    update * (state - &candidate) + candidate
}

#[cfg(test)]
mod tests {
    use atumpan_autograd::check_gradients;
    use atumpan_tensor::{Device, Rng};

    use super::*;

    fn batch(device: &Device) -> Sentences {
        Sentences::new([&[1u32, 1][..], &[1], &[1, 1, 1]], device)
    }

    #[test]
    fn each_sentence_is_read_by_itself_in_either_direction() {
        let cpu = Device::cpu();
        let x = Var::constant(Tensor::new(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], [6, 1], &cpu));
        let digits = |backwards| Steps::new(&batch(&cpu), backwards).scan(&x, 1, |x, state| state * 10.0 + x);
        assert_eq!(digits(false).value().to_vec::<f32>().unwrap(), [1.0, 12.0, 3.0, 4.0, 45.0, 456.0]);
        assert_eq!(digits(true).value().to_vec::<f32>().unwrap(), [21.0, 2.0, 3.0, 654.0, 65.0, 6.0]);
    }

    #[test]
    fn gradients_flow_back_through_time() {
        let (device, mut rng) = (Device::reference(), Rng::with_seed(1));
        let inputs = [[6, 6], [2, 6]].map(|shape| Tensor::normal(shape, 1.0, &mut rng, &device));
        let steps = Steps::new(&batch(&device), true);
        let read =
            |x: &[Var]| steps.scan(&x[0], 2, |input, state| next_state(input, &state.matmul(&x[1]), state));
        check_gradients(&inputs, read).unwrap();
    }
}
