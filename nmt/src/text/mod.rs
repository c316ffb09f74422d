//! From files to token ids and back: lines, corpora, subwords, and long lines cut to size.

mod corpus;
mod groups;
mod hold_out;
mod lines;
mod preprocessing;
mod split;
mod subwords;
mod unicode;
mod vocabulary;

pub(crate) use corpus::spreadsheet_cell;
pub use corpus::{Corpus, Format, Layout, Pair, Quotes};
pub(crate) use groups::Groups;
pub use hold_out::{hold_out, overlap};
pub use lines::{Lines, MAX_LINE_BYTES, STANDARD_STREAM, read_in_step, read_lines, shown};
pub use preprocessing::{Preprocessing, Stage, lowercase_words, plain_ascii};
pub use split::split_to_fit;
pub use subwords::{BOS, EOS, MIN_VOCAB_SIZE, Subwords};
pub use unicode::{nfc, one_line, plain_spaces};
pub use vocabulary::{Imported, Kind, Vocabularies, Vocabulary, Words, listed};
