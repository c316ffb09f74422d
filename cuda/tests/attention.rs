//! The attention kernels against the CPU's.

use std::collections::BTreeSet;

use atumpan_cuda::{Gpu, kernels};
use atumpan_tensor::fused::{AttentionPattern, FusedKernels, Heads, Span};
use atumpan_tensor::replay::Replays;
use atumpan_tensor::testing::{assert_close, assert_hold, exact_in, size};
use atumpan_tensor::{DType, Device, Precision, Rng, Tensor, properties};
use proptest::prelude::*;

use crate::{devices, emulated};

/// Rounding to bf16 changes a number by at most this share of it.
const BF16_ROUNDING: f64 = 1.0 / 256.0;

/// Each input's place, and whether its rows are queries (0) or keys (1).
const SIDES: [(usize, usize); 4] = [(0, 0), (1, 1), (2, 1), (3, 0)];

/// How the inputs lie in memory.
#[derive(Clone, Copy, Debug)]
enum View {
    /// With this many foreign columns on each side.
    Margin(usize),
    Transposed,
}

#[derive(Clone, Debug)]
struct Case {
    /// Each span's queries, its keys, and the unseen keys after them.
    sentences: Vec<[usize; 3]>,
    causal: bool,
    /// Whether keys are reached through a list of rows.
    listed: bool,
    heads: usize,
    head_width: usize,
    view: View,
    seed: u64,
}

fn cases() -> impl Strategy<Value = Case> {
    let length = || prop_oneof![2 => size(17), 1 => size(65)];
    let sentence = (length(), length(), prop::sample::select(&[0, 0, 0, 1, 40][..]), any::<bool>())
        .prop_map(|(queries, keys, gap, is_square)| [queries, if is_square { queries } else { keys }, gap]);
    let head_width = prop::sample::select(&[1, 3, 4, 12, 16, 17, 24, 32, 48, 64, 65, 72, 128][..]);
    let view = prop::sample::select(&[0, 0, 0, 4, 4, 1, 2][..]).prop_map(View::Margin);
    let view = prop_oneof![7 => view, 1 => Just(View::Transposed)];
    (prop::collection::vec(sentence, 0..6), any::<bool>(), 1..3usize, head_width, view, any::<u64>())
        .prop_map(|(sentences, causal, heads, head_width, view, seed)| Case {
            causal,
            heads,
            view,
            seed,
            ..Case::new(&sentences, head_width)
        })
}

impl Case {
    fn new(sentences: &[[usize; 3]], head_width: usize) -> Self {
        let (sentences, view) = (sentences.to_vec(), View::Margin(0));
        Self { sentences, causal: false, listed: false, heads: 2, head_width, view, seed: 7 }
    }

    /// The rows of the queries, and of the keys.
    fn rows(&self) -> [usize; 2] {
        self.sentences.iter().fold([0, 0], |[q, k], [queries, keys, gap]| [q + queries, k + keys + gap])
    }

    /// Each call gives the same pattern, whose tables will be on `device`.
    fn pattern(&self, device: &Device) -> AttentionPattern {
        let (mut query, mut key, mut spans) = (0, 0, Vec::new());
        for [queries, keys, gap] in &self.sentences {
            spans.push(Span { queries: query..query + queries, keys: key..key + keys });
            (query, key) = (query + queries, key + keys + gap);
        }
        let full = AttentionPattern::full(spans);
        let pattern = if self.causal { full.causal() } else { full };
        let mut rng = Rng::with_seed(self.seed);
        let list: Vec<_> = (0..pattern.ends().1).map(|_| rng.u32(..key as u32)).collect();
        if self.listed { pattern.through(&list, device) } else { pattern }
    }

    /// Each query, with each row of the keys that it sees.
    fn pairs(&self) -> Vec<[usize; 2]> {
        let (pattern, mut pairs) = (self.pattern(&Device::cpu()), Vec::new());
        let list = pattern.key_rows().map(|rows| rows.to_vec::<u32>().unwrap());
        for span in pattern.spans() {
            for (i, query) in span.queries.clone().enumerate() {
                let places = span.keys.clone().take(pattern.visible(span, i));
                pairs.extend(places.map(|at| [query, list.as_ref().map_or(at, |list| list[at] as usize)]));
            }
        }
        pairs
    }

