//! The emulator and our kernels could share a wrong idea of a fragment layout. Triton's kernels do not.

use std::process::Command;

use atumpan_emulator::{Kernel, Launch, Memory, Module};
use half::{bf16, f16};

const TILE: usize = 32;

fn encode(file: &str, value: f32) -> Vec<u8> {
    match file {
        "product_bf16.ptx" => bf16::from_f32(value).to_le_bytes().into(),
        "product_fp16.ptx" => f16::from_f32(value).to_le_bytes().into(),
        _ => value.to_le_bytes().into(),
    }
}

fn check_product(kernel: &Kernel, file: &str, shared_bytes: u32, k: usize) {
    // Every format holds these sixteenths exactly, and an f32 holds their sums, so nothing is rounded.
    let mut rng = fastrand::Rng::with_seed(k as u64);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..TILE * k).map(|_| rng.i32(-127..128) as f32 / 16.0)));
    let mut memory = Memory::default();
    let mut arguments = Vec::from([&a, &b].map(|matrix| {
        let bytes = Vec::from_iter(matrix.iter().flat_map(|&value| encode(file, value)));
        let address = memory.allocate(bytes.len());
        memory.write(address, &bytes).unwrap();
        address
    }));
    arguments.extend([memory.allocate(4 * TILE * TILE), k as u64]);
    arguments.resize(kernel.parameter_sizes().len(), 0);

    let launch = Launch { grid: [1; 3], block: [64, 1, 1], shared_bytes };
    kernel.run(&launch, &arguments, &mut memory).unwrap_or_else(|fault| panic!("{file}, K = {k}: {fault}"));
    let mut c = vec![0f32; TILE * TILE];
    memory.read(arguments[2], bytemuck::cast_slice_mut(&mut c)).unwrap();
    let dot = |at: usize| (0..k).map(|i| a[at / TILE * k + i] * b[i * TILE + at % TILE]).sum::<f32>();
    assert_eq!(c, Vec::from_iter((0..TILE * TILE).map(dot)), "{file}, K = {k}");
}

#[test]
#[ignore = "needs ATUMPAN_PYTHON"]
fn tritons_products_are_right() {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::var_os("ATUMPAN_PYTHON").unwrap_or("python3".into()))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/python/triton_witness.py"))
        .arg(folder.path())
        .output()
        .expect("Python starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8(output.stdout).unwrap();
    assert_eq!(listing.lines().count(), 3);

    for (file, shared_bytes) in listing.lines().map(|line| line.split_once(' ').unwrap()) {
        let ptx = std::fs::read_to_string(folder.path().join(file)).unwrap();
        for witnessed in ["mma.sync", "ldmatrix", "cp.async"] {
            assert!(ptx.contains(witnessed), "{file} has no {witnessed}");
        }
        assert!(file.contains("fp32") || ptx.contains(".trans"), "{file} transposes nothing");
        let module = Module::parse(&ptx).unwrap_or_else(|fault| panic!("{file}: {fault}"));
        for k in [32, 64, 96, 160, 512] {
            check_product(module.kernel("product").unwrap(), file, shared_bytes.parse().unwrap(), k);
        }
    }
}
