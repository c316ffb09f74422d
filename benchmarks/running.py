"""What the comparisons share: running a program, timing our training, and printing a table."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Command = Sequence[str | Path | int]


def output_of(command: Command) -> str:
    return measured(command)[0]


def measured(command: Command) -> tuple[str, int]:
    """What a command prints, and its peak memory in MiB."""
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, text=True) as child,
    ):
        assert child.stdout
        printed, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
        if status != 0:
            log.seek(0)
            raise RuntimeError(f"{' '.join(words)} failed:\n{printed[-2000:]}{log.read()[-4000:]}")
    return printed, usage.ru_maxrss // 1024


def summary_of(command: Command) -> dict[str, Any]:
    """A trainer's last line of output, and its peak memory."""
    printed, memory = measured(command)
    return json.loads(printed.splitlines()[-1]) | {"peak_mib": memory}


def add_instructions_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--avx2", action="store_true", help="keep both sides to AVX2, as on most laptops")


def instruction_flags(args: argparse.Namespace) -> Command:
    """Sets the peers' variables for that flag, and returns the flags of `nmt`."""
    if not args.avx2:
        return []
    limits = ["ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS", "CT2_FORCE_CPU_ISA"]
    os.environ.update(dict.fromkeys(limits, "AVX2"), ATEN_CPU_CAPABILITY="avx2")
    return ["--instructions", "avx2"]


def translate_through_pipes(
    command: Command, warm_up: list[str], lines: list[str], one_at_a_time: bool = False
) -> tuple[float, list[str]]:
    """The seconds that a running `nmt translate` takes for `lines`, and their translations."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as child:

        def translate(lines: list[str]) -> list[str]:
            assert child.stdin and child.stdout
            # On a thread of its own, since both pipes can fill up.
            options = {"file": child.stdin, "flush": True}
            threading.Thread(target=print, args=["\n".join(lines)], kwargs=options).start()
            return [child.stdout.readline().removesuffix("\n") for _ in lines]

        translate(warm_up)
        start = time.perf_counter()
        texts = [translate([line])[0] for line in lines] if one_at_a_time else translate(lines)
        seconds = time.perf_counter() - start
    if child.returncode != 0:
        raise RuntimeError("nmt translate failed")
    return seconds, texts


def torch_run(corpus: Path, flags: Command) -> dict[str, Any]:
    return summary_of([sys.executable, HERE / "torch_train.py", corpus, *flags])


def train(nmt: Path, corpus: Path, out: Path, flags: Command) -> dict[str, Any]:
    """Runs `nmt train`. A validation set of its own keeps every pair in training."""
    with tempfile.TemporaryDirectory() as folder:
        valid = Path(folder, "valid.tsv")
        valid.write_bytes(b"".join(corpus.read_bytes().splitlines(keepends=True)[:2]))
        files: Command = ["--train", corpus, "--valid", valid, "--out", out]
        return summary_of([nmt, "train", *files, "--json", *flags])


def plain_run(nmt: Path, corpus: Path, flags: Command) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        return train(nmt, corpus, Path(out), ["--config", "plain", *flags])


def print_table(heading: list[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Markdown, with each row printed as soon as it is ready."""
    print("|", " | ".join(heading), "|\n" + "|---" * len(heading) + "|", flush=True)
    for row in rows:
        print(
            "|",
            " | ".join(cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in row),
            "|",
            flush=True,
        )
