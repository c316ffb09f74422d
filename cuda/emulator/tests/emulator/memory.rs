//! The host's view of memory, and of launches.

use atumpan_emulator::FaultKind::{self, OutOfBounds, UseAfterFree};
use atumpan_emulator::{Launch, Memory, Module};

use crate::module;

#[test]
fn copies_carry_what_is_unwritten() {
    let mut memory = Memory::default();
    let [from, to] = [8, 8].map(|bytes| memory.allocate(bytes));
    memory.write(from, &[1, 2, 3]).unwrap();
    memory.write(to, &[9; 8]).unwrap();
    memory.copy(from, to + 1, 4).unwrap();
    let mut bytes = [0; 4];
    memory.read(to, &mut bytes).unwrap();
    assert_eq!(bytes, [9, 1, 2, 3]);
    let fault = memory.read(to, &mut [0; 8]).unwrap_err();
    assert!(fault.to_string().starts_with("an unwritten output: 1 bytes at offset 4"), "{fault}");
    assert_eq!(memory.copy(from, to + 1, 8).unwrap_err().kind, OutOfBounds);
}

#[test]
fn freed_addresses_stay_dead() {
    let mut memory = Memory::default();
    let old = memory.allocate(256);
    assert_eq!(memory.free(old + 4).unwrap_err().kind, OutOfBounds);
    memory.free(old).unwrap();
    let new = memory.allocate(256);
    assert!(new != old && new.is_multiple_of(256));
    assert_eq!(memory.free(old).unwrap_err().kind, UseAfterFree);

    let module = Module::parse(&module("")).unwrap();
    let launch = Launch { grid: [1; 3], block: [1; 3], shared_bytes: 0 };
    assert_eq!(module.kernels()[0].run(&launch, &[new, old], &mut memory).unwrap_err().kind, UseAfterFree);
    module.kernels()[0].run(&launch, &[old, new], &mut memory).unwrap();
}

#[test]
fn a_launch_must_suit_its_kernel() {
    let ptx = ".version 6.0 .target sm_61 .address_size 64 .extern .shared .align 4 .b8 rest[];
        .entry k(.param .u64 .ptr .global .align 16 a, .param .f32 b) .maxntid 16, 4 {
            .shared .b8 odd[3]; .shared .f64 even[2];
            st.shared.u8 [odd], 0; st.shared.f64 [even], 0.0; st.shared.u32 [rest+4], 0;
        }";
    let module = Module::parse(ptx).unwrap();
    let kernel = module.kernel("k").unwrap();
    assert_eq!((module.version(), module.target()), ((6, 0), 61));
    assert_eq!(kernel.parameter_sizes(), [8, 4]);
    assert_eq!((kernel.most_threads(), kernel.static_shared_bytes()), (Some(64), 24));

    let good = Launch { grid: [1; 3], block: [1; 3], shared_bytes: 8 };
    let fault =
        |launch, arguments| kernel.run(&launch, arguments, &mut Memory::default()).err().map(|f| f.kind);
    assert_eq!(fault(good, &[0, 0]), None);
    assert_eq!(fault(good, &[0]), Some(FaultKind::Launch));
    assert_eq!(fault(Launch { shared_bytes: 7, ..good }, &[0, 0]), Some(OutOfBounds));
    for bad in [
        Launch { block: [65, 1, 1], ..good },
        Launch { grid: [1, 0, 1], ..good },
        Launch { grid: [1, 65536, 1], ..good },
        Launch { shared_bytes: u32::MAX, ..good },
    ] {
        assert_eq!(fault(bad, &[0, 0]), Some(FaultKind::Launch), "{bad:?}");
    }
}
