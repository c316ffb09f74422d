//! Typed registers and constants.

use std::fmt::{self, Display};

use super::program::{draft, emit};

/// A type that a register can hold.
pub trait Scalar: Copy + PartialEq + 'static {
    /// Its PTX name.
    const TYPE: &'static str;
    /// How the names of its registers start.
    const PREFIX: &'static str;
    /// A constant as PTX writes it.
    fn literal(self) -> String;
}

macro_rules! scalar {
    ($($type:ty: $name:literal, $prefix:literal, $literal:expr;)*) => {$(
        impl Scalar for $type {
            const TYPE: &'static str = $name;
            const PREFIX: &'static str = $prefix;
            fn literal(self) -> String {
                $literal(self)
            }
        }
    )*};
}
scalar! {
    f32: "f32", "f", |x: f32| format!("0f{:08X}", x.to_bits());
    f64: "f64", "fd", |x: f64| format!("0d{:016X}", x.to_bits());
    u16: "b16", "h", |x: u16| x.to_string();
    u32: "u32", "r", |x: u32| x.to_string();
    u64: "u64", "rd", |x: u64| x.to_string();
    bool: "pred", "p", |x: bool| u8::from(x).to_string();
}

/// A number that each thread has its own copy of. It never changes; for one that does, see [`Variable`].
#[derive(Clone, Copy, Debug)]
pub enum Value<T> {
    /// Computed on the GPU.
    Register(u32),
    /// Known while the kernel is built.
    Constant(T),
}

/// A constant as a [`Value`], for the left side of an operator.
pub fn constant<T: Scalar>(value: T) -> Value<T> {
    Value::Constant(value)
}

impl<T: Scalar> From<T> for Value<T> {
    fn from(value: T) -> Self {
        Self::Constant(value)
    }
}

impl<T: Scalar> Display for Value<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Register(number) => write!(f, "%{}{number}", T::PREFIX),
            Self::Constant(value) => f.write_str(&value.literal()),
        }
    }
}

impl<T: Scalar> Value<T> {
    /// A new register, for an instruction to write.
    pub fn unwritten() -> Self {
        draft(|draft| {
            let count = draft.registers.entry((T::TYPE, T::PREFIX)).or_default();
            *count += 1;
            Self::Register(*count - 1)
        })
    }

    /// The same value, for the operands that cannot be constants.
    pub fn in_register(self) -> Self {
        if let Self::Constant(_) = self { self.copy() } else { self }
    }

    fn copy(self) -> Self {
        instruction(format_args!("mov.{}", T::TYPE), &[&self])
    }
}

/// Writes `opcode result, operands…` with a new register as the result.
pub fn instruction<T: Scalar>(opcode: impl Display, operands: &[&dyn Display]) -> Value<T> {
    let result = Value::unwritten();
    emit(operands.iter().fold(format!("{opcode} {result}"), |text, operand| format!("{text}, {operand}")));
    result
}

/// `{a, b, …}`: several registers as one operand.
pub(super) fn braced<T: Scalar>(values: &[Value<T>]) -> String {
    format!(
        "{{{}}}",
        values.iter().map(|value| value.in_register().to_string()).collect::<Vec<_>>().join(", ")
    )
}

/// A register that changes, to carry a value round a loop or out of a branch.
#[derive(Clone, Copy, Debug)]
pub struct Variable<T>(pub(super) Value<T>);

/// A new [`Variable`].
pub fn variable<T: Scalar>(first: impl Into<Value<T>>) -> Variable<T> {
    Variable(first.into().copy())
}

impl<T: Scalar> Variable<T> {
    /// Its value now. The copy is free: the driver's compiler removes it.
    pub fn get(self) -> Value<T> {
        self.0.copy()
    }

    /// Gives it another value.
    pub fn set(self, value: impl Into<Value<T>>) {
        emit(format_args!("mov.{} {}, {}", T::TYPE, self.0, value.into()));
    }

    /// Replaces its value by a function of it.
    pub fn update(self, change: impl FnOnce(Value<T>) -> Value<T>) {
        self.set(change(self.get()));
    }
}

impl Variable<f32> {
    /// `self += a·b`, in one instruction.
    pub fn add_product(self, a: Value<f32>, b: Value<f32>) {
        emit(format_args!("fma.rn.f32 {0}, {a}, {b}, {0}", self.0));
    }
}
