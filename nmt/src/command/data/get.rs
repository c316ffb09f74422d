//! `nmt data get`.

use std::fs;
use std::path::{Path, PathBuf};

use atumpan_nmt::data::{CATALOG, Download, HOST, Published, Splitting, align_bibles};
use atumpan_nmt::files::replace;
use atumpan_nmt::{Error, Result};

use super::split;
use crate::output::{log, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// Which corpus. Without it, they are listed
    name: Option<String>,
    /// The folder to put it in [default: NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A server that has the same files at the same paths
    #[arg(long, value_name = "URL", default_value = HOST)]
    mirror: String,
    /// Replace files in the folder that differ from the published ones
    #[arg(long)]
    overwrite: bool,
}

pub fn run(Arguments { name, out, mirror, overwrite }: Arguments) -> Result<()> {
    let Some(name) = name else {
        return CATALOG
            .iter()
            .try_for_each(|corpus| print(format_args!("{:<15}{}", corpus.name, corpus.about)));
    };
    let corpus = CATALOG.iter().find(|corpus| corpus.name == name).ok_or_else(|| {
        let names = CATALOG.map(|corpus| corpus.name).join(", ");
        Error::Invalid(format!("no corpus is called `{name}`; there are {names}"))
    })?;
    let out = out.unwrap_or(name.into());
    let Published { name, about, licence, citation, .. } = corpus;
    let terms = format!("{name}: {about}\nLicence: {licence}.\nCite: {citation}.");
    print(&terms)?;

    if corpus.is_bible {
        split::check_free(&out, overwrite)?;
        // No hash tells a good copy from a bad one, so these are fetched anew each time.
        let files = fetch(&corpus.downloads(), &mirror, &out.join("ebible"), true)?;
        let aligned = align_bibles(&files[1..], &files[0])?;
        aligned.notes.iter().for_each(log);
        split::write(&Splitting::default().split(aligned.pairs)?, &out, &files)?;
    } else {
        fetch(&corpus.downloads(), &mirror, &out, overwrite)?
            .iter()
            .try_for_each(|file| print(file.display()))?;
    }
    replace(&out.join(format!("{name}-terms.txt")), (terms + "\n").as_bytes())
}

/// Fetches the files that `folder` lacks, so that a second try goes on where the first broke off.
fn fetch(downloads: &[Download], host: &str, folder: &Path, overwrite: bool) -> Result<Vec<PathBuf>> {
    let files: Vec<_> = downloads.iter().map(|download| folder.join(download.name())).collect();
    let missing: Vec<_> =
        downloads.iter().zip(&files).filter(|(download, file)| !download.is_at(file)).collect();
    if let Some((_, file)) = missing.iter().find(|(_, file)| !overwrite && file.exists()) {
        return Err(Error::file(file, "it is not the published file; pass --overwrite to replace it"));
    }
    fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))?;
    for (download, file) in missing {
        let unchecked = if download.sha256.is_some() { "" } else { ", which has no hash to check" };
        log(format_args!("fetching {}{unchecked}", download.name()));
        download.fetch(host, file)?;
    }
    Ok(files)
}
