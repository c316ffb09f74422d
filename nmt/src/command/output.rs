//! Where results and logs go.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use atumpan_nmt::files::{Replacement, abandon_replacements};
use atumpan_nmt::text::STANDARD_STREAM;
use atumpan_nmt::{Error, Result};
use same_file::Handle;

/// What shells report for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// Writes a line to standard error. If nobody is listening, the work goes on.
pub fn log(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes a line to standard output.
pub fn print(line: impl Display) -> Result<()> {
    Output::Standard.write(&format!("{line}\n"))
}

/// Writes cells in columns. The first is aligned left, and the others right.
pub fn print_table(header: Vec<String>, rows: Vec<Vec<String>>) -> Result<()> {
    let rows = [vec![header], rows].concat();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    rows.iter().try_for_each(|row| {
        let others = row.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("  {cell:>width$}"));
        print(format!("{:<2$}{}", row[0], String::from_iter(others), widths[0]).trim_end())
    })
}

/// The flag that asks the run in training to save and stop, if there is such a run.
pub fn training() -> MutexGuard<'static, Option<Arc<AtomicBool>>> {
    static INTERRUPT: Mutex<Option<Arc<AtomicBool>>> = Mutex::new(None);
    INTERRUPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes Ctrl-C remove unfinished files and end the program. During [`training`], the first only asks it to save.
pub fn tidy_up_on_signal() {
    let mut asked = None;
    // Without a handler the work is still safe: checkpoints stay whole, and the next run reuses any hidden file.
    let _ = ctrlc::set_handler(move || {
        if let Some(interrupt) = training().take() {
            interrupt.store(true, Ordering::Relaxed);
            log("\nsaving after this step; press Ctrl-C again to quit without saving");
            asked = Some(Instant::now());
        }
        // Tools such as `timeout` send their signal twice in a row.
        if asked.is_none_or(|asked| asked.elapsed() > Duration::from_secs(1)) {
            abandon_replacements();
            std::process::exit(INTERRUPTED.into());
        }
    });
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
    /// Opens `path`, or standard output, unless that is one of `inputs`.
    pub fn sparing(inputs: &[PathBuf], path: Option<&Path>) -> Result<Self> {
        let path = path.filter(|&path| path != STANDARD_STREAM);
        let standard = regular(Handle::stdout());
        let named = path.and_then(identity);
        if let Some(written) = if path.is_some() { &named } else { &standard }
            && inputs.iter().filter_map(|input| identity(input)).any(|read| read == *written)
        {
            let name = path.unwrap_or(Path::new("standard output"));
            return Err(Error::file(name, "this is the input file; write the result to another"));
        }
        match path {
            None => Ok(Self::Standard),
            // As with `--output /dev/stdout >> log`, where replacing the file would lose what it holds.
            Some(_) if named.is_some() && named == standard => Ok(Self::Standard),
            Some(path) if path.exists() && !path.is_file() => {
                Ok(Self::Stream(path.into(), File::create(path).map_err(|cause| Error::file(path, cause))?))
            }
            Some(path) => Ok(Self::File(path.into(), Replacement::of(path)?)),
        }
    }

    /// A reader that has gone, as `head` does, ends the program quietly.
    pub fn write(&mut self, bytes: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
        let (path, writer): (&Path, &mut dyn Write) = match self {
            Self::Standard => (Path::new("standard output"), &mut io::stdout()),
            Self::Stream(path, file) => (path, file),
            Self::File(path, replacement) => (path, replacement),
        };
        match writer.write_all(bytes.as_ref()) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
            result => result.map_err(|cause| Error::file(path, cause)),
        }
    }

    pub fn finish(self) -> Result<()> {
        if let Self::File(_, replacement) = self { replacement.commit() } else { Ok(()) }
    }
}

/// What tells a file from all others, whatever link or redirection leads to it.
fn identity(path: &Path) -> Option<Handle> {
    match path == STANDARD_STREAM {
        true => regular(Handle::stdin()),
        // Opening a named pipe would wait for its other end.
        false => path.is_file().then(|| Handle::from_path(path).ok())?,
    }
}

/// A terminal is both input and output, and comes to no harm by it.
fn regular(handle: io::Result<Handle>) -> Option<Handle> {
    handle.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|about| about.is_file()))
}
