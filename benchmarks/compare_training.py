#!/usr/bin/env python3
"""Time `nmt train --config plain` beside each PyTorch mode, on one corpus, and print a Markdown table."""

import argparse
from pathlib import Path

from running import HERE, nmt_speed, print_table, torch_speed

MODES = {
    "f32": [],
    "bf16": ["--precision", "bf16"],
    "compiled bf16": ["--precision", "bf16", "--compile", "--least-chunks", "15"],
}
STEPS = {"tiny": 200, "small": 80, "medium": 25, "base": 15}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a two-column TSV with no header and no quoting")
    parser.add_argument("--nmt", type=Path, default=HERE.parent / "target/release/nmt")
    parser.add_argument("--presets", nargs="+", choices=STEPS, default=["tiny", "small", "medium"])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    args = parser.parse_args()

    def row(preset: str) -> list[str | float]:
        theirs = [torch_speed(args.corpus, ["--preset", preset, *MODES[mode]]) for mode in args.modes]
        ours = nmt_speed(
            args.nmt, args.corpus, ["--preset", preset, "--max-steps", STEPS[preset], "--device", "cpu"]
        )
        return [preset, *theirs, ours, f"{ours / max(theirs):.2f}×"]

    peers = [f"PyTorch {mode}" for mode in args.modes]
    print_table(["Preset", *peers, "Atumpan", "Against the best"], map(row, args.presets))


if __name__ == "__main__":
    main()
