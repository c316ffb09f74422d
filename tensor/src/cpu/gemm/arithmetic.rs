//! The ways to multiply two vectors of words and add the result to 32-bit sums.
#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::STRIP_ROWS;
use crate::cpu::vectors::Vector;

/// Compiles `$body` for each instruction set and each kind of word, and runs the copy that `$gemm` asks for.
macro_rules! with_arithmetic {
    ($gemm:expr, |$simd:ident, $math:ident| $body:expr) => {{
        use $crate::cpu::gemm::{Word, arithmetic as kinds};
        let isa = $gemm.isa;
        match $gemm.word {
            Word::F32 => vectorized!(isa, $simd => { let $math = kinds::Single; $body }),
            #[cfg(target_arch = "x86_64")]
            Word::Bf16 if isa.has_bf16() => {
                let $math = kinds::NativePairs::of(isa).expect("it has bf16");
                vectorized!(@ $math.0, $simd => $body)
            }
            Word::Bf16 => vectorized!(isa, $simd => { let $math = kinds::EmulatedPairs; $body }),
            Word::Int8 => match isa.level {
                #[cfg(target_arch = "x86_64")]
                fearless_simd::Level::Avx512(token) => vectorized!(@ token, $simd => { let $math = kinds::NativeBytes(token); $body }),
                #[cfg(target_arch = "x86_64")]
                fearless_simd::Level::Avx2(token) => vectorized!(@ token, $simd => { let $math = kinds::NativeBytes(token); $body }),
                _ => vectorized!(@baseline isa, $simd => { let $math = kinds::EmulatedBytes; $body }),
            },
        }
    }};
}
pub(super) use with_arithmetic;

pub trait Arithmetic<S: Simd>: Copy {
    /// Whether the sums hold the bits of i32, and not f32.
    const IS_INTEGER: bool = false;
    /// How many numbers packing puts into a word.
    const PACKED: usize = 1;
    /// The rows of a tile, up to [`STRIP_ROWS`].
    const ROWS: usize = STRIP_ROWS;

    fn multiply_add(self, a: Vector<S>, b: Vector<S>, sums: Vector<S>) -> Vector<S>;

    /// Words that hold `even` in their low half and `odd` in their high half, each rounded to the nearest bf16.
    #[inline(always)]
    fn round_pairs(self, even: Vector<S>, odd: Vector<S>) -> Vector<S> {
        #[inline(always)]
        fn rounded<S: Simd>(x: Vector<S>) -> S::u32s {
            let bits = x.to_bits();
            // Ties go to the even neighbour. Rounding a NaN could carry into its sign, so it is only made quiet.
            x.is_nan().select(bits | 0x0040_0000, bits + 0x7fff + ((bits >> 16) & 1))
        }
        Vector::<S>::from_bits((rounded::<S>(even) >> 16) | (rounded::<S>(odd) & 0xffff_0000))
    }

    /// The same, for numbers that follow one another through two vectors.
    #[inline(always)]
    fn round_neighbours(self, first: Vector<S>, second: Vector<S>) -> Vector<S> {
        let (even, odd) = first.deinterleave(second);
        self.round_pairs(even, odd)
    }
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
    const PACKED: usize = 2;

    #[inline(always)]
    fn multiply_add(self, a: Vector<S>, b: Vector<S>, sums: Vector<S>) -> Vector<S> {
        let (a, b) = (a.to_bits(), b.to_bits());
        let sums =
            Vector::<S>::from_bits(a & 0xffff_0000).mul_add(Vector::<S>::from_bits(b & 0xffff_0000), sums);
        Vector::<S>::from_bits(a << 16).mul_add(Vector::<S>::from_bits(b << 16), sums)
    }
}

/// A word is four signed bytes, widened one at a time.
#[derive(Clone, Copy)]
pub struct EmulatedBytes;

impl<S: Simd> Arithmetic<S> for EmulatedBytes {
    const IS_INTEGER: bool = true;

    #[inline(always)]
    fn multiply_add(self, a: Vector<S>, b: Vector<S>, sums: Vector<S>) -> Vector<S> {
        let (a, b, mut sums): (S::i32s, S::i32s, S::i32s) = (a.bitcast(), b.bitcast(), sums.bitcast());
        for above in [0, 8, 16, 24] {
            sums += ((a << above) >> 24) * ((b << above) >> 24);
        }
        sums.bitcast()
    }
}

