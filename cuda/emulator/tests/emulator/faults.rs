//! Each kind of fault is caught where it happens, and its mended kernel passes.

use atumpan_emulator::FaultKind::{self, *};

use crate::launch;

/// `body` has a `?`. With `broken` there, a block of 64 threads must fail with `kind`, in a message that holds
/// `clue`. With `mended` there, it must pass.
#[track_caller]
fn check(body: &str, [broken, mended]: [&str; 2], kind: FaultKind, clue: &str) {
    let fault = launch(1, 64, &body.replace('?', broken)).expect_err("the fault is missed");
    assert!(fault.kind == kind && fault.to_string().contains(clue), "{:?}: {fault}", fault.kind);
    if let Err(fault) = launch(1, 64, &body.replace('?', mended)) {
        panic!("the mended kernel fails: {fault}");
    }
}

const BARRIER: [&str; 2] = ["", "bar.sync 0;"];

#[test]
fn a_message_names_the_whole_place() {
    let fault =
        launch(2, 64, "mad.wide.u32 %d0, %ctaid.x, 3844, %mine;\nld.global.u32 %x0, [%d0];").unwrap_err();
    let lines = Vec::from_iter(fault.to_string().lines().map(String::from));
    assert!(lines[0].starts_with("out of bounds: 4 bytes at offset 4096 of the 4096 allocated"), "{fault}");
    assert_eq!(lines[1], "  in kernel test, block [1, 0, 0], thread [63, 0, 0]");
    assert_eq!(lines[2], "  at PTX line 18: ld.global.u32 %x0, [%d0];");
}

#[test]
fn bounds() {
    check("ld.global.u32 %r, [%mine+?];", ["3844", "3840"], OutOfBounds, "thread [63,");
    check("st.global.u32 [%mine+?], 1;", ["-4", "0"], OutOfBounds, "offset -4");
    check("ld.global.u32 %r, [?];", ["0", "%in"], OutOfBounds, "no allocation");
    check("st.shared.u32 [%slot+?], 1;", ["3844", "3840"], OutOfBounds, "offset 4096 of a shared array");
    check("st.shared.u32 [%slot+?], 1;", ["-4", "0"], OutOfBounds, "offset -4 of a shared array");
    check("st.shared.u32 [%slot+?], 1;", ["1000000", "0"], OutOfBounds, "shared array");
    check("cp.async.ca.shared.global [%slot], [%mine], 4, ?;", ["5", "4"], OutOfBounds, "5 bytes");
    let two_arrays = ".shared .b32 next[64]; mov.u32 %x0, next; st.shared.u32 [%slot+?], 1;";
    check(two_arrays, ["4096", "0"], OutOfBounds, "thread [0,");
}

#[test]
fn alignment() {
    check("ld.global.v2.u32 {%r, %x0}, [?];", ["%mine", "%in"], Misaligned, "thread [1,");
    check("st.shared.u32 [%slot+?], 1;", ["2", "4"], Misaligned, "4 bytes");
    check("cp.async.ca.shared.global [%slot], [%mine], ?;", ["8", "4"], Misaligned, "8 bytes");
}

#[test]
fn uninitialised_reads() {
    check("ld.global.u32 %r, [?];", ["%out", "%in"], Uninitialised, "offset 0");
    check("st.shared.? [%slot], 1; ld.shared.u32 %r, [%slot];", ["u16", "u32"], Uninitialised, "offset 2");
    let partly = "setp.ne.u32 %p0, %t, ?; @%p0 mov.u32 %x0, 1; mov.u32 %r, %x0;";
    check(partly, ["41", "64"], Uninitialised, "`%x0`\n  in kernel test, block [0, 0, 0], thread [41,");
    check("? @%p0 mov.u32 %r, 1;", ["", "mov.pred %p0, 0;"], Uninitialised, "`%p0`");
}

#[test]
fn a_block_inherits_nothing_from_the_one_before() {
    let first_only =
        |rest: &str| launch(2, 1, &format!("setp.eq.u32 %p0, %ctaid.x, 0; @%p0 {rest}")).unwrap_err();
    for fault in [
        first_only("st.shared.u32 [tile], 1; ld.shared.u32 %r, [tile];"),
        first_only("mov.u32 %x0, 1; mov.u32 %r, %x0;"),
    ] {
        assert_eq!((fault.kind, fault.block), (Uninitialised, Some([1, 0, 0])));
    }
}

