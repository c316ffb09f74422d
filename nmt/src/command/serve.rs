//! `nmt serve`.

use atumpan_nmt::inspect::Outline;
use atumpan_nmt::playground::Playground;
use atumpan_nmt::posterior::Tuning;
use atumpan_nmt::report::sample_source;
use atumpan_nmt::text::Kind;
use atumpan_nmt::{Error, Result};

use crate::compute::Compute;
use crate::inspect::Subject;
use crate::output::{log, print};

const EXAMPLE: &str = "A good king saw the big goat in the garden.";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// The port on 127.0.0.1; 0 takes any that is free
    #[arg(long, value_name = "N", default_value_t = 8642)]
    port: u16,
    /// Leave out what `nmt tune` stored, as --weights and --prefix also do
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(Arguments { subject, port, plain, compute }: Arguments) -> Result<()> {
    let is_plain = plain || subject.weights.is_some() || subject.prefix.is_some();
    let translator = if is_plain || !Tuning::is_in(&subject.model) {
        subject.load(&compute)?
    } else {
        let device = compute.start()?;
        let tuned = Tuning::read(&subject.model).and_then(|tuning| tuning.load(&device));
        tuned.map_err(|cause| Error::Invalid(format!("{cause}; or pass --plain")))?
    };
    let vocabularies = translator.vocabularies();
    let needs_a_task = vocabularies.source.kind() == Some(Kind::T5) && vocabularies.prefix.is_empty();
    let task = if needs_a_task { "translate English to German: " } else { "" };
    let example = sample_source(&subject.model).unwrap_or(format!("{task}{EXAMPLE}"));

    let playground = Playground::start(translator, &Outline::read(&subject.model)?, &example, port)?;
    log("open this address in a browser; Ctrl-C stops the server");
    print(playground.url())?;
    playground.wait()
}
