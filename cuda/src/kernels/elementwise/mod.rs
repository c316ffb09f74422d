//! Ops on each element by itself, for any strides and dtypes.
//!
//! These kernels wait for memory, not for arithmetic. So the op and the dtypes are parameters: every thread
//! takes the same branch, and a few variants serve every case.

pub mod arithmetic;
mod functions;

use atumpan_tensor::backend::{BinaryOp, UnaryOp};
use atumpan_tensor::{DType, Tensor};

use super::stored::{Real, Stored, real};
use super::walk::{Lanes, Place, Walk, places};
use super::{Kernel, Variants};
use crate::ptx::*;
use crate::{Argument, Gpu};

pub fn fill(gpu: &Gpu, value: f64, out: &Tensor) {
    let is_wide = Lanes::one_of(&[out]) == Lanes::F64;
    let value = if is_wide { Argument::U64(value.to_bits()) } else { Argument::F32(value as f32) };
    launch(gpu, Form::Fill, &[out], true, &[value]);
}

pub fn copy(gpu: &Gpu, x: &Tensor, out: &Tensor) {
    launch(gpu, Form::Copy, &[out, x], true, &[]);
}

pub fn unary(gpu: &Gpu, op: UnaryOp, x: &Tensor, out: &Tensor) {
    match unary_ops(Lanes::one_of(&[out])).iter().position(|&known| known == op) {
        Some(code) => launch(gpu, Form::Unary, &[out, x], false, &[code.into()]),
        None => refuse_f64(gpu, &format!("{op:?}"), out),
    }
}

pub fn binary(gpu: &Gpu, op: BinaryOp, a: &Tensor, b: &Tensor, out: &Tensor) {
    launch_binary(gpu, Form::Binary, op, &[out, a, b]);
}

pub fn update(gpu: &Gpu, op: BinaryOp, x: &Tensor, out: &Tensor) {
    launch_binary(gpu, Form::Update, op, &[out, x]);
}

pub fn select(gpu: &Gpu, condition: &Tensor, a: &Tensor, b: &Tensor, out: &Tensor) {
    launch(gpu, Form::Select, &[out, condition, a, b], true, &[]);
}

/// Has the next wait say that this op has no kernel for f64. Until then, later kernels read zeros.
pub fn refuse_f64(gpu: &Gpu, op: &str, out: &Tensor) {
    gpu.fail(format!("a GPU has no f64 kernel for {}; use the CPU, or cast to f32", op.to_lowercase()));
    fill(gpu, 0.0, out);
}

fn launch_binary(gpu: &Gpu, form: Form, op: BinaryOp, operands: &[&Tensor]) {
    if op == BinaryOp::Pow && operands[0].dtype() == DType::F64 {
        return refuse_f64(gpu, "pow", operands[0]);
    }
    let code = binary_ops(Lanes::F64).iter().take_while(|&&known| known != op).count();
    launch(gpu, form, operands, binary_ops(Lanes::F32x4).contains(&op), &[code.into()]);
}

/// The first operand is the result.
fn launch(gpu: &Gpu, form: Form, operands: &[&Tensor], has_vectors: bool, numbers: &[Argument]) {
    let strides: Vec<_> = operands.iter().map(|x| x.layout().strides()).collect();
    let walk = Walk::new(operands[0].shape(), &strides);
    let fits = |(operand, x): (usize, &&Tensor)| walk.is_aligned(operand, x) || walk.repeats(operand);
    let allowed = has_vectors && operands.iter().enumerate().all(fits);
    let tensors = operands.iter().flat_map(|x| Stored::arguments(x));
    let arguments: Vec<_> = tensors.chain(numbers.iter().copied()).collect();
    walk.in_vectors(allowed, Lanes::one_of(operands), |walk, lanes| {
        walk.launch(gpu, &Elementwise { form, lanes }, lanes, &arguments);
    });
}

