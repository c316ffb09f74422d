//! Telling a header from a first pair.

use super::{NumberedPair, Pair};

const SOURCE_WORDS: &str = "source src input original";
const TARGET_WORDS: &str = "target tgt trg output translation reference";
const OTHER_WORDS: &str = "text sentence sentences phrase language lang column col";
/// One known name is enough, so the list need not hold every language. It leaves out codes such as `it`
/// and `no`, which are common words.
const LANGUAGES: &str = "english french german spanish portuguese italian dutch russian arabic chinese \
    japanese korean hindi bengali turkish indonesian vietnamese anglais français deutsch español \
    twi akan asante akuapem fante ewe dagbani yoruba yorùbá hausa igbo swahili amharic zulu xhosa wolof \
    en eng fr fra deu spa pt ru zh tw ak aka yor hau ig ibo sw swa latn";

/// Removes the first pair if it is a header, along with its repeats, and gives a note for the log.
///
/// `certain` says that the user chose columns by name. `may_swap` lets a header that puts `target` before
/// `source` decide the direction.
pub(super) fn remove(pairs: &mut Vec<NumberedPair>, certain: bool, may_swap: bool) -> Option<String> {
    let (line, mut header) = pairs.first().filter(|(_, pair)| certain || is_header(pair))?.clone();
    // Files joined end to end repeat their header.
    pairs.retain(|(_, pair)| *pair != header);
    if may_swap && mentions(&header.source, TARGET_WORDS) && mentions(&header.target, SOURCE_WORDS) {
        for pair in pairs.iter_mut().map(|(_, pair)| pair).chain([&mut header]) {
            std::mem::swap(&mut pair.source, &mut pair.target);
        }
    }
    Some(format!("line {line} is a header, with source `{}` and target `{}`", header.source, header.target))
}

/// Both sides are short labels, and one is made only of names of languages and columns.
fn is_header(pair: &Pair) -> bool {
    let is_label = |side: &&String| words(side).count() <= 4 && !side.ends_with(['.', '!', '?']);
    let is_known =
        |word| [SOURCE_WORDS, TARGET_WORDS, OTHER_WORDS, LANGUAGES].iter().any(|list| has(list, word));
    let sides = [&pair.source, &pair.target];
    sides.iter().all(is_label)
        && sides.iter().any(|side| words(side).next().is_some() && words(side).all(is_known))
}

fn mentions(label: &str, list: &str) -> bool {
    words(label).any(|word| has(list, word))
}

fn words(label: &str) -> impl Iterator<Item = &str> {
    label.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

fn has(list: &str, word: &str) -> bool {
    let word = word.to_lowercase();
    list.split(' ').any(|known| known == word)
}
