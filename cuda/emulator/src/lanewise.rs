//! Turns a function of one thread's values into an action on a whole warp.

use crate::instruction::{Action, Instruction};
use crate::registers::{LANES, Lanes, Registers, each, has, lanes_where, per_lane};

/// A type that a register can hold. `()` stands for an operand that is not there.
pub trait Value: Copy + Default {
    const BITS: u32;
    fn from_register(bits: u64) -> Self;
    fn to_register(self) -> u64;
}

macro_rules! values {
    ($($type:ty, $bits:expr, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const BITS: u32 = $bits;
            #[inline(always)]
            fn from_register(bits: u64) -> Self { $from(bits) }
            #[inline(always)]
            fn to_register(self) -> u64 { $to(self) }
        }
    )*};
    ($($integer:ty),*) => { values!($($integer, <$integer>::BITS, |x| x as $integer, |x| x as u64;)*); };
}

values!(u16, i16, u32, i32, u64, i64);
values! {
    (), 0, |_| (), |_| 0;
    bool, 1, |x| x != 0, u64::from;
    f32, 32, |x| f32::from_bits(x as u32), |x| f32::to_bits(x).into();
    f64, 64, f64::from_bits, f64::to_bits;
}

#[inline(always)]
fn operand<T: Value>(registers: &Registers, instruction: &Instruction, index: usize) -> [T; LANES] {
    if T::BITS == 0 {
        return [T::default(); LANES];
    }
    let mut register = instruction.reads[index];
    register.bits = T::BITS;
    let words = registers.words(register);
    match T::BITS {
        1 => per_lane(|lane| T::from_register(has(words[0], lane).into())),
        64 => {
            let bits = registers.get(register);
            per_lane(|lane| T::from_register(bits[lane]))
        }
        _ => per_lane(|lane| T::from_register(words[lane].into())),
    }
}

/// Applies `f` in every lane at once. Idle lanes hold anything, so `f` must never panic.
pub fn ternary<A: Value, B: Value, C: Value, D: Value>(
    f: impl Fn(A, B, C) -> D + Send + Sync + 'static,
) -> Action {
    compute(
        #[inline(always)]
        move |registers, instruction, lanes| {
            let a = operand(registers, instruction, 0);
            let b = operand(registers, instruction, 1);
            let c = operand(registers, instruction, 2);
            let mut results = [D::default(); LANES];
            for lane in 0..LANES {
                results[lane] = f(a[lane], b[lane], c[lane]);
            }
            let bits = |lane: usize| results[lane].to_register();
            let mut to = instruction.writes[0];
            to.bits = D::BITS;
            match D::BITS {
                1 => registers.set_predicate(to, lanes_where(|lane| bits(lane) != 0), lanes),
                64 => registers.set(to, &per_lane(bits), lanes),
                _ => registers.set_words(to, &per_lane(|lane| bits(lane) as u32), lanes),
            }
        },
    )
}

pub fn binary<A: Value, B: Value, D: Value>(f: impl Fn(A, B) -> D + Send + Sync + 'static) -> Action {
    ternary(move |a, b, ()| f(a, b))
}

pub fn unary<A: Value, D: Value>(f: impl Fn(A) -> D + Send + Sync + 'static) -> Action {
    ternary(move |a, (), ()| f(a))
}

/// Applies `f` to the bits of up to four operands, a lane at a time. For rare instructions: it is slower to
/// run than [`ternary`], and much quicker to compile.
pub fn scalar(f: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Action {
    boxed_scalar(Box::new(f))
}

fn boxed_scalar(f: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>) -> Action {
    Action::Compute(Box::new(move |registers, instruction, lanes| {
        let mut operands = [[0; LANES]; 4];
        for (values, &register) in operands.iter_mut().zip(&instruction.reads) {
            *values = registers.get(register);
        }
        let mut results = [0; LANES];
        for lane in each(lanes) {
            results[lane] = f(operands.each_ref().map(|values| values[lane]));
        }
        registers.set(instruction.writes[0], &results, lanes);
    }))
}

/// An action on the registers, which uses vector instructions if `f` is `#[inline(always)]`.
pub fn compute(f: impl Fn(&mut Registers, &Instruction, Lanes) + Send + Sync + 'static) -> Action {
    Action::Compute(Box::new(move |registers, instruction, lanes| {
        vectorized(
            #[inline(always)]
            || f(registers, instruction, lanes),
        )
    }))
}

/// Runs a copy of `f` compiled for AVX2 and FMA, where the processor has them. The results are the same, but
/// without FMA each `mul_add` is a library call. Only code that is inlined into `f` gains.
#[inline(always)]
#[allow(unsafe_code)]
pub fn vectorized<T>(f: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn wide<T>(f: impl FnOnce() -> T) -> T {
            f()
        }
        // SAFETY: the processor has both features.
        return unsafe { wide(f) };
    }
    f()
}
