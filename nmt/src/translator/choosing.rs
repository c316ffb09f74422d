//! From a sentence to its translations: gather the candidates, score them with every model, and choose.

use rayon::prelude::*;

use super::{Decoding, Translation, Translator};
use crate::metrics::{Metric, Options, score};
use crate::posterior::{Candidate, Term, cascade, expected_utilities};
use crate::{Error, Result};

/// About how many hypotheses are held at once.
const HELD_HYPOTHESES: usize = 1 << 17;

impl Translator {
    /// The `n_best` translations of each source, none of which is too long.
    pub(super) fn translate_neurally(
        &self,
        sources: &[&str],
        decoding: &Decoding,
    ) -> Result<Vec<Vec<Translation>>> {
        let (widths, mut all) = (decoding.beam * self.second_beam(decoding), Vec::new());
        for sources in sources.chunks(HELD_HYPOTHESES.div_ceil(widths)) {
            let candidates = self.candidates(sources, decoding)?;
            let mut chosen: Vec<_> =
                candidates.into_par_iter().map(|found| choose(found, decoding)).collect();
            if decoding.alternatives > 0 {
                self.add_alternatives(sources, &mut chosen, decoding)?;
            }
            all.extend(chosen.into_iter().map(|ranked| ranked.into_iter().map(|(_, best)| best).collect()));
        }
        Ok(all)
    }

    /// For each source, the texts among which to choose, with what each model thinks of them.
    pub(crate) fn candidates(&self, sources: &[&str], decoding: &Decoding) -> Result<Vec<Vec<Candidate>>> {
        let mut found = self.search(sources, decoding)?;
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
        let mut targets = self.search(&texts, &second)?.into_iter();
        Ok(first
            .iter()
            .map(|intermediates| cascade(intermediates, |_| targets.next().unwrap_or_default()))
            .collect())
    }

    fn second_beam(&self, decoding: &Decoding) -> usize {
        if self.companions.second.is_some() { decoding.posterior.second_beam } else { 1 }
    }

    fn add_alternatives(
        &self,
        sources: &[&str],
        chosen: &mut [Vec<Chosen>],
        decoding: &Decoding,
    ) -> Result<()> {
        let read_and_written = chosen.iter().zip(sources).flat_map(|(ranked, &source)| {
            // In a cascade, the tokens are those that the second model wrote for the first v.
            ranked
                .iter()
                .map(move |(tokens, best)| (best.paths.first().map_or(source, |path| &path.via), &tokens[..]))
        });
        let (read, written): (Vec<_>, Vec<_>) = read_and_written.unzip();
        let positions = self.writer().positions(&read, &written, decoding)?;
        chosen.iter_mut().flatten().zip(positions).for_each(|((_, best), found)| best.alternatives = found);
        Ok(())
    }
}

/// A translation, and its tokens.
type Chosen = (Vec<u32>, Translation);

/// The `n_best` best.
fn choose(candidates: Vec<Candidate>, decoding: &Decoding) -> Vec<Chosen> {
    let Decoding { posterior, length_penalty, .. } = decoding;
    let mut ranked = posterior.rank(candidates, *length_penalty);
    ranked.truncate(decoding.beam);
    if decoding.mbr {
        rank_by_risk(&mut ranked, decoding.sampling.is_some());
    }
    let chosen = |(score, candidate): (f64, Candidate)| {
        let mut terms = Vec::from_iter(posterior.terms(&candidate, *length_penalty));
        if decoding.mbr {
            terms.iter_mut().for_each(|term| (term.weight, term.contribution) = (0.0, 0.0));
            terms.push(Term {
                name: "expected_chrf",
                value: score,
                length: 1,
                weight: 1.0,
                contribution: score,
            });
        }
        let Candidate { text, tokens, paths, .. } = candidate;
        (tokens, Translation { text, score, terms, paths, alternatives: Vec::new() })
    };
    ranked.into_iter().take(decoding.n_best).map(chosen).collect()
}

/// Replaces each score with the expected chrF, and sorts again.
fn rank_by_risk(ranked: &mut [(f64, Candidate)], are_samples: bool) {
    // A likely text is drawn more often, so to weigh a sample by its score would count that twice.
    let odds = |(score, found): &(f64, Candidate)| {
        if are_samples { found.count as f64 } else { (score - ranked[0].0).exp() }
    };
    let chrf = |text: &str, reference: &str| {
        let result = score(Metric::Chrf, &[text], &[vec![reference.into()]], &Options::default());
        result.expect("there is one line of each").score
    };
    let texts = Vec::from_iter(ranked.iter().map(|(_, found)| &*found.text));
    let expected = expected_utilities(&texts, &Vec::from_iter(ranked.iter().map(odds)), chrf);
    ranked.iter_mut().zip(expected).for_each(|((score, _), expected)| *score = expected);
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
}
