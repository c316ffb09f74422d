//! Choosing among a sentence's candidates.

use rayon::prelude::*;

use super::searching::Observer;
use super::{Decoding, Translation, Translator};
use crate::Result;
use crate::error::require;
use crate::metrics::{Metric, Options, score};
use crate::posterior::{Candidate, Term, expected_utilities};
use crate::search::Considered;

/// About how many hypotheses are held at once.
const HELD_HYPOTHESES: usize = 1 << 17;

/// The tokens that the last model wrote, and their translation.
type Chosen = (Vec<u32>, Translation);

impl Translator {
    /// Translates one sentence whole, and shows `observe` each step of the search, or of a cascade's first search.
    /// Each translation comes with the tokens that this search found for it.
    pub fn translate_observed(
        &self,
        sentence: &str,
        decoding: &Decoding,
        observe: &(dyn Fn(Considered) + Sync),
    ) -> Result<Vec<(Vec<u32>, Translation)>> {
        decoding.check()?;
        let length = self.vocabularies.encode_source(sentence).len();
        require("the sentence's length in tokens", length, 1..=self.max_source_tokens())?;
        let with_first_tokens =
            |(tokens, found): Chosen| (found.paths.first().map_or(tokens, |path| path.tokens.clone()), found);
        Ok(self
            .chosen(&[sentence], decoding, observe)?
            .remove(0)
            .into_iter()
            .map(with_first_tokens)
            .collect())
    }

    /// The `n_best` translations of each source, none of which is too long.
    pub(super) fn translate_neurally(
        &self,
        sources: &[&str],
        decoding: &Decoding,
    ) -> Result<Vec<Vec<Translation>>> {
        let second_beam = self.companions.second.as_ref().map_or(1, |_| decoding.posterior.second_beam);
        let mut all = Vec::new();
        for sources in sources.chunks(HELD_HYPOTHESES.div_ceil(decoding.beam * second_beam)) {
            let chosen = self.chosen(sources, decoding, &|_| ())?.into_iter();
            all.extend(chosen.map(|ranked| ranked.into_iter().map(|(_, found)| found).collect()));
        }
        Ok(all)
    }

    fn chosen(&self, sources: &[&str], decoding: &Decoding, observe: Observer) -> Result<Vec<Vec<Chosen>>> {
        let candidates = self.candidates(sources, decoding, observe)?;
        let mut chosen: Vec<_> = candidates.into_par_iter().map(|found| choose(found, decoding)).collect();
        if decoding.alternatives > 0 {
            self.add_alternatives(sources, &mut chosen, decoding)?;
        }
        Ok(chosen)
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
