//! The instruction sets of this processor.

use fearless_simd::Level;

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    pub(super) level: Level,
}

impl Isa {
    /// Each set that kernels are compiled for and that this processor has, widest first.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let levels = {
            let best = Level::new();
            [
                best.as_avx512().map(Level::Avx512),
                best.as_avx2().map(Level::Avx2),
                best.as_sse2().map(Level::Sse2),
            ]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [Some(Level::new())];
        levels.into_iter().flatten().map(|level| Self { level }).collect()
    }

    /// The widest set.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Whether it multiplies bf16 directly, as AVX-512 does on some processors.
    pub fn has_bf16(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if matches!(self.level, Level::Avx512(_)) {
            return std::arch::is_x86_feature_detected!("avx512bf16");
        }
        false
    }
}

impl std::fmt::Display for Isa {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self.level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            #[allow(unreachable_patterns, reason = "aarch64 always has NEON")]
            _ => "baseline",
        })
    }
}

/// Compiles `$body` once for each instruction set, and runs the copy for `$isa`.
///
/// Only code that is inlined into `$body` gets the instructions, hence `#[inline(always)]` on kernels.
macro_rules! vectorized {
    // For an `$isa` that is neither AVX-512 nor AVX2.
    (@baseline $isa:expr, $simd:pat => $body:expr) => {
        match $isa.level {
            #[cfg(target_arch = "x86_64")]
            level => vectorized!(@ level.as_sse2().expect("x86-64 has SSE2"), $simd => $body),
            #[cfg(not(target_arch = "x86_64"))]
            level => fearless_simd::dispatch!(level, token => { let $simd = token; $body }),
        }
    };
    (@ $token:expr, $simd:pat => $body:expr) => {
        fearless_simd::Simd::vectorize($token, #[inline(always)] || { let $simd = $token; $body })
    };
    ($isa:expr, $simd:pat => $body:expr) => {
        match $isa.level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512(token) => vectorized!(@ token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2(token) => vectorized!(@ token, $simd => $body),
            _ => vectorized!(@baseline $isa, $simd => $body),
        }
    };
}
pub(super) use vectorized;
