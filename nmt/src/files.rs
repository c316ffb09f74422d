//! Writing a file whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// The partial files of this process.
fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static PARTIALS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PARTIALS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes what every unfinished [`Replacement`] has written. For a program that is about to exit.
pub fn abandon_replacements() {
    unfinished().drain(..).for_each(|partial| _ = fs::remove_file(partial));
}

/// The new contents of a file. They are written beside it, and take its place only at
/// [`commit`](Self::commit), so a crash or a full disk leaves the old file as it was.
pub struct Replacement {
    path: PathBuf,
    partial: PathBuf,
    file: File,
}

impl Replacement {
    /// Starts to replace `path`, which need not exist.
    pub fn of(path: &Path) -> Result<Self> {
        // Through a symbolic link, the file that it points to is replaced.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let name = path.file_name().ok_or_else(|| Error::file(&path, "this is not a file's name"))?;
        let partial = path.with_file_name(format!(".{}.partial", name.display()));
        let fault = |cause| Error::file(&path, cause);
        let mut unfinished = unfinished();
        // What a killed program left is emptied, but only once the lock shows that its writer has gone.
        let file = File::options().write(true).create(true).truncate(false).open(&partial).map_err(fault)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::file(&path, "this file is already being written"));
        }
        file.set_len(0).map_err(fault)?;
        if let Ok(old) = fs::metadata(&path) {
            file.set_permissions(old.permissions()).map_err(fault)?;
        }
        unfinished.push(partial.clone());
        Ok(Self { path, partial, file })
    }

    /// Puts the new file in place, once it is on the disk.
    pub fn commit(self) -> Result<()> {
        let fault = |cause| Error::file(&self.path, cause);
        self.file.sync_all().map_err(fault)?;
        fs::rename(&self.partial, &self.path).map_err(fault)?;
        self.forget();
        // This makes the new name outlast a power cut. Not every system can open a folder.
        let _ = File::open(self.path.with_file_name(".")).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// Takes the partial file off the list, and tells whether it was there.
    fn forget(&self) -> bool {
        unfinished().extract_if(.., |partial| *partial == self.partial).count() > 0
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if self.forget() {
            let _ = fs::remove_file(&self.partial);
        }
    }
}

/// Replaces a file's contents in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut replacement = Replacement::of(path)?;
    replacement.write_all(bytes).map_err(|cause| Error::file(path, cause))?;
    replacement.commit()
}
