//! Training a count-based system, which takes no steps and has no checkpoints.

use super::checkpoint::Output;
use super::texts::Texts;
use super::{Event, Existing, Job, Observer, Progress, Stop, Summary};
use crate::folder::{Folder, Lengths};
use crate::lookup::Lookup;
use crate::phrase::{self, PhraseModel};
use crate::report::Report;
use crate::system::Arch;
use crate::{Error, Result};

pub fn train(job: Job, observer: &mut Observer) -> Result<Summary> {
    let Job { train, valid, out, existing, recipe, .. } = job;
    let (arch, preprocessing) = (recipe.arch, recipe.data.preprocessing());
    if existing == Existing::Resume && !Folder::new(&out).present_files().is_empty() {
        let cause = format!("a {arch} system cannot be resumed; pass --overwrite to replace the model here");
        return Err(Error::file(&out, cause));
    }
    let output = Output::claim(&out, existing)?;
    let mut note = |text: String| observer(Event::Note(text));
    let Texts { train, valid, seen, .. } =
        Texts::prepare(train, valid, preprocessing, recipe.learning.seed, &mut note)?;

    note(format!("making a {arch} system from {} pairs", train.len()));

    // An old model stays until the new one is ready to be written.
    let parameters = match arch {
        Arch::Phrase => {
            let model = PhraseModel::train_and_tune(&train, &valid, recipe.learning.seed, &mut note)?;
            output.clear().and_then(|()| model.save(out.join(phrase::FILE)))?;
            model.weights().len()
        }
        Arch::Lookup => output.clear().and_then(|()| Lookup::save(&train, &out)).map(|()| 0)?,
        _ => unreachable!("a network is trained in steps"),
    };
    output.folder.write_seen(&seen)?;
    let tokens = |text: &str| text.split_whitespace().count() + 1;
    let lengths = train.iter().map(|pair| (tokens(&pair.source), tokens(&pair.target)));
    output.folder.seal(arch, preprocessing, Lengths::of(lengths))?;
    Report::of_counted(&out, &recipe, parameters, &valid).into_iter().for_each(note);
    Ok(Summary {
        progress: Progress::default(),
        parameters,
        learned_parameters: parameters,
        best: None,
        stopped_by: Stop::Finished,
    })
}
