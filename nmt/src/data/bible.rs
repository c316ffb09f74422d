//! A corpus from Bibles in eBible's layout, where line n is the same verse in every file.

use std::path::{Path, PathBuf};

use crate::text::{Pair, read_in_step, shown};
use crate::{Error, Result};

/// Stands for a verse whose text is on the line above. A blank line is a verse that the version lacks.
const MERGED: &str = "<range>";

/// The pairs that some Bibles give.
pub struct Aligned {
    /// In the order of the verses, with a pair for each source version that has the verse.
    pub pairs: Vec<Pair>,
    /// A sentence about each source, for the log.
    pub notes: Vec<String>,
}

/// Pairs each verse of each source with that of the target.
///
/// Verses that one version merges are merged in all. Otherwise a verse would be a target both alone and in
/// company, and a split could not tell that the two belong together.
pub fn align_bibles(sources: &[PathBuf], target: &Path) -> Result<Aligned> {
    let versions = read_in_step(&[&[target.into()], sources].concat())?;
    let length = versions[0].len();
    let is_merged = |line: usize| versions.iter().any(|verses| verses[line].trim() == MERGED);
    let starts: Vec<_> = (0..length).filter(|&line| !is_merged(line)).chain([length]).collect();

    let (mut pairs, mut counts) = (Vec::new(), vec![[0, 0]; sources.len()]);
    for (&start, &end) in starts.iter().zip(&starts[1..]) {
        let translation = passage(&versions[0][start..end]);
        for (verses, [paired, unpaired]) in versions[1..].iter().zip(&mut counts) {
            match (passage(&verses[start..end]), &translation) {
                (Some(source), Some(target)) => {
                    pairs.push(Pair::new(&source, target));
                    *paired += 1;
                }
                (None, None) => {}
                _ => *unpaired += 1,
            }
        }
    }
    let note = |(path, &[paired, unpaired]): (&PathBuf, &[usize; 2])| match paired {
        0 => Err(Error::file(
            shown(path),
            format!("it has no verse in common with {}", shown(target).display()),
        )),
        _ => Ok(format!("{}: {paired} pairs; {unpaired} verses are on one side only", shown(path).display())),
    };
    Ok(Aligned { pairs, notes: sources.iter().zip(&counts).map(note).collect::<Result<_>>()? })
}

/// The text of some verses. With one of them missing, it would not say what the other side says.
fn passage(verses: &[String]) -> Option<String> {
    // The King James Version marks its paragraphs with a pilcrow.
    let words = verses.iter().flat_map(|verse| verse.split(|c: char| c.is_whitespace() || c == '¶'));
    let text = words.filter(|&word| !word.is_empty() && word != MERGED).collect::<Vec<_>>().join(" ");
    (!text.is_empty() && verses.iter().all(|verse| !verse.trim().is_empty())).then_some(text)
}
