//! Making a corpus fit to train on: fetching, aligning, checking, cleaning and splitting it.

mod bible;
mod catalog;
mod characters;
mod clean;
mod lengths;
mod overlap;
mod split;

pub use bible::{Aligned, align_bibles};
pub use catalog::{CATALOG, Download, HOST, Published};
pub use clean::{Cleaned, Finding, Findings, clean};
pub use lengths::{MAX_RATIO, SideStatistics};
pub use overlap::{Overlap, Seen, SeenSentences};
pub use split::{Size, Split, Splitting};
