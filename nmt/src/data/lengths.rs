//! How long sentences are, alone and beside their translations.

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::text::Pair;

/// By default, a pair is odd if one side is over this many times as long as the other leads one to expect.
pub const MAX_RATIO: f64 = 3.0;
/// Characters added to both lengths, since `No.` may fairly become a phrase several times as long.
const SLACK: f64 = 10.0;

/// The sentences of one side, measured in words. White space parts words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SideStatistics {
    /// In all the sentences.
    pub words: usize,
    /// The different words, without regard to case or to punctuation around them.
    pub vocabulary: usize,
    /// In a sentence.
    pub mean_words: f64,
    /// In a sentence.
    pub median_words: usize,
    /// In a sentence.
    pub max_words: usize,
}

impl SideStatistics {
    /// Of the sources, and of the targets.
    pub fn of_both(pairs: &[Pair]) -> [Self; 2] {
        let side = |side: usize| Self::of(pairs.iter().map(|pair| pair.sides()[side]));
        rayon::join(|| side(0), || side(1)).into()
    }

    fn of<'a>(sentences: impl Iterator<Item = &'a str>) -> Self {
        let mut spellings = FxHashSet::default();
        let count_words = |text: &'a str| text.split_whitespace().map(|word| spellings.insert(word)).count();
        let mut lengths: Vec<_> = sentences.map(count_words).collect();
        lengths.sort_unstable();
        let is_punctuation =
            |c: char| !c.is_alphanumeric() && !unicode_normalization::char::is_combining_mark(c);
        let bare = spellings.iter().map(|word| word.trim_matches(is_punctuation).to_lowercase());
        let words = lengths.iter().sum();
        Self {
            words,
            vocabulary: bare.filter(|word| !word.is_empty()).collect::<FxHashSet<_>>().len(),
            mean_words: words as f64 / lengths.len().max(1) as f64,
            median_words: lengths.get(lengths.len() / 2).copied().unwrap_or(0),
            max_words: lengths.last().copied().unwrap_or(0),
        }
    }
}

/// For each pair, how many times longer or shorter its target is than is usual for such a source.
///
/// What is usual comes from the corpus, since Chinese needs far fewer characters than English.
pub(super) fn length_ratios(pairs: &[Pair]) -> Vec<f64> {
    let lengths: Vec<_> =
        pairs.iter().map(|pair| pair.sides().map(|side| side.chars().count() as f64)).collect();
    // The 1 settles the median of a corpus of two or three pairs.
    let mut ratios: Vec<_> =
        lengths.iter().map(|[source, target]| target / source.max(1.0)).chain([1.0]).collect();
    let middle = ratios.len() / 2;
    let usual = *ratios.select_nth_unstable_by(middle, f64::total_cmp).1;
    let against_usual = |[source, target]: &[f64; 2]| (target + SLACK) / (source * usual + SLACK);
    lengths.iter().map(against_usual).map(|ratio| ratio.max(ratio.recip())).collect()
}
