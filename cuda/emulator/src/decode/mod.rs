//! Gives each statement its meaning.

/// Evaluates `$body` with `$T` as the Rust type of the integer type `$ty`.
macro_rules! with_integer {
    ($statement:expr, $ty:expr, $T:ident => $body:expr) => {
        with_integer!(@ $statement, $ty, $T => $body; 16 u16 i16, 32 u32 i32, 64 u64 i64)
    };
    (@ $statement:expr, $ty:expr, $T:ident => $body:expr; $($bits:literal $unsigned:ident $signed:ident),*) => {
        match $ty {
            $(Type::Bits($bits) | Type::Unsigned($bits) => { type $T = $unsigned; $body })*
            $(Type::Signed($bits) => { type $T = $signed; $body })*
            _ => return $statement.unknown(),
        }
    };
}

mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod movement;
mod statement;
mod transfer;

pub use statement::Statement;

use crate::instruction::Action;
use crate::text::Parsed;

fn action(s: &mut Statement) -> Parsed<Action> {
    match s.name {
        "add" | "sub" | "mul" | "mad" | "div" | "abs" | "neg" | "min" | "max" if s.is_float() => {
            float::arithmetic(s)
        }
        "fma" | "copysign" | "rcp" | "sqrt" | "rsqrt" | "ex2" | "lg2" | "sin" | "cos" | "tanh" => {
            float::arithmetic(s)
        }
        "add" | "sub" | "div" | "rem" | "abs" | "neg" | "min" | "max" => integer::arithmetic(s),
        "mul" | "mad" => integer::multiply(s),
        "and" | "or" | "xor" | "not" => bits::logic(s),
        "shl" | "shr" => bits::shift(s),
        "bfe" | "bfi" => bits::field(s),
        "popc" | "clz" | "brev" | "bfind" => bits::scan(s),
        "shf" | "prmt" | "lop3" => bits::mix(s),
        "setp" => compare::set_predicate(s),
        "testp" => compare::classify(s),
        "selp" => movement::select(s),
        "mov" => movement::copy(s),
        "cvta" => movement::convert_address(s),
        "cvt" => convert::convert(s),
        "ld" | "ldu" | "st" => transfer::load_or_store(s),
        "atom" | "red" => transfer::atomic(s),
        "cp" => transfer::asynchronous(s),
        "bra" | "ret" | "exit" | "trap" => control::jump(s),
        "bar" | "barrier" => control::barrier(s),
        "membar" | "fence" => control::fence(s),
        "activemask" => control::active_mask(s),
        "shfl" | "vote" | "redux" => control::exchange(s),
        "ldmatrix" => control::load_matrices(s),
        "mma" => control::multiply_matrices(s),
        _ => s.unknown(),
    }
}
