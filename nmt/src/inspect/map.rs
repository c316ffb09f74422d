//! An attention matrix with names for its rows and columns.

use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

/// How much each query takes from each key. It prints as a table of percentages, and draws as [SVG](Self::svg).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttentionMap {
    /// Whose weights they are.
    pub title: String,
    /// A name for each row.
    pub queries: Vec<String>,
    /// A name for each column.
    pub keys: Vec<String>,
    /// `[queries][keys]`. Each row adds up to 1.
    pub weights: Vec<Vec<f32>>,
}

impl AttentionMap {
    /// Near 1 if each query picks out a key of its own. Near 0 if they spread out, or all look at one key.
    pub fn contrast(&self) -> f32 {
        let peaks: f32 = self.weights.iter().map(|row| row.iter().copied().fold(0.0, f32::max)).sum();
        let columns = (0..self.keys.len()).map(|key| self.weights.iter().map(|row| row[key]).sum());
        (peaks - columns.fold(0.0, f32::max)) / self.weights.len() as f32
    }
}

/// The columns that a name takes. A mark stands on its letter.
pub(super) fn columns(name: &str) -> usize {
    name.chars().filter(|&character| !is_combining_mark(character)).count()
}

impl fmt::Display for AttentionMap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let margin = self.queries.iter().map(|name| columns(name)).max().unwrap_or(0);
        let widths = Vec::from_iter(self.keys.iter().map(|name| columns(name).max(3) + 1));
        let right = |text: &str, width: usize| " ".repeat(width.saturating_sub(columns(text))) + text;
        write!(f, "{}, in %\n{}", self.title, right("", margin))?;
        self.keys.iter().zip(&widths).try_for_each(|(name, &width)| f.write_str(&right(name, width)))?;
        for (name, row) in self.queries.iter().zip(&self.weights) {
            write!(f, "\n{}", right(name, margin))?;
            for (weight, &width) in row.iter().zip(&widths) {
                let cell = if *weight < 0.005 { "·".into() } else { format!("{:.0}", weight * 100.0) };
                f.write_str(&right(&cell, width))?;
            }
        }
        Ok(())
    }
}
