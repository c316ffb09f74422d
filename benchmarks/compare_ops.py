#!/usr/bin/env python3
"""Time each op of `nmt bench ops` beside PyTorch's, and print a Markdown table with the worst ratio first."""

import argparse
import json
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
from running import HERE, output_of, print_table
from torch_train import keep_freed_memory

CHAIN = 1000


def torch_ops(rows: int, columns: int) -> dict[str, Callable[[], object]]:
    x, y, transposed = torch.rand(rows, columns) + 0.1, torch.rand(rows, columns), torch.rand(columns, rows).T
    row_ids, ids, is_set = torch.randint(rows, [rows]), torch.randint(columns, [rows, columns]), x > 0
    leaf = torch.ones(4, requires_grad=True)

    def chain() -> None:
        value = leaf
        for _ in range(CHAIN):
            value = value * leaf
        value.sum().backward()

    plain = ["neg", "abs", "exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid", "relu"]
    return {name: getattr(x, name) for name in plain} | {
        "fill": lambda: torch.zeros_like(x),
        "copy": x.clone,
        "copy transposed": transposed.contiguous,
        "cast to bf16": x.bfloat16,
        "cast to f16": x.half,
        "gelu": lambda: torch.nn.functional.gelu(x),
        "clamp": lambda: x.clamp(0.3, 0.7),
        "add": lambda: x + y,
        "add transposed": lambda: x + transposed,
        "add a row": lambda: x + y[0],
        "mul by a column": lambda: x * y[:, :1],
        "mul by a number": lambda: x * 3,
        "div": lambda: x / y,
        "pow": lambda: x.pow(y),
        "maximum": lambda: x.maximum(y),
        "less": lambda: x < y,
        "select": lambda: x.where(is_set, y),
        "sum of rows": lambda: x.sum(1),
        "sum of columns": lambda: x.sum(0),
        "sum transposed": lambda: transposed.sum(1),
        "sum of all": x.sum,
        "max": lambda: x.amax(1),
        "min": lambda: x.amin(1),
        "variance": lambda: x.var(1, correction=0),
        "norm": lambda: x.norm(dim=1),
        "argmax": lambda: x.argmax(1),
        "top_k": lambda: x.topk(10),
        "softmax": lambda: x.softmax(1),
        "log_softmax": lambda: x.log_softmax(1),
        "index_select": lambda: x.index_select(0, row_ids),
        "gather": lambda: x.gather(1, ids),
        "scatter_add": lambda: x.scatter_add(1, ids, y),
        "concat": lambda: torch.cat([x, y], 1),
        "autograd": chain,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nmt", type=Path, default=HERE.parent / "target/release/nmt")
    printed = output_of([parser.parse_args().nmt, "bench", "ops", "--device", "cpu", "--json"])
    ours = [line for line in map(json.loads, printed.splitlines()) if "ceiling" not in line["name"]]
    keep_freed_memory()
    ops = torch_ops(*ours[0]["size"])
    times = [
        (line["name"], min(timeit.repeat(ops[line["name"]], number=15, repeat=3)) / 15, line["seconds"])
        for line in ours
    ]
    times.sort(key=lambda row: row[1] / row[2])
    rows = ([name, theirs * 1e6, own * 1e6, f"{theirs / own:.2f}×"] for name, theirs, own in times)
    print_table(["Op", "PyTorch µs", "Atumpan µs", "Our lead"], rows)


if __name__ == "__main__":
    main()
