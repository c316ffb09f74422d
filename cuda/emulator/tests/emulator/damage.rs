//! Damaged PTX runs, or is a fault. It never panics. `PROPTEST_CASES` makes a longer search.

use atumpan_emulator::{Launch, Memory, Module};
use fastrand::Rng;

use crate::{WORDS, module};

/// A sound statement of each family.
const STATEMENTS: &str = "add.sat.s32 %r, %t, 1; abs.s32 %r, %t; div.s64 %d0, %in, -1; mul.hi.u64 %d0, %in, %out; \
    mad.wide.s16 %r, 3, 5, %t; fma.rn.ftz.f32 %r, %t, 0f3F800000, 1.5; sqrt.rn.f64 %d0, %in; max.f16x2 %r, %t, %t; \
    ex2.approx.f32 %r, %t; copysign.f32 %r, %t, %t; xor.b32 %r, %t, 9; shr.s32 %r, %t, 40; bfe.s32 %r, %t, 3, 40; \
    bfi.b64 %d0, %in, %out, 60, 9; bfind.shiftamt.u32 %r, %t; clz.b64 %r, %in; shf.l.wrap.b32 %r, %t, %t, 33; \
    prmt.b32 %r, %t, %t, 0x89ab; lop3.b32 %r, %t, %t, %t, 0xe8; setp.lt.u32 %p0, %t, 7; testp.finite.f32 %p0, %t; \
    setp.geu.and.f32 %p0, %t, %t, !%p3; selp.b32 %r, %t, 1, %p3; mov.b64 {%r, %x0}, %in; mov.b32 %r, {%h3, %h3}; \
    cvta.shared.u64 %d0, %d3; cvt.rzi.sat.s16.f32 %h0, %t; cvt.rn.bf16x2.f32 %r, %t, %t; cvt.rn.f32.u64 %r, %in; \
    ld.global.v2.u32 {%r, %x0}, [%in+8]; ld.param.u16 %h0, [in+2]; st.shared.u32 [%slot], %t; \
    atom.global.cas.b32 %r, [%mine], 1, 2; red.shared.add.f32 [%slot], %t; cp.async.wait_group 1; membar.gl; \
    cp.async.ca.shared.global [%slot], [%mine], 4, 2; @%p3 bra TOP; bar.sync 0; bar.warp.sync -1; trap; \
    shfl.sync.down.b32 %r|%p0, %t, 1, 31, -1; vote.sync.ballot.b32 %r, %p3, -1; redux.sync.min.s32 %r, %t, -1; \
    ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r, %x0}, [tile]; .reg .b32 %y<9>; \
    .shared .align 4 .b8 more[16][2]; ld.shared.u8 %r, [more+1]; \
    mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r,%x0,%x1,%x2}, {%t,%t}, {%t}, {%t,%t,%t,%t};";
const SET_UP: &str = "mov.b16 %h3, 7; mov.b64 %d3, 16; setp.eq.u32 %p3, %t, 99; st.shared.u32 [%slot], %t; \
    bar.sync 0; TOP:";
/// Words that can take each other's place, so that much of the damaged text still gets past the parser.
const KINDS: [&str; 3] = [
    "pred b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 tf32 f32 f64 f16x2 bf16x2",
    "0 1 3 31 32 64 255 65536 2147483648 4294967295 4294967296 9223372036854775807 9223372036854775808 \
     18446744073709551615 0f7FC00000 0fFF800000 1e999",
    "%r %t %slot %in %d3 %h3 %p3 %x7 %laneid tile more in _",
];

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '%'
}

/// Replaces a word with one of its kind, with any other, with itself twice, or with a mark.
fn damage(text: &str, rng: &mut Rng) -> String {
    let words = |text| Vec::from_iter(str::split(text, |c| !is_in_word(c)).filter(|word| !word.is_empty()));
    let Some(word) = rng.choice(words(text)) else { return text.into() };
    let kind = KINDS.iter().find(|kind| kind.split(' ').any(|known| known == word));
    let kind = kind.or(word.starts_with(|c: char| c.is_ascii_digit()).then_some(&KINDS[1]));
    let new = match (rng.u8(..8), kind) {
        (0, _) => rng.choice(Vec::from_iter("{}[]()<>,;:.%@!|-+\"/*é \n".chars())).unwrap().into(),
        (1, _) => format!("{word}{}{word}", if rng.bool() { "." } else { "," }),
        (3.., Some(kind)) => rng.choice(Vec::from_iter(kind.split(' '))).unwrap().into(),
        _ => rng.choice(words(STATEMENTS)).unwrap().into(),
    };
    let at = word.as_ptr().addr() - text.as_ptr().addr();
    format!("{}{new}{}", &text[..at], &text[at + word.len()..])
}

/// Whether the text was a module. If so, its kernels have been run.
fn parses(ptx: &str) -> bool {
    let Ok(module) = Module::parse(ptx) else { return false };
    let mut memory = Memory::default();
    let arguments = [(); 2].map(|()| memory.allocate(4 * WORDS as usize));
    memory.write(arguments[0], &[0x81; 4 * WORDS as usize]).unwrap();
    for kernel in module.kernels() {
        let launch = Launch { grid: [1, 1, 1], block: [32, 1, 1], shared_bytes: 0 };
        let _ = kernel.with_budget(200).run(&launch, &arguments, &mut memory);
    }
    true
}

#[test]
fn damaged_statements_never_panic() {
    let statements = Vec::from_iter(STATEMENTS.split_inclusive(';'));
    Module::parse(&module(&format!("{SET_UP} {STATEMENTS}"))).unwrap();
    let (mut rng, mut parsed) = (Rng::with_seed(0), 0);
    let cases = std::env::var("PROPTEST_CASES").map_or(30_000, |cases| cases.parse().unwrap());
    for _ in 0..cases {
        let first = rng.usize(..statements.len());
        let mut body = statements[first..].iter().take(rng.usize(1..3)).copied().collect::<String>();
        for _ in 0..rng.usize(1..4) {
            body = damage(&body, &mut rng);
        }
        let mut ptx = module(&format!("{SET_UP} {body}"));
        if rng.u8(..8) == 0 {
            ptx = damage(&ptx, &mut rng);
        }
        parsed += usize::from(std::panic::catch_unwind(|| parses(&ptx)).expect(&ptx));
    }
    assert!((cases / 20..cases / 2).contains(&parsed), "{parsed} of {cases}");
}