/// The ops that a variant has. An op's place is its code.
fn unary_ops(lanes: Lanes) -> &'static [UnaryOp] {
    use UnaryOp::*;
    let all =
        &[Relu, Sqrt, Neg, Abs, Exp, Log, Sigmoid, Tanh, Sin, Cos, Gelu, GeluSlope, TanhGelu, TanhGeluSlope];
    if lanes == Lanes::F64 { &all[..4] } else { all }
}

/// The same. The long ones would cost the vector variant registers.
fn binary_ops(lanes: Lanes) -> &'static [BinaryOp] {
    use BinaryOp::*;
    let all = &[Add, Mul, Sub, Div, Maximum, Minimum, Equal, Less, Pow, Hash];
    if lanes == Lanes::F32x4 { &all[..8] } else { all }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Fill,
    Copy,
    Unary,
    Binary,
    Update,
    Select,
}

impl Form {
    fn operands(self) -> &'static [&'static str] {
        match self {
            Self::Fill => &["out"],
            Self::Copy | Self::Unary | Self::Update => &["out", "x"],
            Self::Binary => &["out", "a", "b"],
            Self::Select => &["out", "condition", "a", "b"],
        }
    }
}

struct Elementwise {
    form: Form,
    lanes: Lanes,
}

impl Kernel for Elementwise {
    fn name(&self) -> String {
        format!("{:?}_{:?}", self.form, self.lanes).to_lowercase()
    }

    fn body(&self) {
        match self.lanes {
            Lanes::F32x4 => self.compute::<f32, 4>(),
            Lanes::F32 => self.compute::<f32, 1>(),
            Lanes::F64 => self.compute::<f64, 1>(),
        }
    }
}

impl Elementwise {
    fn compute<T: Real, const N: usize>(&self) {
        let names = self.form.operands();
        let places = places(self.lanes, names);
        let (out, at) = (Stored::output("out"), places[0].index);
        let inputs = names.iter().zip(places).skip(1);
        let x: Vec<[Value<T>; N]> = inputs.map(|(name, place)| read(Stored::input(name), place)).collect();

        let pairwise = |a: [Value<T>; N], b: [Value<T>; N]| {
            switch(parameter("op"), binary_ops(self.lanes), |op| {
                std::array::from_fn(|i| arithmetic::binary(op, a[i], b[i]))
            })
        };
        let result = match self.form {
            Form::Fill if self.lanes == Lanes::F64 => [parameter::<u64>("value").bits_as(); N],
            Form::Fill => [parameter("value"); N],
            Form::Copy => x[0],
            Form::Unary => {
                switch(parameter("op"), unary_ops(self.lanes), |op| x[0].map(|x| arithmetic::unary(op, x)))
            }
            Form::Binary => pairwise(x[0], x[1]),
            Form::Update => pairwise(out.load(at), x[0]),
            Form::Select => std::array::from_fn(|i| x[0][i].eq(real(0.0)).select(x[2][i], x[1][i])),
        };
        out.store(at, result);
    }
}

/// `N` neighbours, or one element `N` times where the operand is broadcast.
fn read<T: Real, const N: usize>(x: Stored, place: Place) -> [Value<T>; N] {
    if N == 1 {
        return x.load(place.index);
    }
    switch(place.step, &[true, false], |repeats| {
        if repeats { [x.load::<T, 1>(place.index)[0]; N] } else { x.load(place.index) }
    })
}

pub fn variants() -> Variants {
    let forms = [Form::Fill, Form::Copy, Form::Unary, Form::Binary, Form::Update, Form::Select];
    let all = forms.into_iter().flat_map(|form| Lanes::ALL.map(|lanes| Elementwise { form, lanes }));
    let is_used = |kernel: &Elementwise| (kernel.form, kernel.lanes) != (Form::Unary, Lanes::F32x4);
    all.filter(is_used).map(|kernel| Box::new(kernel) as _).collect()
}
