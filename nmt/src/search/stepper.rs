//! The Transformer as a [`StepModel`].

use std::collections::BTreeMap;
use std::ops::Range;

use atumpan_autograd::fused::{AttentionPattern, Span};
use atumpan_autograd::{Var, no_grad};
use atumpan_tensor::replay::Replays;
use atumpan_tensor::{DType, MAX_ELEMENTS, Tensor};

use super::{Choice, Extension, SPARE_CHOICES, StepModel, allowed_choices};
use crate::model::{Cache, DecoderPatterns, Dropout, KeysValues, Sentences, Tokens, Transformer, filled};
use crate::{Error, Result};

/// With fewer sentences at once, the encoder would spend its time reading its weights.
const LEAST_ENCODED: usize = 16;

/// How much a search works on at once.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// The hypotheses of each sentence.
    pub beam: usize,
    /// The sentences.
    pub sentences: usize,
    /// The sum of their limits. It must hold the longest.
    pub tokens: usize,
}

impl Room {
    /// The most hypotheses in a step, and the most tokens in their pasts. A replayed step is filled up to them.
    fn capacity(self) -> (usize, usize) {
        (self.beam * self.sentences, self.beam * self.tokens)
    }
}

/// A Transformer that has read its source sentences, and remembers what it has written.
pub struct Stepper<'a> {
    model: &'a Transformer,
    /// Computed once, and shared by all the hypotheses of a sentence.
    memory: Vec<KeysValues>,
    source_rows: Vec<Range<usize>>,
    caches: Vec<Cache>,
    room: Room,
    rows: CacheRows,
    /// For each hypothesis of the last step, the rows of the caches that hold its tokens.
    pasts: Vec<Vec<u32>>,
    /// `[hypotheses, choices]`: the log-probabilities of the likeliest tokens, and their ids.
    best: [Tensor; 2],
    steps: Replays,
}

impl<'a> Stepper<'a> {
    /// Encodes `sources`, and sets `room` aside for their translations.
    pub fn new(model: &'a Transformer, sources: &[&[u32]], room: Room) -> Result<Self> {
        let device = model.device();
        let encode = |sources| {
            let batch = Sentences::new(sources, device);
            model.encode(&batch.tokens, &batch.attending_to(&batch), &mut Dropout::off())
        };
        let batches = sources.chunks(room.sentences.max(LEAST_ENCODED));
        let memory = no_grad(|| model.memory(&Var::concat(&Vec::from_iter(batches.map(encode)), 0)));
        let (width, capacity) = (memory[0].keys.size(1), room.capacity());
        if 2 * memory.len() * width * capacity.1 > MAX_ELEMENTS {
            return Err(Error::Invalid(
                "the search would need more than 8 GiB of memory; use a narrower beam".into(),
            ));
        }
        // The last row takes what the unused hypotheses of a replayed step write.
        let caches = memory.iter().map(|_| Cache::new(capacity.1 + 1, width, device)).collect();
        let choices = model.architecture().decoder.vocab_size.min(room.beam + SPARE_CHOICES);
        let best = [DType::F32, DType::U32].map(|dtype| Tensor::empty([capacity.0, choices], dtype, device));
        let (rows, pasts, steps) = Default::default();
        Ok(Self {
            model,
            memory,
            source_rows: end_to_end(sources.iter().map(|source| source.len())).collect(),
            caches,
            room,
            rows,
            pasts,
            best,
            steps,
        })
    }

