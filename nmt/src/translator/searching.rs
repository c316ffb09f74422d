//! Running the networks on many sentences, a share for each thread.

use rayon::prelude::*;

use super::translation::{Position, tidy};
use super::{Decoding, Translator};
use crate::language_model::Likelihood;
use crate::model::MAX_POSITIONS;
use crate::posterior::{Candidate, spell};
use crate::search::{
    Choice, Considered, Ensemble, NoRepeats, Room, Sampler, StepModel, alternatives, beam_search_observed,
};
use crate::system::Network;
use crate::train::Example;
use crate::{Error, Result};

/// A thread's caches hold at most this many tokens, and this many numbers. That bounds its memory.
const CACHED_TOKENS: usize = 1 << 15;
const CACHED_NUMBERS: usize = 1 << 27;
/// The pairs that a thread scores at once.
const SCORED_PAIRS: usize = 32;

pub(crate) type Observer<'a> = &'a (dyn Fn(Considered) + Sync);

/// Some of the sources, and a model that has read them.
struct Group<'a> {
    model: Box<dyn StepModel + 'a>,
    /// Their places among all the sources.
    places: &'a [usize],
    sources: &'a [&'a [u32]],
    limits: &'a [usize],
}

impl Translator {
    /// For each source, the different texts that its search finds, best first.
    pub(super) fn search(
        &self,
        texts: &[&str],
        decoding: &Decoding,
        observe: Observer,
    ) -> Result<Vec<Vec<Candidate>>> {
        let found = self.in_groups(texts, decoding, |Group { mut model, sources, limits, .. }| {
            if let Some(n) = decoding.no_repeat {
                model = Box::new(NoRepeats::new(model, n));
            }
            if let Some(sampling) = decoding.sampling {
                model = Box::new(Sampler::new(model, sampling, sources));
            }
            let text_of = |tokens: &[u32]| tidy(&self.vocabularies.target.decode(tokens));
            let found =
                beam_search_observed(&mut model, limits, decoding.beam, decoding.length_penalty, observe)?;
            let spelled = |all: &Vec<_>| spell(all, decoding.posterior.pool, text_of);
            Ok(found.iter().map(spelled).collect())
        })?;
        if found.iter().any(Vec::is_empty) {
            return Err(Error::NotFinite("the model gives no translation a finite score".into()));
        }
        Ok(found)
    }

    /// What else the model might have written at each position of each target.
    pub(super) fn positions(
        &self,
        texts: &[&str],
        targets: &[&[u32]],
        decoding: &Decoding,
    ) -> Result<Vec<Vec<Position>>> {
        let found = self.in_groups(texts, &Decoding { beam: 1, ..*decoding }, |mut group| {
            let targets = Vec::from_iter(group.places.iter().map(|&place| targets[place]));
            alternatives(&mut group.model, &targets, decoding.alternatives)
        })?;
        let vocabulary = &self.vocabularies.target;
        let named = |choice: Choice| (vocabulary.label(choice.token), choice.log_probability.exp());
        let position = |(&token, choices): (&u32, Vec<Choice>)| Position {
            token: vocabulary.label(token),
            likeliest: choices.into_iter().map(named).collect(),
        };
        Ok(targets
            .iter()
            .zip(found)
            .map(|(target, found)| target.iter().zip(found).map(position).collect())
            .collect())
    }

    /// P(target | source) of each pair. The targets are given, so all their tokens are scored in one pass.
    pub(super) fn likelihoods(&self, pairs: &[[&str; 2]]) -> Result<Vec<Likelihood>> {
        let network = self.neural_for("scoring")?;
        let of_batch = |pairs: &[[&str; 2]]| {
            let example = |[source, target]: &[&str; 2]| {
                let (mut source, mut target) =
                    (self.vocabularies.encode_source(source), self.vocabularies.encode_target(target));
                // Only a runaway translation is too long to read, and its beginning gives it away.
                source.truncate(network.max_source_tokens());
                target.truncate(MAX_POSITIONS);
                Example { number: 0, source, target }
            };
            let examples = Vec::from_iter(pairs.iter().map(example));
            network.log_probabilities(&Vec::from_iter(&examples))
        };
        let batches = network.device().side_by_side(pairs.chunks(SCORED_PAIRS).collect(), of_batch);
        let likelihood = |tokens: Vec<f32>| match tokens.iter().copied().map(f64::from).sum::<f64>() {
            log_probability if log_probability.is_finite() => {
                Ok(Likelihood { log_probability, tokens: tokens.len() })
            }
            _ => Err(Error::NotFinite("the reverse model's scores are not finite".into())),
        };
        batches.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().map(likelihood).collect()
    }

    /// Deals the sources out into groups, longest first, and works on the groups side by side.
    /// `work` gives a result for each source of its group, and they come back in the order of `texts`.
    fn in_groups<T: Clone + Default + Send>(
        &self,
        texts: &[&str],
        &Decoding { beam, batch_size, .. }: &Decoding,
        work: impl Fn(Group) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let device = self.neural_for("a search")?.device();
        let numbers: usize = self.networks().map(Network::cached_numbers).sum();
        let cached = CACHED_TOKENS.min(CACHED_NUMBERS / numbers);
        let sources: Vec<_> = texts.par_iter().map(|text| self.vocabularies.encode_source(text)).collect();
        let mut order = Vec::from_iter(0..sources.len());
        order.sort_by_key(|&place| std::cmp::Reverse(sources[place].len()));
        let count = sources.iter().map(Vec::len).sum::<usize>().div_ceil(cached / 4 + 1);
        let count = count.next_multiple_of(device.parallelism()).min(sources.len());
        let groups = Vec::from_iter(
            (0..count).map(|first| Vec::from_iter(order[first..].iter().copied().step_by(count))),
        );

        let results = device.side_by_side(groups.iter().collect(), |places: &Vec<usize>| {
            let sources = &Vec::from_iter(places.iter().map(|&place| &sources[place][..]));
            let limits =
                &Vec::from_iter(sources.iter().map(|source| self.lengths.output_limit(source.len())));
            let sentences = batch_size.min(sources.len());
            let tokens = limits[..sentences].iter().sum::<usize>().min(cached / beam).max(limits[0]);
            let members =
                self.networks().map(|network| network.stepper(sources, Room { beam, sentences, tokens }));
            let mut members = members.collect::<Result<Vec<_>>>()?;
            let model = if members.len() == 1 { members.remove(0) } else { Box::new(Ensemble(members)) };
            work(Group { model, places, sources, limits })
        });
        let mut in_order = vec![T::default(); sources.len()];
        for (places, results) in groups.iter().zip(results) {
            places.iter().zip(results?).for_each(|(&place, result)| in_order[place] = result);
        }
        Ok(in_order)
    }
}
