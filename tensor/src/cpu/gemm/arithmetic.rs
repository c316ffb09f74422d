//! The ways to multiply two vectors of words and add the result to f32 sums.
#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use crate::cpu::vectors::Vector;

pub trait Arithmetic<S: Simd>: Copy {
    fn multiply_add(self, a: Vector<S>, b: Vector<S>, sums: Vector<S>) -> Vector<S>;
}

/// A word is one f32.
#[derive(Clone, Copy)]
pub struct Single;

impl<S: Simd> Arithmetic<S> for Single {
    #[inline(always)]
    fn multiply_add(self, a: Vector<S>, b: Vector<S>, sums: Vector<S>) -> Vector<S> {
        a.mul_add(b, sums)
    }
}

/// A word is two bf16, widened to f32 one at a time.
#[derive(Clone, Copy)]
pub struct EmulatedPairs;

impl<S: Simd> Arithmetic<S> for EmulatedPairs {
    #[inline(always)]
    fn multiply_add(self, a: Vector<S>, b: Vector<S>, sums: Vector<S>) -> Vector<S> {
        let (a, b) = (a.to_bits(), b.to_bits());
        let sums =
            Vector::<S>::from_bits(a & 0xffff_0000).mul_add(Vector::<S>::from_bits(b & 0xffff_0000), sums);
        Vector::<S>::from_bits(a << 16).mul_add(Vector::<S>::from_bits(b << 16), sums)
    }
}

#[cfg(target_arch = "x86_64")]
pub use native::NativePairs;

#[cfg(target_arch = "x86_64")]
mod native {
    use std::arch::x86_64::__m512;

    use fearless_simd::prelude::*;
    use fearless_simd::x86::Avx512;

    use super::{Arithmetic, Vector};
    use crate::cpu::Isa;

    /// A word is two bf16, and one instruction multiplies both. A value proves that the processor has it.
    #[derive(Clone, Copy)]
    pub struct NativePairs(Avx512);

    impl NativePairs {
        pub fn of(isa: Isa) -> Option<Self> {
            isa.level.as_avx512().filter(|_| isa.has_bf16()).map(Self)
        }

        pub fn simd(self) -> Avx512 {
            self.0
        }
    }

    impl Arithmetic<Avx512> for NativePairs {
        #[inline(always)]
        fn multiply_add(self, a: Vector<Avx512>, b: Vector<Avx512>, sums: Vector<Avx512>) -> Vector<Avx512> {
            // SAFETY: `of` has seen both AVX-512 and its bf16 extension.
            unsafe { dot_pairs(a.into(), b.into(), sums.into()) }.simd_into(self.0)
        }
    }

    /// Assembly, since the intrinsic cannot be inlined into code compiled for plain AVX-512.
    ///
    /// # Safety
    /// The processor must have AVX-512 BF16.
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn dot_pairs(a: __m512, b: __m512, mut sums: __m512) -> __m512 {
        // SAFETY: the caller vouches for the instruction, which touches only these registers.
        unsafe {
            std::arch::asm!(
                "vdpbf16ps {sums}, {a}, {b}",
                sums = inout(zmm_reg) sums,
                a = in(zmm_reg) a,
                b = in(zmm_reg) b,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }
}
