//! The API's answers.

use atumpan_autograd::no_grad;
use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::question::{Question, needed};
use super::translation::{translate, widest_beam};
use crate::inspect::{AttentionMap, Inside, Outline, Prediction, checked_pair, transformer_of};
use crate::model::{AttentionKind, Head};
use crate::system::Network;
use crate::train::{Batch, Example};
use crate::{Result, Translator};

/// A source, a target, and the heads that are off.
type Pass = (Vec<u32>, Vec<u32>, Vec<Head>);

pub struct Answers {
    translator: Translator,
    about: Value,
    /// A page asks many questions about one pass.
    last: Option<(Pass, Inside)>,
}

impl Answers {
    pub fn new(translator: Translator, outline: &Outline, example: &str) -> Self {
        let heads = translator.transformer().map(|model| {
            Map::from_iter(AttentionKind::value_variants().iter().map(|kind| {
                let stack = kind.stack(model.architecture());
                (kind.to_string(), json!({ "layers": stack.layers, "heads": stack.heads }))
            }))
        });
        let decoding = translator.decoding();
        let about = json!({
            "model": outline,
            "is_network": translator.network().is_some(),
            "heads": heads,
            "example": example,
            "beam": decoding.beam,
            "max_beam": widest_beam(decoding),
            "length_penalty": decoding.length_penalty,
        });
        Self { translator, about, last: None }
    }

    /// What answers at `/api/NAME`, in JSON.
    pub fn named(name: &str) -> Option<fn(&mut Self, &Question) -> Result<String>> {
        Some(match name {
            "model" => |answers, _| Ok(answers.about.to_string()),
            "translate" => {
                |answers, question| translate(&answers.without(&question.off)?, question).map(text)
            }
            "predictions" => |answers, question| answers.predictions(question).map(text),
            "attention" => |answers, question| answers.attention(question).map(text),
            "map" => |answers, question| answers.map(question).map(text),
            "row" => |answers, question| {
                let (head, query) = (needed(question.head, "a head")?, needed(question.query, "a query")?);
                answers.inside(question)?.row(head, query).map(text)
            },
            "heads" => |answers, question| answers.heads(question).map(text),
            _ => return None,
        })
    }

    fn predictions(&mut self, question: &Question) -> Result<impl Serialize> {
        let (network, pair) = self.pair(question)?;
        let layers = if self.translator.transformer().is_some() {
            self.inside(question)?.predictions()?
        } else {
            vec![self.own_predictions(network, &pair)?]
        };
        let written = self.translator.vocabularies.target.labels(&pair.target);
        Ok(json!({ "ids": pair.target, "written": written, "layers": layers }))
    }

    fn attention(&mut self, question: &Question) -> Result<impl Serialize> {
        let kind = needed(question.kind, "a kind")?;
        let inside = self.inside(question)?;
        let maps = inside
            .heads()
            .filter(|head| head.kind == kind)
            .map(|head| Ok((head, inside.map(head)?)))
            .collect::<Result<Vec<_>>>()?;
        let layers = maps.chunk_by(|(a, _), (b, _)| a.layer == b.layer);
        let thumbnails =
            Vec::from_iter(layers.map(|maps| Vec::from_iter(maps.iter().map(|(_, map)| map.thumbnail()))));
        let clearest = maps.iter().max_by(|(_, a), (_, b)| a.contrast().total_cmp(&b.contrast()));
        Ok(json!({ "thumbnails": thumbnails, "clearest": clearest.map(|(head, _)| head) }))
    }

    fn map(&mut self, question: &Question) -> Result<impl Serialize> {
        let map = self.inside(question)?.map(needed(question.head, "a head")?)?;
        Ok(WithPicture { svg: map.svg(), map })
    }

    /// For each head of a layer, how far the translation's log P falls without it.
    fn heads(&self, question: &Question) -> Result<impl Serialize> {
        let (model, (_, pair)) = (transformer_of(&self.translator)?, self.pair(question)?);
        let (kind, layer) = (needed(question.kind, "a kind")?, needed(question.layer, "a layer")?);
        Head { kind, layer, index: 0 }.check(model.architecture())?;
        let log_p_without = |head: Option<Head>| -> Result<f32> {
            let model = model.without_heads(&Vec::from_iter(question.off.iter().copied().chain(head)))?;
            Ok(self.own_predictions(&model, &pair)?.iter().map(|position| position.log_of_written).sum())
        };
        let heads =
            (0..kind.stack(model.architecture()).heads).map(|index| Some(Head { kind, layer, index }));
        let logs = model.device().side_by_side([None].into_iter().chain(heads).collect(), log_p_without);
        let logs = logs.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(json!({ "falls": Vec::from_iter(logs[1..].iter().map(|log| logs[0] - log)) }))
    }

    /// Those of the whole network, with no look at its layers.
    fn own_predictions(&self, network: &dyn Network, pair: &Example) -> Result<Vec<Prediction>> {
        let states = no_grad(|| network.states(&Batch::new(&[pair], 0, 1.0, 0, network.device()), 0.0));
        Prediction::all(network, &states, &pair.target, &self.translator.vocabularies.target)
    }

    fn without(&self, off: &[Head]) -> Result<Translator> {
        if off.is_empty() { Ok(self.translator.clone()) } else { self.translator.without_heads(off) }
    }

    fn pair(&self, question: &Question) -> Result<(&dyn Network, Example)> {
        let network = &**self.translator.neural_for("a probability for each token")?;
        let vocabularies = self.translator.vocabularies();
        let spelled = || question.translation.as_deref().map(|text| vocabularies.encode_target(text.trim()));
        let target = needed(question.target.clone().or_else(spelled), "a target or a translation")?;
        Ok((network, checked_pair(network, &vocabularies.encode_source(&question.sentence()?), &target)?))
    }

    fn inside(&mut self, question: &Question) -> Result<&Inside> {
        transformer_of(&self.translator)?;
        let (_, Example { source, target, .. }) = self.pair(question)?;
        let pass = (source, target, question.off.clone());
        let last = match self.last.take().filter(|(last, _)| *last == pass) {
            Some((_, inside)) => inside,
            None => Inside::of_tokens(&self.without(&pass.2)?, &pass.0, &pass.1)?,
        };
        Ok(&self.last.insert((pass, last)).1)
    }
}

#[derive(Serialize)]
struct WithPicture {
    #[serde(flatten)]
    map: AttentionMap,
    svg: String,
}

fn text(answer: impl Serialize) -> String {
    serde_json::to_string(&answer).expect("an answer is plain data")
}
