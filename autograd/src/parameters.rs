//! A model's parameters, as named views of one flat buffer, so that an optimiser makes one pass over them all.
//! Frozen parameters are constants in a second buffer, so they have no gradient and no optimiser state.

use std::cell::RefCell;
use std::ops::Range;

use atumpan_tensor::{DType, Device, Rng, Tensor};

use crate::{Gradients, Var};

/// A parameter's first values.
#[derive(Clone, Copy, Debug)]
pub enum Init {
    /// This number everywhere.
    Constant(f32),
    /// Normal around 0, with this deviation.
    Normal(f32),
    /// Uniform between minus and plus this bound.
    Uniform(f32),
}

struct Parameter {
    name: String,
    var: Var,
    is_frozen: bool,
    /// In its buffer.
    range: Range<usize>,
    init: Init,
}

/// Every parameter of a model.
///
/// ```
/// use atumpan_autograd::{Init, Parameters};
/// use atumpan_tensor::{Device, Rng};
///
/// let (weight, parameters) =
///     Parameters::build(&Device::cpu(), |scope| scope.child("layer").parameter("weight", [3, 4], Init::Normal(0.1)));
/// parameters.initialize(&mut Rng::with_seed(1));
/// assert!(weight.value().shares_memory_with(parameters.flat()));
/// assert_eq!(parameters.named().next().unwrap().0, "layer.weight");
/// ```
pub struct Parameters {
    /// The learned numbers, and the frozen ones.
    buffers: [Tensor; 2],
    entries: Vec<Parameter>,
}

/// Hands out parameters while a model is built, and prefixes their names.
pub struct Scope<'a> {
    prefix: String,
    /// `None` while the model is only being measured.
    buffers: Option<&'a [Tensor; 2]>,
    is_frozen: &'a dyn Fn(&str) -> bool,
    device: &'a Device,
    entries: &'a RefCell<Vec<Parameter>>,
}

impl Scope<'_> {
    /// The scope of a part of the model.
    pub fn child(&self, name: impl std::fmt::Display) -> Self {
        Self { prefix: format!("{}{name}.", self.prefix), ..*self }
    }

    /// Where the parameters live.
    pub fn device(&self) -> &Device {
        self.device
    }

    /// A new f32 parameter.
    pub fn parameter(&self, name: &str, shape: impl AsRef<[usize]>, init: Init) -> Var {
        let (name, mut entries) = (format!("{}{name}", self.prefix), self.entries.borrow_mut());
        let is_frozen = (self.is_frozen)(&name);
        let start = end(&entries, is_frozen);
        let range = start..start + shape.as_ref().iter().product::<usize>();
        let value = match self.buffers {
            Some(buffers) => buffers[usize::from(is_frozen)].slice(0, range.clone()).reshape(shape),
            None => Tensor::zeros([], self.device).broadcast_to(shape),
        };
        let var = if is_frozen { Var::constant(value) } else { Var::leaf(value) };
        entries.push(Parameter { name, var: var.clone(), is_frozen, range, init });
        var
    }
}

/// How much of a buffer is taken.
fn end(entries: &[Parameter], is_frozen: bool) -> usize {
    entries.iter().rfind(|entry| entry.is_frozen == is_frozen).map_or(0, |last| last.range.end)
}

fn construct<M>(
    device: &Device,
    buffers: Option<&[Tensor; 2]>,
    is_frozen: &dyn Fn(&str) -> bool,
    model: impl Fn(&Scope) -> M,
) -> (M, Vec<Parameter>) {
    let entries = RefCell::default();
    let model = model(&Scope { prefix: String::new(), buffers, is_frozen, device, entries: &entries });
    (model, entries.into_inner())
}

impl Parameters {
    /// The name and shape of each parameter that a model would have, without making room for them.
    pub fn shapes<M>(model: impl Fn(&Scope) -> M) -> Vec<(String, Vec<usize>)> {
        let (_, entries) = construct(&Device::reference(), None, &|_| false, model);
        entries.into_iter().map(|entry| (entry.name, entry.var.shape().into())).collect()
    }

    /// Builds a model, calling `model` once to measure it and once for real. The values are unspecified
    /// until they are [initialised](Self::initialize) or assigned.
    pub fn build<M>(device: &Device, model: impl Fn(&Scope) -> M) -> (M, Self) {
        Self::build_freezing(device, |_| false, model)
    }

    /// The same, where `is_frozen` picks, by name, the parameters that are not to learn.
    pub fn build_freezing<M>(
        device: &Device,
        is_frozen: impl Fn(&str) -> bool,
        model: impl Fn(&Scope) -> M,
    ) -> (M, Self) {
        let (_, measured) = construct(device, None, &is_frozen, &model);
        let buffers = [false, true].map(|frozen| Tensor::empty([end(&measured, frozen)], DType::F32, device));
        let (model, entries) = construct(device, Some(&buffers), &is_frozen, model);
        (model, Self { buffers, entries })
    }

    /// Builds the same model again, with a copy of the learned numbers. The frozen ones are shared.
    pub fn duplicate<M>(&self, model: impl Fn(&Scope) -> M) -> (M, Self) {
        let buffers = [self.flat().copy(), self.buffers[1].clone()];
        let is_frozen = |name: &str| self.entries.iter().any(|entry| entry.is_frozen && entry.name == name);
        let (model, entries) = construct(self.flat().device(), Some(&buffers), &is_frozen, model);
        (model, Self { buffers, entries })
    }

    /// Gives each parameter its first values.
    pub fn initialize(&self, rng: &mut Rng) {
        self.initialize_some(rng, |_| true);
    }

    /// Does so for those whose names are `chosen`.
    pub fn initialize_some(&self, rng: &mut Rng, chosen: impl Fn(&str) -> bool) {
        for Parameter { var, init, .. } in self.entries.iter().filter(|entry| chosen(&entry.name)) {
            var.value().assign(&match *init {
                Init::Constant(value) => var.value().scalar(value.into()),
                Init::Normal(deviation) => Tensor::normal(var.shape(), deviation, rng, var.device()),
                Init::Uniform(bound) => Tensor::uniform(var.shape(), -bound, bound, rng, var.device()),
            });
        }
    }

    /// All the numbers that learn, as one vector.
    pub fn flat(&self) -> &Tensor {
        &self.buffers[0]
    }

    /// Each parameter with its name, in the order of their making.
    pub fn named(&self) -> impl Iterator<Item = (&str, &Var)> {
        self.entries.iter().map(|entry| (entry.name.as_str(), &entry.var))
    }

    /// Those that are not frozen, each with its place in [`flat`](Self::flat).
    pub fn learning(&self) -> impl Iterator<Item = (&str, &Var, Range<usize>)> {
        let entries = self.entries.iter().filter(|entry| !entry.is_frozen);
        entries.map(|entry| (entry.name.as_str(), &entry.var, entry.range.clone()))
    }

    /// Their parts of a vector that is laid out like [`flat`](Self::flat), such as a gradient.
    pub fn views_of(&self, vector: &Tensor) -> impl Iterator<Item = (&str, Tensor)> {
        self.learning().map(|(name, var, range)| (name, vector.slice(0, range).reshape(var.shape())))
    }

    /// Gradients that a backward pass adds straight into `vector`.
    pub fn gradients_in(&self, vector: &Tensor) -> Gradients {
        let mut gradients = Gradients::default();
        for ((_, var, _), (_, part)) in self.learning().zip(self.views_of(vector)) {
            gradients.accumulate_in(var, part);
        }
        gradients
    }
}
