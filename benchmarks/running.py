"""What the comparisons share: running a program, timing our training, and printing a table."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Command = Sequence[str | Path | int]


def output_of(command: Command) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(
            f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}"
        )
    return done.stdout


def summary_of(command: Command) -> dict[str, Any]:
    """A trainer's last line of output."""
    return json.loads(output_of(command).splitlines()[-1])


def torch_speed(corpus: Path, flags: Command) -> float:
    return summary_of([sys.executable, HERE / "torch_train.py", corpus, *flags])["tokens_per_second"]


def train(nmt: Path, corpus: Path, out: Path, flags: Command) -> dict[str, Any]:
    """Runs `nmt train`. A validation set of its own keeps every pair in training."""
    with tempfile.TemporaryDirectory() as folder:
        valid = Path(folder, "valid.tsv")
        valid.write_bytes(b"".join(corpus.read_bytes().splitlines(keepends=True)[:2]))
        files: Command = ["--train", corpus, "--valid", valid, "--out", out]
        return summary_of([nmt, "train", *files, "--json", *flags])


def nmt_speed(nmt: Path, corpus: Path, flags: Command) -> float:
    with tempfile.TemporaryDirectory() as out:
        return train(nmt, corpus, Path(out), ["--config", "plain", *flags])["tokens_per_second"]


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
