//! What a run starts from: nothing, a whole model, or the halves of two.

use std::sync::Arc;

use atumpan_autograd::Parameters;
use atumpan_tensor::{Device, Rng, Tensor};

use super::{Recipe, StartSettings, Units};
use crate::Result;
use crate::data::SeenSentences;
use crate::folder::{Folder, Stored, TensorFile, Weights};
use crate::model::{Architecture, StackConfig};
use crate::pretrained::{self, Encoder};
use crate::text::{Kind, Pair, Preprocessing, Subwords, Vocabularies, Vocabulary, Words, listed};

/// How far a new piece starts from the old ones that spell it, as a share of a row's length. Without that,
/// `ọ́` and `ọ̀` would start as one vector.
const NOISE: f32 = 0.25;

impl StartSettings {
    /// The sentences that these models are known to have been trained on.
    pub(super) fn seen(&self) -> Result<SeenSentences> {
        let mut names = [&self.init, &self.encoder, &self.decoder].into_iter().flatten();
        names.try_fold(SeenSentences::default(), |seen, name| {
            Ok(seen.with(Folder::new(name.as_ref()).read_seen()?.unwrap_or_default()))
        })
    }
}

/// The models that a recipe names. A half that it does not name starts from random weights.
pub struct Start {
    encoder: Option<Encoder>,
    decoder: Option<Stored>,
    /// Whether both are of one model, which then keeps its vocabulary and its ties.
    is_whole: bool,
}

impl Start {
    pub fn open(recipe: &Recipe) -> Result<Self> {
        let (start, whole) = (&recipe.start, |name: &String| pretrained::open(name.as_ref(), Weights::Best));
        if let Some(name) = &start.init {
            let model = whole(name)?;
            return Ok(Self { encoder: Some(Encoder::of(&model)), decoder: Some(model), is_whole: true });
        }
        let encoder = start.encoder.as_ref().map(|name| Encoder::open(name.as_ref())).transpose()?;
        Ok(Self { encoder, decoder: start.decoder.as_ref().map(whole).transpose()?, is_whole: false })
    }

    /// The model that goes on being trained, if there is one.
    pub fn whole(&self) -> Option<&Stored> {
        self.decoder.as_ref().filter(|_| self.is_whole)
    }

    /// The recipe's, or else that of the model that goes on being trained.
    pub fn preprocessing(&self, recipe: &Recipe) -> Preprocessing {
        let asked = Some(recipe.data.preprocessing()).filter(|&asked| asked != Preprocessing::default());
        asked.or(self.whole().map(|model| model.config.preprocessing)).unwrap_or_default()
    }

    /// Vocabularies for these pairs. Subwords lose nothing of them.
    pub fn vocabularies(
        &self,
        pairs: &[Pair],
        recipe: &Recipe,
        note: &mut dyn FnMut(String),
    ) -> Result<Vocabularies> {
        let old = self.whole().map(|model| &model.vocabularies);
        let prefix = recipe.data.prefix.clone().or(old.map(|old| old.prefix.clone())).unwrap_or_default();
        let (mut sources, targets): (Vec<_>, Vec<_>) =
            pairs.iter().map(|pair| (&*pair.source, &*pair.target)).unzip();
        sources.push(&prefix);

        let (size, has_words) = (recipe.data.vocab_size, recipe.data.units == Units::Words);
        let mut serving = |old: Option<&Arc<Vocabulary>>, texts: &[&str], side| match old {
            Some(old) => extend(old, texts, size, side, note),
            None if has_words => {
                Ok(Arc::new(Vocabulary::Words(Words::learn(texts, recipe.data.min_count, size))))
            }
            None => Ok(Arc::new(Vocabulary::Own(Subwords::learn(texts.iter().copied(), size)?))),
        };
        let old_source = self.encoder.as_ref().map(|encoder| &encoder.vocabulary);
        let [source, target] =
            if old.map_or(!recipe.start.is_pretrained() && !has_words, Vocabularies::is_shared) {
                let both = serving(old_source, &[sources, targets].concat(), "corpus")?;
                [both.clone(), both]
            } else {
                [
                    serving(old_source, &sources, "source")?,
                    serving(old.map(|old| &old.target), &targets, "target")?,
                ]
            };
        Ok(Vocabularies { source, target, prefix, preprocessing: self.preprocessing(recipe) })
    }

