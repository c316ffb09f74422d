//! Parameters, and pointers into global and shared memory.

use std::fmt::{self, Display};
use std::marker::PhantomData;

use super::program::{Parameter, draft, emit};
use super::value::braced;
use super::{Scalar, Value, instruction};

/// The address of a `T`. It prints as an operand, such as `[%rd3+16]`.
#[derive(Clone, Copy, Debug)]
pub struct Pointer<T> {
    base: Base,
    /// Bytes that are known while the kernel is built, and so cost no instruction.
    offset: u32,
    element: PhantomData<T>,
}

#[derive(Clone, Copy, Debug)]
enum Base {
    /// Global memory that nothing writes while the kernel runs, so that it can be cached more freely.
    Input(Value<u64>),
    Output(Value<u64>),
    Shared(Value<u32>),
}

fn declare<T: Scalar>(kind: Parameter, name: &str) -> Value<T> {
    draft(|draft| draft.parameters.push((kind, format!("    .param .{} {name}", T::TYPE))));
    instruction(format_args!("ld.param.{}", T::TYPE), &[&format_args!("[{name}]")])
}

fn global_address(kind: Parameter, name: &str) -> Value<u64> {
    instruction("cvta.to.global.u64", &[&declare::<u64>(kind, name)])
}

/// Declares the next parameter: a number.
pub fn parameter<T: Scalar>(name: &str) -> Value<T> {
    declare(Parameter::Number(T::TYPE), name)
}

/// Declares the next parameter: the first element of a tensor that nothing writes while the kernel runs.
pub fn input<T: Scalar>(name: &str) -> Pointer<T> {
    Pointer { base: Base::Input(global_address(Parameter::Input, name)), offset: 0, element: PhantomData }
}

/// Declares the next parameter: the first element of a tensor that the kernel writes, and may read.
pub fn output<T: Scalar>(name: &str) -> Pointer<T> {
    Pointer { base: Base::Output(global_address(Parameter::Output, name)), offset: 0, element: PhantomData }
}

/// Sets aside `count` elements of a block's shared memory, starting at bank 0.
pub fn shared<T: Scalar>(count: u32) -> Pointer<T> {
    let offset = draft(|draft| {
        let start = draft.shared_bytes.next_multiple_of(128);
        draft.shared_bytes = start + count * size_of::<T>() as u32;
        start
    });
    Pointer { base: Base::Shared(instruction("mov.u32", &[&"shared_memory"])), offset, element: PhantomData }
}

impl<T: Scalar> Pointer<T> {
    /// `&self[index]`.
    pub fn at(self, index: impl Into<Value<u32>>) -> Self {
        let (index, size) = (index.into(), size_of::<T>() as u32);
        let wide = |address| instruction("mad.wide.u32", &[&index, &size, &address]);
        let base = match (index, self.base) {
            (Value::Constant(index), _) => return Self { offset: self.offset + index * size, ..self },
            (_, Base::Input(address)) => Base::Input(wide(address)),
            (_, Base::Output(address)) => Base::Output(wide(address)),
            (_, Base::Shared(address)) => Base::Shared(index.mul_add(size, address)),
        };
        Self { base, ..self }
    }

    /// The same address, for another type.
    pub fn cast<U: Scalar>(self) -> Pointer<U> {
        Pointer { base: self.base, offset: self.offset, element: PhantomData }
    }

    /// `*self`.
    pub fn load(self) -> Value<T> {
        self.load_vector::<1>()[0]
    }

    /// `if inside { *self } else { otherwise }`, which reads nothing outside.
    pub fn load_if(self, inside: Value<bool>, otherwise: T) -> Value<T> {
        self.load_vector_if::<1>(inside, otherwise)[0]
    }

    /// Reads 1, 2 or 4 neighbours at once. The address must be a multiple of their joint size.
    pub fn load_vector<const N: usize>(self) -> [Value<T>; N] {
        self.read(String::new(), std::array::from_fn(|_| Value::unwritten()))
    }

    /// [`load_vector`](Self::load_vector) where `inside` holds.
    pub fn load_vector_if<const N: usize>(self, inside: Value<bool>, otherwise: T) -> [Value<T>; N] {
        self.read(guard(inside), std::array::from_fn(|_| Value::Constant(otherwise).in_register()))
    }

    /// `*self = value`.
    pub fn store(self, value: impl Into<Value<T>>) {
        self.store_vector([value.into()]);
    }

    /// `if inside { *self = value }`.
    pub fn store_if(self, inside: Value<bool>, value: impl Into<Value<T>>) {
        self.store_vector_if(inside, [value.into()]);
    }

    /// Writes 1, 2 or 4 neighbours at once. The address must be a multiple of their joint size.
    pub fn store_vector<const N: usize>(self, values: [Value<T>; N]) {
        self.write(String::new(), &values);
    }

    /// [`store_vector`](Self::store_vector) where `inside` holds.
    pub fn store_vector_if<const N: usize>(self, inside: Value<bool>, values: [Value<T>; N]) {
        self.write(guard(inside), &values);
    }

    fn read<const N: usize>(self, guard: String, into: [Value<T>; N]) -> [Value<T>; N] {
        let cache = if let Base::Input(_) = self.base { ".nc" } else { "" };
        let (vector, registers) = operand(&into);
        emit(format_args!("{guard}ld.{}{cache}{vector}.{} {registers}, {self}", self.space(), T::TYPE));
        into
    }

    fn write(self, guard: String, values: &[Value<T>]) {
        assert!(!matches!(self.base, Base::Input(_)), "store: this parameter is declared as an input");
        let (vector, registers) = operand(values);
        emit(format_args!("{guard}st.{}{vector}.{} {self}, {registers}", self.space(), T::TYPE));
    }

    fn space(self) -> &'static str {
        if let Base::Shared(_) = self.base { "shared" } else { "global" }
    }
}

fn guard(condition: Value<bool>) -> String {
    format!("@{} ", condition.in_register())
}

/// The opcode's part that gives the number of values, and the operand that holds them.
fn operand<T: Scalar>(values: &[Value<T>]) -> (String, String) {
    match values {
        [value] => (String::new(), value.in_register().to_string()),
        _ => (format!(".v{}", values.len()), braced(values)),
    }
}

impl<T> Display for Pointer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let base: &dyn Display = match &self.base {
            Base::Input(address) | Base::Output(address) => address,
            Base::Shared(address) => address,
        };
        if self.offset == 0 { write!(f, "[{base}]") } else { write!(f, "[{base}+{}]", self.offset) }
    }
}
