//! The other models that a translator can work with.

use std::sync::Arc;

use super::Translator;
use crate::language_model::{DEFAULT_ORDER, LanguageModel};
use crate::system::{Network, System};
use crate::text::{Preprocessing, Vocabularies};
use crate::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Companions {
    /// The other members of its ensemble.
    pub members: Vec<Arc<dyn Network>>,
    pub second: Option<Arc<Translator>>,
    pub reverse: Option<Arc<Translator>>,
    pub language_model: Option<Arc<LanguageModel>>,
}

impl Companions {
    /// Whether they can change the order of what the search has found.
    pub fn rerank(&self) -> bool {
        self.second.is_some() || self.reverse.is_some() || self.language_model.is_some()
    }
}

impl Translator {
    /// Adds a model to an [ensemble](crate::search::Ensemble). It may be another kind of network, but it must
    /// read and write the same tokens.
    pub fn with_member(mut self, other: Self) -> Result<Self> {
        let [ours, theirs] =
            [self.neural_for("an ensemble")?, other.single_network("a member of an ensemble")?];
        let tokens = |Vocabularies { source, target, prefix, preprocessing }: &Vocabularies| {
            (source.to_json(), target.to_json(), prefix.clone(), *preprocessing)
        };
        if tokens(&self.vocabularies) != tokens(&other.vocabularies)
            || ours.output_table().size(0) != theirs.output_table().size(0)
        {
            let advice = "give them the same --train, --valid and [data] settings";
            return Err(Error::Invalid(format!("the models of an ensemble differ in vocabulary; {advice}")));
        }
        if ours.device() != theirs.device() {
            return Err(Error::Invalid("the models of an ensemble must be on one device".into()));
        }
        self.companions.members.push(theirs.clone());
        self.lengths.longest_source = self.lengths.longest_source.min(other.lengths.longest_source);
        self.lengths.output_ratio = self.lengths.output_ratio.max(other.lengths.output_ratio);
        Ok(self)
    }

    /// Makes a cascade: this model's translations are the v of (12), and `second` translates them into T.
    pub fn with_second(mut self, second: Self) -> Result<Self> {
        self.neural_for("a cascade")?;
        second.single_network("the second model of a cascade")?;
        self.companions.second = Some(second.into());
        Ok(self)
    }

    /// Scores each translation by P(X|T), as in (14). `reverse` translates from the target to the source.
    pub fn with_reverse(mut self, reverse: Self) -> Result<Self> {
        self.neural_for("the Bayes form")?;
        reverse.single_network("a reverse model")?;
        self.companions.reverse = Some(reverse.into());
        Ok(self)
    }

    /// Scores each translation by P(T), as in (14).
    pub fn with_language_model(mut self, language_model: LanguageModel) -> Result<Self> {
        self.neural_for("the Bayes form")?;
        self.companions.language_model = Some(language_model.into());
        Ok(self)
    }

    /// The same, with a language model that it learns from these sentences, [as it would write them](Self::writing).
    pub fn with_language_model_of(self, sentences: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let writing = self.writing();
        let texts =
            Vec::from_iter(sentences.into_iter().map(|text| writing.target(text.as_ref()).into_owned()));
        self.with_language_model(LanguageModel::train(texts.iter().map(String::as_str), DEFAULT_ORDER)?)
    }

    /// How its translations differ from the corpus's targets. In a cascade, the second model decides.
    pub fn writing(&self) -> Preprocessing {
        self.writer().vocabularies.preprocessing
    }

    /// The model whose tokens the translations are made of.
    pub(super) fn writer(&self) -> &Self {
        self.companions.second.as_deref().unwrap_or(self)
    }

    /// Every member of its ensemble. A count-based system has none.
    pub(super) fn networks(&self) -> impl Iterator<Item = &dyn Network> {
        self.network().into_iter().chain(self.companions.members.iter().map(|member| &**member))
    }

    pub(crate) fn neural_for(&self, purpose: &str) -> Result<&Arc<dyn Network>> {
        match &self.system {
            System::Neural(network) => Ok(network),
            System::Counted(_) => Err(Error::Invalid(format!("{purpose} needs a Transformer or an RNN"))),
        }
    }

    fn single_network(&self, role: &str) -> Result<&Arc<dyn Network>> {
        if self.companions.rerank() || !self.companions.members.is_empty() {
            return Err(Error::Invalid(format!("{role} must be a single model")));
        }
        self.neural_for(role)
    }
}
