//! `nmt inspect`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use atumpan_nmt::files::replace;
use atumpan_nmt::folder::Weights;
use atumpan_nmt::inspect::{Inside, Outline, Search};
use atumpan_nmt::model::{AttentionKind, Head};
use atumpan_nmt::text::{listed, plain_spaces};
use atumpan_nmt::{Error, Result, Translator};
use clap::ValueEnum;

use crate::compute::Compute;
use crate::output::{log, print};

/// The model to look into.
#[derive(clap::Args)]
pub struct Subject {
    /// A model folder from `nmt train`, or a T5 by its folder or hub name
    #[arg(long, value_name = "DIR")]
    pub model: PathBuf,
    /// Which of its weights to use [default: best]
    #[arg(long)]
    pub weights: Option<Weights>,
    /// Put this before every sentence, as T5 needs [default: what the model was trained with]
    #[arg(long, value_name = "TEXT")]
    pub prefix: Option<String>,
}

impl Subject {
    pub fn load(&self, compute: &Compute) -> Result<Translator> {
        let translator =
            Translator::load_on(&self.model, self.weights.unwrap_or_default(), &compute.start()?)?;
        match &self.prefix {
            Some(prefix) => translator.with_prefix(prefix),
            None => Ok(translator),
        }
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Show the attention for this sentence, in place of the model's shape
    #[arg(long, value_name = "SENTENCE")]
    text: Option<String>,
    /// Make the model write this [default: its own best translation]
    #[arg(long, value_name = "SENTENCE", requires = "text")]
    translation: Option<String>,
    /// Show these, each KIND.LAYER.HEAD, such as cross.1.3 [default: the means; with --svg, every head too]
    #[arg(long, value_name = "HEADS", value_delimiter = ',', requires = "text")]
    heads: Vec<Head>,
    /// Switch these heads off
    #[arg(long, value_name = "HEADS", value_delimiter = ',', requires = "text")]
    off: Vec<Head>,
    /// Write each map to this folder as a picture, such as cross.1.3.svg
    #[arg(long, value_name = "DIR", requires = "text")]
    svg: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { subject, text, translation, mut heads, off, svg, json, compute } = arguments;
    let tidy = |text: &str| plain_spaces(text).trim().to_owned();
    let Some(text) = text.as_deref().map(tidy) else {
        let outline = Outline::read(&subject.model)?;
        return if json { print(serde_json::json!(outline)) } else { print(outline) };
    };
    if text.is_empty() {
        return Err(Error::Invalid("--text is blank".into()));
    }
    let translator = subject.load(&compute)?.without_heads(&off)?;
    let vocabularies = translator.vocabularies();
    if let lost @ [_, ..] = &vocabularies.source.lost_in([&*text].into_iter())[..] {
        log(format_args!("this model's tokenizer cannot read {}", listed(lost)));
    }
    let target = match translation {
        Some(translation) => vocabularies.encode_target(&tidy(&translation)),
        None => Search::of(&translator, &text, translator.decoding())?.translations.swap_remove(0).ids,
    };
    let inside = Inside::of_tokens(&translator, &vocabularies.encode_source(&text), &target)?;

    let mut maps = Vec::new();
    if heads.is_empty() {
        for &kind in AttentionKind::value_variants() {
            maps.push((format!("{kind}.mean"), inside.mean_map(kind)?));
        }
        heads.extend(inside.heads().filter(|_| svg.is_some()));
    }
    for head in heads {
        maps.push((head.to_string(), inside.map(head)?));
    }
    if let Some(folder) = &svg {
        fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))?;
        maps.iter()
            .try_for_each(|(name, map)| replace(&folder.join(format!("{name}.svg")), map.svg().as_bytes()))?;
        log(format_args!("{} holds {} new maps", folder.display(), maps.len()));
    }
    let translation = vocabularies.target.decode(&target);
    if json {
        let maps = BTreeMap::from_iter(maps);
        return print(serde_json::json!({ "translation": translation.trim(), "maps": maps }));
    }
    print(translation.trim())?;
    maps.iter().filter(|_| svg.is_none()).try_for_each(|(_, map)| print(format_args!("\n{map}")))
}
