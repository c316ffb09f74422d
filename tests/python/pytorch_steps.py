"""Opens a model folder in the PyTorch baseline's model, and takes an Adam step on each batch of a task.

Prints the losses. The first batch's logits and gradients, under the folder's names, go to a safetensors file.

Usage: pytorch_steps.py FOLDER TASK_JSON RESULTS
"""

import json
import sys
from pathlib import Path

import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import nn

sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))
from torch_train import Translator, make_optimizer, pad

BOS, EOS = 0, 1
TABLES = ["encoder.embedding", "decoder.embedding", "output_embedding"]


def places(model):
    """For each of the folder's tensors, the parameter of `model` and the rows of it that hold the same."""
    found = {}

    def add(name, weight, bias, rows=slice(None), weight_name="weight"):
        found[f"{name}.{weight_name}"], found[f"{name}.bias"] = (weight, rows), (bias, rows)

    for side, stack in [("encoder", model.body.encoder), ("decoder", model.body.decoder)]:
        if stack.norm:
            add(f"{side}.norm", stack.norm.weight, stack.norm.bias, weight_name="gain")
        for index, layer in enumerate(stack.layers):
            attentions = {"self_attention": layer.self_attn}
            if side == "decoder":
                attentions["cross_attention"] = layer.multihead_attn
            for number, part in enumerate([*attentions, "feed_forward"], 1):
                norm = getattr(layer, f"norm{number}")
                add(f"{side}.{index}.{part}.norm", norm.weight, norm.bias, weight_name="gain")
            for part, attention in attentions.items():
                for third, role in enumerate(["query", "key", "value"]):
                    rows = slice(third * attention.embed_dim, (third + 1) * attention.embed_dim)
                    add(
                        f"{side}.{index}.{part}.{role}",
                        attention.in_proj_weight,
                        attention.in_proj_bias,
                        rows,
                    )
                add(f"{side}.{index}.{part}.output", attention.out_proj.weight, attention.out_proj.bias)
            for role, linear in [("expand", layer.linear1), ("contract", layer.linear2)]:
                add(f"{side}.{index}.feed_forward.{role}", linear.weight, linear.bias)
    return found


def build(config):
    """The baseline's model, changed as far as the config differs from it, and its tables by name."""
    shape = config["model"]["decoder"]
    sizes = [shape[key] for key in ["layers", "width", "heads", "feed_forward"]]
    model = Translator(shape["vocab_size"], *sizes, dropout=0.0)
    if shape["norm"] == "post":
        for stack in [model.body.encoder, model.body.decoder]:
            stack.norm = None
            for layer in stack.layers:
                layer.norm_first = False
    if config["model"]["tie_output"]:
        return model, {"embedding": model.embedding}
    model.tables = nn.ModuleList(nn.Embedding(*model.embedding.weight.shape) for _ in TABLES)
    return model, dict(zip(TABLES, model.tables, strict=True))


def main(folder, task, results):
    model, tables = build(json.loads(Path(folder, "config.json").read_text()))
    named = places(model) | {name: (table.weight, slice(None)) for name, table in tables.items()}
    weights = load_file(Path(folder, "model.safetensors"))
    assert weights.keys() == named.keys()
    for name, (parameter, rows) in named.items():
        parameter.data[rows] = weights[name]
    source_table, target_table, output_table = (tables.get(name, model.embedding) for name in TABLES)

    tokenizer = Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
    task = json.loads(Path(task).read_text(encoding="utf-8"))
    adam, schedule = make_optimizer(model, task["learning"]["peak_rate"], task["learning"]["warmup_steps"])
    losses = []
    for batch in task["batches"]:
        sources, targets = ([[*tokenizer.encode(pair[side]).ids, EOS] for pair in batch] for side in (0, 1))
        source, labels = pad(sources), pad(targets)
        model.embedding = source_table
        memory = model.encode(source)
        model.embedding = target_table
        states = model.decode(pad([[BOS, *target[:-1]] for target in targets]), memory, source)
        logits = states[labels != 0] @ output_table.weight.T
        loss = F.cross_entropy(logits, labels[labels != 0], label_smoothing=0.1)
        adam.zero_grad()
        loss.backward()
        if not losses:
            gradients = {name: parameter.grad[rows].clone() for name, (parameter, rows) in named.items()}
            save_file(gradients | {"logits": logits.detach()}, results)
        adam.step()
        schedule.step()
        losses.append(loss.item())
    json.dump(losses, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
