//! What goes wrong, and how it is told.

use atumpan_tensor::{Error, Precision};

use super::*;

fn idle(threads: u32, shared_bytes: u32) -> Program {
    Program::build("idle", Target::Sm61, threads, || _ = shared::<u32>(shared_bytes / 4))
}

#[test]
fn the_first_fault_skips_launches_until_a_wait_returns_it() {
    for device in devices() {
        let (one, out) = (number(1.0, &device), number(0.0, &device));
        let derive = || gpu(&device).derived(&one, || add(&one, 1.0));
        gpu(&device).launch_program(&idle(32, 0), [1, 65_536, 1], &[]);
        gpu(&device).launch_program(&idle(2048, 0), [1; 3], &[]);
        add_into(&one, 1.0, &out);
        derive();
        assert_says(out.to_vec::<f32>(), &["idle", "[1, 65536, 1]", "65535"]);
        assert_eq!((value(&out), value(&derive())), (0.0, 2.0));
    }
}

#[test]
fn a_launch_is_held_to_the_limits_of_the_card() {
    for device in devices() {
        let (gpu, x) = (gpu(&device), number(1.0, &device));
        let most = gpu.card().shared_bytes;
        gpu.launch_program(&idle(1024, most), [1; 3], &[]);
        gpu.launch_program(&idle(2048, 0), [1, 0, 1], &[]);
        device.synchronize().unwrap();

        gpu.launch_program(&idle(32, most + 4), [1; 3], &[]);
        assert_says(device.synchronize(), &["shared memory", &most.to_string()]);
        gpu.launch_program(&idle(2048, 0), [1; 3], &[]);
        assert_says(device.synchronize(), &["2048 threads"]);
        gpu.launch(&Add, [1; 3], &arguments![&x, &x, 1usize << 32, 0f32]);
        assert_says(device.synchronize(), &["add_term", "4294967296"]);
    }
}

#[test]
fn a_bad_id_is_returned_once_by_the_wait_of_a_download() {
    for device in devices() {
        let x = number(1.0, &device);
        report_bad_id(&device, 9);
        assert_eq!(x.to_vec::<f32>(), Err(Error::IdOutOfRange { id: 9, size: 5 }));
        assert_eq!(statistics(&device).waits, 1);

        let read_record = Program::build("read_record", Target::Sm61, 1, || {
            let seen = output::<u32>("faults").load();
            output::<f32>("out").store(seen.to::<f32>());
        });
        gpu(&device).launch_program(&read_record, [1; 3], &[Argument::Faults, (&x).into()]);
        assert_eq!(value(&x), 0.0);
    }
}

#[test]
fn ptx_that_does_not_parse_is_a_fault_at_every_launch() {
    let program = Program::build("broken", Target::Sm61, 32, || emit("frobnicate.f32"));
    for device in devices() {
        for _ in 0..2 {
            gpu(&device).launch_program(&program, [1; 3], &[]);
            assert_says(device.synchronize(), &["broken", "frobnicate"]);
        }
    }
}

#[test]
fn the_emulator_sees_where_a_tensor_ends_and_works_again_afterwards() {
    for device in crate::devices() {
        let (long, short) = (Tensor::vector(&[1f32, 2.0], &device), number(0.0, &device));
        add_into(&long, 1.0, &short);
        assert_says(device.synchronize(), &["add_term"]);
        assert!(add(&unwritten(4, &device), 1.0).to_vec::<f32>().is_err());

        gpu(&device).take_counts();
        assert_eq!(add(&long, 1.0).to_vec::<f32>().unwrap(), [2.0, 3.0]);
        assert_eq!(gpu(&device).take_counts().len(), 1);
    }
}

#[test]
#[should_panic(expected = "parameter 3 of add_term is Number(\"f32\"), but gets u32")]
fn an_argument_of_the_wrong_type_panics() {
    let x = number(1.0, &crate::emulated(61, Precision::F32));
    gpu(x.device()).launch(&Add, [1; 3], &arguments![&x, &x, 1usize, 1u32]);
}

#[test]
#[should_panic(expected = "on another device")]
fn a_tensor_of_another_device_panics() {
    let [x, out] = [61, 61].map(|architecture| number(1.0, &crate::emulated(architecture, Precision::F32)));
    add_into(&x, 1.0, &out);
}

#[test]
fn options_are_checked_against_the_card() {
    let open = |architecture, options| {
        Gpu::emulated_with(Card { architecture, ..Card::typical(75).unwrap() }, &options)
    };
    let auto = Options::default();
    assert_eq!(open(75, auto).unwrap().to_string(), "emulated Tesla T4 (sm_75, f32)");
    assert_eq!(open(80, auto).unwrap().to_string(), "emulated Tesla T4 (sm_80, bf16)");
    assert_says(
        open(75, Options { precision: Some(Precision::Bf16), ..auto }),
        &["sm_75", "--precision f32"],
    );
    assert_says(open(52, auto), &["sm_52", "sm_61"]);
    for fraction in [0.0, -1.0, 1.5, f64::NAN] {
        assert_says(
            open(75, Options { memory_fraction: Some(fraction), ..auto }),
            &["--gpu-memory-fraction"],
        );
    }
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_build_without_the_driver_says_how_to_get_it() {
    assert_says(Gpu::open(0, &Options::default()), &["--features cuda"]);
}
