//! The sources and references of a test, and which of them stand or fall together.

use std::collections::HashMap;

use crate::text::{Groups, Pair};

/// Lines to translate, each with at least one reference.
#[derive(Clone, Debug)]
pub struct TestSet {
    sources: Vec<String>,
    references: Vec<Vec<String>>,
    /// The lines that a shared source or target links, such as the versions of one verse.
    pub(super) groups: Vec<Vec<usize>>,
}

impl TestSet {
    /// A line for each pair.
    pub fn new(pairs: &[Pair]) -> Self {
        Self::with_lines(pairs, 0..pairs.len())
    }

    /// A line for each different source, with the targets of all its pairs as references.
    pub fn merged(pairs: &[Pair]) -> Self {
        let mut lines = HashMap::new();
        let line_of = pairs.iter().map(|pair| {
            let unused = lines.len();
            *lines.entry(&pair.source).or_insert(unused)
        });
        Self::with_lines(pairs, line_of)
    }

    /// `line_of` has the line of each pair. Lines are numbered in the order that they are met.
    fn with_lines(pairs: &[Pair], line_of: impl Iterator<Item = usize>) -> Self {
        let (line_of, mut sources, mut references) = (Vec::from_iter(line_of), Vec::new(), Vec::new());
        for (pair, &line) in pairs.iter().zip(&line_of) {
            if line == sources.len() {
                sources.push(pair.source.clone());
                references.push(Vec::new());
            }
            references[line].push(pair.target.clone());
        }
        let mut groups = Groups::linking(pairs.iter().map(Pair::sides), 0).members();
        for group in &mut groups {
            group.iter_mut().for_each(|member| *member = line_of[*member]);
            group.sort_unstable();
            group.dedup();
        }
        Self { sources, references, groups }
    }

    /// What a system is to translate.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// For each source, the translations that are taken as right.
    pub fn references(&self) -> &[Vec<String>] {
        &self.references
    }

    /// How many groups of lines share no sentence with each other. This, and not the number of lines, decides
    /// how wide an interval is.
    pub fn independent_groups(&self) -> usize {
        self.groups.len()
    }
}
