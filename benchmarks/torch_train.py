#!/usr/bin/env python3
"""The PyTorch baseline: train a Transformer on a two-column TSV, print one JSON line.

Written as a careful PyTorch user would: length-sorted token batches, fused
attention, fused Adam, tied embeddings, and logits for real tokens only.
A batch holds up to --batch-tokens positions on its longer side.
tokens_per_second counts source plus target tokens, without padding, and is the
median over chunks of steps, so that a recompilation does not count against it.
"""

import argparse
import ctypes
import json
import math
import random
import resource
import statistics
import time
from collections.abc import Iterable, Iterator

import torch
import torch.nn.functional as F
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from torch import Tensor, nn
from torch.optim import Adam
from torch.optim.lr_scheduler import LambdaLR
from torch_graphs import Replayed, in_bucket

Example = tuple[list[int], list[int]]

PAD, BOS, EOS, UNK = range(4)
MAX_LEN = 128
SIZES = {  # layers, width, heads, feed-forward width
    "tiny": (4, 128, 4, 256),
    "small": (3, 256, 4, 1024),
    "medium": (4, 512, 8, 2048),
    "base": (6, 512, 8, 2048),
}


class Translator(nn.Module):
    positions: Tensor

    def __init__(self, vocab: int, layers: int, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        angle = torch.arange(4 * MAX_LEN)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
        self.register_buffer("positions", torch.stack([angle.sin(), angle.cos()], -1).flatten(1))
        self.dropout = nn.Dropout(dropout)
        self.body = nn.Transformer(
            width, heads, layers, layers, hidden, dropout, batch_first=True, norm_first=True
        )
        # As in Vaswani et al.: dropout on embeddings and sub-layer outputs only.
        for layer in [*self.body.encoder.layers, *self.body.decoder.layers]:
            layer.dropout.p = 0.0
        for module in self.body.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0

    def embed(self, ids: Tensor) -> Tensor:
        scaled = self.embedding(ids) * self.embedding.embedding_dim**0.5
        return self.dropout(scaled + self.positions[: ids.shape[1]])

    def encode(self, source: Tensor) -> Tensor:
        return self.body.encoder(self.embed(source), src_key_padding_mask=source == PAD)

    def decode(self, prefix: Tensor, memory: Tensor, source: Tensor) -> Tensor:
        causal = nn.Transformer.generate_square_subsequent_mask(prefix.shape[1], prefix.device)
        return self.body.decoder(
            self.embed(prefix), memory, causal, tgt_is_causal=True, memory_key_padding_mask=source == PAD
        )

    def forward(self, source: Tensor, prefix: Tensor, real: Tensor, labels: Tensor) -> Tensor:
        states = self.decode(prefix, self.encode(source), source).flatten(0, 1)[real]
        return F.cross_entropy(states @ self.embedding.weight.T, labels, label_smoothing=0.1)


def make_optimizer(model: nn.Module, peak_rate: float | Tensor, warmup: int) -> tuple[Adam, LambdaLR]:
    """A rate in a tensor lets a CUDA graph hold the optimiser's step."""
    in_graph = isinstance(peak_rate, Tensor) and peak_rate.is_cuda
    adam = Adam(model.parameters(), peak_rate, (0.9, 0.98), 1e-9, fused=True, capturable=in_graph)
    return adam, LambdaLR(adam, lambda n: min((n + 1) / warmup, math.sqrt(warmup / (n + 1))))


def read_pairs(path: str) -> list[list[str]]:
    with open(path, encoding="utf-8", newline="\n") as lines:
        return [line.rstrip("\n").split("\t")[:2] for line in lines]


def learn_subwords(pairs: list[list[str]], size: int) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
    )
    tokenizer.decoder = decoders.Metaspace()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=["<pad>", "<s>", "</s>", "<unk>"], show_progress=False
    )
    tokenizer.train_from_iterator((side for pair in pairs for side in pair), trainer)
    return tokenizer


def pad(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [PAD] * (width - len(row)) for row in rows])


def groups(examples: list[Example], budget: int, sentences: int | None) -> Iterator[list[Example]]:
    """Pairs of like length, without end."""
    while True:
        random.shuffle(examples)
        examples.sort(key=lambda pair: max(map(len, pair)))
        epoch: list[list[Example]] = [[]]
        for pair in examples:
            size = len(epoch[-1]) + 1
            if size > sentences if sentences else size * max(map(len, pair)) > budget:
                epoch.append([])
            epoch[-1].append(pair)
        random.shuffle(epoch)
        yield from epoch


def batches(
    examples: list[Example], budget: int, sentences: int | None
) -> Iterator[tuple[list[Tensor], int]]:
    for group in groups(examples, budget, sentences):
        source = pad([s for s, _ in group])
        prefix = pad([[BOS] + t[:-1] for _, t in group])
        real = (prefix.flatten() != PAD).nonzero()[:, 0]
        labels = torch.tensor([token for _, t in group for token in t])
        yield [source, prefix, real, labels], sum(len(s) + len(t) for s, t in group)