#[cfg(target_arch = "x86_64")]
pub use native::{NativeBytes, NativePairs};

#[cfg(target_arch = "x86_64")]
mod native {
    use std::arch::x86_64::*;

    use fearless_simd::prelude::*;
    use fearless_simd::x86::{Avx2, Avx512};

    use super::{Arithmetic, Vector};
    use crate::cpu::Isa;

    /// A word is two bf16, and one instruction multiplies both. A value proves that the processor has it.
    #[derive(Clone, Copy)]
    pub struct NativePairs(pub(in crate::cpu::gemm) Avx512);

    impl NativePairs {
        pub fn of(isa: Isa) -> Option<Self> {
            isa.level.as_avx512().filter(|_| isa.has_bf16()).map(Self)
        }
    }

    impl Arithmetic<Avx512> for NativePairs {
        const PACKED: usize = 2;

        #[inline(always)]
        fn round_pairs(self, even: Vector<Avx512>, odd: Vector<Avx512>) -> Vector<Avx512> {
            let (first, second) = even.interleave(odd);
            self.round_neighbours(first, second)
        }

        #[inline(always)]
        fn round_neighbours(self, first: Vector<Avx512>, second: Vector<Avx512>) -> Vector<Avx512> {
            // SAFETY: `of` has seen both AVX-512 and its bf16 extension.
            unsafe { narrow(first.into(), second.into()) }.simd_into(self.0)
        }

        #[inline(always)]
        fn multiply_add(self, a: Vector<Avx512>, b: Vector<Avx512>, sums: Vector<Avx512>) -> Vector<Avx512> {
            // SAFETY: `of` has seen both AVX-512 and its bf16 extension.
            unsafe { dot_pairs(a.into(), b.into(), sums.into()) }.simd_into(self.0)
        }
    }

    /// A word is four bytes.
    #[derive(Clone, Copy)]
    pub struct NativeBytes<S>(pub S);

    /// One instruction, which takes the bytes of `b` as unsigned.
    impl Arithmetic<Avx512> for NativeBytes<Avx512> {
        const IS_INTEGER: bool = true;

        #[inline(always)]
        fn multiply_add(self, a: Vector<Avx512>, b: Vector<Avx512>, sums: Vector<Avx512>) -> Vector<Avx512> {
            // SAFETY: the token proves AVX-512 with VNNI.
            unsafe {
                let (a, b) = (_mm512_castps_si512(a.into()), _mm512_castps_si512(b.into()));
                _mm512_castsi512_ps(_mm512_dpbusd_epi32(_mm512_castps_si512(sums.into()), b, a))
                    .simd_into(self.0)
            }
        }
    }

    /// AVX2 also multiplies unsigned by signed bytes, but into 16 bits. With the sign of `b` moved to `a`, they fit.
    /// Flipping bits is quicker than negating, and gives `−a − 1`. So each negative `b` is added to the sum too.
    impl Arithmetic<Avx2> for NativeBytes<Avx2> {
        const IS_INTEGER: bool = true;
        /// These steps need registers too, and there are only 16.
        const ROWS: usize = 4;

        #[inline(always)]
        fn multiply_add(self, a: Vector<Avx2>, b: Vector<Avx2>, sums: Vector<Avx2>) -> Vector<Avx2> {
            // SAFETY: the token proves AVX2.
            unsafe {
                let (a, b) = (_mm256_castps_si256(a.into()), _mm256_castps_si256(b.into()));
                let flipped = _mm256_xor_si256(a, _mm256_cmpgt_epi8(_mm256_setzero_si256(), b));
                let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(b), flipped);
                let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(sums.into()), fours))
                    .simd_into(self.0)
            }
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

    /// # Safety
    /// As for [`dot_pairs`].
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn narrow(mut first: __m512, second: __m512) -> __m512 {
        // SAFETY: as above.
        unsafe {
            std::arch::asm!(
                "vcvtne2ps2bf16 {first}, {second}, {first}",
                first = inout(zmm_reg) first,
                second = in(zmm_reg) second,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        first
    }
}
