//! Looking inside a model: what is shown must be what the model computes.

use approx::assert_abs_diff_eq;
use atumpan_autograd::Var;
use atumpan_autograd::fused::{AttentionPattern, Scoring, Span, attention_kernel};
use atumpan_nmt::Translator;
use atumpan_nmt::folder::Weights;
use atumpan_nmt::inspect::{Inside, parts};
use atumpan_nmt::model::{Architecture, AttentionKind, Head, NormPlace, Positions, Trace, Transformer};
use atumpan_nmt::train::Batch;
use atumpan_tensor::testing::assert_close;
use atumpan_tensor::{Device, Rng, Tensor};

use crate::fixtures::{TRAINED, examples, small_recipe};

/// The paper's post-norm model, and a pre-norm one with T5's biases and no scaling.
fn architectures() -> [Architecture; 2] {
    let [mut paper, mut t5] = [(); 2].map(|()| small_recipe().model.architecture(40));
    (paper.encoder.norm, paper.decoder.norm) = (NormPlace::Post, NormPlace::Post);
    for stack in [&mut t5.encoder, &mut t5.decoder] {
        (stack.positions, stack.scale_attention) =
            (Positions::Relative { buckets: 8, max_distance: 12 }, false);
    }
    [paper, t5]
}

/// A random model, and a way to reach its parameters by name.
fn random(
    architecture: &Architecture,
    device: &Device,
) -> (Transformer, impl Fn(&str) -> Option<Tensor> + use<>) {
    let (model, parameters) = Transformer::build(architecture, device);
    parameters.initialize(&mut Rng::with_seed(1));
    (model, move |name: &str| {
        parameters.named().find(|(own, _)| *own == name).map(|(_, x)| x.value().clone())
    })
}

fn states(model: &Transformer) -> Tensor {
    let batch = Batch::new(&[&examples(&[(7, 5)], 1)[0]], 0, 1.0, 0, model.device());
    batch.states(model, 0.0).value().clone()
}

fn trace(model: &Transformer) -> Trace {
    let pair = &examples(&[(7, 5)], 1)[0];
    Trace::of(model, &pair.source, &pair.target).unwrap()
}

#[test]
fn the_weights_shown_are_those_that_the_fused_kernel_used() {
    for architecture in architectures() {
        let (model, parameter) = random(&architecture, &Device::cpu());
        let (trace, joined) = (trace(&model), |x: &Tensor| x.transpose(0, 1).reshape([x.size(1), 32]));
        assert_close(trace.states.last().unwrap().value(), &states(&model), 0.0);
        for kind in [AttentionKind::Encoder, AttentionKind::Decoder, AttentionKind::Cross] {
            let layer = &trace.attention(kind)[1];
            let [q, k, v] = [&layer.queries, &layer.keys, &layer.values].map(|x| Var::constant(joined(x)));
            let pattern = AttentionPattern::full(vec![Span { queries: 0..q.size(0), keys: 0..k.size(0) }]);
            let pattern = if kind == AttentionKind::Decoder { pattern.causal() } else { pattern };
            // The buckets of the distances from −6 to 6.
            let buckets: &[u32] = match kind {
                AttentionKind::Encoder => &[3, 3, 2, 2, 2, 1, 0, 5, 6, 6, 6, 7, 7],
                _ => &[5, 4, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0],
            };
            let table = parameter(&format!("{kind}.relative_bias"));
            let bias = table.map(|table| table.index_select(0, &Tensor::vector(buckets, &Device::cpu())).t());
            let scale = if architecture.encoder.scale_attention { 0.25 } else { 1.0 };
            let scoring = Scoring { heads: 2, scale, bias: bias.map(Var::constant) };
            let fused = attention_kernel([&q, &k, &v], &scoring, &pattern).unwrap();
            assert_close(&joined(&layer.weights.matmul(&layer.values)), fused.value(), 1e-5);
        }
    }
}

#[test]
fn a_head_that_is_off_is_one_whose_output_weights_are_zero() {
    let sublayers = ["encoder.0.self_attention", "decoder.1.self_attention", "decoder.0.cross_attention"];
    for (head, sublayer) in ["encoder.0.1", "decoder.1.1", "cross.0.1"].into_iter().zip(sublayers) {
        let (model, parameter) = random(&architectures()[1], &Device::reference());
        let (whole, without) =
            (states(&model), states(&model.without_heads(&[head.parse().unwrap()]).unwrap()));
        assert!((&whole - &without).norm(1).sum_all().item().unwrap() > 0.01);
        parameter(&format!("{sublayer}.output.weight")).unwrap().slice(1, 16..32).fill(0.0);
        assert_close(&without, &states(&model), 1e-6);
    }
}

#[test]
fn a_layer_predicts_what_a_decoder_that_ended_there_would() {
    for architecture in architectures() {
        let (model, parameter) = random(&architecture, &Device::cpu());
        let mut shallower = architecture.clone();
        shallower.decoder.layers = 1;
        let (shallow, parameters) = Transformer::build(&shallower, &Device::cpu());
        parameters.named().for_each(|(name, own)| own.value().assign(&parameter(name).unwrap()));
        let layers = trace(&model).states;
        assert_eq!(layers.len(), 3);
        assert_close(layers[1].value(), &states(&shallow), 0.0);
    }
}

#[test]
fn a_row_adds_up_and_what_the_model_lacks_is_refused() {
    let translator = Translator::load_on(&*TRAINED, Weights::Best, &Device::cpu()).unwrap();
    let inside = Inside::new(&translator, "The dog sees a child.", "Kraman no hunu abofra bi.").unwrap();
    let head: Head = "decoder.1.0".parse().unwrap();
    let (row, map) = (inside.row(head, 2).unwrap(), inside.map(head).unwrap());
    let total: f32 = row.keys.iter().map(|key| key.score.exp()).sum();
    for (key, &shown) in row.keys.iter().zip(&map.weights[2]) {
        assert_abs_diff_eq!(key.score.exp() / total, shown, epsilon = 1e-5);
    }
    assert!(row.keys[2].weight > 0.0 && row.keys[3].score == f32::NEG_INFINITY);
    assert_eq!((&*map.keys[0], map.queries[0].starts_with("<s> → ")), ("<s>", true));

    let refusal = |result: atumpan_nmt::Result<_>| result.map(drop::<Inside>).unwrap_err().to_string();
    assert!(refusal(Inside::new(&translator, &"dog ".repeat(200), "")).contains("from 1 to 128"));
    assert!(refusal(Inside::of_tokens(&translator, &[1], &[4000])).contains("a token's id is 4000"));
    assert!(inside.map("cross.2.0".parse().unwrap()).is_err() && inside.row(head, 99).is_err());
}

#[test]
fn parts_hold_every_parameter_once() {
    let architecture = &architectures()[1];
    let parts = parts(&architecture.parameter_shapes().unwrap());
    let cross = parts.iter().find(|part| part.name == "decoder.0-1.cross_attention").unwrap();
    assert_eq!((cross.copies, cross.parameters), (2, 2 * (4 * (32 * 32 + 32) + 2 * 32)));
    assert_eq!(
        parts.iter().map(|part| part.parameters).sum::<usize>(),
        architecture.count_parameters().unwrap()
    );
}