    /// Gives each extension its parent's past, and one new row.
    fn advance(&mut self, extensions: &[Extension]) -> (Tokens, DecoderPatterns) {
        let inherited =
            |extension: &Extension| extension.parent.map_or(&[][..], |parent| &self.pasts[parent]);
        let new_rows = self.rows.take(extensions);
        let rows = extensions.iter().zip(&new_rows);
        self.pasts = rows.map(|(extension, &row)| [inherited(extension), &[row]].concat()).collect();

        let (device, capacity, mut key_rows) =
            (self.model.device(), self.room.capacity(), self.pasts.concat());
        let (queries, keys) = device.recorder().map_or((extensions.len(), key_rows.len()), |_| capacity);
        let next_rows = filled(new_rows, queries, capacity.1 as u32, device);
        self.caches.iter_mut().for_each(|cache| cache.next_rows = next_rows.clone());
        let ids = extensions.iter().map(|extension| extension.token).collect();
        let positions = self.pasts.iter().map(|past| past.len() as u32 - 1).collect();
        let [ids, positions] = [ids, positions].map(|values| filled(values, queries, 0u32, device));

        let own_pasts = end_to_end(self.pasts.iter().map(Vec::len)).enumerate();
        let target = own_pasts.map(|(query, keys)| Span { queries: query..query + 1, keys }).collect();
        key_rows.resize(keys, 0);
        let target = AttentionPattern::full(target).extended_to(queries, keys).through(&key_rows, device);
        let source = attending_to_sources(extensions, &self.source_rows)
            .extended_to(queries, self.memory[0].keys.size(0));
        (Tokens { ids, positions }, DecoderPatterns { target, source })
    }

    /// Runs the decoder on the newest tokens, and leaves their likeliest successors in `best`.
    fn predict(&mut self, tokens: &Tokens, patterns: &DecoderPatterns) {
        let (model, device) = (self.model, self.model.device());
        let tables = [&patterns.target, &patterns.source].map(|pattern| pattern.keys_of_queries(device));
        let inputs = [&tokens.ids, &tokens.positions, &self.caches[0].next_rows].into_iter().chain(tables);
        self.steps.run(device, inputs.chain(patterns.target.key_rows()).cloned().collect(), || {
            let states = || model.decode(tokens, &self.memory, patterns, &self.caches, &mut Dropout::off());
            let found = model.likeliest(&no_grad(states), self.best[0].size(1));
            for (best, found) in self.best.iter().zip([found.0, found.1]) {
                best.slice(0, 0..found.size(0)).assign(&found);
            }
        });
    }
}

impl StepModel for Stepper<'_> {
    fn step(&mut self, extensions: &[Extension], count: usize) -> Result<Vec<Vec<Choice>>> {
        let (tokens, patterns) = self.advance(extensions);
        if extensions.is_empty() {
            return Ok(Vec::new());
        }
        self.predict(&tokens, &patterns);
        let [best, ids] = self.best.each_ref().map(|best| best.slice(0, 0..extensions.len()));
        allowed_choices(extensions, &best, &ids, count)
    }

    fn probabilities(&mut self, extensions: &[Extension]) -> Result<Tensor> {
        let ((tokens, patterns), model) = (self.advance(extensions), self.model);
        let states = || model.decode(&tokens, &self.memory, &patterns, &self.caches, &mut Dropout::off());
        Ok(no_grad(|| model.logits(&states())).value().slice(0, 0..extensions.len()).softmax(-1))
    }

    fn has_room(&self, sentences: usize, tokens: usize) -> bool {
        sentences <= self.room.sentences && tokens <= self.room.tokens
    }
}

/// Hands out the rows of the caches, and takes a sentence's back when it is finished.
#[derive(Default)]
struct CacheRows {
    by_sentence: BTreeMap<usize, Vec<u32>>,
    free: Vec<u32>,
    never_used: u32,
}

impl CacheRows {
    fn take(&mut self, extensions: &[Extension]) -> Vec<u32> {
        self.by_sentence.retain(|sentence, rows| {
            let goes_on = extensions.binary_search_by_key(sentence, |extension| extension.sentence).is_ok();
            if !goes_on {
                self.free.extend(rows.iter().rev());
            }
            goes_on
        });
        let take_one = |extension: &Extension| {
            let row = self.free.pop().unwrap_or(self.never_used);
            self.never_used = self.never_used.max(row + 1);
            self.by_sentence.entry(extension.sentence).or_default().push(row);
            row
        };
        extensions.iter().map(take_one).collect()
    }
}

/// Lets each extension see the rows of its own source.
pub(crate) fn attending_to_sources(
    extensions: &[Extension],
    source_rows: &[Range<usize>],
) -> AttentionPattern {
    let beams = end_to_end(extensions.chunk_by(|a, b| a.sentence == b.sentence).map(<[_]>::len));
    let spans =
        beams.map(|queries| Span { keys: source_rows[extensions[queries.start].sentence].clone(), queries });
    AttentionPattern::full(spans.collect())
}

/// Ranges of these lengths, one after another from 0.
fn end_to_end(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
}
