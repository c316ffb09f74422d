"""What `transformers` computes in f32. Reads FOLDER/inputs.json, prints JSON, and saves tensors in FOLDER.

Usage: transformers_reference.py TASK MODEL FOLDER
"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoTokenizer, BertConfig, BertModel, T5Config, T5ForConditionalGeneration

sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))
from torch_fine_tune import Joined


@torch.no_grad()
def hidden_states(name, lines, folder):
    ids, bert = AutoTokenizer.from_pretrained(name)(lines).input_ids, BertModel.from_pretrained(name)
    states = [bert(torch.tensor([line])).last_hidden_state[0] for line in ids]
    save_file({"states": torch.cat(states)}, folder / "results")
    return ids


@torch.no_grad()
def logits(name, pairs, folder):
    tokenizer, t5 = AutoTokenizer.from_pretrained(name), T5ForConditionalGeneration.from_pretrained(name)
    ids = [tokenizer(pair).input_ids for pair in pairs]
    found = [t5(torch.tensor([source]), labels=torch.tensor([target])).logits[0] for source, target in ids]
    save_file({"logits": torch.cat(found)}, folder / "results")
    return ids


def greedy(name, lines, _folder):
    tokenizer, t5 = AutoTokenizer.from_pretrained(name), T5ForConditionalGeneration.from_pretrained(name)
    ordered, texts = sorted(lines, key=len), {}
    for batch in (ordered[start : start + 50] for start in range(0, len(lines), 50)):
        found = t5.generate(**tokenizer(batch, padding=True, return_tensors="pt"), max_new_tokens=200)
        texts |= zip(batch, tokenizer.batch_decode(found, skip_special_tokens=True), strict=True)
    return [texts[line].strip() for line in lines]


def gradients(block, pairs, folder):
    """Of small random models with the real tokenizers. A gated T5 gets an output layer of its own."""
    torch.manual_seed(1)
    tokenizers = {"bert": "google-bert/bert-base-uncased", "t5": "google-t5/t5-small"}
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 40}
    bert = BertModel(BertConfig(**sizes, initializer_range=0.2), add_pooling_layer=False)
    sizes = {"d_model": 16, "num_layers": 1, "num_decoder_layers": 2, "num_heads": 3, "d_kv": 8, "d_ff": 24}
    sizes |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20}
    t5 = T5ForConditionalGeneration(
        T5Config(**sizes, feed_forward_proj=block, tie_word_embeddings=block == "relu")
    )
    if block != "relu":
        t5.lm_head.weight = torch.nn.Parameter(torch.randn_like(t5.shared.weight) / 4)
    joined = Joined(bert, t5).eval()
    loss = joined.loss(pairs)
    loss.backward()
    for kind in ("weights", "gradients"):
        for name, model in [("bert", bert), ("t5", t5)]:
            model.save_pretrained(folder / kind / name)
            AutoTokenizer.from_pretrained(tokenizers[name]).save_pretrained(folder / kind / name)
        save_file({"bridge.weight": joined.bridge.weight}, folder / kind / "bridge")
        for parameter in joined.parameters():
            if parameter.grad is not None:
                parameter.data = parameter.grad
    return loss.item()


if __name__ == "__main__":
    task, model, folder = globals()[sys.argv[1]], sys.argv[2], Path(sys.argv[3])
    json.dump(
        task(model, json.loads((folder / "inputs.json").read_text(encoding="utf-8")), folder), sys.stdout
    )
