#!/usr/bin/env python3
"""Check and time Atumpan on a GPU, beside its peers. Each stage runs alone, and ends in a table.

It needs no Rust and no network: only an `nmt` built with `--features cuda`, the corpora, and PyTorch.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from running import HERE, Command, output_of, plain_run, print_table, summary_of, torch_run, train

Row = list[str | float]
TORCH_MODES = {"eager": [], "compiled": ["--compile"], "compiled with graphs": ["--compile", "--graphs"]}
# What --rehearse puts in the place of every model, since the stand-in driver is an emulator.
TOY_MODEL = "[model]\nlayers = 1\nwidth = 16\nheads = 1\nfeed_forward = 16\n[data]\nvocab_size = 300\n"


def outcomes(commands: dict[str, Command]) -> None:
    """Runs commands that pass or fail, shows what the failed ones printed, and fails if any did."""
    rows: list[Row] = []
    for name, command in commands.items():
        start = time.perf_counter()
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout[-6000:], done.stderr[-2000:], file=sys.stderr)
        rows.append([name, "FAILED" if done.returncode else "clean", time.perf_counter() - start])
    print_table(["Check", "Result", "Seconds"], rows)
    if any(row[1] == "FAILED" for row in rows):
        sys.exit(1)


def check(args: argparse.Namespace) -> None:
    """The property suite in each precision, and the demo, whose steps are replayed as graphs."""
    suite = [args.nmt, "kernels", "check", "--device", "cuda", "--cases", 1 if args.rehearse else 64]
    commands: dict[str, Command] = {
        f"suite, {name}": [*suite, "--precision", name] for name in ("f32", "auto")
    }
    outcomes(commands if args.rehearse else commands | {"demo": [args.nmt, "demo", "--device", "cuda"]})


def sanitise(args: argparse.Namespace) -> None:
    """The property suite under NVIDIA's memory and race checkers."""
    if not shutil.which(args.sanitizer):
        sys.exit(f"{args.sanitizer} is missing. It comes with the CUDA toolkit; --sanitizer gives its path")
    suite = [args.nmt, "kernels", "check", "--device", "cuda", "--cases", 1 if args.rehearse else 6]
    checker = [args.sanitizer, "--error-exitcode", 1, "--tool"]
    cases = [(tool, precision) for tool in ("memcheck", "racecheck") for precision in ("f32", "auto")]
    outcomes(
        {
            f"{tool}, {precision}": [*checker, tool, *suite, "--precision", precision]
            for tool, precision in cases
        }
    )


def cublas_seconds(name: str, size: list[int], device: str, repeats: int) -> float:
    """As `nmt bench` does it: the best of three runs of a graph of bf16 products."""
    import torch

    tokens, inputs, outputs = size
    shapes = [(tokens, inputs), (outputs, inputs), (tokens, outputs)]
    x, weight, upstream = (torch.rand(shape, device=device, dtype=torch.bfloat16) * 2 - 1 for shape in shapes)
    a, b = {
        "forward": (x, weight.T),
        "input_gradient": (upstream, weight),
        "weight_gradient": (upstream.T, x),
    }[name]
    out = a @ b

    def multiply() -> None:
        for _ in range(repeats):
            torch.matmul(a, b, out=out)

    run = multiply
    if device == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            multiply()
        run = graph.replay
    times = []
    for _ in range(3):
        start = time.perf_counter()
        run()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return min(times) / repeats


def kernels(args: argparse.Namespace) -> None:
    """The ladders, and the models' products beside cuBLAS."""
    shrink, repeats = (64, 1) if args.rehearse else (1, 20)
    flags: Command = ["--device", "cuda", "--json", "--shrink", shrink, "--repeats", repeats]
    printed = output_of([args.nmt, "kernels", "time", *flags]) + output_of(
        [args.nmt, "bench", "products", *flags]
    )

    def rows() -> Iterator[Row]:
        for ours in map(json.loads, printed.splitlines()):
            row = [
                ours["name"],
                str(ours["size"]),
                f"{ours['seconds'] * 1e6:.1f}",
                f"{ours['rate']:,.1f} {ours['unit']}/s",
            ]
            if ours["name"] in ("forward", "input_gradient", "weight_gradient"):
                theirs = cublas_seconds(ours["name"], ours["size"], args.peer_device, repeats)
                yield [*row, f"{theirs * 1e6:.1f}", f"{theirs / ours['seconds']:.0%}"]
            else:
                yield [*row, "", ""]

    print_table(["Kernel", "Size", "µs", "Rate", "cuBLAS µs", "Share of cuBLAS"], rows())


