//! Toy BERT and T5 folders with random weights, laid out as `transformers` saves them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use atumpan_tensor::{DType, Device, Rng, Tensor};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

/// The files of a folder, which a test may change before it saves them.
#[derive(Clone)]
pub struct Checkpoint {
    pub config: Value,
    pub tokenizer: Value,
    pub tensors: BTreeMap<String, Tensor>,
}

/// All that the toy tokenizers know.
fn letters() -> impl Iterator<Item = char> {
    ('a'..='z').chain('A'..='Z').chain(".,:?!é".chars())
}

fn markers(names: &[&str]) -> Value {
    let marker = |(id, name)| json!({"id": id, "content": name, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    names.iter().enumerate().map(marker).collect()
}

impl Checkpoint {
    /// A first-generation T5, or one with gates and an output layer of its own. Its heads do not fill its width.
    pub fn t5(is_later: bool) -> Self {
        let names = ["<pad>", "</s>", "<unk>"];
        let pieces = ["▁", "▁the", "▁child", "na", "<", "/", ">"]
            .map(String::from)
            .into_iter()
            .chain(letters().map(String::from));
        let mut vocab = Vec::from_iter(names.map(|name| json!([name, 0.0])));
        vocab.extend(pieces.map(|piece| json!([piece, -5.0])));
        let (rows, metaspace) = (vocab.len() + 3, json!({"type": "Metaspace", "replacement": "▁"}));
        let template =
            json!([{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}]);
        let mut t5 = Self {
            config: json!({
                "model_type": "t5", "vocab_size": rows, "num_layers": 2, "d_model": 16, "num_heads": 3, "d_kv": 4, "d_ff": 24,
                "relative_attention_num_buckets": 8, "relative_attention_max_distance": 12, "tie_word_embeddings": !is_later,
                "feed_forward_proj": if is_later { "gated-gelu" } else { "relu" },
            }),
            tokenizer: json!({
                "added_tokens": markers(&names), "pre_tokenizer": metaspace, "decoder": metaspace,
                "model": {"type": "Unigram", "unk_id": 2, "vocab": vocab},
                "post_processor": {
                    "type": "TemplateProcessing", "single": template, "pair": template,
                    "special_tokens": {"</s>": {"id": "</s>", "ids": [1], "tokens": ["</s>"]}},
                },
            }),
            tensors: BTreeMap::new(),
        };
        for table in ["shared.weight"].into_iter().chain(is_later.then_some("lm_head.weight")) {
            t5.add(table, &[rows, 16]);
        }
        for (stack, attentions) in
            [("encoder", &["SelfAttention"][..]), ("decoder", &["SelfAttention", "EncDecAttention"])]
        {
            t5.add(&format!("{stack}.final_layer_norm.weight"), &[16]);
            t5.add(&format!("{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"), &[8, 3]);
            for block in 0..2 {
                let mut add = |part: usize, name: &str, shape: &[usize]| {
                    t5.add(&format!("{stack}.block.{block}.layer.{part}.{name}.weight"), shape)
                };
                (0..=attentions.len()).for_each(|part| add(part, "layer_norm", &[16]));
                for (part, attention) in attentions.iter().enumerate() {
                    ["q", "k", "v"]
                        .iter()
                        .for_each(|role| add(part, &format!("{attention}.{role}"), &[12, 16]));
                    add(part, &format!("{attention}.o"), &[16, 12]);
                }
                for map in if is_later { &["wi_0", "wi_1"][..] } else { &["wi"] } {
                    add(attentions.len(), &format!("DenseReluDense.{map}"), &[24, 16]);
                }
                add(attentions.len(), "DenseReluDense.wo", &[16, 24]);
            }
        }
        t5
    }

    /// An uncased BERT, of another width than the T5's.
    pub fn bert() -> Self {
        let names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"];
        let pieces = letters().flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
        let vocab: BTreeMap<_, _> = names.map(String::from).into_iter().chain(pieces).zip(0..).collect();
        let mut bert = Self {
            config: json!({
                "model_type": "bert", "vocab_size": vocab.len(), "num_hidden_layers": 1, "hidden_size": 20, "hidden_act": "gelu",
                "num_attention_heads": 2, "intermediate_size": 28, "max_position_embeddings": 64, "type_vocab_size": 2,
            }),
            tokenizer: json!({
                "added_tokens": markers(&names), "pre_tokenizer": {"type": "BertPreTokenizer"},
                "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true},
                "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
                "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": vocab},
            }),
            tensors: BTreeMap::new(),
        };
        for (table, rows) in [("word", vocab.len()), ("position", 64), ("token_type", 2)] {
            bert.add(&format!("embeddings.{table}_embeddings.weight"), &[rows, 20]);
        }
        let mut add = |name: &str, shape: &[usize]| {
            bert.add(&format!("{name}.weight"), shape);
            bert.add(&format!("{name}.bias"), &shape[..1]);
        };
        add("embeddings.LayerNorm", &[20]);
        for map in ["self.query", "self.key", "self.value", "output.dense"] {
            add(&format!("encoder.layer.0.attention.{map}"), &[20, 20]);
        }
        add("encoder.layer.0.attention.output.LayerNorm", &[20]);
        add("encoder.layer.0.intermediate.dense", &[28, 20]);
        add("encoder.layer.0.output.dense", &[20, 28]);
        add("encoder.layer.0.output.LayerNorm", &[20]);
        bert
    }

    fn add(&mut self, name: &str, shape: &[usize]) {
        let rng = &mut Rng::with_seed(self.tensors.len() as u64);
        self.tensors.insert(name.into(), Tensor::normal(shape, 0.4, rng, &Device::cpu()));
    }

    /// The same, after a change.
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Each file's name and contents.
    pub fn files(&self) -> [(&'static str, Vec<u8>); 3] {
        let encoded = self.tensors.iter().map(|(name, x)| match x.dtype() {
            DType::F16 => (
                name,
                Dtype::F16,
                x,
                bytemuck::cast_slice(&x.to_vec::<atumpan_tensor::f16>().unwrap()).to_vec(),
            ),
            _ => (name, Dtype::F32, x, bytemuck::cast_slice(&x.to_vec::<f32>().unwrap()).to_vec()),
        });
        let encoded = Vec::from_iter(encoded);
        let views = encoded
            .iter()
            .map(|(name, dtype, x, bytes)| (name, TensorView::new(*dtype, x.shape().into(), bytes).unwrap()));
        [
            ("config.json", self.config.to_string().into()),
            ("tokenizer.json", self.tokenizer.to_string().into()),
            ("model.safetensors", safetensors::serialize(views, None).unwrap()),
        ]
    }

    pub fn save(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        self.files().iter().for_each(|(name, bytes)| fs::write(folder.join(name), bytes).unwrap());
    }
}
