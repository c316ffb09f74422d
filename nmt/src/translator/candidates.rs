//! Gathering the candidates for a sentence, and what each model thinks of them.

use rayon::prelude::*;

use super::searching::Observer;
use super::{Decoding, Translator};
use crate::posterior::{Candidate, cascade};
use crate::{Error, Result};

impl Translator {
    /// For each source, the texts among which to choose. `observe` sees the first search.
    pub(crate) fn candidates(
        &self,
        sources: &[&str],
        decoding: &Decoding,
        observe: Observer,
    ) -> Result<Vec<Vec<Candidate>>> {
        let mut found = self.search(sources, decoding, observe)?;
        if let Some(second) = &self.companions.second {
            found = second.continue_from(found, decoding)?;
        }
        if let Some(reverse) = &self.companions.reverse {
            let pairs = found.iter().zip(sources).flat_map(|(candidates, &source)| {
                candidates.iter().map(move |candidate| [&*candidate.text, source])
            });
            let likelihoods = reverse.likelihoods(&Vec::from_iter(pairs))?;
            for (candidate, likelihood) in found.iter_mut().flatten().zip(likelihoods) {
                candidate.reverse = Some(likelihood);
            }
        }
        if let Some(model) = &self.companions.language_model {
            let candidates = found.par_iter_mut().flatten();
            candidates.for_each(|candidate| candidate.language_model = Some(model.score(&candidate.text)));
        }
        Ok(found)
    }

    /// The second search of a cascade, from every v of every sentence at once.
    fn continue_from(
        &self,
        mut first: Vec<Vec<Candidate>>,
        decoding: &Decoding,
    ) -> Result<Vec<Vec<Candidate>>> {
        let can_read =
            |v: &Candidate| self.vocabularies.encode_source(&v.text).len() <= self.max_source_tokens();
        first.par_iter_mut().for_each(|intermediates| intermediates.retain(can_read));
        if first.iter().any(Vec::is_empty) {
            return Err(Error::Invalid("the first model's translation is too long for the second".into()));
        }
        let texts = Vec::from_iter(first.iter().flatten().map(|v| &*v.text));
        let second = Decoding { beam: decoding.posterior.second_beam, sampling: None, ..*decoding };
        let mut targets = self.search(&texts, &second, &|_| ())?.into_iter();
        Ok(first
            .iter()
            .map(|intermediates| cascade(intermediates, |_| targets.next().unwrap_or_default()))
            .collect())
    }
}
