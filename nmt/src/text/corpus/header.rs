//! Telling a header from a first pair.

use super::Entry;

const SOURCE_WORDS: &str = "source src input original";
const TARGET_WORDS: &str = "target tgt trg output translation reference";
const ENGLISH: &str = "english en eng anglais";
const OTHER_WORDS: &str = "text sentence sentences phrase language lang column col";
/// One known name is enough, so the list need not hold every language. It leaves out codes such as `it`
/// and `no`, which are common words.
const LANGUAGES: &str = "french german spanish portuguese italian dutch russian arabic chinese \
    japanese korean hindi bengali turkish indonesian vietnamese français deutsch español \
    twi akan asante akuapem fante ewe dagbani yoruba yorùbá hausa igbo swahili amharic zulu xhosa wolof \
    fr fra deu spa pt ru zh tw ak aka yor hau ig ibo sw swa latn";

/// Removes the first pair if it is a header, along with its repeats, and gives a note for the log.
///
/// `stated` is what the user has said about it. `may_swap` lets a header that puts `target` before `source`
/// decide the direction.
pub(super) fn remove(entries: &mut Vec<Entry>, stated: Option<bool>, may_swap: bool) -> Option<String> {
    // A stated header may leave a column unnamed, and the pair below it must not be taken in its place.
    let first = entries.iter().find(|entry| stated.is_some() || entry.pair.is_complete())?;
    if !stated.unwrap_or_else(|| is_header(first.pair.sides().into_iter())) {
        return None;
    }
    let Entry { line, pair: mut header, .. } = first.clone();
    // Files joined end to end repeat their header.
    entries.retain(|entry| entry.pair != header);
    if may_swap && mentions(&header.source, TARGET_WORDS) && mentions(&header.target, SOURCE_WORDS) {
        entries.iter_mut().for_each(|entry| entry.pair.reverse());
        header.reverse();
    }
    Some(format!("line {line} is a header, with source `{}` and target `{}`", header.source, header.target))
}

/// Whether these cells are all short labels, with a known name among them.
pub(super) fn is_header<'a>(mut cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    cells.clone().all(is_label) && cells.any(is_known_name)
}

/// Whether a cell is made only of names of languages and columns.
pub(super) fn is_known_name(cell: &str) -> bool {
    let lists = [SOURCE_WORDS, TARGET_WORDS, OTHER_WORDS, ENGLISH, LANGUAGES];
    let is_known = |word| lists.iter().any(|list| has(list, word));
    is_label(cell) && words(cell).next().is_some() && words(cell).all(is_known)
}

/// Whether the first of two names is the source's: because they say so, or else because it is English.
pub(super) fn comes_first(first: &str, second: &str) -> bool {
    let rank = |name| (!mentions(name, TARGET_WORDS), mentions(name, SOURCE_WORDS), mentions(name, ENGLISH));
    rank(first) > rank(second)
}

fn is_label(cell: &str) -> bool {
    words(cell).count() <= 4 && !cell.ends_with(['.', '!', '?'])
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
