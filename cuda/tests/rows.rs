//! The kernels over rows, at the sizes that reach each of their variants and stages, and what they cost.

use atumpan_autograd::fused::{self, DropoutMask};
use atumpan_autograd::testing::matches_definition;
use atumpan_cuda::{Gpu, ladder};
use atumpan_tensor::formulas::ADAM_SETTINGS;
use atumpan_tensor::fused::FusedKernels;
use atumpan_tensor::fused::Norm;
use atumpan_tensor::testing::{Sample, assert_agree, assert_close, ids};
use atumpan_tensor::{DType, Device, Error, Precision, Rng, Tensor};

use crate::emulated;

fn card() -> Device {
    emulated(61, Precision::F32)
}

fn gpu(device: &Device) -> &Gpu {
    Gpu::of(device).unwrap()
}

fn normal(shape: impl AsRef<[usize]>, seed: u64, device: &Device) -> Tensor {
    Tensor::normal(shape, 1.0, &mut Rng::with_seed(seed), device)
}

/// The kernels that `work` launches, in order.
fn launches<R>(device: &Device, work: impl FnOnce() -> R) -> Vec<String> {
    gpu(device).take_counts();
    work();
    gpu(device).take_counts().into_iter().map(|(program, _)| program.name.clone()).collect()
}

#[test]
fn a_long_row_goes_in_vectors_and_then_its_tail() {
    const LENGTH: usize = (1 << 14) + 3;
    let device = card();
    assert_agree(&device, 1e-6, |device| {
        let [x, y, gradient] = [1, 2, 3].map(|seed| normal([LENGTH], seed, device));
        let mut adam = atumpan_autograd::optim::Adam::new(&y, Default::default());
        adam.step(&y, &gradient, 0.1);
        x.mul_in_place(&x.scalar(0.5));
        vec![x.cast(DType::Bf16), x.slice(0, 1..LENGTH) + y.slice(0, 0..LENGTH - 1), y, adam.variance]
    });
    let x = normal([LENGTH], 1, &device);
    assert_eq!(launches(&device, || &x + &x), ["binary_f32x4", "binary_f32"]);
}

#[test]
fn six_axes_that_do_not_merge() {
    assert_agree(&card(), 1e-6, |device| {
        let x = normal([3, 2, 4, 2, 3, 5], 1, device).permute([5, 3, 1, 4, 0, 2]);
        let ids = ids(x.shape(), 3, 2, device);
        let picked = x.gather(3, &ids);
        x.scatter_add(3, &ids, &picked);
        vec![&x * &picked, x.sum(2), picked]
    });
}

#[test]
fn long_axes_are_reduced_in_stages() {
    let device = card();
    for (shape, axis, stages) in [([2, 20_000, 1], 1, 2), ([2, 600, 37], 1, 2), ([66_000, 2, 1], 0, 3)] {
        assert_agree(&device, 1e-4, |device| {
            let x = normal(shape, 1, device);
            vec![x.sum(axis), x.max(axis), x.norm(axis), x.cast(DType::F64).sum(axis)]
        });
        let x = Tensor::full(shape, 0.1, DType::F32, &device);
        assert_eq!(launches(&device, || x.sum(axis)).len(), stages);
        assert_close(&x.mean(axis), &x.slice(axis, 0..1), 1e-7);
        x.at(axis, x.size(axis) - 2).fill(f64::NAN);
        assert!(x.max(axis).to_vec::<f32>().unwrap().into_iter().all(f32::is_nan));
    }
}

#[test]
fn repeated_rows_are_added_in_order_and_no_other_is_touched() {
    let device = card();
    let (count, width) = (300, 133);
    let (x, ids) = (normal([count, width], 1, &device), ids([count, 1], 3, 2, &device) * 7.0);
    // The emulator reports any read of the rows that stay unwritten.
    let table = Tensor::empty([1000, width], DType::F32, &device);
    let used = Tensor::vector(&[0u32, 7, 14], &device);
    table.scatter(0, &used.unsqueeze(1), &table.scalar(0.0));
    table.scatter_add(0, &ids, &x);

    let mut expected = vec![0f32; 3 * width];
    for (id, row) in ids.to_vec::<u32>().unwrap().into_iter().zip(x.to_vec::<f32>().unwrap().chunks(width)) {
        expected[id as usize / 7 * width..].iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
    }
    assert_eq!(table.index_select(0, &used).to_vec::<f32>().unwrap(), expected);
}