    /// Queries, keys, values and the upstream gradient, on the CPU.
    fn inputs(&self) -> [Tensor; 4] {
        let (rng, [queries, keys]) = (&mut Rng::with_seed(self.seed), self.rows());
        [queries, keys, keys, queries]
            .map(|rows| Tensor::normal([rows, self.heads * self.head_width], 1.0, rng, &Device::cpu()))
    }

    /// The inputs as views on `device`, with NaN wherever no result may depend on them.
    fn upload(&self, inputs: &[Tensor; 4], device: &Device) -> [Tensor; 4] {
        let pairs = self.pairs();
        SIDES.map(|(input, side)| {
            let [rows, width] = inputs[input].dims();
            let shape = match self.view {
                View::Margin(margin) => [rows, width + 2 * margin],
                View::Transposed => [width, rows],
            };
            let view = |stored: &Tensor| match self.view {
                View::Margin(margin) => stored.slice(1, margin..margin + width),
                View::Transposed => stored.t(),
            };
            let stored = Tensor::full(shape, f64::NAN, DType::F32, inputs[input].device());
            for row in BTreeSet::from_iter(pairs.iter().map(|pair| pair[side])) {
                view(&stored).at(0, row).assign(&inputs[input].at(0, row));
            }
            view(&stored.to_device(device).unwrap())
        })
    }

    /// The output and, unless keys are listed, the gradients of queries, keys and values.
    fn results(&self, inputs: &[Tensor; 4]) -> Vec<Tensor> {
        self.results_for(inputs, &self.pattern(inputs[0].device()))
    }

    fn results_for(&self, [q, k, v, upstream]: &[Tensor; 4], pattern: &AttentionPattern) -> Vec<Tensor> {
        let kernels = fused(q.device());
        let heads = Heads { count: self.heads, scale: (self.head_width as f32).sqrt().recip(), bias: None };
        let mut results = vec![kernels.attention([q, k, v], heads, pattern)];
        if !self.listed {
            results.extend(kernels.attention_backward(upstream, [q, k, v], heads, pattern));
        }
        results
    }

    /// Each result is a product with weights, or with the scores' gradients, on the left. This is the sum of the
    /// sizes of its terms, which bounds what rounding that left operand can do.
    fn sizes_of_terms(&self, inputs: &[Tensor; 4]) -> [Tensor; 4] {
        let ([queries, keys], scale) = (self.rows(), (self.head_width as f64).sqrt().recip());
        let split = |x: &Tensor| x.reshape([x.size(0), self.heads, self.head_width]).transpose(0, 1);
        let [q, k, v, upstream] = inputs.each_ref().map(split);
        let mut mask = vec![f32::NEG_INFINITY; queries * keys];
        self.pairs().into_iter().for_each(|[query, key]| mask[query * keys + key] = 0.0);
        let weights =
            (q.matmul(&k.t()) * scale + Tensor::new(&mask, [queries, keys], q.device())).softmax(-1);
        let d_weights = upstream.matmul(&v.t());
        let d_scores = &weights * (&d_weights - (&weights * &d_weights).sum(-1)) * scale;
        [(weights.clone(), v), (d_scores.clone(), k), (d_scores.t(), q), (weights.t(), upstream)]
            .map(|(left, right)| left.abs().matmul(&right.abs()).transpose(0, 1))
    }