    pub fn architecture(&self, recipe: &Recipe, vocabularies: &Vocabularies) -> Architecture {
        let fresh = recipe.model.architecture(vocabularies.target.len());
        let writer = self.decoder.as_ref().map_or(&fresh, |model| &model.config.model);
        let reader = self.encoder.as_ref().map_or(&fresh.encoder, |encoder| &encoder.config);
        Architecture {
            encoder: StackConfig { vocab_size: vocabularies.source.len(), ..reader.clone() },
            decoder: StackConfig { vocab_size: vocabularies.target.len(), ..writer.decoder.clone() },
            tie_source: writer.tie_source && vocabularies.is_shared(),
            ..*writer
        }
    }

    /// Gives every parameter its first values.
    pub fn fill(&self, parameters: &Parameters, recipe: &Recipe, vocabularies: &Vocabularies) -> Result<()> {
        let rng = &mut Rng::with_seed(recipe.learning.seed);
        let tables = self.architecture(recipe, vocabularies).table_names();
        let file = |name: &str| match name.split('.').next() {
            Some("encoder") => self.encoder.as_ref().map(|encoder| &encoder.tensors),
            Some("bridge") if !self.is_whole => None,
            _ => self.decoder.as_ref().map(|model| &model.tensors),
        };
        parameters.initialize_some(rng, |name| file(name).is_none());
        for (name, parameter) in parameters.named() {
            let Some(file) = file(name) else { continue };
            let out = parameter.value();
            match (tables.iter().rposition(|&table| table == name), &self.encoder, &self.decoder) {
                (Some(0), Some(Encoder { table, config, vocabulary, .. }), _) => {
                    OldTable { file, name: table, config, vocabulary }.carry_over(
                        &vocabularies.source,
                        out,
                        rng,
                    )?
                }
                (Some(place @ 1..), _, Some(Stored { config, vocabularies: old, .. })) => {
                    let (name, config) = (config.model.table_names()[place], &config.model.decoder);
                    OldTable { file, name, config, vocabulary: &old.target }.carry_over(
                        &vocabularies.target,
                        out,
                        rng,
                    )?
                }
                _ => file.read_into(name, out)?,
            }
        }
        Ok(())
    }
}

/// `old`, with what it needs for these texts, and a word in the log about that.
fn extend(
    old: &Arc<Vocabulary>,
    texts: &[&str],
    room: usize,
    side: &str,
    note: &mut dyn FnMut(String),
) -> Result<Arc<Vocabulary>> {
    if old.kind() == Some(Kind::Bert) && old.encode("A") == old.encode("a") {
        note(
            "the encoder's tokenizer is uncased, so the model will not see capitals; a cased BERT would"
                .into(),
        );
    }
    let Some(extended) = old.extended(texts, room)? else { return Ok(old.clone()) };
    let added = extended.len() - old.len();
    note(match &old.lost_in(texts.iter().copied())[..] {
        [] => format!("the vocabulary gains {added} pieces for the {side}"),
        lost => format!(
            "the tokenizer would lose or strip the marks of {} in the {side}; it now keeps them, with {added} more pieces",
            listed(lost)
        ),
    });
    Ok(extended.into())
}

/// A stored embedding table.
struct OldTable<'a> {
    file: &'a TensorFile,
    name: &'a str,
    config: &'a StackConfig,
    vocabulary: &'a Vocabulary,
}

impl OldTable<'_> {
    /// Fills the table of another vocabulary. A piece keeps its row, or else starts near the mean of the old
    /// pieces that spell it, or else near the mean of all.
    fn carry_over(&self, new: &Vocabulary, out: &Tensor, rng: &mut Rng) -> Result<()> {
        let cpu = &Device::cpu();
        let old = self.file.read(self.name, &[self.config.vocab_size, self.config.width], cpu)?;
        let (overall, deviation) = (old.mean(0), NOISE * root_mean_square(&old)? as f32);
        let rows = Tensor::empty(out.shape(), out.dtype(), cpu);
        for id in 0..new.len() {
            let row = match self.vocabulary.nearest(new, id as u32) {
                (same, true) => old.at(0, same[0] as usize).unsqueeze(0),
                (ids, false) => {
                    let spelt =
                        (!ids.is_empty()).then(|| old.index_select(0, &Tensor::vector(&ids, cpu)).mean(0));
                    spelt.as_ref().unwrap_or(&overall) + Tensor::normal(overall.shape(), deviation, rng, cpu)
                }
            };
            rows.slice(0, id..id + 1).assign(&row);
        }
        out.assign(&rows.to_device(out.device())?);
        Ok(())
    }
}

/// The usual size of a tensor's numbers.
pub fn root_mean_square(x: &Tensor) -> Result<f64> {
    Ok(x.reshape([x.len()]).norm(0).item()? / (x.len() as f64).sqrt())
}
