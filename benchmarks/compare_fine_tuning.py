#!/usr/bin/env python3
"""Time `nmt train --config yoruba-paper` beside the same model in `transformers`, as a Markdown table."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from running import HERE, Command, print_table, summary_of, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a two-column TSV with no header and no quoting")
    parser.add_argument("--nmt", type=Path, default=HERE.parent / "target/release/nmt")
    parser.add_argument("--steps", type=int, default=20)
    args = parser.parse_args()

    def rows(folder: Path) -> Iterator[list[str | float]]:
        # Neither side counts its first two steps, which take the page faults.
        flags = ["--config", "yoruba-paper", "--device", "cpu", "--overwrite", "--max-steps"]
        first, ours = (train(args.nmt, args.corpus, folder, [*flags, 2 + more]) for more in (0, args.steps))
        before, after = (run["tokens"] / run["tokens_per_second"] for run in (first, ours))
        ours["tokens_per_second"] = (ours["tokens"] - first["tokens"]) / (after - before)
        yield ["Atumpan", ours["parameters"], ours["tokens_per_second"], ours["peak_mib"], ""]
        for precision in ("bf16", "f32"):
            peer: Command = [sys.executable, HERE / "torch_fine_tune.py", args.corpus, folder]
            theirs = summary_of([*peer, "--precision", precision, "--steps", args.steps])
            figures = [theirs[key] for key in ("parameters", "tokens_per_second", "peak_mib")]
            yield [f"transformers {precision}", *figures, f"{ours['tokens_per_second'] / figures[1]:.2f}×"]

    with tempfile.TemporaryDirectory() as folder:
        print_table(["Trainer", "Parameters", "Tokens a second", "Peak MiB", "Our lead"], rows(Path(folder)))


if __name__ == "__main__":
    main()
