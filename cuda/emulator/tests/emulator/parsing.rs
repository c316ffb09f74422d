//! What is not PTX, or not PTX for the module's target, is refused with its line.

use atumpan_emulator::{FaultKind, Module};

use crate::module;

#[test]
fn mistakes_are_named() {
    for (body, clue) in [
        ("frobnicate.u32 %r;", "unknown instruction `frobnicate.u32`"),
        ("add.fast.u32 %r, 1, 2;", "unknown modifier `.fast`"),
        ("add.u32 %r, 1;", "too few"),
        ("add.u32 %r, 1, 2, 3;", "too many"),
        ("add.u32 %r, %x8, 1;", "`%x8` is not declared"),
        ("add.u32 %r, %d0, 1;", "`%d0` holds 64 bits"),
        ("add.f32 %r, %r, 1;", "does not suit"),
        ("mul.u32 %r, 1, 2;", "`.lo`"),
        ("fma.f32 %r, %r, %r, %r;", "a rounding"),
        ("cvt.f32.u32 %r, %r;", "a rounding"),
        ("mov.u32 %tid.x, 1;", "a register to write"),
        ("@%r ret;", "a predicate"),
        ("ld.global.u32 %r, [%r];", "takes 64 bits"),
        ("ld.param.u64 %d0, [in+4];", "outside `in`"),
        ("cp.async.cg.shared.global [%slot], [%in], 4;", "a size of 16"),
        ("bra NOWHERE;", "no label `NOWHERE`"),
        ("A: A:", "declared twice"),
        (".local .b32 spill[4];", "not supported"),
        ("add.u32 %r, 1, 2", "expected `;`"),
    ] {
        let fault = Module::parse(&module(body)).expect_err(body);
        assert!(fault.to_string().contains(clue), "{fault}");
        assert_eq!((fault.kind, fault.line), (FaultKind::Parse, Some(17)), "{fault}");
    }
}

/// Instructions, each with the oldest target and version that have it.
const INTRODUCED: [(&str, u32, &str); 13] = [
    ("shfl.sync.bfly.b32 %r, %r, 1, 31, -1;", 61, "6.0"),
    ("bar.warp.sync -1;", 61, "6.0"),
    ("activemask.b32 %r;", 61, "6.2"),
    ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [tile];", 75, "6.5"),
    (
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r,%x1,%x2,%x3}, {%r,%r}, {%r}, {%r,%r,%r,%r};",
        75,
        "6.5",
    ),
    (
        "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%r,%x1,%x2,%x3}, {%r,%r}, {%r}, {%r,%r,%r,%r};",
        80,
        "7.0",
    ),
    ("tanh.approx.f32 %r, %r;", 75, "7.0"),
    ("cp.async.wait_all;", 80, "7.0"),
    ("cvt.rn.bf16x2.f32 %r, %r, %r;", 80, "7.0"),
    ("cvt.f32.bf16 %r, %h0;", 80, "7.1"),
    ("max.NaN.f32 %r, %r, %r;", 80, "7.0"),
    ("redux.sync.add.u32 %r, %r, -1;", 80, "7.0"),
    ("add.bf16 %h0, %h0, %h0;", 90, "7.8"),
];

/// Each instruction in a module of each target and version, and whether that has it.
fn modules() -> impl Iterator<Item = (String, bool)> {
    let headers = [(61, "5.0"), (61, "6.0"), (61, "7.8"), (75, "6.3"), (75, "6.5"), (75, "7.8")];
    let headers = headers.into_iter().chain([(80, "7.0"), (80, "7.1"), (90, "7.8")]);
    headers.flat_map(|(target, version)| {
        INTRODUCED.map(|(body, oldest_target, oldest_version)| {
            let ptx = module(body).replace("7.8", version).replace("sm_90", &format!("sm_{target}"));
            (ptx, target >= oldest_target && version >= oldest_version)
        })
    })
}

#[test]
fn an_instruction_needs_its_target_and_version() {
    for (ptx, exists) in modules() {
        match Module::parse(&ptx) {
            Ok(_) => assert!(exists, "{ptx}"),
            Err(fault) => assert!(!exists && fault.to_string().contains("` needs ."), "{fault}"),
        }
    }
}

#[test]
#[ignore = "needs ATUMPAN_PTXAS"]
fn the_assembler_agrees_about_targets_and_versions() {
    let folder = tempfile::tempdir().unwrap();
    for (ptx, exists) in modules() {
        std::fs::write(folder.path().join("test.ptx"), &ptx).unwrap();
        let mut ptxas =
            std::process::Command::new(std::env::var_os("ATUMPAN_PTXAS").unwrap_or("ptxas".into()));
        let output =
            ptxas.current_dir(&folder).args(["-arch=sm_90", "test.ptx"]).output().expect("ptxas starts");
        assert_eq!(output.status.success(), exists, "{ptx}\n{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn damaged_text_never_panics() {
    let ptx = module(&String::from_iter(INTRODUCED.map(|(body, ..)| body)));
    let marks = Vec::from_iter("{}[]()<>,;:.%@!|-+\"/*0189xé \n".chars());
    let mut rng = fastrand::Rng::with_seed(0);
    let mut refused = 0;
    for _ in 0..2000 {
        let (at, mark) = (rng.usize(..ptx.len()), marks[rng.usize(..marks.len())]);
        let rest = if rng.u8(..8) == 0 { "" } else { &ptx[at + rng.usize(0..2)..] };
        refused += usize::from(Module::parse(&format!("{}{mark}{rest}", &ptx[..at])).is_err());
    }
    assert!(refused > 1000);
}
