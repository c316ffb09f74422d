//! Known answers of the instructions that work on one thread's registers.

use crate::assert_gives;

/// Each line is some PTX, `=>`, and the bits that it leaves in `%r`: in hexadecimal, or as an `f32`.
#[track_caller]
fn check(table: &str) {
    for (body, answer) in table.trim().lines().map(|line| line.split_once(" => ").unwrap()) {
        let bits = match answer.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
            None => answer.parse::<f32>().unwrap().to_bits(),
        };
        assert_gives(1, body, |_| bits);
    }
}

#[test]
fn integers() {
    check(
        "add.u32 %r, 0xffffffff, 3; => 0x2
        add.sat.s32 %r, 0x7fffffff, 3; => 0x7fffffff
        sub.s32 %r, 3, 010; => 0xfffffffb
        mul.lo.s32 %r, -3, 5; => 0xfffffff1
        mul.hi.u32 %r, 0xffffffff, 4; => 0x3
        mul.hi.s32 %r, -1, 4; => 0xffffffff
        mad.hi.u32 %r, 0x80000000, 6, 1; => 0x4
        mul.wide.s16 %r, -2, 3; => 0xfffffffa
        mul.wide.u32 %d0, 0xffffffff, 16; mov.b64 {_, %r}, %d0; => 0xf
        mad.wide.s32 %d0, -1, 16, 0x500000000; mov.b64 {_, %r}, %d0; => 0x4
        mul.hi.u64 %d0, -1, -1; cvt.u32.u64 %r, %d0; => 0xfffffffe
        div.s32 %r, -7, 2; => 0xfffffffd
        div.u32 %r, -7, 2; => 0x7ffffffc
        div.s32 %r, 0x80000000, -1; => 0x80000000
        rem.s32 %r, -7, 2; => 0xffffffff
        min.s32 %r, -1, 1; => 0xffffffff
        min.u32 %r, -1, 1; => 0x1
        max.s16 %h0, 0x8000, 5; cvt.u32.u16 %r, %h0; => 0x5
        abs.s32 %r, -9; => 0x9
        neg.s32 %r, 9; => 0xfffffff7",
    );
}

#[test]
fn bits() {
    check(
        "and.b32 %x0, 0b1100, 0b1010; or.b32 %x0, %x0, 1; xor.b32 %x0, %x0, 3; not.b32 %r, %x0; => 0xfffffff5
        shl.b32 %r, 1, 32; => 0x0
        shr.s32 %r, -8, 100; => 0xffffffff
        shr.u32 %r, -8, 28; => 0xf
        not.b16 %h0, 0; shr.u16 %h0, %h0, 8; cvt.u32.u16 %r, %h0; => 0xff
        shl.b64 %d0, 3, 31; mov.b64 {%x0, %r}, %d0; => 0x1
        shf.l.wrap.b32 %r, 0xab000000, 0x12345678, 40; => 0x345678ab
        shf.r.clamp.b32 %r, 1, 2, 40; => 0x2
        bfe.u32 %r, 0x12345678, 8, 12; => 0x456
        bfe.s32 %r, 0x00000f00, 8, 4; => 0xffffffff
        bfe.s32 %r, 0x80000000, 28, 8; => 0xfffffff8
        bfi.b32 %r, 0xfab, 0x12345678, 8, 8; => 0x1234ab78
        prmt.b32 %r, 0x33221180, 0x77665544, 0x8740; => 0xff774480
        lop3.b32 %r, 0xf0, 0xcc, 0xaa, 0x1a; => 0x1a
        popc.b64 %r, -1; => 0x40
        clz.b32 %r, 0x00010000; => 0xf
        brev.b32 %r, 0x00000003; => 0xc0000000
        bfind.u32 %r, 0; => 0xffffffff
        bfind.s32 %r, -5; => 0x2
        bfind.shiftamt.u32 %r, 0x100; => 0x17
        mov.b16 %h0, 1; mov.b16 %h1, 2; mov.b32 %r, {%h0, %h1}; => 0x00020001
        mov.b32 {%h0, %h1}, 0x12345678; cvt.u32.u16 %r, %h1; => 0x1234",
    );
}

