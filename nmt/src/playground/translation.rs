//! The answer to `/api/translate`.

use serde_json::{Value, json};

use super::question::Question;
use crate::error::require;
use crate::inspect::{MAX_TOKENS, Search};
use crate::text::{EOS, listed};
use crate::{Decoding, Result, Translator};

const MAX_BEAM: usize = 12;

/// The widest that a request may ask for. A tuned beam may be wider than others.
pub fn widest_beam(own: &Decoding) -> usize {
    MAX_BEAM.max(own.beam)
}

pub fn translate(translator: &Translator, question: &Question) -> Result<Value> {
    let (sentence, own, vocabularies) =
        (question.sentence()?, translator.decoding(), translator.vocabularies());
    let (beam, ids) = (question.beam.unwrap_or(own.beam), vocabularies.encode_source(&sentence));
    require("the beam", beam, 1..=widest_beam(own))?;
    require("the sentence's length in tokens", ids.len(), 1..=MAX_TOKENS)?;
    let length_penalty = question.length_penalty.unwrap_or(own.length_penalty);
    let decoding = Decoding { beam, n_best: beam.min(MAX_BEAM), length_penalty, ..own.clone() };
    if translator.network().is_none() {
        let translations = translator.translate_all(&[sentence], &decoding)?.swap_remove(0);
        return Ok(json!({ "source": [], "notes": [], "translations": translations, "steps": [] }));
    }

    let search = Search::of(translator, &sentence, &decoding)?;
    let tokens = ids.iter().zip(vocabularies.source.labels(&ids));
    Ok(json!({
        "source": Vec::from_iter(tokens.map(|(id, token)| json!({ "id": id, "token": token }))),
        "notes": notes(translator, &sentence, ids.len(), &search),
        "translations": search.translations,
        "steps": search.steps,
        "lambda": decoding.posterior.lambda,
    }))
}

/// What a user should know before trusting the page.
fn notes(translator: &Translator, sentence: &str, tokens: usize, search: &Search) -> Vec<String> {
    let lost = translator.vocabularies().source.lost_in([sentence].into_iter());
    let (longest, others) = (translator.lengths.longest_source, &translator.companions);
    let notes = [
        (!lost.is_empty(), format!("This model's tokenizer cannot read {}.", listed(&lost))),
        (
            tokens > longest,
            format!("It learned from up to {longest} tokens, so nmt translate would split this."),
        ),
        (
            search.translations[0].ids.last() != Some(&EOS),
            "The model did not end its translation, so the search stopped at its limit.".into(),
        ),
        (
            others.rerank() || !others.members.is_empty(),
            "Other models have a say in this list. The tables and maps below are the first model's.".into(),
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}
