//! Divergence, and the instructions that lanes execute together.

use atumpan_emulator::{Launch, Memory, Module};

use crate::{assert_gives, launch};

#[test]
fn lanes_reconverge_after_loops_of_their_own_lengths() {
    let body = "mov.u32 %x0, 0;
        LOOP: setp.ge.u32 %p0, %x0, %t; @%p0 bra DONE;
        add.u32 %r, %r, %x0; add.u32 %x0, %x0, 1; bra.uni LOOP;
        DONE: activemask.b32 %x1; popc.b32 %x1, %x1; mad.lo.u32 %r, %x1, 1000, %r;";
    assert_gives(40, body, |t| (0..t).sum::<u32>() + if t < 32 { 32_000 } else { 8000 });
}

#[test]
fn a_shuffle_waits_for_a_branch_that_is_later_in_the_text() {
    let body = "and.b32 %x0, %t, 1; setp.eq.u32 %p0, %x0, 1; @%p0 bra ODD;
        JOIN: shfl.sync.bfly.b32 %r, %r, 1, 31, -1; bra END;
        ODD: activemask.b32 %r; bra JOIN;
        END:";
    assert_gives(32, body, |t| if t % 2 == 0 { 0xaaaa_aaaa } else { 0 });
}

#[test]
fn shuffles() {
    assert_gives(64, "shfl.sync.up.b32 %r, %t, 3, 0, -1;", |t| if t % 32 < 3 { t } else { t - 3 });
    assert_gives(64, "shfl.sync.down.b32 %r, %t, 3, 31, -1;", |t| if t % 32 > 28 { t } else { t + 3 });
    assert_gives(64, "shfl.sync.bfly.b32 %r, %t, 5, 31, -1;", |t| t ^ 5);
    assert_gives(64, "shfl.sync.idx.b32 %r, %t, 37, 31, -1;", |t| t / 32 * 32 + 5);
    // In segments of 8 lanes.
    assert_gives(32, "shfl.sync.idx.b32 %r, %t, 2, 0x181f, -1;", |t| t / 8 * 8 + 2);
    assert_gives(32, "shfl.sync.up.b32 %x0|%p0, %t, 2, 0x1800, -1; selp.u32 %r, %x0, 99, %p0;", |t| {
        if t % 8 < 2 { 99 } else { t - 2 }
    });
}

#[test]
fn votes_and_reductions() {
    let low = |rest: &str| format!("setp.lt.u32 %p0, %t, 36; {rest}");
    let vote = |mode: &str| low(&format!("vote.sync.{mode}.pred %p1, %p0, -1; selp.u32 %r, 1, 0, %p1;"));
    assert_gives(96, &vote("all"), |t| (t < 32).into());
    assert_gives(96, &vote("any"), |t| (t < 64).into());
    assert_gives(96, &vote("uni"), |t| (t / 32 != 1).into());
    assert_gives(64, &low("vote.sync.ballot.b32 %r, !%p0, -1;"), |t| if t < 32 { 0 } else { !0xf });
    assert_gives(32, "redux.sync.add.u32 %r, %t, -1;", |_| 496);
    let halves = "setp.lt.u32 %p0, %t, 16; selp.b32 %x0, 0xffff, 0xffff0000, %p0;";
    assert_gives(32, &format!("{halves} redux.sync.max.s32 %r, %t, %x0;"), |t| t | 15);
    assert_gives(32, "mov.u32 %r, %lanemask_lt;", |t| (1 << t) - 1);
}

#[test]
fn atomics_count_every_thread_of_every_block() {
    let (mut tickets, _) = launch(3, 50, "atom.global.add.u32 %r, [%in], 1;").unwrap();
    tickets.sort();
    assert_eq!(tickets, Vec::from_iter(100..150));
}

#[test]
fn ldmatrix_spreads_rows_or_columns() {
    // Element i of the four matrices holds i.
    let load = |modifier| {
        format!(
            "mad.lo.u32 %x0, %t, 0x20002, 0x10000; st.shared.u32 [%slot], %x0; bar.sync 0;
            mov.u32 %x0, tile; mad.lo.u32 %x0, %laneid, 16, %x0;
            ldmatrix.sync.aligned.m8n8.x4{modifier}.shared.b16 {{%x1, %x2, %r, %x3}}, [%x0];"
        )
    };
    let pair = |first: u32, step: u32| (128 + first + step) << 16 | (128 + first);
    assert_gives(128, &load(""), |t| pair(t % 32 * 2, 1));
    assert_gives(128, &load(".trans"), |t| pair(t % 4 * 16 + t % 32 / 4, 8));
}

#[test]
fn mma_multiplies_by_the_identity() {
    // B is the identity, so D is A plus C. A holds 32 times the register, plus the lane.
    let body = "shr.u32 %x0, %t, 2; and.b32 %x1, %t, 3; sub.u32 %x0, %x0, %x1; sub.u32 %x0, %x0, %x1;
        shl.b32 %x0, %x0, 4; shl.b32 %x0, 0x3f80, %x0;
        cvt.rn.f32.u32 %x1, %t; add.f32 %x2, %x1, 32.0; add.f32 %x3, %x2, 32.0; add.f32 %x4, %x3, 32.0;
        cvt.rn.bf16x2.f32 %x1, %x2, %x1; cvt.rn.bf16x2.f32 %x2, %x4, %x3; mov.f32 %x3, 1000.0;
        mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32
            {%x4, %x5, %x6, %x7}, {%x1, %x2}, {%x0}, {%x3, %x3, %x3, %x3};";
    for i in 0..4 {
        assert_gives(32, &format!("{body} cvt.rni.u32.f32 %r, %x{};", 4 + i), |t| 1000 + 32 * i + t);
    }
}

#[test]
fn blocks_and_grids_have_three_axes() {
    let mut body = String::from("mov.u32 %i, 0;");
    for (index, size) in [("ctaid", "nctaid"), ("tid", "ntid")] {
        for axis in ["z", "y", "x"] {
            body += &format!(
                "mov.u32 %a, %{index}.{axis}; mov.u32 %n, %{size}.{axis}; mad.lo.u32 %i, %i, %n, %a;"
            );
        }
    }
    let ptx = format!(
        ".version 6.0 .target sm_61 .address_size 64 .entry number(.param .u64 out) {{
        .reg .u32 %i, %a, %n; .reg .u64 %at; {body}
        ld.param.u64 %at, [out]; mad.wide.u32 %at, %i, 4, %at; st.global.u32 [%at], %i; }}"
    );
    let (mut memory, mut numbers) = (Memory::default(), vec![0u32; 24 * 42]);
    let out = memory.allocate(4 * numbers.len());
    let launch = Launch { grid: [2, 3, 4], block: [7, 2, 3], shared_bytes: 0 };
    Module::parse(&ptx).unwrap().kernels()[0].run(&launch, &[out], &mut memory).unwrap();
    memory.read(out, bytemuck::cast_slice_mut(&mut numbers)).unwrap();
    assert_eq!(numbers, Vec::from_iter(0..24 * 42));
}
