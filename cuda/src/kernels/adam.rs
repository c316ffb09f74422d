//! Adam over flat buffers: each number is read once and written once.

use atumpan_tensor::Tensor;
use atumpan_tensor::formulas::{self, ADAM_SETTINGS};

use super::walk::{Lanes, Walk, places};
use super::{Kernel, Variants};
use crate::ptx::*;
use crate::{Gpu, arguments};

pub fn step(gpu: &Gpu, settings: &Tensor, gradient: &Tensor, state: [&Tensor; 3]) {
    let (settings, gradient) = (settings.contiguous(), gradient.contiguous());
    let walk = Walk::new(&[gradient.len()], &[&[1]]);
    let allowed = walk.is_aligned(0, &gradient) && state.iter().all(|x| walk.is_aligned(0, x));
    walk.in_vectors(allowed, Lanes::F32, |walk, lanes| {
        walk.launch(
            gpu,
            &Adam(lanes),
            lanes,
            &arguments![&settings, &gradient, state[0], state[1], state[2]],
        );
    });
}

struct Adam(Lanes);

impl Kernel for Adam {
    fn name(&self) -> String {
        format!("adam_{}", self.0.name())
    }

    fn body(&self) {
        if self.0 == Lanes::F32x4 { adam::<4>(self.0) } else { adam::<1>(self.0) }
    }
}

fn adam<const N: usize>(lanes: Lanes) {
    let i = places(lanes, &["flat"])[0].index;
    let (settings, gradient) = (input::<f32>("settings"), input::<f32>("gradient"));
    let state = ["weight", "mean", "variance"].map(|name| output::<f32>(name).at(i));

    let settings: [_; ADAM_SETTINGS] = std::array::from_fn(|setting| settings.at(setting as u32).load());
    let (gradient, old) = (gradient.at(i).load_vector::<N>(), state.map(Pointer::load_vector::<N>));
    let new: [_; N] = std::array::from_fn(|n| formulas::adam(settings, gradient[n], old.map(|part| part[n])));
    for (part, pointer) in state.into_iter().enumerate() {
        pointer.store_vector(new.map(|parts| parts[part]));
    }
}

pub fn variants() -> Variants {
    [Lanes::F32x4, Lanes::F32].map(|lanes| Box::new(Adam(lanes)) as _).into()
}
