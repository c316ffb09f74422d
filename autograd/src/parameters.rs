//! A model's parameters, as named views of one flat buffer, so that an optimiser makes one pass over them all.

use std::cell::RefCell;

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
    start: usize,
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
    flat: Tensor,
    entries: Vec<Parameter>,
}

/// Hands out parameters while a model is built, and prefixes their names.
pub struct Scope<'a> {
    prefix: String,
    /// `None` while the model is only being measured.
    flat: Option<&'a Tensor>,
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
        let mut entries = self.entries.borrow_mut();
        let start = end(&entries);
        let var = Var::leaf(match self.flat {
            Some(flat) => view(flat, start, shape.as_ref()),
            None => Tensor::zeros([], self.device).broadcast_to(shape),
        });
        entries.push(Parameter { name: format!("{}{name}", self.prefix), var: var.clone(), start, init });
        var
    }
}

fn end(entries: &[Parameter]) -> usize {
    entries.last().map_or(0, |last| last.start + last.var.value().len())
}

fn view(flat: &Tensor, start: usize, shape: &[usize]) -> Tensor {
    flat.slice(0, start..start + shape.iter().product::<usize>()).reshape(shape)
}

fn construct<M>(device: &Device, flat: Option<&Tensor>, model: impl Fn(&Scope) -> M) -> (M, Vec<Parameter>) {
    let entries = RefCell::default();
    (model(&Scope { prefix: String::new(), flat, device, entries: &entries }), entries.into_inner())
}

impl Parameters {
    /// How many numbers a model would have, without making room for them.
    pub fn count<M>(device: &Device, model: impl Fn(&Scope) -> M) -> usize {
        end(&construct(device, None, model).1)
    }

    /// Builds a model, calling `model` once to measure it and once for real. The values are unspecified
    /// until they are [initialised](Self::initialize) or assigned.
    pub fn build<M>(device: &Device, model: impl Fn(&Scope) -> M) -> (M, Self) {
        let flat = Tensor::empty([Self::count(device, &model)], DType::F32, device);
        let (model, entries) = construct(device, Some(&flat), model);
        (model, Self { flat, entries })
    }

    /// Gives each parameter its first values.
    pub fn initialize(&self, rng: &mut Rng) {
        for Parameter { var, init, .. } in &self.entries {
            var.value().assign(&match *init {
                Init::Constant(value) => var.value().scalar(value.into()),
                Init::Normal(deviation) => Tensor::normal(var.shape(), deviation, rng, var.device()),
                Init::Uniform(bound) => Tensor::uniform(var.shape(), -bound, bound, rng, var.device()),
            });
        }
    }

    /// All the numbers, as one vector.
    pub fn flat(&self) -> &Tensor {
        &self.flat
    }

    /// Each parameter with its name, in the order of their making.
    pub fn named(&self) -> impl Iterator<Item = (&str, &Var)> {
        self.entries.iter().map(|entry| (entry.name.as_str(), &entry.var))
    }

    /// Each parameter's part of a vector that is laid out like [`flat`](Self::flat), such as a gradient.
    pub fn views_of(&self, vector: &Tensor) -> impl Iterator<Item = (&str, Tensor)> {
        self.entries.iter().map(|entry| (entry.name.as_str(), view(vector, entry.start, entry.var.shape())))
    }

    /// Gradients that a backward pass adds straight into `vector`.
    pub fn gradients_in(&self, vector: &Tensor) -> Gradients {
        let mut gradients = Gradients::default();
        for ((_, var), (_, part)) in self.named().zip(self.views_of(vector)) {
            gradients.accumulate_in(var, part);
        }
        gradients
    }
}