    /// Compares `device` with the CPU. Returns the kernel behind each result, with its bank conflicts.
    fn check(&self, device: &Device) -> Vec<(String, u64)> {
        let (gpu, inputs) = (Gpu::of(device).unwrap(), self.inputs());
        gpu.take_counts();
        let results = self.results(&self.upload(&inputs, device));
        let launches = gpu.take_counts();

        let rounded = inputs.clone().map(|x| exact_in(Precision::Bf16, x));
        for (i, result) in results.iter().enumerate().filter(|(_, result)| !result.is_empty()) {
            let pass = ["forward", "backward_queries", "backward_keys", "backward_keys"][i];
            if !launches.iter().any(|(kernel, _)| kernel.name.contains(&format!("{pass}_bf16"))) {
                assert_close(result, &self.results(&inputs)[i], 1e-4);
                continue;
            }
            let [found, wanted, sizes] =
                [result, &self.results(&rounded)[i], &self.sizes_of_terms(&rounded)[i]]
                    .map(|x| x.to_vec::<f64>().unwrap());
            for (at, ((found, wanted), size)) in found.into_iter().zip(wanted).zip(sizes).enumerate() {
                let is_explained = (found - wanted).abs() <= size * BF16_ROUNDING + 1e-4;
                assert!(is_explained, "element {at} of result {i} is {found}, not {wanted}");
            }
        }
        launches.into_iter().map(|(kernel, counts)| (kernel.name.clone(), counts.bank_conflicts)).collect()
    }
}

fn fused(device: &Device) -> &dyn FusedKernels {
    device.fused(DType::F32).unwrap()
}

properties! {
    fn ragged_sentences(device, case in cases()) {
        // With as many keys as queries, the forward pass goes by tiles too.
        let (mut case, [queries, keys]) = (case.clone(), case.rows());
        case.sentences.push([keys.saturating_sub(queries), 0, queries.saturating_sub(keys)]);
        case.check(device);
    }

    fn few_queries(device, case in cases(), listed in any::<bool>()) {
        let sentences = case.sentences.iter().map(|&[queries, keys, gap]| [queries % 4, keys * 3, gap]).collect();
        Case { sentences, listed, ..case }.check(device);
    }
}

#[test]
fn values_and_gradients_match_the_cpu() {
    assert_hold(ALL, &devices(), 24);
}

#[test]
fn every_variant_is_right_and_has_no_bank_conflicts() {
    let mut launched = BTreeSet::new();
    for device in [emulated(61, Precision::F32), emulated(86, Precision::Bf16)] {
        for head_width in [16, 32, 64, 128, 131] {
            let case = Case { causal: true, ..Case::new(&[[3, 5, 2], [35, 33, 0], [2, 0, 0]], head_width) };
            launched.extend(case.check(&device));
            launched.extend(Case { listed: true, ..Case::new(&[[1, 70, 0]], head_width) }.check(&device));
        }
    }
    let names = kernels::all().into_iter().map(|kernel| kernel.name());
    // Those with a bias are held to the definition, which is in `atumpan-nmt`.
    let names = names.filter(|name| name.starts_with("attention") && !name.ends_with("biased"));
    assert_eq!(launched, names.map(|name| (name, 0)).collect());
}

#[test]
fn long_sentences_and_very_wide_heads_work() {
    let device = emulated(80, Precision::Bf16);
    Case { heads: 1, ..Case::new(&[[300, 7, 0], [5, 520, 0]], 16) }.check(&device);
    Case { heads: 1, ..Case::new(&[[3, 3, 0]], 321) }.check(&device);
    Case { heads: 1, listed: true, ..Case::new(&[[1, 3, 0]], 4096) }.check(&device);
}

#[test]
fn scores_far_beyond_the_range_of_exp_work() {
    // Whole numbers give every device exactly the same products, and the scores climb from key to key.
    let column = |values: Vec<f32>| Tensor::new(&values, [70, 1], &Device::cpu());
    let q = column((0..70).map(|i| if i % 2 == 0 { 2.0 } else { -2.0 }).collect());
    let case = Case { heads: 1, ..Case::new(&[[70, 70, 0]], 1) };
    let [_, _, v, upstream] = case.inputs();
    let inputs = [q, column((0..70).map(|i| 2.0 * i as f32).collect()), v, upstream];
    let results = case.results(&case.upload(&inputs, &emulated(61, Precision::F32)));
    // The terms of a query's gradient hold keys up to 138, which cancel.
    for ((found, wanted), tolerance) in
        results.iter().zip(case.results(&inputs)).zip([1e-4, 138e-4, 1e-4, 1e-4])
    {
        assert_close(found, &wanted, tolerance);
    }
}

