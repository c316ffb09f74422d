//! The folder of a count-based system: its own files, and a config that ties them together.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::tensors::checksum;
use super::{ALTERED, CONFIG, Config, Folder, Lengths};
use crate::lookup::Lookup;
use crate::phrase::{self, PhraseModel};
use crate::system::{Arch, Counted, System};
use crate::text::{Preprocessing, Vocabularies};
use crate::{Error, Result, Translator};

/// What stands for the model in `config.json`.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Files {
    /// The CRC-32 of each, without its carriage returns, since git may add some.
    checksums: BTreeMap<String, u32>,
}

impl Folder {
    /// Makes a model of the files that a system has written here.
    pub(crate) fn seal(&self, arch: Arch, preprocessing: Preprocessing, lengths: Lengths) -> Result<()> {
        let vocabularies = Vocabularies::counting_words(preprocessing);
        self.write_config(&Config::new(arch, self.measure(arch)?, &vocabularies, lengths))
    }

    pub(crate) fn open_counted(&self) -> Result<Translator> {
        let Config { arch, model, preprocessing, lengths, .. } = self.read_config_as::<Files>()?;
        let found = self.measure(arch)?.checksums;
        if let Some(name) = found.keys().find(|&name| model.checksums.get(name) != found.get(name)) {
            return Err(Error::file(
                self.0.join(name),
                format!("this is not what {CONFIG} describes: {ALTERED}"),
            ));
        }
        let system: Arc<dyn Counted> = match arch {
            Arch::Phrase => Arc::new(PhraseModel::load(self.0.join(phrase::FILE))?),
            Arch::Lookup => Arc::new(Lookup::load(&self.0)?),
            _ => unreachable!("a network is opened with its weights"),
        };
        let vocabularies = Vocabularies::counting_words(preprocessing);
        Ok(Translator::new(System::Counted(system), vocabularies, lengths))
    }

    fn measure(&self, arch: Arch) -> Result<Files> {
        let of_file = |&name: &&str| {
            let path = self.0.join(name);
            let mut bytes = std::fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
            bytes.retain(|&byte| byte != b'\r');
            Ok((name.into(), checksum(&bytes)))
        };
        Ok(Files { checksums: arch.files().iter().map(of_file).collect::<Result<_>>()? })
    }
}
