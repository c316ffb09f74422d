//! The values that a launch passes.

use atumpan_tensor::Tensor;

use crate::ptx::{Parameter, Program};

/// A value for a kernel's parameter. A launch checks it against the kernel's declaration.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// The address of the first element.
    Tensor(&'a Tensor),
    /// For an `input` or `output` that the kernel will not touch.
    Null,
    /// For an `output::<u32>`: the device's record of faults, which `kernels::index::report_bad_id` writes.
    Faults,
    /// A size or a stride, for a `parameter::<u32>`.
    Size(usize),
    /// For a `parameter::<u32>`.
    U32(u32),
    /// For a `parameter::<u64>`.
    U64(u64),
    /// For a `parameter::<f32>`.
    F32(f32),
}

/// A list of [`Argument`]s: `arguments![x, out, x.len(), 0.5f32]`.
#[macro_export]
macro_rules! arguments {
    ($($argument:expr),* $(,)?) => { [$($crate::Argument::from($argument)),*] };
}

macro_rules! conversions {
    ($($variant:ident($type:ty)),*) => {$(
        impl<'a> From<$type> for Argument<'a> {
            fn from(value: $type) -> Self { Self::$variant(value) }
        }
    )*};
}
conversions!(Tensor(&'a Tensor), Size(usize), U32(u32), U64(u64), F32(f32));

impl<'a> From<Option<&'a Tensor>> for Argument<'a> {
    fn from(tensor: Option<&'a Tensor>) -> Self {
        tensor.map_or(Self::Null, Self::Tensor)
    }
}

impl Argument<'_> {
    fn kind(self) -> &'static str {
        match self {
            Self::Tensor(_) | Self::Null => "a tensor",
            Self::Faults => "the record of faults",
            Self::Size(_) | Self::U32(_) => "u32",
            Self::U64(_) => "u64",
            Self::F32(_) => "f32",
        }
    }

    fn fits(self, parameter: Parameter) -> bool {
        match parameter {
            Parameter::Input => matches!(self, Self::Tensor(_) | Self::Null),
            Parameter::Output => matches!(self, Self::Tensor(_) | Self::Null | Self::Faults),
            // A signed number is passed as its bits.
            Parameter::Number("s32") => self.kind() == "u32",
            Parameter::Number(kind) => self.kind() == kind,
        }
    }
}

/// Panics unless these are the arguments that the program declares.
#[track_caller]
pub(super) fn check(program: &Program, arguments: &[Argument]) {
    let (name, declared, given) = (&program.name, program.parameters.len(), arguments.len());
    assert!(declared == given, "launch: {name} has {declared} parameters, but gets {given} arguments");
    for (index, (argument, &parameter)) in arguments.iter().zip(&program.parameters).enumerate() {
        let kind = argument.kind();
        assert!(
            argument.fits(parameter),
            "launch: parameter {index} of {name} is {parameter:?}, but gets {kind}"
        );
    }
}
