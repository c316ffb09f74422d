//! The phrase table: the translations of a source phrase, with their features (Koehn et al., 2003).
//!
//! The whole table would be many times the size of the corpus, and a text needs little of it. So, as in Moses's
//! suffix-array tables, a phrase's translations are extracted from the aligned corpus when they are asked for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::bitext::{MAX_PHRASE, Side, UNLINKED};
use super::features::*;
use crate::language_model::Token;

/// A commoner phrase is judged by this many of its places, evenly spread.
const SAMPLE: usize = 1000;
const MAX_TRANSLATIONS: usize = 50;
/// The translations of a phrase with this many places are remembered.
const COMMON: usize = 32;
/// Added to the count of each orientation.
const ORIENTATION_SMOOTHING: f32 = 0.5;

/// One translation of a source phrase.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub target: Vec<Token>,
    /// Those that do not depend on the neighbours.
    pub features: Features,
    /// ln P(orientation) towards the phrase before, and towards the one after.
    pub log_orientations: [[f32; 3]; 2],
}

pub struct Table {
    pub source: Side,
    pub target: Side,
    remembered: Mutex<FxHashMap<Vec<Token>, Arc<[Entry]>>>,
}

/// What the places of a source phrase say about one of its translations.
struct Evidence {
    count: f32,
    /// The best among the places: direct, and inverse.
    log_lexical_weights: [f32; 2],
    orientations: [[f32; 3]; 2],
}

impl Table {
    pub fn new([source, target]: [Side; 2]) -> Self {
        Self { source, target, remembered: Mutex::default() }
    }

    /// The best translations of a phrase. `None` if the corpus lacks it, and so all that start with it.
    pub fn translations(&self, phrase: &[Token]) -> Option<Arc<[Entry]>> {
        let remembered = || self.remembered.lock().expect("a look-up does not panic");
        if let Some(entries) = remembered().get(phrase) {
            return Some(entries.clone());
        }
        let places = Some(self.source.find(phrase)).filter(|places| !places.is_empty())?;
        let entries = self.score(places, phrase.len());
        if places.len() >= COMMON {
            remembered().insert(phrase.into(), entries.clone());
        }
        Some(entries)
    }

    /// The target spans that form a phrase pair with `source`: the two are linked, and neither has a link that
    /// leaves the other. Unlinked words at the target's edges may be in or out.
    pub fn extract(&self, source: Range<usize>) -> Vec<Range<usize>> {
        let core = self.source.linked_to(source.clone());
        if core.is_empty() || core.len() > MAX_PHRASE || {
            let back = self.target.linked_to(core.clone());
            back.start < source.start || back.end > source.end
        } {
            return Vec::new();
        }
        let is_unlinked = |&&links: &&[u32; 2]| links == UNLINKED;
        let before = self.target.links[..core.start].iter().rev().take_while(is_unlinked).count();
        let after = self.target.links[core.end..].iter().take_while(is_unlinked).count();
        let spans = (core.start - before..=core.start)
            .flat_map(|start| (core.end..=core.end + after).map(move |end| start..end));
        spans.filter(|span| span.len() <= MAX_PHRASE).collect()
    }

    fn score(&self, places: &[u32], length: usize) -> Arc<[Entry]> {
        let sampled = places.len().min(SAMPLE);
        let (mut found, mut total) = (BTreeMap::new(), 0.0);
        for start in (0..sampled).map(|index| places[index * places.len() / sampled] as usize) {
            let source = start..start + length;
            let targets = self.extract(source.clone());
            // A place that gives no translation counts against them all.
            total += targets.len().max(1) as f32;
            for target in targets {
                let evidence = found.entry(&self.target.tokens[target.clone()]).or_insert(Evidence {
                    count: 0.0,
                    log_lexical_weights: [f32::MIN; 2],
                    orientations: [[ORIENTATION_SMOOTHING; 3]; 2],
                });
                self.witness(evidence, &source, target);
            }
        }
        let mut found = Vec::from_iter(found);
        let promise = |evidence: &Evidence| {
            4.0 * evidence.count.ln() + evidence.log_lexical_weights.iter().sum::<f32>()
        };
        found.sort_by(|a, b| promise(&b.1).total_cmp(&promise(&a.1)));
        let entry =
            |(target, Evidence { count, log_lexical_weights, orientations }): (&[Token], Evidence)| {
                let in_corpus = count * places.len() as f32 / sampled as f32;
                let mut features = Features::default();
                features[DIRECT] = (count / total).ln();
                features[INVERSE] = (in_corpus / self.target.find(target).len() as f32).min(1.0).ln();
                [features[DIRECT_LEXICAL], features[INVERSE_LEXICAL]] = log_lexical_weights;
                (features[RARITY], features[PHRASES], features[TOKENS]) =
                    (1.0 / count, 1.0, target.len() as f32);
                let log_orientations =
                    orientations.map(|counts| counts.map(|count| (count / counts.iter().sum::<f32>()).ln()));
                Entry { target: target.into(), features, log_orientations }
            };
        found.into_iter().take(MAX_TRANSLATIONS).map(entry).collect()
    }

    fn witness(&self, evidence: &mut Evidence, source: &Range<usize>, target: Range<usize>) {
        let [before, after] =
            [target.start - 1, target.end].map(|place| self.target.linked_to(place..place + 1));
        evidence.count += 1.0;
        evidence.orientations[0][Orientation::of(&before, source) as usize] += 1.0;
        evidence.orientations[1][Orientation::of(source, &after) as usize] += 1.0;
        let weights =
            [self.target.log_lexical_weight(target), self.source.log_lexical_weight(source.clone())];
        evidence.log_lexical_weights = [0, 1].map(|way| weights[way].max(evidence.log_lexical_weights[way]));
    }
}
