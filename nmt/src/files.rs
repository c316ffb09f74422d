//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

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
        let file = File::create(&partial).map_err(|cause| Error::file(&path, cause))?;
        if let Ok(old) = fs::metadata(&path) {
            file.set_permissions(old.permissions()).map_err(|cause| Error::file(&path, cause))?;
        }
        Ok(Self { path, partial, file })
    }

    /// Puts the new file in place, once it is on the disk.
    pub fn commit(self) -> Result<()> {
        self.file
            .sync_all()
            .and_then(|()| fs::rename(&self.partial, &self.path))
            .map_err(|cause| Error::file(&self.path, cause))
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
        // After a commit there is nothing to remove.
        let _ = fs::remove_file(&self.partial);
    }
}

/// Replaces a file's contents in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut replacement = Replacement::of(path)?;
    replacement.write_all(bytes).map_err(|cause| Error::file(path, cause))?;
    replacement.commit()
}