#[test]
fn floats() {
    check(
        "add.f32 %r, 1.5, 0f40000000; => 3.5
        sub.rn.f32 %r, 1.5, 2.5e-1; => 1.25
        add.rp.f32 %r, 1.0, 1e-10; => 0x3f800001
        add.rz.f32 %r, 1.0, -1e-10; => 0x3f7fffff
        add.sat.f32 %r, 1.5, 1.5; => 1
        fma.rn.f32 %r, 0f3f800001, 0f3f800001, 0fbf800002; => 0x28800000
        mul.f32 %r, 0f00800000, 0.5; => 0x00400000
        mul.ftz.f32 %r, 0f80800000, 0.5; => 0x80000000
        mul.ftz.f32 %r, 0f00400000, 4.0; => 0
        div.rn.f32 %r, 1.0, 3.0; => 0x3eaaaaab
        div.full.f32 %r, 1.0, 0.0; => inf
        min.f32 %r, 0f7fc00000, 2.0; => 2
        max.f32 %r, 2.0, 0f7fc00000; => 2
        max.NaN.f32 %r, 2.0, 0f7fffffff; => 0x7fffffff
        min.f32 %r, 0.0, 0f80000000; => -0
        max.f32 %r, 0f80000000, 0.0; => 0
        copysign.f32 %r, -1.0, 3.0; => -3
        abs.f32 %x0, -2.0; neg.f32 %r, %x0; => -2
        rcp.approx.ftz.f32 %r, 4.0; => 0.25
        sqrt.rn.f32 %r, 9.0; => 3
        rsqrt.approx.f32 %r, 16.0; => 0.25
        ex2.approx.f32 %r, -130.0; => 0x00080000
        ex2.approx.ftz.f32 %r, -130.0; => 0
        lg2.approx.f32 %r, 8.0; => 3
        sin.approx.f32 %r, 1.5707964; => 1
        cos.approx.f32 %r, 3.1415927; => -1
        tanh.approx.f32 %r, -20.0; => -1
        add.f64 %d0, 1e10, 0d3FF0000000000000; sub.f64 %d0, %d0, 1e10; cvt.rn.f32.f64 %r, %d0; => 1
        mov.b32 %x0, 0x40003c00; fma.rn.f16x2 %r, %x0, %x0, %x0; => 0x46004000
        mov.b32 %x0, 0xc0003f80; max.bf16x2 %r, %x0, %r; => 0x00003f80",
    );
}

#[test]
fn conversions() {
    check(
        "cvt.rni.s32.f32 %r, 2.5; => 0x2
        cvt.rzi.s32.f32 %r, -2.7; => 0xfffffffe
        cvt.rmi.s32.f32 %r, -2.1; => 0xfffffffd
        cvt.rpi.f32.f32 %r, 2.1; => 3
        cvt.rzi.u32.f32 %r, -5.0; => 0x0
        cvt.rzi.s32.f32 %r, 1e20; => 0x7fffffff
        cvt.rzi.s32.f32 %r, 0f7fc00000; => 0x0
        cvt.sat.f32.f32 %r, 0f7fc00000; => 0
        cvt.rn.f32.s32 %r, -16777219; => -16777220
        cvt.rz.f32.u32 %r, 0xffffffff; => 0x4f7fffff
        cvt.rn.f32.u64 %r, 0x8000008000000001; => 0x5f000001
        cvt.s32.s8 %r, 0x180; => 0xffffff80
        cvt.sat.u8.s32 %r, 300; => 0xff
        cvt.s64.s32 %d0, -1; mov.b64 {_, %r}, %d0; => 0xffffffff
        cvt.u64.u32 %d0, -1; mov.b64 {_, %r}, %d0; => 0x0
        cvt.rn.bf16x2.f32 %r, 0f3f808000, 0f3f818000; => 0x3f803f82
        cvt.rz.bf16x2.f32 %r, 0f3f80ffff, 0fff7fffff; => 0x3f80ff7f
        cvt.rn.relu.f16x2.f32 %r, -1.0, 2.0; => 0x00004000
        cvt.rn.f16x2.f32 %r, 65520.0, 65519.0; => 0x7c007bff
        cvt.rn.f16x2.f32 %r, 0f33000000, 0f33000001; => 0x00000001
        cvt.rn.bf16.f32 %h0, 0f7f800001; cvt.u32.u16 %r, %h0; => 0x7fff
        cvt.rn.f16.f32 %h0, 0.1; cvt.f32.f16 %r, %h0; => 0.099975586
        cvt.rn.bf16.f32 %h0, 0.1; cvt.f32.bf16 %r, %h0; => 0.100097656
        cvt.rna.tf32.f32 %r, 0f3f801000; => 0x3f802000",
    );
}

