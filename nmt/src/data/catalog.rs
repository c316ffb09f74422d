//! The published corpora that can be fetched by name.

use std::fs;
use std::path::Path;

use crate::download::{client, save, sha256_of};
use crate::{Error, Result};

/// A header, and then a corpus, a SHA-256 or `-`, and an address pinned to a commit.
const DOWNLOADS: &str = include_str!("downloads.tsv");
/// Where every address starts. A mirror takes its place.
pub const HOST: &str = "https://raw.githubusercontent.com";

/// A corpus that others have made.
pub struct Published {
    /// What `nmt data get` calls it.
    pub name: &'static str,
    /// Its languages and size.
    pub about: &'static str,
    /// The terms that its use is under.
    pub licence: &'static str,
    /// Whom to credit.
    pub citation: &'static str,
    /// Whether its files are Bibles to align, of which the first is the target.
    pub is_bible: bool,
}

const MULTI30K: Published = Published {
    name: "multi30k",
    about: "English–German image captions: 29,000 / 1,014 / 1,000 pairs",
    licence: "its repository states no licence for the text; it is a research benchmark",
    citation: "Elliott et al., 2016. Multi30K: Multilingual English-German Image Descriptions",
    is_bible: false,
};

/// All of them.
pub const CATALOG: [Published; 5] = [
    Published {
        name: "bible-en-twi",
        about: "four English Bibles against the Asante Twi one, aligned and split by verse",
        licence: "CC BY-SA 4.0. Asante Twi Nkwa Asɛm is copyright © 1996, 2020 by Biblica, Inc., and the original \
                  is free at www.biblica.com and open.bible. It is changed here by pairing its verses with English. \
                  The English versions are in the public domain, but for Crown rights in the King James Version in the UK",
        citation: "Biblica's Asante Twi Bible, and the King James, American Standard, World English and Berean \
                   Standard Bibles, from the eBible corpus (BibleNLP/ebible)",
        is_bible: true,
    },
    Published {
        name: "mafand-en-twi",
        about: "English–Twi news, from MAFAND-MT",
        licence: "CC BY-NC 4.0: not for commercial use",
        citation: "Adelani et al., 2022. A Few Thousand Translations Go a Long Way! Leveraging Pre-trained Models \
                   for African News Translation",
        is_bible: false,
    },
    Published {
        name: "menyo20k",
        about: "English–Yoruba from many domains: 10,070 / 3,397 / 6,633 pairs",
        licence: "CC BY-NC 4.0: not for commercial use",
        citation: "Adelani et al., 2021. The Effect of Domain and Diacritics in Yorùbá–English Neural Machine \
                   Translation",
        is_bible: false,
    },
    MULTI30K,
    Published {
        name: "multi30k-tok",
        about: "Multi30k, lower-cased and tokenised by its authors",
        ..MULTI30K
    },
];

/// One file of a corpus.
pub struct Download {
    /// Its address, after the [`HOST`].
    pub path: &'static str,
    /// In hexadecimal, if it is known.
    pub sha256: Option<&'static str>,
}

impl Published {
    /// Its files.
    pub fn downloads(&self) -> Vec<Download> {
        let ours = |row: &'static str| {
            let (sha256, address) = row.strip_prefix(self.name)?.strip_prefix('\t')?.split_once('\t')?;
            Some(Download { path: address.strip_prefix(HOST)?, sha256: (sha256 != "-").then_some(sha256) })
        };
        DOWNLOADS.lines().filter_map(ours).collect()
    }
}

impl Download {
    /// The last part of its address.
    pub fn name(&self) -> &'static str {
        self.path.rsplit_once('/').map_or(self.path, |(_, name)| name)
    }

    /// Whether `file` is this one, whole and unchanged.
    pub fn is_at(&self, file: &Path) -> bool {
        self.sha256.is_some_and(|expected| fs::read(file).is_ok_and(|bytes| sha256_of(&bytes) == expected))
    }

    /// Fetches it from `host` into `file`, which appears only if it is whole.
    pub fn fetch(&self, host: &str, file: &Path) -> Result<()> {
        let url = format!("{}{}", host.trim_end_matches('/'), self.path);
        let response = client().get(&url).call();
        let response = response.map_err(|cause| Error::file(&url, format!("cannot download it: {cause}")))?;
        save(response, &url, file, self.sha256)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_download_belongs_to_a_corpus() {
        assert_eq!(CATALOG.map(|corpus| corpus.downloads().len()), [5, 3, 3, 6, 6]);
        assert_eq!(DOWNLOADS.lines().count(), 1 + 23);
    }
}
