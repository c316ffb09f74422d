"""The decoding peer: a pre-norm model folder as a `transformers` model, and both sides' decoding speed."""

import json
import math
import time
from pathlib import Path

import torch
from running import translate_through_pipes
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import PegasusConfig, PegasusForConditionalGeneration

BOS, EOS = 0, 1
RENAMED = {
    "coder.norm": "coder.layer_norm",
    "self_attention.norm": "self_attn_layer_norm",
    "cross_attention.norm": "encoder_attn_layer_norm",
    "feed_forward.norm": "final_layer_norm",
    "feed_forward.expand": "fc1",
    "feed_forward.contract": "fc2",
    "self_attention": "self_attn",
    "cross_attention": "encoder_attn",
    "query": "q_proj",
    "key": "k_proj",
    "value": "v_proj",
    "output": "out_proj",
    "gain": "weight",
    "embedding": "shared.weight",
}


def never_end(folder: Path) -> None:
    """Gives both markers a logit of 0, far below the best, so that every output runs to the length limit."""
    weights = load_file(folder / "model.safetensors")
    weights["embedding"][[BOS, EOS]] = 0
    save_file(weights, folder / "model.safetensors")


def as_pegasus(folder: Path) -> PegasusForConditionalGeneration:
    """Pegasus is the same pre-norm Transformer, once its sinusoids are interleaved as ours are."""
    shape = json.loads((folder / "config.json").read_text())["model"]["decoder"]
    width = shape["width"]
    sizes = {"layers": shape["layers"], "attention_heads": shape["heads"], "ffn_dim": shape["feed_forward"]}
    settings = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
    settings |= {"vocab_size": shape["vocab_size"], "d_model": width, "activation_function": "relu"}
    settings |= {"scale_embedding": True, "decoder_start_token_id": BOS, "forced_eos_token_id": None}
    model = PegasusForConditionalGeneration(PegasusConfig(**settings))
    own = model.model.state_dict()
    for name, tensor in load_file(folder / "model.safetensors").items():
        for ours, theirs in RENAMED.items():
            name = name.replace(ours, theirs)
        own[name if "coder.layer_norm" in name else name.replace("coder.", "coder.layers.")].copy_(tensor)
    for side in ("encoder", "decoder"):
        table = own[f"{side}.embed_positions.weight"]
        angle = torch.arange(len(table))[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
        table.copy_(torch.stack([angle.sin(), angle.cos()], -1).flatten(1))
    return model.eval()


class Task:
    """Sources of one length, so that both sides write the same number of tokens."""

    def __init__(self, folder: Path, corpus: Path, length: int) -> None:
        self.folder = folder
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        sources = [row.split("\t")[0] for row in corpus.read_text(encoding="utf-8").split("\n")]
        self.lines = [line for line in sources if len(self.tokenizer.encode(line).ids) == length - 1]
        ratio = json.loads((folder / "config.json").read_text())["lengths"]["output_ratio"]
        self.output_length = math.ceil(ratio * length) + 10

    def with_transformers(self, device: str, beam: int, batch: int, count: int) -> tuple[float, list[str]]:
        """The seconds for `count` lines, after one batch of warm-up, and their translations."""
        model = as_pegasus(self.folder).to(device, torch.bfloat16)  # type: ignore[arg-type]

        def translate(lines: list[str]) -> list[str]:
            ids = torch.tensor(
                [[*line.ids, EOS] for line in self.tokenizer.encode_batch(lines)], device=device
            )
            found = model.generate(ids, num_beams=beam, max_new_tokens=self.output_length)  # type: ignore[misc]
            assert found.shape[1] == 1 + self.output_length
            return self.tokenizer.decode_batch(found[:, 1:].tolist())

        translate(self.lines[-batch:])
        start = time.perf_counter()
        texts = [text for at in range(0, count, batch) for text in translate(self.lines[at : at + batch])]
        return time.perf_counter() - start, texts

    def with_nmt(self, nmt: Path, device: str, beam: int, batch: int, count: int) -> tuple[float, list[str]]:
        """The same, through the pipes of one running `nmt translate`."""
        flags = ["--device", device, "--beam", str(beam), "--batch-size", str(batch)]
        command = [str(nmt), "translate", "--model", str(self.folder), *flags]
        return translate_through_pipes(command, self.lines[-batch:], self.lines[:count], batch == 1)
