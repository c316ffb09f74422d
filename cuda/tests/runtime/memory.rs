//! Copies, the pool, derived copies and threads.

use super::*;

#[test]
fn what_is_uploaded_comes_back_in_any_size() {
    for device in devices() {
        // The largest goes round the ring of staging memory, and needs several downloads.
        let sizes = [0, 1, 63, MIB / 4 - 1, MIB / 4 + 1, 9 * MIB / 4 + 3];
        let values = sizes.map(|size| Vec::from_iter((0..size).map(|i| (i + size) as u32)));
        let busy = add(&number(1.0, &device), 1.0);
        let tensors = values.each_ref().map(|values| Tensor::vector(values, &device));
        for (tensor, values) in tensors.iter().zip(&values) {
            assert!(tensor.to_vec::<u32>().unwrap() == *values, "{} values differ", values.len());
        }
        assert_eq!(value(&busy), 2.0);
    }
}

#[test]
fn a_view_starts_at_its_first_element() {
    for device in devices() {
        let x = Tensor::vector(&[1.0f32, 2.0, 3.0, 4.0], &device);
        assert_eq!(add(&x.slice(0, 1..4), 10.0).slice(0, 1..3).to_vec::<f32>().unwrap(), [13.0, 14.0]);
    }
}

#[test]
fn an_upload_into_reused_memory_comes_after_the_kernels_that_read_it() {
    for device in devices() {
        for _ in 0..2 {
            let sums = Vec::from_iter((0..20).map(|i| add(&number(i as f32, &device), 0.5)));
            assert!(sums.iter().zip(0..).all(|(sum, i)| value(sum) == i as f32 + 0.5));
        }
    }
}

#[test]
fn steady_work_reserves_no_more_memory() {
    for device in pooled_devices() {
        let step = || drop([100, 3 * MIB, 70_000, MIB].map(|bytes| unwritten(bytes, &device)));
        step();
        let reserved = statistics(&device).bytes_reserved;
        (0..50).for_each(|_| step());
        assert_eq!((statistics(&device).bytes_reserved, statistics(&device).bytes_in_use), (reserved, 0));
    }
}

#[test]
fn a_capped_pool_gives_back_idle_chunks_before_it_runs_out() {
    let capped = |device: &Device| {
        let memory_fraction = Some((10 * MIB) as f64 / gpu(device).card().memory_bytes as f64);
        Options { memory_fraction, ..Options::default() }
    };
    for (index, whole) in pooled_devices().iter().enumerate() {
        let device = devices_with(capped(whole)).remove(index);
        drop([4 * MIB; 2].map(|bytes| unwritten(bytes, &device)));
        let large = unwritten(9 * MIB, &device);
        device.synchronize().unwrap();

        let refused = unwritten(2 * MIB, &device);
        assert_says(device.synchronize(), &["out of GPU memory", "2.0 MiB more", "--gpu-memory-fraction"]);
        drop(large);
        let one = number(1.0, &device);
        assert_eq!(value(&add(&one, 1.0)), 2.0);
        add_into(&one, 1.0, &refused);
        assert_says(device.synchronize(), &["out of GPU memory"]);
        assert_says(refused.to_vec::<f32>(), &["out of GPU memory"]);
    }
}

#[test]
fn a_derived_copy_is_made_once_for_each_view_and_write() {
    for device in devices() {
        let x = Tensor::vector(&[1.0f32, 2.0], &device);
        let (first, second) = (x.slice(0, 0..1), x.slice(0, 1..2));
        let derive = |view: &Tensor| value(&gpu(&device).derived(view, || add(view, 10.0)));
        assert_eq!([&first, &second, &first, &second].map(derive), [11.0, 12.0, 11.0, 12.0]);
        assert_eq!(statistics(&device).launches, 2);

        add_into(&number(5.0, &device), 0.0, &first);
        assert_eq!(derive(&first), 15.0);
        device.backend().upload(&7f32.to_ne_bytes(), &first);
        assert_eq!(derive(&first), 17.0);
        drop((x, first, second));
        assert_eq!(statistics(&device).bytes_in_use, 0);
    }
}

#[test]
fn any_thread_can_use_and_drop_a_device() {
    for device in devices() {
        let spawn = |start: u8| {
            let x = number(start.into(), &device);
            std::thread::spawn(move || value(&(0..20).fold(x, |x, _| add(&x, 1.0))))
        };
        assert_eq!([0, 50, 100].map(spawn).map(|thread| thread.join().unwrap()), [20.0, 70.0, 120.0]);
        assert_eq!(gpu(&device).loaded_kernels(), ["add_term"]);
        std::thread::spawn(move || drop(device)).join().unwrap();
    }
}