#[test]
fn rows_that_nothing_sees_may_be_unwritten() {
    for device in devices() {
        for last_gap in [2, 9] {
            let case = Case::new(&[[4, 3, 5], [9, 0, 0], [2, 5, last_gap]], 16);
            let (inputs, pairs) = (case.inputs(), case.pairs());
            let sparse = SIDES.map(|(input, side)| {
                let x = inputs[input].to_device(&device).unwrap();
                let sparse = Tensor::empty(x.shape(), DType::F32, &device);
                pairs.iter().for_each(|pair| sparse.at(0, pair[side]).assign(&x.at(0, pair[side])));
                sparse
            });
            for (found, wanted) in
                case.results(&sparse).iter().zip(case.results(&case.upload(&inputs, &device)))
            {
                assert_close(found, &wanted, 0.0);
            }
        }
    }
}

#[test]
fn what_is_not_finite_stays_so() {
    for (device, gap) in devices().iter().flat_map(|device| [(device, 0), (device, 1)]) {
        let case = Case { heads: 1, ..Case::new(&[[5, 5, gap]], 16) };
        for (input, bad) in (0..3).flat_map(|i| [f64::NAN, f64::INFINITY, -f64::INFINITY].map(|bad| (i, bad)))
        {
            let inputs = case.inputs();
            inputs[input].at(0, 2).at(0, 3).fill(bad);
            let results = case.results(&case.upload(&inputs, device));
            let [out, d_q] = [0, 1].map(|i| results[i].to_vec::<f32>().unwrap());
            for row in if input == 0 { 2..3 } else { 0..5 } {
                let at = row * 16 + 3;
                assert!(!out[at].is_finite() && !d_q[at].is_finite(), "{bad} in input {input}, row {row}");
            }
        }
    }
}

#[test]
fn other_sentences_do_not_change_how_one_is_rounded() {
    let (device, beside) = (emulated(80, Precision::Bf16), Case::new(&[[19, 19, 0], [45, 45, 0]], 32));
    let inputs = beside.upload(&beside.inputs(), &device);
    let alone = Case::new(&[[45, 45, 0]], 32).results(&inputs.each_ref().map(|x| x.slice(0, 19..64)));
    assert_close(&beside.results(&inputs)[0].slice(0, 19..64), &alone[0], 1e-5);
}

#[test]
fn a_recording_serves_other_sentences() {
    let (device, mut replays) = (emulated(80, Precision::Bf16), Replays::default());
    let inputs = Case::new(&[[40, 40, 0]], 16).inputs().map(|x| x.to_device(&device).unwrap());
    let (outputs, mut calls) = (inputs.each_ref().map(Tensor::zeros_like), 0);
    for (first, causal) in [(40, false), (3, false), (33, true), (17, false)] {
        let case = Case { causal, ..Case::new(&[[first, first, 0], [40 - first, 40 - first, 0]], 16) };
        let pattern = case.pattern(&device);
        let tables = vec![pattern.keys_of_queries(&device).clone(), pattern.queries_of_keys(&device).clone()];
        replays.run(&device, tables, || {
            outputs
                .iter()
                .zip(case.results_for(&inputs, &pattern))
                .for_each(|(out, result)| out.assign(&result));
            calls += 1;
        });
        outputs
            .iter()
            .zip(case.results(&inputs))
            .for_each(|(found, wanted)| assert_close(found, &wanted, 0.0));
    }
    assert_eq!(calls, 2, "the last two batches are replayed");
}

#[test]
fn a_key_row_outside_the_cache_is_a_fault() {
    let device = emulated(61, Precision::F32);
    let [q, k] = [1, 4].map(|rows| Tensor::new(&vec![1f32; rows * 16], [rows, 16], &device));
    let pattern =
        AttentionPattern::full(vec![Span { queries: 0..1, keys: 0..3 }]).through(&[0, 77, 3], &device);
    let fault = fused(&device)
        .attention([&q, &k, &k], Heads { count: 1, scale: 1.0, bias: None }, &pattern)
        .to_vec::<f32>()
        .unwrap_err()
        .to_string();
    assert!(fault.contains("77") && fault.contains('4'), "{fault}");
}
