#!/usr/bin/env python3
"""Time `nmt train --config plain` beside each PyTorch mode, on one corpus, and print a Markdown table."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODES = {
    "f32": [],
    "bf16": ["--precision", "bf16"],
    "compiled bf16": ["--precision", "bf16", "--compile", "--least-chunks", "15"],
}
STEPS = {"tiny": 200, "small": 80, "medium": 25, "base": 15}


def tokens_per_second(command: list[str | Path]) -> float:
    """Runs a trainer, whose last line of output is its summary."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return float(json.loads(done.stdout.splitlines()[-1])["tokens_per_second"])


def time_nmt(nmt: Path, corpus: Path, preset: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        # A validation set of its own keeps every pair in training, as it is for PyTorch.
        valid = Path(folder, "valid.tsv")
        valid.write_bytes(b"".join(corpus.read_bytes().splitlines(keepends=True)[:2]))
        files: list[str | Path] = ["--train", corpus, "--valid", valid, "--out", Path(folder, "model")]
        flags = ["--config", "plain", "--preset", preset, "--max-steps", str(STEPS[preset]), "--json"]
        return tokens_per_second([nmt, "train", *files, *flags])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a two-column TSV with no header and no quoting")
    parser.add_argument("--nmt", type=Path, default=HERE.parent / "target/release/nmt")
    parser.add_argument("--presets", nargs="+", choices=STEPS, default=["tiny", "small", "medium"])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    args = parser.parse_args()

    print("| Preset |", *(f"PyTorch {mode} |" for mode in args.modes), "Atumpan | Against the best |")
    print("|---" * (len(args.modes) + 3) + "|")
    for preset in args.presets:
        baseline = [sys.executable, HERE / "torch_train.py", args.corpus, "--preset", preset]
        theirs = [tokens_per_second(baseline + MODES[mode]) for mode in args.modes]
        ours = time_nmt(args.nmt, args.corpus, preset)
        cells = (f"{rate:,.0f} |" for rate in [*theirs, ours])
        print(f"| {preset} |", *cells, f"{ours / max(theirs):.2f}× |", flush=True)


if __name__ == "__main__":
    main()
