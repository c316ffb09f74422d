//! Judgement by people: a blind sheet to fill in with a spreadsheet, and the mean opinion score (MOS) and
//! comparative mean opinion score (CMOS) of the filled sheets.
//!
//! [`Sheet::new`] makes the sheet and its [`Key`]. [`Key::read_sheet`] reads one rater's marks, and
//! [`Key::results`] sums up those of all.

mod filled;
mod results;
mod sheet;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use filled::Marks;
pub use results::{Comparative, Opinion, Results};
pub use sheet::{Key, Sheet, System};

/// A column for raters to fill in.
struct Question {
    /// Its heading starts with this, and goes on to explain the scale.
    name: &'static str,
    explanation: &'static str,
    scale: RangeInclusive<f64>,
}

/// A sheet for one system asks only the first.
const QUESTIONS: [Question; 3] = [
    Question {
        name: "score of A",
        explanation: "1 bad / 2 poor / 3 fair / 4 good / 5 excellent",
        scale: 1.0..=5.0,
    },
    Question { name: "score of B", explanation: "1 to 5", scale: 1.0..=5.0 },
    Question {
        name: "B against A",
        explanation: "-3 B is much worse / 0 the same / 3 B is much better",
        scale: -3.0..=3.0,
    },
];
/// The place of the comparison among the questions. Those before it are about translations A and B.
const COMPARISON: usize = 2;
/// The heading of the column that ties a row to the key. Excel would take a file that starts with `ID` for SYLK.
const CODE: &str = "row code";