#[test]
fn predicates() {
    let (holds, fails) = (
        "setp.lt.s32 %p0, -1, 1;
        setp.hs.u32 %p0, -1, 1;
        setp.gt.u64 %p0, 0x100000000, 1;
        setp.neu.f32 %p0, 0f7fc00000, 1.0;
        setp.nan.f64 %p0, 1.0, 0d7ff8000000000000;
        setp.eq.ftz.f32 %p0, 0f00000001, 0.0;
        setp.eq.b32 %p1, 1, 2; setp.le.and.f32 %p0, 1.0, 1.0, !%p1;
        setp.eq.b32 %p1, 1, 2; not.pred %p2, %p1; xor.pred %p0, %p1, %p2;
        testp.subnormal.f32 %p0, 0f00000001;",
        "setp.lt.u32 %p0, -1, 1;
        setp.ne.f32 %p0, 0f7fc00000, 1.0;
        setp.geu.f32 %p0, 0.5, 1.0;
        setp.eq.f32 %p0, 0f00000001, 0.0;
        setp.eq.b32 %p1, 1, 2; mov.pred %p2, 1; and.pred %p0, %p1, %p2;
        testp.finite.f32 %p0, 0f7f800000;",
    );
    for (lines, expected) in [(holds, 5), (fails, 8)] {
        for line in lines.lines() {
            let uses = "selp.u32 %r, 1, 0, %p0; @%p0 add.u32 %r, %r, 4; @!%p0 add.u32 %r, %r, 8;";
            assert_gives(1, &format!("{line} {uses}"), |_| expected);
        }
    }
}

#[test]
fn loads_and_stores() {
    check(
        "ld.global.nc.v4.u32 {%x0, %x1, %r, %x2}, [%in+32]; => 0xa
        add.u64 %d0, %in, 40; ld.global.ca.L2::128B.b32 %r, [%d0+-4]; => 0x9
        ld.global.s8 %r, [%in+1020]; => 0xffffffff
        ld.global.u8 %r, [%in+1020]; => 0xff
        ld.global.v2.u64 {%d0, %d1}, [%in]; mov.b64 {_, %r}, %d1; => 0x3
        st.shared.v2.b16 [tile+4], {1, 2}; ld.shared.b32 %r, [%slot+4]; => 0x00020001
        cvta.shared.u64 %d0, tile; st.u32 [%d0+8], 7; ld.shared.u32 %r, [tile+8]; => 0x7
        ld.u32 %r, [%in+12]; => 0x3
        { .reg .b32 %r; mov.u32 %r, 1; } add.u32 %r, %r, 2; => 0x2
        atom.global.cas.b32 %x0, [%in+4], 1, 9; atom.global.cas.b32 %x0, [%in+4], 1, 5; ld.u32 %r, [%in+4]; => 0x9
        atom.global.exch.b32 %r, [%in+4], 5; => 0x1
        red.global.min.s32 [%in], -4; red.global.max.u32 [%in], 9; ld.u32 %r, [%in]; => 0xfffffffc
        atom.global.inc.u32 %x0, [%in+8], 2; ld.u32 %r, [%in+8]; => 0x0
        red.global.add.f32 [%in], 1.5; red.global.add.f32 [%in], 2.0; ld.f32 %r, [%in]; => 3.5
        cp.async.ca.shared.global [tile], [%in+1032], 8, 1; cp.async.wait_all; ld.shared.u32 %r, [tile]; => 0x2
        cp.async.cg.shared.global [tile], [0], 16, 0; cp.async.wait_all; ld.shared.u32 %r, [tile+12]; => 0x0",
    );
}