#[test]
fn races_between_warps() {
    let (write, first) = ("st.shared.u32 [%slot], %t;", "ld.shared.u32 %r, [tile];");
    check(&format!("{write} ? {first}"), BARRIER, Race, "it reads offset 0");
    check(&format!("{write} ? {first}"), ["bar.warp.sync -1;", "bar.sync 0;"], Race, "thread [32,");
    check(&format!("{write} bar.sync 0; {first} ? {write}"), BARRIER, Race, "it writes offset 0");
    check("st.shared.u32 [?], 1;", ["tile", "%slot"], Race, "thread [0, 0, 0] wrote");
    // The first warp reads before the second writes, so the values are right on the emulator all the same.
    let early_read = "setp.lt.u32 %p0, %t, 32; @%p0 ld.shared.u32 %r, [%slot+128]; ? @!%p0";
    check(&format!("{write} bar.sync 0; {early_read} {write}"), BARRIER, Race, "[0, 0, 0] read");
    let count = "st.shared.u32 [%slot], 0; bar.sync 0; red.shared.add.u32 [tile], 1; ?";
    check(&format!("{count} {first}"), BARRIER, Race, "it reads");
}

#[test]
fn races_within_a_warp() {
    let swap = "st.shared.u32 [%slot], %t; xor.b32 %x0, %slot, 64; ? ld.shared.u32 %r, [%x0];";
    check(swap, ["", "bar.warp.sync -1;"], Race, "thread [16, 0, 0] wrote");
    let by_groups = |even: u32| {
        format!("shr.u32 %x1, {even}, %laneid; and.b32 %x1, %x1, 1; sub.u32 %x1, %x1, 1;")
            + &format!("xor.b32 %x1, %x1, {even}; bar.warp.sync %x1;")
    };
    check(swap, [&by_groups(0x0000_ffff), &by_groups(0x5555_5555)], Race, "thread [16, 0, 0] wrote");
}

#[test]
fn races_between_blocks() {
    assert_eq!(launch(2, 32, "mov.u32 %r, %ctaid.x;").unwrap_err().kind, Race);
    assert!(launch(2, 32, "mov.u32 %r, 7; red.global.add.u32 [%in], 1;").is_ok());
}

#[test]
fn divergent_barriers() {
    let some = |rest: &str| format!("setp.lt.u32 %p0, %t, ?; {rest}");
    check(&some("@%p0 bar.sync 0;"), ["32", "64"], DivergentBarrier, "32 of 64");
    check(&some("@!%p0 ret; bar.sync 0;"), ["60", "64"], DivergentBarrier, "60 of 64");
    let apart = some("@%p0 bra A; bar.sync 0; bra B; A: bar.sync 0; B:");
    check(&apart, ["5", "64"], DivergentBarrier, "of 64");
}

#[test]
fn missing_lanes() {
    let half = |rest: &str| format!("setp.lt.u32 %p0, %laneid, 16; {rest}");
    let masks = ["-1", "0xffff"];
    check(&half("@%p0 shfl.sync.bfly.b32 %r, %t, 1, 31, ?; bar.sync 0;"), masks, MissingLanes, "0x0000ffff");
    check(
        &half("@%p0 shfl.sync.bfly.b32 %r, %t, ?, 31, 0xffff;"),
        ["16", "8"],
        MissingLanes,
        "reads lane 16",
    );
    check("bar.warp.sync ?;", ["0xffff", "-1"], MissingLanes, "lane 16 is not");
    let mma =
        "? mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%x0,%x1,%x2,%x3}, {%r,%r}, {%r}, {%r,%r,%r,%r};";
    check(&half(mma), ["@%p0", ""], MissingLanes, "all 32");
    let load =
        "st.shared.u32 [%slot], 0; bar.sync 0; ? ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [tile];";
    check(&half(load), ["@%p0", ""], MissingLanes, "all 32");
}

#[test]
fn asynchronous_copies() {
    let (copy, commit) = ("cp.async.ca.shared.global [%slot], [%mine], 4;", "cp.async.commit_group;");
    let (own, wait) = ("ld.shared.u32 %r, [%slot];", "cp.async.wait_group 0;");
    check(&format!("{copy} {commit} ? bar.sync 0; {own}"), ["", wait], MissingWait, "cp.async of line 17");
    check(&format!("{copy} ? {wait} {own}"), ["", commit], MissingWait, "it reads");
    check(
        &format!("{copy} {commit} {commit} cp.async.wait_group ?; {own}"),
        ["2", "1"],
        MissingWait,
        "reads",
    );
    check(
        &format!("{copy} ? st.shared.u32 [%slot], 1;"),
        ["", "cp.async.wait_all;"],
        MissingWait,
        "it writes",
    );
    // A wait covers only the thread's own copies, so the barrier belongs after it.
    check(
        &format!("{copy} {commit} bar.sync 0; {wait} ? ld.shared.u32 %r, [tile];"),
        BARRIER,
        Race,
        "it reads",
    );
}

#[test]
fn a_kernel_that_never_ends_or_traps() {
    let count = "LOOP: add.u32 %r, %r, ?; setp.ne.u32 %p0, %r, 101; @%p0 bra LOOP;";
    check(count, ["2", "1"], NeverEnds, "LOOP");
    check("setp.eq.u32 %p0, %t, ?; @%p0 trap;", ["33", "64"], Trap, "thread [33,");
}
