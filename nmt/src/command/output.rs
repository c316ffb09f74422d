//! Where results and logs go.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atumpan_nmt::files::Replacement;
use atumpan_nmt::{Error, Result};

/// Writes a line to standard error. If nobody is listening, the work goes on.
pub fn log(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes a line to standard output.
pub fn print(line: impl Display) -> Result<()> {
    Output::Standard.write(&format!("{line}\n"))
}

/// A destination for results.
pub enum Output {
    Standard,
    /// A device or a named pipe.
    Stream(PathBuf, File),
    /// A file, which appears only when it is whole.
    File(PathBuf, Replacement),
}

impl Output {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path {
            None => Ok(Self::Standard),
            Some(path) if path.exists() && !path.is_file() => {
                Ok(Self::Stream(path.into(), File::create(path).map_err(|cause| Error::file(path, cause))?))
            }
            Some(path) => Ok(Self::File(path.into(), Replacement::of(path)?)),
        }
    }

    /// A reader that has gone, as `head` does, ends the program quietly.
    pub fn write(&mut self, text: &str) -> Result<()> {
        let (path, writer): (&Path, &mut dyn Write) = match self {
            Self::Standard => (Path::new("standard output"), &mut io::stdout()),
            Self::Stream(path, file) => (path, file),
            Self::File(path, replacement) => (path, replacement),
        };
        match writer.write_all(text.as_bytes()) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
            result => result.map_err(|cause| Error::file(path, cause)),
        }
    }

    pub fn finish(self) -> Result<()> {
        if let Self::File(_, replacement) = self { replacement.commit() } else { Ok(()) }
    }
}
