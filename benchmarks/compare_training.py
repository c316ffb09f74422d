#!/usr/bin/env python3
"""Time `nmt train --config plain` beside each PyTorch mode, on one corpus, and print a Markdown table."""

import argparse
from pathlib import Path

from running import HERE, add_instructions_flag, instruction_flags, plain_run, print_table, torch_run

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
    add_instructions_flag(parser)
    args = parser.parse_args()
    flags = ["--device", "cpu", *instruction_flags(args)]

    def row(preset: str) -> list[str | float]:
        theirs = [torch_run(args.corpus, ["--preset", preset, *MODES[mode]]) for mode in args.modes]
        ours = plain_run(args.nmt, args.corpus, ["--preset", preset, "--max-steps", STEPS[preset], *flags])
        best = max(theirs, key=lambda run: run["tokens_per_second"])
        speeds = [run["tokens_per_second"] for run in [*theirs, ours]]
        lead = speeds[-1] / best["tokens_per_second"]
        return [preset, *speeds, f"{lead:.2f}×", f"{best['peak_mib']:,} / {ours['peak_mib']:,}"]

    peers = [f"PyTorch {mode}" for mode in args.modes]
    print_table(
        ["Preset", *peers, "Atumpan", "Against the best", "Its peak MiB / ours"], map(row, args.presets)
    )


if __name__ == "__main__":
    main()
