//! Holds every primitive of every backend to the reference, on shapes that cross tile edges and on views.

use atumpan_tensor::cpu::Precision;
use atumpan_tensor::testing::{Sample, assert_close, cpus, devices, ids, seeded, size};
use atumpan_tensor::{DType, Device, Error, Rng, Tensor};
use proptest::collection::vec;
use proptest::prelude::*;

fn float() -> impl Strategy<Value = DType> {
    prop::sample::select(vec![DType::F32, DType::F32, DType::F32, DType::Bf16, DType::F16])
}

fn shape() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![vec(size(1025), 1), vec(size(131), 2), vec(size(17), 3), vec(size(7), 4)]
}

/// One unit in the last place of a narrow dtype, and a few of f32.
fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::Bf16 => 8e-3,
        DType::F16 => 1e-3,
        _ => 1e-5,
    }
}

#[track_caller]
fn agree(tolerance: f64, compute: impl Fn(&Device) -> Vec<Tensor>) {
    let expected = compute(&Device::reference());
    for device in cpus(Precision::F32) {
        for (actual, expected) in compute(&device).iter().zip(&expected) {
            assert_eq!(actual.dtype(), expected.dtype());
            assert_close(actual, expected, tolerance);
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn unary_ops(shape in shape(), dtype in float(), seed: u64) {
        agree(tolerance(dtype), |device| {
            let x = Sample::new(&shape, seed).on(device, dtype);
            let positive = x.abs() + 0.1;
            vec![-&x, x.exp(), x.sin(), x.cos(), x.tanh(), x.sigmoid(), x.relu(), positive.log(), positive.sqrt()]
        });
    }

    #[test]
    fn binary_ops_broadcast(shape in shape(), dtype in float(), seeds: [u64; 2], dropped in 0..3usize) {
        agree(tolerance(dtype), |device| {
            let a = Sample::new(&shape, seeds[0]).on(device, dtype);
            let b = Sample::new(&shape[dropped.min(shape.len())..], seeds[1]).on(device, dtype);
            let positive = b.abs() + 0.5;
            let arithmetic = [&a + &b, &b - &a, &a * &b, &a / &positive, positive.pow(&a)];
            let choices = [a.maximum(&b), a.minimum(&b), a.less(&b), a.relu().equal(&a), a.relu().select(&b, &a)];
            [arithmetic, choices].concat()
        });
    }

    #[test]
    fn casts_and_writes_to_views(shape in shape(), from in float(), to in float(), seeds: [u64; 2]) {
        agree(tolerance(to), |device| {
            let x = Sample::new(&shape, seeds[0]).on(device, from);
            let [assigned, updated, filled] = [(); 3].map(|()| Sample::new(&shape, seeds[1]).writable_on(device, to));
            assigned.assign(&x);
            updated.sub_in_place(&x.cast(to));
            filled.fill(2.5);
            vec![x.cast(to), assigned, updated, filled]
        });
    }

    #[test]
    fn reductions(shape in shape(), dtype in float(), seed: u64, axis: usize) {
        let axis = (axis % shape.len()) as isize;
        agree(tolerance(dtype) * 4.0, |device| {
            let x = Sample::new(&shape, seed).on(device, dtype);
            vec![x.sum(axis), x.max(axis), x.min(axis), x.norm(axis), x.softmax(axis), x.log_softmax(axis)]
        });
    }

    #[test]
    fn top_k_breaks_ties_alike(rows in size(7), columns in size(1025), k in size(33), dtype in float(), seed: u64) {
        agree(0.0, |device| {
            let (values, ids) = Sample::new([rows, columns], seed).on(device, dtype).top_k(k.min(columns));
            vec![values, ids]
        });
    }

    #[test]
    fn gather_and_scatter(mut shape in shape(), count in size(33), dtype in float(), seeds: [u64; 2], axis: usize, slices: bool) {
        let axis = axis % shape.len();
        shape[axis] += 1;
        agree(tolerance(dtype), |device| {
            let table = Sample::new(&shape, seeds[0]).writable_on(device, dtype);
            let mut id_shape = if slices { vec![1; shape.len()] } else { shape.clone() };
            id_shape[axis] = count;
            let ids = ids(id_shape, shape[axis], seeds[1], device);
            let picked = table.gather(axis as isize, &ids);
            table.scatter_add(axis as isize, &ids, &picked);
            vec![picked, table]
        });
    }

    #[test]
    fn products(m in size(131), k in size(513), n in size(307), dtype in float(), seeds: [u64; 3]) {
        agree(tolerance(dtype).max(1e-4), |device| {
            let a = Sample::new([m, k], seeds[0]).on(device, dtype);
            let b = Sample::new([k, n], seeds[1]).on(device, dtype);
            let sum = Sample::new([m, n], seeds[2]).writable_on(device, dtype);
            sum.add_product(&a, &b);
            vec![a.matmul(&b), sum]
        });
    }

    #[test]
    fn batched_products_broadcast(batch in vec(size(3), 2), m in size(17), k in size(17), n in size(33), seeds: [u64; 2]) {
        agree(1e-5, |device| {
            let a = Sample::new([batch[0], 1, m, k], seeds[0]).on(device, DType::F32);
            vec![a.matmul(&Sample::new([batch[1], k, n], seeds[1]).on(device, DType::F32))]
        });
    }

    #[test]
    fn bf16_products_round_only_their_operands(m in size(131), k in size(1025), n in size(131), seeds: [u64; 2]) {
        let operands = |device: &Device| [([m, k], seeds[0]), ([k, n], seeds[1])]
            .map(|(shape, seed)| Sample::new(shape, seed).on(device, DType::F32));
        let [a, b] = operands(&Device::reference()).map(|x| x.cast(DType::Bf16).cast(DType::F32));
        let expected = a.matmul(&b);
        for device in cpus(Precision::Bf16) {
            let [a, b] = operands(&device);
            assert_close(&a.matmul(&b), &expected, 2e-4);
        }
    }

    #[test]
    fn a_product_of_views_is_that_of_their_copies(m in size(33), k in size(65), n in size(33), seeds: [u64; 2]) {
        for device in devices() {
            let a = Sample::new([m, k], seeds[0]).on(&device, DType::F32);
            let b = Sample::new([k, n], seeds[1]).on(&device, DType::F32);
            assert_close(&a.matmul(&b), &a.copy().matmul(&b.copy()), 0.0);
        }
    }
}

#[test]
fn work_large_enough_for_threads_agrees() {
    rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(|| {
        agree(2e-4, |device| {
            let x = Tensor::normal([701, 293], 1.0, &mut Rng::with_seed(1), device);
            let narrow = x.slice(0, 0..50);
            let products = [x.matmul(&narrow.t()), narrow.matmul(&x.t()), x.t().matmul(&x.slice(1, 0..40))];
            let others =
                [x.t().exp(), x.sum(1), x.sum(0), x.cast(DType::Bf16), x.top_k(3).1, &x * x.at(0, 0)];
            products.into_iter().chain(others).collect()
        });
    });
}

#[test]
fn exp_is_accurate_over_its_whole_range() {
    let inputs: Vec<f32> = (-8500..8870).map(|hundredths| hundredths as f32 / 100.0).collect();
    for device in cpus(Precision::F32) {
        for (x, y) in inputs.iter().zip(Tensor::vector(&inputs, &device).exp().to_vec::<f64>().unwrap()) {
            approx::assert_relative_eq!(y, f64::from(*x).exp(), epsilon = 0.0, max_relative = 4e-7);
        }
        let ends = Tensor::vector(&[f32::NEG_INFINITY, -200.0, 88.8, 1e30, f32::INFINITY], &device).exp();
        assert_eq!(ends.to_vec::<f32>().unwrap(), [0.0, 0.0, f32::INFINITY, f32::INFINITY, f32::INFINITY]);
    }
}

#[test]
fn no_op_hides_a_nan() {
    for device in [devices(), cpus(Precision::Bf16)].concat() {
        let x = Tensor::new(&[1.0, f32::from_bits(u32::MAX), 3.0], [1, 3], &device);
        let middle = [x.relu(), x.exp(), x.clamp(0.0, 2.0), x.softmax(1)].map(|y| y.at(1, 1));
        for y in middle.into_iter().chain([x.max(1), x.min(1), x.top_k(1).0, x.matmul(&x.t())]) {
            assert!(y.item().unwrap().is_nan(), "{y:?}");
        }
    }
}

#[test]
fn a_long_sum_keeps_its_small_terms() {
    for device in cpus(Precision::F32) {
        let tenths = Tensor::full([2_000_000, 2], 0.1, DType::F32, &device);
        assert_close(&tenths.sum_all(), &tenths.scalar(400_000.0), 1e-5);
        assert_close(&tenths.sum(0), &Tensor::full([1, 2], 200_000.0, DType::F32, &device), 2e-5);
    }
}

#[test]
fn an_id_outside_the_table_is_the_same_error_everywhere() {
    for device in devices() {
        let (table, ids) = (Tensor::ones([5, 3], &device), Tensor::vector(&[4u32, 5, 9], &device));
        let fault = Error::IdOutOfRange { id: 5, size: 5 };
        assert_eq!(table.index_select(0, &ids).to_vec::<f32>(), Err(fault.clone()));
        table.scatter_add(0, &ids.unsqueeze(1), &table.scalar(1.0));
        assert_eq!(device.synchronize(), Err(fault));
        assert_eq!(table.sum_all().item(), Ok(18.0));
    }
}
