//! Matrix products on the emulator: their results, their launches, and what they cost.

use std::collections::BTreeSet;
use std::sync::Arc;

use atumpan_autograd::Var;
use atumpan_autograd::fused::{Activation, linear};
use atumpan_cuda::ladder::{self, LADDERS, Ladder, Rung};
use atumpan_cuda::ptx::*;
use atumpan_cuda::{Card, Gpu, arguments, kernels};
use atumpan_emulator::Counts;
use atumpan_tensor::testing::{assert_agree, assert_close, assert_hold, exact_in, primitives};
use atumpan_tensor::{DType, Device, Precision, Rng, Tensor};

use crate::{devices, emulated};

type Launch = (Arc<Program>, Counts);

/// The launches of `work`.
fn launches(device: &Device, work: impl FnOnce()) -> Vec<Launch> {
    let gpu = Gpu::of(device).unwrap();
    gpu.take_counts();
    work();
    device.synchronize().unwrap();
    gpu.take_counts()
}

fn names(launches: &[Launch]) -> Vec<&str> {
    launches.iter().map(|(program, _)| program.name.as_str()).collect()
}

/// A card so small that a small product fills it.
fn small_card(architecture: u32, precision: Precision) -> Device {
    let card = Card { multiprocessors: 4, ..Card::typical(architecture).unwrap() };
    Device::new(Gpu::emulated(card, precision).unwrap())
}

/// Numbers that no product has to round.
fn random(shape: &[usize], seed: u64, device: &Device) -> Tensor {
    exact_in(Precision::Bf16, Tensor::normal(shape, 1.0, &mut Rng::with_seed(seed), device))
}

/// x·Wᵀ, g·W and gᵀ·x: whether each operand is stored with its depth as the first axis.
const TRANSPOSITIONS: [[bool; 2]; 3] = [[false, false], [false, true], [true, true]];

/// Holds `sum += a·b` to the reference, and returns its launches.
fn check_product(device: &Device, dtype: DType, size: [usize; 3], transposed: [bool; 2]) -> Vec<Launch> {
    let [rows, depth, columns] = size;
    let tolerance = match dtype {
        DType::Bf16 => 8e-3,
        DType::F16 => 1e-3,
        _ => 1e-4,
    };
    let compute = |device: &Device| {
        let [a, b] = [(0, rows), (1, columns)].map(|(i, outer)| match transposed[i] {
            true => random(&[depth, outer], i as u64, device).cast(dtype).t(),
            false => random(&[outer, depth], i as u64, device).cast(dtype),
        });
        let sum = random(&[rows, columns], 2, device).cast(dtype);
        sum.add_product(&a, &b.t());
        vec![sum]
    };
    launches(device, || assert_agree(device, tolerance, compute))
}

#[test]
fn products_have_the_shared_properties() {
    let properties = [
        primitives::products,
        primitives::batched_products_broadcast,
        primitives::products_round_only_their_operands,
        primitives::a_product_of_views_is_that_of_their_copies,
        atumpan_autograd::testing::linear,
    ];
    assert_hold(&properties, &devices(), 24);
}

#[test]
fn every_variant_is_right_and_has_no_bank_conflicts_in_its_main_loop() {
    let [pascal, ampere, hopper] = [(61, Precision::F32), (86, Precision::Bf16), (90, Precision::Bf16)]
        .map(|(architecture, precision)| small_card(architecture, precision));
    let mut all = Vec::new();
    for transposed in TRANSPOSITIONS {
        // Each size crosses the edge of a tile on all three axes, and is deeper than the stages.
        for size in [[132, 36, 136], [131, 37, 129], [60, 52, 68], [65, 51, 63]] {
            all.extend(check_product(&pascal, DType::F32, size, transposed));
        }
        for dtype in [DType::Bf16, DType::F16] {
            all.extend(check_product(&hopper, dtype, [129, 263, 132], transposed));
            all.extend(check_product(&ampere, dtype, [136, 136, 131], transposed));
            all.extend(check_product(&ampere, dtype, [65, 264, 64], transposed));
        }
    }
    for (device, size) in [
        (&pascal, [3, 580, 17]),
        (&pascal, [15, 580, 9]),
        (&hopper, [9, 580, 17]),
        (&hopper, [17, 580, 36]),
        (&hopper, [5, 1031, 6]),
    ] {
        all.extend(check_product(device, DType::F32, size, [false, false]));
    }

    let is_rung = |name: &str| product_ladder().rungs.iter().any(|rung| rung.name == name);
    let variants = kernels::all().into_iter().map(|kernel| kernel.name());
    let variants: BTreeSet<_> =
        variants.filter(|name| name.starts_with("product_") && !is_rung(name)).collect();
    all.retain(|(program, _)| variants.contains(&program.name));
    assert_eq!(variants, names(&all).into_iter().map(String::from).collect());
    for launch in &all {
        assert_eq!(conflicts_in_main_loop(launch), 0, "{}", launch.0.name);
    }
}