#[test]
fn of_many_rows_with_one_id_the_last_stays() {
    assert_agree(&card(), 0.0, |device| {
        let scattered = |dtype| {
            let table = normal([200, 2], 1, device).cast(dtype);
            table.scatter(
                0,
                &ids([600, 1], 200, 2, device),
                &(normal([600, 2], 3, device) * 9.0).cast(dtype),
            );
            table
        };
        [DType::F32, DType::F64, DType::U32].map(scattered).into()
    });
}

#[test]
fn the_error_names_the_first_bad_id_in_row_major_order() {
    let device = card();
    let mut values = vec![0u32; 600];
    (values[301], values[302], values[450]) = (9, 8, 7);
    let (all, table) = (Tensor::vector(&values, &device), Tensor::zeros([5, 4], &device));
    let fails_with = |id| assert_eq!(device.synchronize(), Err(Error::IdOutOfRange { id, size: 5 }));
    // In this view, 7 is in the first row and 9 in the second.
    let transposed = all.reshape([4, 150]).t();
    for (ids, first) in [(all.unsqueeze(1), 9), (all.reshape([150, 4]), 9), (transposed, 7)] {
        table.gather(0, &ids);
        fails_with(first);
        table.scatter(0, &ids, &table.scalar(1.0));
        fails_with(first);
        table.scatter_add(0, &ids, &table.scalar(1.0));
        fails_with(first);
    }
    let (logits, weights) = (Tensor::zeros([20, 5], &device), Tensor::ones([20], &device));
    gpu(&device).cross_entropy(&logits, &all.slice(0, 290..310), &weights, 0.1);
    fails_with(9);
}

#[test]
fn layer_norm_of_each_width_and_of_more_rows_than_warps() {
    let device = card();
    for (rows, width) in [(9, 256), (9, 257), (9, 1024), (3, 1025), (1000, 5)] {
        matches_definition(&device, &[&[rows, width], &[width], &[width]], 1, 1e-4, |x| {
            fused::layer_norm(&x[0], &x[1], &x[2], 1e-2) + fused::rms_norm(&x[0], &x[1], 1e-2)
        });
    }
}

#[test]
fn layer_norm_is_accurate_far_from_zero() {
    let device = card();
    let far = normal([3, 300], 1, &device) + 1e5;
    let (gain, bias) = (normal([300], 2, &device), normal([300], 3, &device));
    let [far, near] =
        [&far, &(&far - 1e5)].map(|x| gpu(&device).layer_norm(x, &gain, Some(&bias), Norm::centred(1e-5)));
    assert_close(&far, &near, 1e-6);
}

#[test]
fn logits_of_a_large_vocabulary() {
    let (device, classes) = (card(), 9001);
    matches_definition(&device, &[&[2, 3], &[classes, 3]], 1, 1e-4, |x| {
        atumpan_autograd::testing::cross_entropy(x, 0.1, 2)
    });
    assert_agree(&device, 1e-5, |device| {
        // The best of the second row all belong to one thread, and the third row is masked.
        let logits = Sample::new([3, classes], 1).writable_on(device, DType::F32);
        (0..8).for_each(|n| logits.at(0, 1).at(0, 5 + 1024 * n).fill(100.0));
        logits.at(0, 2).fill(f64::NEG_INFINITY);
        let ids = logits.top_k(12).1;
        let defined = (logits.log_softmax(-1).gather(-1, &ids), ids);
        let (values, ids) = Gpu::of(device).map_or(defined, |gpu| gpu.log_softmax_top_k(&logits, 12));
        vec![values, ids, logits.top_k(3).1]
    });
}

#[test]
fn each_rung_agrees_with_the_definition() {
    let device = card();
    for ladder in ladder::LADDERS.iter().filter(|ladder| ladder.name != "product") {
        for rung in ladder.rungs {
            ladder::check(ladder, rung, &device, 8).unwrap_or_else(|cause| panic!("{}: {cause}", rung.name));
        }
    }
}

