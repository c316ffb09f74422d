#!/usr/bin/env python3
"""The fine-tuning baseline: BERT under T5's decoder, in `transformers`. Prints one JSON line.

It takes its tokenizers from a folder that `nmt train` wrote, so both sides see the same tokens. It has the
dropout and clipping of the `yoruba-paper` recipe, fused attention and Adam, and logits for real tokens only.
"""

import argparse
import json
import random
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch_train import Example, groups, keep_freed_memory, make_optimizer, pad, read_pairs
from transformers import BertModel, T5ForConditionalGeneration

START, END = 0, 1


class Joined(nn.Module):
    def __init__(self, bert: BertModel, t5: T5ForConditionalGeneration) -> None:
        super().__init__()
        self.bert, self.decoder, self.output = bert, t5.decoder, t5.lm_head
        widths = bert.config.hidden_size, t5.config.d_model
        self.bridge = nn.Identity() if widths[0] == widths[1] else nn.Linear(*widths, bias=False)
        self.scale = widths[1] ** -0.5 if t5.config.scale_decoder_outputs else 1.0

    def loss(self, pairs: list[Example]) -> Tensor:
        sources, targets = zip(*pairs, strict=True)
        seen, real = (pad([[1] * len(ids) for ids in side]).bool() for side in (sources, targets))
        memory = self.bridge(self.bert(pad(list(sources)), seen).last_hidden_state)
        shifted = pad([[START, *ids[:-1]] for ids in targets])
        decoded = self.decoder(
            shifted, encoder_hidden_states=memory, encoder_attention_mask=seen, use_cache=False
        )
        logits = self.output(decoded.last_hidden_state[real] * self.scale)
        return F.cross_entropy(logits, pad(list(targets))[real], label_smoothing=0.1)


def build(encoder: str, decoder: str, source_size: int, target_size: int) -> Joined:
    bert = BertModel.from_pretrained(encoder, add_pooling_layer=False, attention_probs_dropout_prob=0.0)
    t5 = T5ForConditionalGeneration.from_pretrained(decoder)
    bert.resize_token_embeddings(source_size, mean_resizing=False)
    t5.resize_token_embeddings(target_size, mean_resizing=False)
    # Dropout on embeddings and sub-layer outputs only.
    for name, module in t5.decoder.named_modules():
        if name.endswith("Attention"):
            module.dropout = 0.0
        if name.endswith("DenseReluDense"):
            module.dropout.p = 0.0
    return Joined(bert, t5).train()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased")
    parser.add_argument("--decoder", default="google-t5/t5-base")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--batch-tokens", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=20)
    args = parser.parse_args()
    keep_freed_memory()
    torch.set_flush_denormal(True)
    random.seed(1)

    source, target = (
        Tokenizer.from_file(str(args.folder / f"{side}tokenizer.json")) for side in ("source_", "")
    )
    encoded = [(source.encode(s).ids, [*target.encode(t).ids, END]) for s, t in read_pairs(args.train)]
    stream = groups([pair for pair in encoded if max(map(len, pair)) <= 256], args.batch_tokens, None)
    model = build(args.encoder, args.decoder, source.get_vocab_size(), target.get_vocab_size())
    adam, schedule = make_optimizer(model, 1e-4, 50)

    def step() -> int:
        pairs = next(stream)
        with torch.autocast("cpu", torch.bfloat16, args.precision == "bf16"):
            loss = model.loss(pairs)
        adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        adam.step()
        schedule.step()
        return sum(len(s) + len(t) for s, t in pairs)

    step(), step()  # Not timed: these take the page faults.
    start = time.perf_counter()
    tokens = sum(step() for _ in range(args.steps))
    result = {
        "parameters": sum(p.numel() for p in model.parameters()),
        "tokens_per_second": tokens / (time.perf_counter() - start),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