/// The bank conflicts on the lines of the program's first loop.
fn conflicts_in_main_loop((program, counts): &Launch) -> u64 {
    let line_of = |label| 1 + program.text.lines().position(|line| line.trim().starts_with(label)).unwrap();
    let main_loop = line_of("LOOP")..line_of("END_LOOP");
    let lines = counts.lines.iter().filter(|line| main_loop.contains(&(line.line as usize)));
    lines.map(|line| line.bank_conflicts).sum()
}

#[test]
fn reading_down_a_column_of_shared_memory_counts_as_conflicts() {
    let conflicts = |pitch: u32| {
        let program = Program::build("column", Target::Sm61, WARP, || {
            let (out, tile) = (output::<f32>("out"), shared::<f32>(WARP * pitch));
            tile.at(lane() * pitch).store(1.0);
            for_range(0u32, 3u32, 1u32, |_| out.at(lane()).store(tile.at(lane() * pitch).load()));
        });
        let device = emulated(61, Precision::F32);
        let out = Tensor::zeros([WARP as usize], &device);
        let launch = || Gpu::of(&device).unwrap().launch_program(&program, [1; 3], &arguments![&out]);
        conflicts_in_main_loop(&launches(&device, launch)[0])
    };
    assert_eq!([32, 33].map(conflicts), [3 * 31, 0]);
}

#[test]
fn a_small_deep_product_is_split_and_gets_its_epilogue_once() {
    for device in devices() {
        let compute = |device: &Device| {
            // Weights that are stored by input are not for the kernel of few rows.
            let [x, weight, bias] =
                [&[19, 1100][..], &[1100, 12], &[12]].map(|shape| random(shape, 1, device));
            let [x, weight, bias] = [x, weight.t(), bias].map(Var::constant);
            let sum = random(&[2, 7, 5], 2, device);
            sum.add_product(&random(&[2, 777, 7], 3, device).t(), &random(&[777, 5], 4, device));
            vec![linear(&x, &weight, Some(&bias), Activation::Relu).value().clone(), sum]
        };
        let launches = launches(&device, || assert_agree(&device, 1e-4, compute));
        assert_eq!(names(&launches).iter().filter(|&&name| name == "product_sum_splits").count(), 2);
    }
}

#[test]
fn tiles_cover_a_whole_band_of_rows_and_a_part_of_the_next() {
    for device in devices() {
        check_product(&device, DType::F32, [10 * 64 + 1, 5, 2 * 64 + 1], [false, true]);
    }
}

#[test]
fn a_batch_can_be_longer_than_a_grid() {
    assert_agree(&emulated(61, Precision::F32), 1e-5, |device| {
        vec![random(&[65_537, 1, 4], 1, device).matmul(&random(&[2, 4], 2, device).t())]
    });
}

#[test]
fn a_product_of_no_depth_is_zero() {
    for device in devices() {
        for transposed in TRANSPOSITIONS {
            check_product(&device, DType::F32, [17, 0, 8], transposed);
        }
        let product = Tensor::ones([3, 0], &device).matmul(&Tensor::ones([0, 5], &device));
        assert_eq!(product.to_vec::<f32>(), Ok(vec![0.0; 15]));
    }
}

