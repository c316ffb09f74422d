//! The counts of known patterns.

use atumpan_emulator::LineCounts;

use crate::launch;

/// The counts of one warp's `access`, where `%x0` and `%d0` are `stride` bytes apart in neighbouring lanes.
fn cost(stride: u32, access: &str) -> LineCounts {
    let fill = String::from_iter((0..32).map(|row| format!("st.shared.u32 [%slot+{}], 0; ", 128 * row)));
    let body = format!(
        "{fill} bar.sync 0; mov.u32 %x0, tile; mad.lo.u32 %x0, %t, {stride}, %x0; \
        mad.wide.u32 %d0, %t, {stride}, %in;\n{access}"
    );
    let (_, counts) = launch(1, 32, &body).unwrap();
    *counts.lines.iter().find(|counts| counts.line == 18).unwrap()
}

#[test]
fn bank_conflicts() {
    let (word, pair) = ("ld.shared.u32 %r, [%x0];", "ld.shared.u64 %d1, [%x0];");
    let quad = "ld.shared.v4.u32 {%x1, %x2, %x3, %x4}, [%x0];";
    let matrices = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%x1, %x2, %x3, %x4}, [%x0];";
    let swizzled = format!("and.b32 %x1, %t, 7; mad.lo.u32 %x0, %x1, 16, %x0; {matrices}");
    let copy = "cp.async.cg.shared.global [%x0], [%in], 16;";
    for (stride, access, conflicts) in [
        (0, word, 0),
        (4, word, 0),
        (8, word, 1),
        (124, word, 0),
        (128, word, 31),
        (1, "ld.shared.u8 %r, [%x0];", 0),
        (128, "and.b32 %x0, %x0, 0xfff00; ld.shared.u32 %r, [%x0];", 15),
        (128, "setp.lt.u32 %p0, %t, 3; @%p0 st.shared.u32 [%x0], 1;", 2),
        (8, pair, 0),
        (16, pair, 2),
        (16, quad, 0),
        (32, quad, 4),
        (128, matrices, 28),
        (128, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [%x0];", 7),
        (80, matrices, 0),
        (128, &swizzled, 0),
        (16, copy, 0),
        (64, copy, 12),
    ] {
        assert_eq!(cost(stride, access).bank_conflicts, conflicts, "{access} at a stride of {stride}");
    }
}

#[test]
fn global_transactions() {
    let word = "ld.global.u32 %r, [%d0];";
    for (stride, access, sectors) in [
        (0, word, 1),
        (4, word, 4),
        (4, "st.global.u32 [%d0+4], 0;", 5),
        (4, "xor.b64 %d0, %d0, 36; ld.global.u32 %r, [%d0];", 4),
        (32, word, 32),
        (16, "cp.async.cg.shared.global [%x0], [%d0], 16;", 16),
        (16, "cp.async.cg.shared.global [%x0], [%d0], 16, 0;", 0),
    ] {
        assert_eq!(cost(stride, access).global_transactions, sectors, "{access} at a stride of {stride}");
    }
}

#[test]
fn totals_cover_every_warp_of_every_block() {
    let (_, counts) =
        launch(3, 64, "LOOP: add.u32 %r, %r, 1; setp.lt.u32 %p0, %r, 10; @%p0 bra LOOP;").unwrap();
    // Around the loop are 9 instructions, and the implied `ret`.
    assert_eq!((counts.instructions, counts.global_transactions), (6 * (10 + 30), 6 * 4));
    assert_eq!(counts.lines.iter().find(|counts| counts.line == 17).unwrap().executions, 6 * 30);
}
