//! Levenshtein distance over words, within a beam round the table's diagonal.
//!
//! Cell (i, j) holds the cost of turning the first i words of the hypothesis into the first j of the
//! reference. Only the beam is stored, so time and memory grow with the lengths, not with their product.

use std::cell::OnceCell;
use std::ops::Range;

use crate::metrics::segment::Symbol;

/// Columns kept on each side of the diagonal.
const BEAM: f64 = 25.0;
/// The cost of a cell outside the beam. Two of them can be added without overflow.
const UNREACHABLE: u32 = u32::MAX / 4;

/// The edit distance between two lines, and what is needed to revise it cheaply.
pub struct Table<'a> {
    hypothesis: &'a [Symbol],
    reference: &'a [Symbol],
    rows: Vec<Row>,
    /// The table of both lines reversed, which gives the cost from any cell to the end.
    reversed_rows: OnceCell<Vec<Row>>,
}

/// The cheapest path through a table.
pub struct Alignment {
    /// Whether each word of the hypothesis is deleted or replaced.
    pub hypothesis_wrong: Vec<bool>,
    /// Whether each word of the reference is inserted or replaces another.
    pub reference_wrong: Vec<bool>,
    /// `reached[j]` words of the hypothesis are used up on the way to the first j of the reference.
    pub reached: Vec<usize>,
}

impl<'a> Table<'a> {
    /// Fills the table.
    pub fn new(hypothesis: &'a [Symbol], reference: &'a [Symbol]) -> Self {
        let rows = fill(hypothesis, reference, |i| beam(i, hypothesis.len(), reference.len()));
        Self { hypothesis, reference, rows, reversed_rows: OnceCell::new() }
    }

    /// The fewest insertions, deletions and replacements that turn the hypothesis into the reference.
    pub fn distance(&self) -> u32 {
        self.rows[self.hypothesis.len()].cost(self.reference.len())
    }

    /// The distance if `words` overwrote the hypothesis from `start`. Only their rows are filled anew,
    /// since the costs of getting to the first of them and of going on from the last are known.
    pub fn distance_with(&self, start: usize, words: &[Symbol]) -> u32 {
        let mut row = self.rows[start].clone();
        for (&word, old_row) in words.iter().zip(&self.rows[start + 1..]) {
            row = row.next(word, self.reference, old_row.columns());
        }
        let words_left = self.hypothesis.len() - start - words.len();
        let onward = &self.reversed_rows.get_or_init(|| self.fill_reversed())[words_left];
        let through = |j| row.cost(j) + onward.cost(self.reference.len() - j);
        row.columns().map(through).min().unwrap_or(UNREACHABLE)
    }

    fn fill_reversed(&self) -> Vec<Row> {
        let reversed = |line: &[Symbol]| line.iter().rev().copied().collect::<Vec<_>>();
        let width = self.reference.len() + 1;
        fill(&reversed(self.hypothesis), &reversed(self.reference), |i| {
            let mirrored = self.rows[self.hypothesis.len() - i].columns();
            width - mirrored.end..width - mirrored.start
        })
    }

    /// Walks back from the last cell. Of equal steps it prefers the diagonal, then a deletion.
    pub fn alignment(&self) -> Alignment {
        let (mut i, mut j) = (self.hypothesis.len(), self.reference.len());
        let (mut hypothesis_wrong, mut reference_wrong) = (vec![true; i], vec![true; j]);
        let mut reached = vec![0; j + 1];
        while i > 0 && j > 0 {
            let (cost, above) = (self.rows[i].cost(j), &self.rows[i - 1]);
            let differ = self.hypothesis[i - 1] != self.reference[j - 1];
            reached[j] = i;
            if cost == above.cost(j - 1) + u32::from(differ) {
                (i, j) = (i - 1, j - 1);
                (hypothesis_wrong[i], reference_wrong[j]) = (differ, differ);
            } else if cost == above.cost(j) + 1 {
                i -= 1;
            } else {
                j -= 1;
            }
        }
        Alignment { hypothesis_wrong, reference_wrong, reached }
    }
}

/// The columns of row `i` that are kept. The first row is whole.
fn beam(i: usize, hypothesis_length: usize, reference_length: usize) -> Range<usize> {
    let width = reference_length + 1;
    if i == 0 {
        return 0..width;
    }
    let slope = reference_length as f64 / hypothesis_length as f64;
    // On a steep diagonal the beam widens, or one row would not touch the next.
    let reach = if slope / 2.0 > BEAM { (slope / 2.0 + BEAM).ceil() } else { BEAM } as usize;
    let diagonal = (i as f64 * slope) as usize;
    diagonal.saturating_sub(reach)..width.min(diagonal + reach)
}

/// The rows of a table, where row i keeps `columns(i)`.
fn fill(hypothesis: &[Symbol], reference: &[Symbol], columns: impl Fn(usize) -> Range<usize>) -> Vec<Row> {
    let mut rows = Vec::with_capacity(hypothesis.len() + 1);
    rows.push(Row { first_column: 0, costs: columns(0).map(|j| j as u32).collect() });
    for (i, &word) in hypothesis.iter().enumerate() {
        rows.push(rows[i].next(word, reference, columns(i + 1)));
    }
    rows
}

/// The part of a row that lies in the beam.
#[derive(Clone)]
struct Row {
    first_column: usize,
    costs: Vec<u32>,
}

impl Row {
    fn columns(&self) -> Range<usize> {
        self.first_column..self.first_column + self.costs.len()
    }

    fn cost(&self, column: usize) -> u32 {
        // A column left of the beam wraps round to a huge index, so one check serves both sides.
        self.costs.get(column.wrapping_sub(self.first_column)).copied().unwrap_or(UNREACHABLE)
    }

    /// The row below this one, which takes in one more `word` of the hypothesis.
    fn next(&self, word: Symbol, reference: &[Symbol], columns: Range<usize>) -> Self {
        let first_column = columns.start;
        let mut cost = UNREACHABLE;
        let costs = columns.map(|j| {
            let replace =
                if j == 0 { UNREACHABLE } else { self.cost(j - 1) + u32::from(word != reference[j - 1]) };
            let (delete, insert) = (self.cost(j) + 1, cost + 1);
            cost = replace.min(delete).min(insert);
            cost
        });
        Self { first_column, costs: costs.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revising_a_table_equals_filling_it_afresh() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut line = |longest: usize| -> Vec<Symbol> {
                (0..random.usize(0..=longest)).map(|_| random.u32(0..6)).collect()
            };
            let (before, old, after, reference) = (line(30), line(30), line(30), line(200));
            let new: Vec<Symbol> = old.iter().rev().copied().collect();
            let [old_line, new_line] = [&old, &new].map(|middle| [&before[..], middle, &after].concat());
            let revised = Table::new(&old_line, &reference).distance_with(before.len(), &new);
            assert_eq!(revised, Table::new(&new_line, &reference).distance());
        }
    }
}