@torch.no_grad()
def greedy(model: Translator, sources: list[list[int]], device: torch.device) -> list[list[int]]:
    model.eval()
    order = sorted(range(len(sources)), key=lambda i: len(sources[i]))
    outputs = {}
    for start in range(0, len(order), 64):
        chunk = order[start : start + 64]
        source = pad([sources[i] for i in chunk]).to(device)
        memory = model.encode(source)
        ids = torch.full((len(chunk), 1), BOS, device=device)
        for _ in range(min(2 * source.shape[1] + 10, 2 * MAX_LEN)):
            logits = model.decode(ids, memory, source)[:, -1] @ model.embedding.weight.T
            ids = torch.cat([ids, logits.argmax(-1, keepdim=True)], 1)
            if (ids == EOS).any(1).all():
                break
        for i, row in zip(chunk, ids[:, 1:].tolist(), strict=True):
            outputs[i] = row[: row.index(EOS)] if EOS in row else row
    return [outputs[i] for i in range(len(sources))]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("--test", help="TSV to decode greedily and score with sacreBLEU")
    parser.add_argument("--preset", choices=SIZES, default="small")
    parser.add_argument("--vocab-size", type=int, default=8000)
    parser.add_argument("--batch-tokens", type=int, default=2048)
    parser.add_argument("--batch-sentences", type=int, help="replaces --batch-tokens")
    parser.add_argument("--dropout", type=float, default=0.1)
    parser.add_argument("--peak-rate", type=float, default=2e-3)
    parser.add_argument("--warmup", type=int, default=400)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--graphs", action="store_true", help="replay whole steps, on padded buckets")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--untimed-steps", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--least-chunks", type=int, default=3, help="use 15 with --compile")
    return parser.parse_args()


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the kernel: page faults would dominate a step."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL("libc.so.6")
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def main() -> None:
    args = arguments()
    keep_freed_memory()
    torch.set_flush_denormal(True)
    torch.backends.cuda.matmul.allow_tf32 = True
    random.seed(1)
    torch.manual_seed(1)
    device = torch.device(args.device)
    pairs = read_pairs(args.train)
    tokenizer = learn_subwords(pairs, args.vocab_size)

    def encode(texts: Iterable[str]) -> list[list[int]]:
        return [encoding.ids + [EOS] for encoding in tokenizer.encode_batch(list(texts))]

    encoded = zip(encode(s for s, _ in pairs), encode(t for _, t in pairs), strict=True)
    examples = [pair for pair in encoded if max(map(len, pair)) <= MAX_LEN]
    stream = batches(examples, args.batch_tokens, args.batch_sentences)
    model = Translator(tokenizer.get_vocab_size(), *SIZES[args.preset], args.dropout).to(device)
    forward = torch.compile(model, dynamic=True) if args.compile else model
    rate = torch.tensor(args.peak_rate, device=device) if args.graphs else args.peak_rate
    adam, schedule = make_optimizer(model, rate, args.warmup)

    def update(tensors: list[Tensor]) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, args.precision == "bf16", not args.graphs):
            loss = forward(*(t.to(device, non_blocking=True) for t in tensors))
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss.detach()

    if args.graphs:
        stream = ((in_bucket(tensors, PAD, EOS), count) for tensors, count in stream)
    run = Replayed(update) if args.graphs and device.type == "cuda" else update

    def step(tensors: list[Tensor]) -> Tensor:
        loss = run(tensors)
        schedule.step()
        return loss

    for _ in range(args.untimed_steps):
        step(next(stream)[0]).item()
    steps, tokens, seconds = 0, 0, 0.0
    rates: list[float] = []
    while seconds < args.seconds or len(rates) < args.least_chunks:
        chunk = [next(stream) for _ in range(2 if device.type == "cpu" else 50)]  # batching is not timed
        if device.type == "cuda":
            chunk = [([t.pin_memory() for t in tensors], count) for tensors, count in chunk]
        start = time.perf_counter()
        for tensors, count in chunk:
            loss = step(tensors)
            steps, tokens = steps + 1, tokens + count
        last_loss = loss.item()
        elapsed = time.perf_counter() - start
        seconds += elapsed
        rates.append(sum(count for _, count in chunk) / elapsed)
    result = {
        "preset": args.preset,
        "precision": args.precision,
        "compile": args.compile,
        "graphs": args.graphs,
        "parameters": sum(p.numel() for p in model.parameters()),
        "steps": steps,
        "tokens_per_step": round(tokens / steps),
        "tokens_per_second": round(statistics.median(rates)),
        "loss": round(last_loss, 3),
        "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    if args.test:
        import sacrebleu

        test = read_pairs(args.test)
        hypotheses = tokenizer.decode_batch(greedy(model, encode(s for s, _ in test), device))
        references = [[t for _, t in test]]
        result["bleu"] = round(sacrebleu.corpus_bleu(hypotheses, references).score, 2)
        result["chrf"] = round(sacrebleu.corpus_chrf(hypotheses, references).score, 2)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
