//! Recording and replay.

use std::panic::{AssertUnwindSafe, catch_unwind};

use atumpan_tensor::Error;
use atumpan_tensor::replay::Recording;

use super::*;

fn record(device: &Device, mut work: impl FnMut()) -> Box<dyn Recording> {
    device.recorder().unwrap().record(&mut work)
}

/// `x + 10`, made once for each value of `x`.
fn derive(x: &Tensor) -> Tensor {
    gpu(x.device()).derived(x, || add(x, 10.0))
}

#[test]
fn a_recording_runs_only_when_it_is_replayed() {
    for device in devices() {
        let x = number(0.0, &device);
        let recording = record(&device, || add_into(&add(&add(&x, 1.0), 2.0), 4.0, &x));
        assert_eq!(value(&x), 0.0);
        assert!((0..3).all(|_| recording.replay()));
        assert!(record(&device, || ()).replay());
        drop(recording);
        assert_eq!(value(&x), 21.0);
        let Statistics { launches, captures, replays, waits, .. } = statistics(&device);
        assert_eq!([launches, captures, replays, waits], [0, 2, 4, 2]);
    }
}

#[test]
fn a_recording_keeps_its_inputs_and_its_temporaries_from_other_tensors() {
    for device in devices() {
        let (x, out) = (number(1.0, &device), number(0.0, &device));
        let recording = record(&device, || add_into(&add(&x, 1.0), 1.0, &out));
        drop(x);
        let others = [7.0; 8].map(|seven| number(seven, &device));
        assert!(recording.replay());
        assert_eq!((value(&out), others.each_ref().map(value)), (3.0, [7.0; 8]));
        drop((recording, out, others));
        assert_eq!(statistics(&device).bytes_in_use, 0);
    }
}

#[test]
fn recordings_share_their_temporaries_and_the_last_frees_them() {
    for device in pooled_devices() {
        let x = number(1.0, &device);
        let before = statistics(&device).bytes_reserved;
        let step = |mib| {
            let activations = [mib * MIB / 4; 16].map(|bytes| unwritten(bytes, &device));
            activations.iter().for_each(|activation| add_into(&x, 1.0, activation));
        };
        let recordings = [1, 2, 3, 4, 8, 6, 5].map(|mib| record(&device, || step(mib)));
        assert!(recordings.iter().all(|recording| recording.replay()));
        device.synchronize().unwrap();
        // The largest needs 32 MiB, and all together 116.
        assert!(statistics(&device).bytes_reserved - before <= 36 * MIB as u64);
        drop(recordings);
        assert_eq!(statistics(&device).bytes_reserved, before);
    }
}

#[test]
fn a_recording_goes_stale_with_an_earlier_derived_copy() {
    for device in devices() {
        let (x, out) = (number(1.0, &device), number(0.0, &device));
        derive(&x);
        let read = record(&device, || add_into(&derive(&x), 0.0, &out));
        let write = record(&device, || add_into(&out, 0.0, &x));
        assert!(read.replay() && read.replay());
        assert_eq!(value(&derive(&x)), 11.0);
        assert!(write.replay() && !read.replay());
        assert_eq!((value(&out), value(&derive(&x))), (11.0, 21.0));
    }
}

#[test]
fn a_copy_derived_while_recording_is_made_at_each_replay() {
    for device in devices() {
        let x = number(0.0, &device);
        let recording = record(&device, || {
            assert!(derive(&x).shares_memory_with(&derive(&x)));
            (0..2).for_each(|_| add_into(&derive(&x), 1.0, &x));
            derive(&x);
        });
        assert_eq!(value(&derive(&x)), 10.0);
        assert!(recording.replay() && recording.replay());
        assert_eq!(value(&x), 44.0);
    }
}

#[test]
fn a_replay_reports_bad_ids() {
    for device in devices() {
        let recording = record(&device, || report_bad_id(&device, 6));
        for _ in 0..2 {
            device.synchronize().unwrap();
            assert!(recording.replay());
            assert_eq!(device.synchronize(), Err(Error::IdOutOfRange { id: 6, size: 5 }));
        }
    }
}

#[test]
fn what_a_graph_cannot_hold_is_a_fault() {
    for device in devices() {
        let (x, inner, mut kept) = (number(1.0, &device), record(&device, || ()), Vec::new());
        let steps: [(&str, &mut dyn FnMut()); 6] = [
            ("uploaded", &mut || drop(number(1.0, &device))),
            ("waited", &mut || assert!(x.to_vec::<f32>().is_err())),
            ("waited", &mut || assert!(device.synchronize().is_err())),
            ("kept a tensor", &mut || kept.push(add(&x, 1.0))),
            ("another", &mut || drop(record(&device, || ()))),
            ("another", &mut || _ = inner.replay()),
        ];
        for (cause, step) in steps {
            let recording = record(&device, step);
            assert!(recording.replay());
            assert_says(device.synchronize(), &[cause, "while it was recorded"]);
            assert!(!recording.replay());
        }
        assert!(
            catch_unwind(AssertUnwindSafe(|| record(&device, || panic!("a mistake in a step")))).is_err()
        );
        assert_eq!(value(&add(&x, 1.0)), 2.0);
    }
}

#[test]
fn other_threads_work_on_while_one_records() {
    for device in devices() {
        let (x, out) = (number(1.0, &device), number(0.0, &device));
        let recording = record(&device, || {
            add_into(&derive(&x), 1.0, &out);
            std::thread::scope(|scope| _ = scope.spawn(|| assert_eq!(value(&derive(&x)), 11.0)));
        });
        assert!(recording.replay());
        assert_eq!(value(&out), 12.0);
    }
}
