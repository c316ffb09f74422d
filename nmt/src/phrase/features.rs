//! What a translation is judged by. Its score is the sum of these features, each times its weight.

use std::ops::Range;

/// ln P(target phrase | source phrase), and the other way.
pub const DIRECT: usize = 0;
pub const INVERSE: usize = 1;
/// ln of the lexical weights, likewise.
pub const DIRECT_LEXICAL: usize = 2;
pub const INVERSE_LEXICAL: usize = 3;
/// One over the times that a phrase pair was seen. Rare pairs have probabilities that are too good.
pub const RARITY: usize = 4;
/// How many phrases, tokens, and words passed through.
pub const PHRASES: usize = 5;
pub const TOKENS: usize = 6;
pub const COPIED: usize = 7;
/// ln P(translation).
pub const LANGUAGE_MODEL: usize = 8;
/// How far the phrases jump in the source, in all.
pub const DISTORTION: usize = 9;
/// For each [`Orientation`], ln of its probability as a phrase's way to follow another, and to be followed.
pub const FOLLOWING: usize = 10;
pub const FOLLOWED: usize = 13;

/// A value for each feature, or a weight for each.
pub type Features = [f32; 16];

/// The features' names, and their weights before tuning, in about the proportions of Moses's. Their scale
/// changes no translation, but at this one a round of tuning does not stray far from what its lists can tell.
pub const UNTUNED: [(&str, f32); 16] = [
    ("direct", 0.8),
    ("inverse", 0.8),
    ("direct_lexical", 0.8),
    ("inverse_lexical", 0.8),
    ("rarity", 0.0),
    ("phrases", 0.8),
    ("tokens", 4.0),
    ("copied", -80.0),
    ("language_model", 2.0),
    ("distortion", -1.2),
    ("following_monotone", 1.2),
    ("following_swap", 1.2),
    ("following_apart", 1.2),
    ("followed_monotone", 1.2),
    ("followed_swap", 1.2),
    ("followed_apart", 1.2),
];

pub fn dot(weights: &Features, features: &Features) -> f32 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

/// How the sources of two phrases lie, when their translations are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orientation {
    Monotone,
    Swap,
    Apart,
}

impl Orientation {
    pub fn of(first: &Range<usize>, second: &Range<usize>) -> Self {
        if second.start == first.end {
            Self::Monotone
        } else if second.end == first.start {
            Self::Swap
        } else {
            Self::Apart
        }
    }
}