def training(args: argparse.Namespace) -> None:
    """Tokens a second beside each PyTorch mode, at 64 sentences and at 8,192 tokens a batch."""
    preset = "tiny" if args.rehearse else args.preset
    sizes = [("sentences", 2), ("tokens", 32)] if args.rehearse else [("sentences", 64), ("tokens", 8192)]
    modes = {"eager": [], "padded": ["--graphs"]} if args.rehearse else TORCH_MODES
    # Two epochs of Multi30k, so that PyTorch has compiled and captured nearly every shape before it is timed.
    untimed = {"sentences": 900, "tokens": 120}

    def rows() -> Iterator[Row]:
        for unit, size in sizes:
            shared: Command = [
                "--preset",
                preset,
                f"--batch-{unit}",
                size,
                "--vocab-size",
                300 if args.rehearse else 8000,
            ]
            timing: Command = (
                ["--seconds", 0] if args.rehearse else ["--seconds", 8, "--untimed-steps", untimed[unit]]
            )
            peer: Command = [*shared, *timing, "--device", args.peer_device, "--precision", "bf16"]
            theirs = [
                torch_run(args.corpus, [*peer, *flags])["tokens_per_second"] for flags in modes.values()
            ]
            ours = plain_run(
                args.nmt,
                args.corpus,
                [*shared, "--device", "cuda", "--max-steps", 3 if args.rehearse else 4000],
            )["tokens_per_second"]
            yield [f"{preset}, {size} {unit}", *theirs, ours, f"{ours / max(theirs):.2f}×"]

    print_table(["Training", *(f"PyTorch {mode}" for mode in modes), "Atumpan", "Against the best"], rows())


def decoding(args: argparse.Namespace) -> None:
    """Output tokens a second beside `transformers`, on the same `base` weights and output lengths."""
    from generate import Task, never_end

    searches = [(4, 2, 2), (1, 1, 1)] if args.rehearse else [(4, 32, 256), (1, 1, 32)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        if args.rehearse:
            Path(scratch, "toy.toml").write_text(TOY_MODEL)
            files = ["--train", args.corpus, "--out", folder, "--config", Path(scratch, "toy.toml")]
            output_of([args.nmt, "train", *files, "--max-steps", 1, "--device", "cpu"])
        else:
            train(
                args.nmt,
                args.corpus,
                folder,
                ["--config", "plain", "--preset", "base", "--max-steps", 1, "--device", "cuda"],
            )
        never_end(folder)
        task = Task(folder, args.corpus, 32 if args.rehearse else 16)
        if len(task.lines) < searches[0][2]:
            sys.exit(f"{args.corpus} has too few sources of one length")

        def rows() -> Iterator[Row]:
            for beam, batch, count in searches:
                their_time, theirs = task.with_transformers(args.peer_device, beam, batch, count)
                our_time, ours = task.with_nmt(args.nmt, "cuda", beam, batch, count)
                same = sum(a.split() == b.split() for a, b in zip(ours, theirs, strict=True))
                speeds = [count * task.output_length / seconds for seconds in (their_time, our_time)]
                yield [
                    f"beam {beam}, batch {batch}",
                    *speeds,
                    f"{their_time / our_time:.1f}×",
                    f"{same} of {count}",
                ]

        print_table(["Decoding", "transformers", "Atumpan", "Ratio", "Same output"], rows())


def paper(args: argparse.Namespace) -> None:
    """Thirty epochs of the English–Twi paper's model, each validated, or seven minutes of them."""
    with tempfile.TemporaryDirectory() as scratch:
        config, steps = Path("twi-paper"), 55950
        if args.rehearse:
            config, steps = Path(scratch, "toy.toml"), 3
            config.write_text(
                TOY_MODEL + "batch = { sentences = 2 }\n[learning]\nmax_norm = 0.5\n[run]\nvalid_pairs = 1\n"
            )
        files = [
            "--train",
            args.bible[0],
            "--valid",
            args.bible[1],
            "--out",
            Path(scratch, "model"),
            "--config",
            config,
        ]
        start = time.perf_counter()
        done = summary_of(
            [
                args.nmt,
                "train",
                *files,
                "--device",
                "cuda",
                "--max-steps",
                steps,
                "--max-minutes",
                7,
                "--json",
            ]
        )
        minutes = (time.perf_counter() - start) / 60
    row = [
        f"{done['steps']:,} of {steps:,}",
        f"{minutes:.1f}",
        done["tokens_per_second"],
        f"{done['best']['bleu']:.1f}",
    ]
    print_table(["Steps", "Minutes", "Tokens a second", "Validation BLEU"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nmt", type=Path, default=HERE.parent / "target/release/nmt")
    parser.add_argument("--rehearse", action="store_true", help="toy sizes, and PyTorch on the CPU")
    stages = parser.add_subparsers(required=True)
    for stage in (check, sanitise, kernels, training, decoding, paper):
        options = stages.add_parser(stage.__name__, help=stage.__doc__)
        options.set_defaults(stage=stage)
        if stage is sanitise:
            options.add_argument("--sanitizer", default="compute-sanitizer")
        if stage is training:
            options.add_argument("--preset", choices=["small", "medium"], default="small")
        if stage in (training, decoding):
            options.add_argument("corpus", type=Path, help="Multi30k's training set, as a two-column TSV")
        if stage is paper:
            options.add_argument("bible", type=Path, nargs=2, help="the training and validation pairs")
    args = parser.parse_args()
    args.peer_device = "cpu" if args.rehearse else "cuda"
    if args.rehearse:
        print("A rehearsal: its figures say nothing about a GPU.")
    try:
        args.stage(args)
    except (RuntimeError, OSError) as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
