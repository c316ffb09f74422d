//! Everything that a file, a flag or a device can cause.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// A failure that the user can mend. Its message names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written, or is wrong as a whole.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// One line of a file is wrong.
    #[error("{}, line {line}: {cause}", path.display())]
    Line {
        /// The file at fault.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// A setting or an argument is impossible.
    #[error("{0}")]
    Invalid(String),
    /// The model's numbers have overflowed or become NaN.
    #[error("{0}")]
    NotFinite(String),
    /// Work was stopped on request, and can be resumed.
    #[error("interrupted")]
    Interrupted,
    /// The device met a fault.
    #[error(transparent)]
    Device(#[from] atumpan_tensor::Error),
}

/// The result of anything that can fail in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Blames a whole file.
    pub fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::File { path: path.as_ref().into(), cause: cause.to_string() }
    }

    /// Blames one line, counted from 1.
    pub fn line(path: impl AsRef<Path>, line: usize, cause: impl Display) -> Self {
        Self::Line { path: path.as_ref().into(), line, cause: cause.to_string() }
    }
}

/// Checks a setting. The error names it, its value and the range.
pub(crate) fn require<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{name} is {value}, but must be from {} to {}", range.start(), range.end())))
}
