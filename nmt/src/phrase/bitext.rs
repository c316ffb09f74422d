//! The aligned corpus, indexed so that the places of any phrase are quick to find.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::alignment::{Link, Sentences};
use crate::language_model::{END, Token, UNKNOWN};

/// The most tokens on a side of a phrase pair.
pub const MAX_PHRASE: usize = 7;

/// The links of a word that has none. Joined with any others, they change nothing.
pub const UNLINKED: [u32; 2] = [u32::MAX, 0];

/// One language of the corpus. The first three arrays are indexed by place.
#[derive(Clone, Debug, Default)]
pub struct Side {
    /// Sentence after sentence, with [`END`] before and after each. Those are linked to the other side's.
    pub tokens: Vec<Token>,
    /// The first place on the other side that the token is linked to, and the place after the last.
    pub links: Vec<[u32; 2]>,
    /// ln of the token's mean probability given the tokens that it is linked to, or given none.
    pub log_lexical: Vec<f32>,
    /// A suffix array: every place, sorted by the tokens that start there.
    pub sorted: Vec<u32>,
}

impl Side {
    /// The places where `phrase` starts.
    pub fn find(&self, phrase: &[Token]) -> &[u32] {
        let rest =
            &self.sorted[self.sorted.partition_point(|&place| self.at(place, phrase.len()) < phrase)..];
        // Most phrases are rare, so their end is near.
        let mut bound = 1;
        while bound < rest.len() && self.at(rest[bound], phrase.len()) == phrase {
            bound *= 2;
        }
        &rest
            [..rest[..bound.min(rest.len())].partition_point(|&place| self.at(place, phrase.len()) == phrase)]
    }

    /// The least span of the other side that holds all the links of `span`. Without links, it is empty.
    pub fn linked_to(&self, span: Range<usize>) -> Range<usize> {
        let [start, end] = self.links[span].iter().copied().fold(UNLINKED, joined);
        start as usize..end as usize
    }

    /// ln of the lexical weight of a phrase: how well its words, one by one, translate those of its partner.
    /// A phrase pair holds all the links of its words, so this does not depend on the partner's extent.
    pub fn log_lexical_weight(&self, span: Range<usize>) -> f32 {
        self.log_lexical[span].iter().sum()
    }

    fn at(&self, place: u32, length: usize) -> &[Token] {
        &self.tokens[place as usize..self.tokens.len().min(place as usize + length)]
    }
}

fn joined(a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// The source side and the target side.
pub fn index(pairs: &[Sentences], alignments: &[Vec<Link>]) -> [Side; 2] {
    // The tokens of each side, and the links between their places.
    let (mut tokens, mut links) = ([vec![END], vec![END]], vec![[0, 0]]);
    for (pair, alignment) in pairs.iter().zip(alignments) {
        let ends = pair.map(<[Token]>::len);
        links.extend(
            alignment.iter().chain([&ends]).map(|link| [0, 1].map(|side| tokens[side].len() + link[side])),
        );
        (0..2).for_each(|side| tokens[side].extend(pair[side].iter().chain(&[END])));
    }
    [0, 1].map(|own| {
        let links = links.iter().map(|link| [link[own], link[1 - own]]);
        let mut side =
            Side { tokens: tokens[own].clone(), links: vec![UNLINKED; tokens[own].len()], ..Side::default() };
        for [place, other] in links.clone() {
            side.links[place] = joined(side.links[place], [other as u32, other as u32 + 1]);
        }
        let linked = links.map(|[place, other]| (place, tokens[1 - own][other]));
        let unlinked = (0..side.links.len()).filter(|&place| side.links[place] == UNLINKED);
        side.log_lexical = log_lexical(&side.tokens, linked.chain(unlinked.map(|place| (place, UNKNOWN))));
        let mut sorted = Vec::from_iter(0..side.tokens.len() as u32);
        sorted.par_sort_by_key(|&place| side.at(place, MAX_PHRASE));
        Side { sorted, ..side }
    })
}

/// `links` has a place and a token that it is linked to. A word's probability is its share of that token's links.
fn log_lexical(tokens: &[Token], links: impl Iterator<Item = (usize, Token)> + Clone) -> Vec<f32> {
    let (mut counts, mut totals) = (FxHashMap::<_, u32>::default(), FxHashMap::<_, u32>::default());
    for (place, other) in links.clone() {
        *counts.entry((tokens[place], other)).or_default() += 1;
        *totals.entry(other).or_default() += 1;
    }
    let mut sums = vec![(0.0, 0.0); tokens.len()];
    for (place, other) in links {
        let (sum, terms) = sums[place];
        sums[place] = (sum + counts[&(tokens[place], other)] as f32 / totals[&other] as f32, terms + 1.0);
    }
    sums.into_iter().map(|(sum, terms): (f32, f32)| (sum / terms).ln()).collect()
}