#[test]
fn a_layer_rounds_each_operand_once_for_its_three_products() {
    let device = emulated(80, Precision::Bf16);
    let (flat, x, g) =
        (random(&[3 * 128], 1, &device), random(&[161, 8], 2, &device), random(&[161, 16], 3, &device));
    let weight = flat.slice(0, 128..256).reshape([16, 8]);
    let roundings = || {
        let launches = launches(&device, || {
            device.fused(DType::F32).unwrap().linear(&x, &weight, None, Activation::Identity, false);
            g.matmul(&weight);
            g.t().matmul(&x);
        });
        let (products, others): (Vec<&str>, _) =
            names(&launches).into_iter().partition(|name| name.starts_with("product"));
        assert_eq!(products.len(), 3);
        others.len()
    };
    assert_eq!([roundings(), roundings()], [3, 0]);

    flat.fill(0.5);
    assert_eq!(roundings(), 1);
    assert_close(&g.matmul(&weight), &(g.sum(1) * 0.5).broadcast_to([161, 8]), 1e-5);
}

#[test]
fn a_row_gets_the_same_result_among_few_rows_and_among_many() {
    for device in devices() {
        let rng = &mut Rng::with_seed(1);
        let [x, weight] = [[161, 68], [40, 68]].map(|shape| Tensor::normal(shape, 1.0, rng, &device));
        let among_many = x.matmul(&weight.t());
        for rows in [1, 16] {
            let mut among_few = None;
            let launches = launches(&device, || among_few = Some(x.slice(0, 0..rows).matmul(&weight.t())));
            assert!(
                matches!(names(&launches)[..], [name] if name.contains("few_rows")),
                "{:?}",
                names(&launches)
            );
            assert_close(&among_few.unwrap(), &among_many.slice(0, 0..rows), 1e-5);
        }
    }
}

#[test]
fn an_f64_product_says_to_use_the_cpu() {
    let x = Tensor::new(&[1f64], [1, 1], &emulated(61, Precision::F32));
    let message = x.matmul(&x).item().unwrap_err().to_string();
    assert!(message.contains("f64") && message.contains("use the CPU"), "{message}");
}

fn product_ladder() -> &'static Ladder {
    LADDERS.iter().find(|ladder| ladder.name == "product").unwrap()
}

#[test]
fn every_rung_computes_the_product() {
    let ladder = product_ladder();
    for rung in ladder.rungs {
        let device = emulated(rung.oldest_target.architecture(), Precision::F32);
        ladder::check(ladder, rung, &device, 10).unwrap();
    }
}

#[test]
fn the_check_refuses_a_wrong_rung_and_an_old_card() {
    let (ladder, device) = (product_ladder(), emulated(61, Precision::F32));
    let wrong = Rung { run: |_, inputs| inputs[0].matmul(&inputs[1]) * 1.01, ..ladder.rungs[0] };
    assert!(ladder::check(ladder, &wrong, &device, 10).unwrap_err().contains("size, seed"));
    assert!(ladder::check(ladder, &ladder.rungs[4], &device, 1).unwrap_err().contains("sm_80"));
}

#[test]
fn each_rung_saves_what_it_claims_to() {
    let (ladder, device) = (product_ladder(), small_card(80, Precision::F32));
    let inputs = (ladder.inputs)([256, 128, 256], 1, &device);
    let [naive, coalesced, shared_tiles, register_tiles, tensor_cores] = std::array::from_fn(|i| {
        let run = || drop((ladder.rungs[i].run)(Gpu::of(&device).unwrap(), &inputs));
        launches(&device, run).pop().unwrap()
    });
    let transactions = |(_, counts): &Launch| counts.global_transactions;
    let executions = |(program, counts): &Launch, opcode: &str| -> u64 {
        let text: Vec<_> = program.text.lines().collect();
        let lines = counts.lines.iter().filter(|line| text[line.line as usize - 1].contains(opcode));
        lines.map(|line| line.executions).sum()
    };
    // For each depth, a warp reads 32 + 1 sectors, then 1 + 4, and then 8 for 32 depths.
    assert!(transactions(&naive) > 6 * transactions(&coalesced));
    assert!(transactions(&coalesced) > 16 * transactions(&shared_tiles));
    // Each of the new reads takes four numbers.
    assert_eq!(executions(&shared_tiles, "ld.shared"), 8 * 4 * executions(&register_tiles, "ld.shared"));
    assert_eq!(executions(&register_tiles, "fma.rn"), 2048 / 32 * executions(&tensor_cores, "mma.sync"));
}