/// How much global memory `work` touches, in multiples of `x`. It must have no bank conflicts.
fn passes_over<R>(x: &Tensor, work: impl FnOnce() -> R) -> f64 {
    const SECTOR_BYTES: usize = 32;
    gpu(x.device()).take_counts();
    work();
    let mut sectors = 0;
    for (program, counts) in gpu(x.device()).take_counts() {
        assert_eq!(counts.bank_conflicts, 0, "{}", program.name);
        sectors += counts.global_transactions;
    }
    sectors as f64 / (x.len() * x.dtype().size() / SECTOR_BYTES) as f64
}

#[test]
fn the_hot_kernels_make_few_passes_and_coalesce_them() {
    let device = card();
    let (gpu, rows, width) = (gpu(&device), 64, 512);
    let [x, y, mean, variance] = [1, 2, 3, 4].map(|seed| normal([rows, width], seed, &device).abs());
    let (row, zero, flat) = (normal([width], 5, &device), x.scalar(0.0), x.reshape([x.len()]));
    let (ids, logits) = (ids([rows], 4, 6, &device), x.reshape([2, x.len() / 2]));
    let mask = DropoutMask { rate: 0.1, row_keys: ids.clone(), site: 1 };
    let (labels, weights, settings) =
        (ids.slice(0, 0..2), row.slice(0, 0..2), row.slice(0, 0..ADAM_SETTINGS));

    // Each has its passes, and a share for what is small: ids, scalars and partial sums.
    // An uncoalesced pass would count 8 times.
    let costs = [
        ("fill", passes_over(&x, || x.zeros_like()), 1.0, 0.0),
        ("cast", passes_over(&x, || x.cast(DType::Bf16)), 1.5, 0.0),
        ("add", passes_over(&x, || y.add_in_place(&x)), 3.0, 0.0),
        ("add a row", passes_over(&x, || &x + &row), 3.0, 0.0),
        ("select", passes_over(&x, || x.select(&y, &zero)), 3.0, 0.1),
        ("sum of columns", passes_over(&x, || x.sum(0)), 1.0, 0.1),
        ("norm of rows", passes_over(&x, || x.norm(1)), 1.0, 0.1),
        ("norm of all", passes_over(&x, || flat.norm(0)), 1.0, 0.1),
        ("embedding", passes_over(&x, || x.index_select(0, &ids)), 2.0, 0.1),
        ("its gradient", passes_over(&x, || y.scatter_add(0, &ids.unsqueeze(1), &x)), 1.0, 1.0),
        ("dropout", passes_over(&x, || gpu.dropout(&x, Some(&y), &mask)), 3.0, 0.1),
        (
            "adam",
            passes_over(&x, || gpu.adam(&settings, &x, [&y, &mean, &variance])),
            7.0,
            ADAM_SETTINGS as f64 / 16.0,
        ),
        // A pass for each use of the gain or the bias, which stay in the cache.
        (
            "layer norm",
            passes_over(&x, || gpu.layer_norm(&x, &row, Some(&row), Norm::centred(1e-5))),
            4.0,
            0.0,
        ),
        (
            "its gradient",
            passes_over(&x, || gpu.layer_norm_backward(&y, &x, &row, Norm::centred(1e-5))),
            4.0,
            0.6,
        ),
        ("top-k", passes_over(&x, || gpu.log_softmax_top_k(&logits, 8)), 1.0, 0.1),
        ("cross-entropy", passes_over(&x, || gpu.cross_entropy(&logits, &labels, &weights, 0.1)), 3.0, 0.1),
    ];
    for (op, found, passes, share) in costs {
        assert!((passes..=passes + share).contains(&found), "{op} makes {found} passes, not {passes}");
    }
}

#[test]
fn the_rungs_over_rows_save_the_traffic_that_they_say() {
    let device = card();
    // Layer norm also reads its gain and its bias, which are the same for each row.
    for (name, expected) in [("softmax", [32.0, 4.0, 4.0, 3.0]), ("layer_norm", [32.5, 6.0, 6.0, 4.0])] {
        let ladder = ladder::LADDERS.iter().find(|ladder| ladder.name == name).unwrap();
        let inputs = (ladder.inputs)([32, 256, 1], 1, &device);
        let passes =
            ladder.rungs.iter().map(|rung| passes_over(&inputs[0], || (rung.run)(gpu(&device), &inputs)));
        assert_eq!(Vec::from_iter(passes), expected, "{name}");
    }
}
