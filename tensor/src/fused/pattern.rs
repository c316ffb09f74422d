//! Which keys each query may see.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::{Device, Tensor};

/// Consecutive queries that attend to the same keys, such as the tokens of one sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// Rows of the queries.
    pub queries: Range<usize>,
    /// Rows of the keys and values, or places in the pattern's [`key_rows`](AttentionPattern::key_rows).
    pub keys: Range<usize>,
}

impl Span {
    /// The column of a `[heads, 2·reach + 1]` bias for the span's `query`th query and `key`th key. The middle
    /// column is for a token and itself, and the two ends serve all greater distances. The last query and the
    /// last key are the same token.
    #[inline]
    pub fn distance_column(&self, query: usize, key: usize, reach: usize) -> usize {
        (reach + key + self.queries.len()).saturating_sub(query + self.keys.len()).min(2 * reach)
    }
}

/// Which keys each query may see, in a batch with no padding.
#[derive(Clone, Debug)]
pub struct AttentionPattern {
    spans: Arc<[Span]>,
    causal: bool,
    key_rows: Option<Tensor>,
    /// The spans as tables on a device, each made at its first use.
    keys_of_queries: Arc<OnceLock<Tensor>>,
    queries_of_keys: Arc<OnceLock<Tensor>>,
}

impl AttentionPattern {
    /// Each query sees all the keys of its span. The spans must cover the queries in order, and no two may
    /// share a key.
    #[track_caller]
    pub fn full(spans: Vec<Span>) -> Self {
        let mut before = &Span { queries: 0..0, keys: 0..0 };
        for span in &spans {
            let Span { queries, keys } = span;
            let follows = queries.start == before.queries.end && keys.start >= before.keys.end;
            let forwards = queries.start <= queries.end && keys.start <= keys.end;
            assert!(follows && forwards, "attention: {span:?} cannot follow {before:?}");
            before = span;
        }
        Self {
            spans: spans.into(),
            causal: false,
            key_rows: None,
            keys_of_queries: Arc::default(),
            queries_of_keys: Arc::default(),
        }
    }

    /// Hides the future: a span's last query sees all its keys, and each earlier query one key fewer.
    pub fn causal(self) -> Self {
        Self { causal: true, keys_of_queries: Arc::default(), queries_of_keys: Arc::default(), ..self }
    }

    /// Adds unused queries, which see nothing, and unused keys, which nothing sees, up to these counts.
    #[track_caller]
    pub fn extended_to(self, queries: usize, keys: usize) -> Self {
        if self.ends() == (queries, keys) {
            return self;
        }
        let unused = Span { queries: self.ends().0..queries, keys: keys..keys };
        Self {
            causal: self.causal,
            key_rows: self.key_rows,
            ..Self::full([&self.spans[..], &[unused]].concat())
        }
    }

    /// Reaches the keys through a list of row numbers, so that hypotheses can share rows of a cache.
    #[track_caller]
    pub fn through(self, key_rows: &[u32], device: &Device) -> Self {
        assert_eq!(key_rows.len(), self.ends().1, "attention: one row number is needed for each key");
        Self { key_rows: Some(Tensor::vector(key_rows, device)), ..self }
    }

    /// The spans, in the order of their queries.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The list given to [`through`](Self::through).
    pub fn key_rows(&self) -> Option<&Tensor> {
        self.key_rows.as_ref()
    }

    /// Where the last span's queries and keys end.
    pub fn ends(&self) -> (usize, usize) {
        self.spans.last().map_or((0, 0), |span| (span.queries.end, span.keys.end))
    }

    /// Whether a kernel can tell a query's own token among the keys: it is in the same row, or, with a list of
    /// key rows, it is the last that the query sees. Self-attention is like this, in training and in decoding.
    pub fn has_own_rows(&self) -> bool {
        self.spans.iter().filter(|span| !span.keys.is_empty()).all(|Span { queries, keys }| {
            if self.key_rows.is_some() { self.causal || queries.len() <= 1 } else { queries.end == keys.end }
        })
    }

    /// How many of a span's keys, from the first on, its `query`th query sees.
    pub fn visible(&self, span: &Span, query: usize) -> usize {
        let later_queries = if self.causal { span.queries.len() - 1 - query } else { 0 };
        span.keys.len().saturating_sub(later_queries)
    }

    /// `[queries, 2]`: where the keys that each query sees start and end. A kernel that reads the pattern from
    /// this table can be replayed for other sentences.
    pub fn keys_of_queries(&self, device: &Device) -> &Tensor {
        self.keys_of_queries.get_or_init(|| {
            let ranges = self.spans.iter().flat_map(|span| {
                (0..span.queries.len())
                    .map(|query| span.keys.start..span.keys.start + self.visible(span, query))
            });
            table(&Vec::from_iter(ranges), device)
        })
    }

    /// `[keys, 2]`, up to the last span's end: where the queries that see each key start and end.
    pub fn queries_of_keys(&self, device: &Device) -> &Tensor {
        self.queries_of_keys.get_or_init(|| {
            let mut ranges = vec![0..0; self.ends().1];
            for Span { queries, keys } in self.spans.iter() {
                for key in keys.clone() {
                    let seeing = if self.causal { queries.len().min(keys.end - key) } else { queries.len() };
                    ranges[key] = queries.end - seeing..queries.end;
                }
            }
            table(&ranges, device)
        })
    }
}

fn table(ranges: &[Range<usize>], device: &Device) -> Tensor {
    let ends: Vec<_> = ranges.iter().flat_map(|range| [range.start as u32, range.end as u32]).collect();
    Tensor::new(&ends, [ranges.len(), 2], device)
}
