//! Holds every primitive of a backend to the reference, on shapes that cross tile edges and on views.

use proptest::collection::vec;
use proptest::prelude::*;

use super::{Sample, assert_agree, assert_close, exact_in, ids, size};
use crate::{DType, Device, Error, Tensor};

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

crate::properties! {
    fn unary_ops(device, shape in shape(), dtype in float(), seed in any::<u64>()) {
        assert_agree(device, tolerance(dtype), |device| {
            let x = Sample::new(&shape, seed).on(device, dtype);
            let positive = x.abs() + 0.1;
            let (mut results, wide) = (vec![-&x, x.exp(), x.sin(), x.cos(), positive.log(), positive.sqrt()], &x * 4.0);
            results.extend([x.tanh(), x.sigmoid(), x.relu()]);
            results.extend([wide.gelu(), wide.gelu_slope(), wide.tanh_gelu(), wide.tanh_gelu_slope()]);
            results
        });
    }

    fn binary_ops_broadcast(device, shape in shape(), dtype in float(), seeds in any::<[u64; 2]>(), dropped in 0..3usize) {
        assert_agree(device, tolerance(dtype), |device| {
            let a = Sample::new(&shape, seeds[0]).on(device, dtype);
            let b = Sample::new(&shape[dropped.min(shape.len())..], seeds[1]).on(device, dtype);
            let positive = b.abs() + 0.5;
            let arithmetic = [&a + &b, &b - &a, &a * &b, &a / &positive, positive.pow(&a)];
            let choices = [a.maximum(&b), a.minimum(&b), a.less(&b), a.relu().equal(&a), a.relu().select(&b, &a)];
            [arithmetic, choices].concat()
        });
    }

    fn casts_and_writes_to_views(device, shape in shape(), from in float(), to in float(), seeds in any::<[u64; 2]>()) {
        assert_agree(device, tolerance(to), |device| {
            let x = Sample::new(&shape, seeds[0]).on(device, from);
            let [assigned, updated, filled] = [(); 3].map(|()| Sample::new(&shape, seeds[1]).writable_on(device, to));
            assigned.assign(&x);
            updated.sub_in_place(&x.cast(to));
            filled.fill(2.5);
            vec![x.cast(to), assigned, updated, filled]
        });
    }

    fn reductions(device, shape in shape(), dtype in float(), seed in any::<u64>(), axis in any::<usize>()) {
        let axis = (axis % shape.len()) as isize;
        assert_agree(device, tolerance(dtype) * 4.0, |device| {
            let x = Sample::new(&shape, seed).on(device, dtype);
            vec![x.sum(axis), x.max(axis), x.min(axis), x.norm(axis), x.softmax(axis), x.log_softmax(axis)]
        });
    }

    fn top_k_breaks_ties_alike(device, rows in size(7), columns in size(1025), k in size(33), dtype in float(), seed in any::<u64>()) {
        assert_agree(device, 0.0, |device| {
            let (values, ids) = Sample::new([rows, columns], seed).on(device, dtype).top_k(k.min(columns));
            vec![values, ids]
        });
    }

    fn gather_and_scatter(device, shape in shape(), count in size(33), dtype in float(), seeds in any::<[u64; 2]>(), axis in any::<usize>(), slices in any::<bool>()) {
        let axis = axis % shape.len();
        let mut shape = shape;
        shape[axis] += 1;
        assert_agree(device, tolerance(dtype), |device| {
            let table = Sample::new(&shape, seeds[0]).writable_on(device, dtype);
            let mut id_shape = if slices { vec![1; shape.len()] } else { shape.clone() };
            id_shape[axis] = count;
            let ids = ids(id_shape, shape[axis], seeds[1], device);
            let picked = table.gather(axis as isize, &ids);
            let overwritten = table.copy();
            overwritten.scatter(axis as isize, &ids, &Sample::new(picked.shape(), seeds[1]).on(device, dtype));
            table.scatter_add(axis as isize, &ids, &picked);
            vec![picked, overwritten, table]
        });
    }

    fn products(device, m in size(131), k in size(513), n in size(307), dtype in float(), seeds in any::<[u64; 3]>()) {
        let precision = device.backend().precision();
        assert_agree(device, tolerance(dtype).max(1e-4), |device| {
            let a = exact_in(precision, Sample::new([m, k], seeds[0]).on(device, dtype));
            let b = exact_in(precision, Sample::new([k, n], seeds[1]).on(device, dtype));
            let sum = Sample::new([m, n], seeds[2]).writable_on(device, dtype);
            sum.add_product(&a, &b);
            vec![a.matmul(&b), sum]
        });
    }

    fn batched_products_broadcast(device, batch in vec(size(3), 2), m in size(17), k in size(17), n in size(33), seeds in any::<[u64; 2]>()) {
        let precision = device.backend().precision();
        assert_agree(device, 1e-5, |device| {
            let a = exact_in(precision, Sample::new([batch[0], 1, m, k], seeds[0]).on(device, DType::F32));
            vec![a.matmul(&exact_in(precision, Sample::new([batch[1], k, n], seeds[1]).on(device, DType::F32)))]
        });
    }

    fn products_round_only_their_operands(device, m in size(131), k in size(1025), n in size(131), seeds in any::<[u64; 2]>()) {
        let operands = |device: &Device| [([m, k], seeds[0]), ([k, n], seeds[1])]
            .map(|(shape, seed)| Sample::new(shape, seed).on(device, DType::F32));
        let [a, b] = operands(device);
        let [exact_a, exact_b] = operands(&Device::reference()).map(|x| exact_in(device.backend().precision(), x));
        assert_close(&a.matmul(&b), &exact_a.matmul(&exact_b), 2e-4);
    }

    fn a_product_of_views_is_that_of_their_copies(device, m in size(33), k in size(65), n in size(33), seeds in any::<[u64; 2]>()) {
        let a = Sample::new([m, k], seeds[0]).on(device, DType::F32);
        let b = Sample::new([k, n], seeds[1]).on(device, DType::F32);
        assert_close(&a.matmul(&b), &a.copy().matmul(&b.copy()), 1e-5);
    }

    fn arithmetic_on_ids(device, count in size(131), seed in any::<u64>()) {
        assert_agree(device, 0.0, |device| {
            let [a, b] = [0, 1].map(|flip| ids([count], u32::MAX as usize, seed ^ flip, device));
            vec![a.hash(&b), a.less(&b), a.maximum(&b), a.less(&b).select(&a, &b), a.cast(DType::F64), a.scalar(4e9)]
        });
    }

    fn no_op_hides_a_nan(device, before in size(131), after in size(131)) {
        let row = [vec![1.0; before], vec![f32::from_bits(u32::MAX)], vec![3.0; after]].concat();
        let x = Tensor::new(&row, [1, row.len()], device);
        let each = [x.relu(), x.exp(), x.clamp(0.0, 2.0), x.softmax(1)].map(|y| y.at(1, before));
        for y in each.into_iter().chain([x.max(1), x.min(1), x.top_k(1).0, x.matmul(&x.t())]) {
            assert!(y.item().unwrap().is_nan(), "{y:?}");
        }
    }

    fn an_id_outside_the_table_is_an_error(device, rows in 1..40u32, beyond in 0..1000u32) {
        let (size, id) = (rows as usize, rows + beyond);
        let (table, ids) = (Tensor::ones([size, 3], device), Tensor::vector(&[0, id, id + 4], device));
        assert_eq!(table.index_select(0, &ids).to_vec::<f32>(), Err(Error::IdOutOfRange { id, size }));
        table.scatter_add(0, &ids.unsqueeze(1), &table.scalar(1.0));
        assert_eq!(device.synchronize(), Err(Error::IdOutOfRange { id, size }));
        assert_eq!(table.sum_all().item(), Ok(3.0 * size as f64 + 3.0));
    }
}
