#!/usr/bin/env python3
"""Time whole commands on small and large inputs, and `nmt score` beside sacreBLEU, as Markdown tables."""

import argparse
import itertools
import sys
import tempfile
import timeit
from collections.abc import Iterable, Iterator
from pathlib import Path

from running import HERE, Command, output_of, print_table

Row = list[str | float]


def timed(command: Command, repeats: int = 1) -> float:
    """The seconds of the fastest run."""
    return min(timeit.repeat(lambda: output_of(command), number=1, repeat=repeats))


def scoring(nmt: Path, hypotheses: Path, references: Path) -> Iterator[Row]:
    for metrics in (["bleu"], ["chrf"], ["ter"], ["bleu", "chrf", "ter"]):
        theirs = timed([sys.executable, "-m", "sacrebleu", references, "-i", hypotheses, "-m", *metrics])
        ours = timed(
            [nmt, "score", "--hyp", hypotheses, "--ref", references, "--metrics", ",".join(metrics)], 5
        )
        yield [", ".join(metrics), theirs * 1e3, ours * 1e3, f"{theirs / ours:.0f}×"]


def commands(nmt: Path, corpus: Path, folder: Path) -> Iterator[tuple[str, Command, int]]:
    """What is done, the command, and how often to repeat it. Later ones use the models of earlier ones."""
    pairs = corpus.read_text(encoding="utf-8").removesuffix("\n").split("\n")

    def file(name: str, lines: Iterable[str]) -> Path:
        with (folder / name).open("w", encoding="utf-8") as out:
            out.writelines(line + "\n" for line in lines)
        return folder / name

    def train(source: Path, out: str, *flags: str | int | Path, valid: int = 2) -> Command:
        files: Command = ["--train", source, "--valid", file("valid", pairs[:valid]), "--out", folder / out]
        return [nmt, "train", *files, "--device", "cpu", "--overwrite", *flags]

    for count in (100_000, 1_000_000):
        large = file(
            "large", (f"{number} {pair}" for number, pair in zip(range(count), itertools.cycle(pairs)))
        )
        yield (
            f"read {count:,} pairs, learn subwords, take a step, save",
            train(large, "one", "--max-steps", 1),
            1,
        )
    for size in (2000, 32_000):
        flags: list[str | int] = ["--vocab-size", size, "--preset", "small", "--max-steps"]
        yield f"`small` with up to {size:,} subwords: one step", train(corpus, "small", *flags, 1), 1
        yield "the same, 21 steps", train(corpus, "small", *flags, 21), 1
    for threads in (1, 2):
        yield (
            f"`tiny`, 100 steps, --threads {threads}",
            train(corpus, "tiny", "--max-steps", 100, "--threads", threads),
            1,
        )
    yield "the same, validating on 2,000 pairs", train(corpus, "tiny", "--max-steps", 100, valid=2000), 1
    few = file("few", pairs[:5000])
    for saves in (1, 5):
        recipe = file("saving.toml", ["[run]", "max_steps = 5", f"validate_every = {5 // saves}"])
        command = train(few, "medium", "--config", recipe, "--preset", "medium")
        yield f"`medium`, 5 steps, saved after {saves} of them", command, 1

    sources = [pair.split("\t")[0] for pair in pairs]
    one_step = train(corpus, "small", "--config", "plain", "--preset", "small", "--max-steps", 1)
    yield "`small` with 8,000 subwords: one step", one_step, 1
    translate: Command = [nmt, "translate", "--device", "cpu", "--model"]
    yield (
        "start, and translate a line with it",
        [*translate, folder / "small", "--input", file("line", ["Thank you."])],
        5,
    )
    yield (
        "load `medium`, and translate nothing",
        [*translate, folder / "medium", "--input", file("none", [])],
        3,
    )
    many: Command = [*translate, folder / "tiny", "--input", file("many", sources[:500])]
    for beam, threads in [(1, 1), (1, 2), (12, 1), (12, 2)]:
        yield (
            f"500 lines, `tiny`, --beam {beam} --threads {threads}",
            [*many, "--beam", beam, "--threads", threads],
            1,
        )
    long_line = file("long", [" ".join(sources[:500])])
    yield (
        "the same as one line, --beam 1",
        [*translate, folder / "tiny", "--input", long_line, "--beam", 1],
        1,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a two-column TSV with no header and no quoting")
    parser.add_argument("hypotheses", type=Path)
    parser.add_argument("references", type=Path)
    parser.add_argument("--nmt", type=Path, default=HERE.parent / "target/release/nmt")
    args = parser.parse_args()
    print_table(
        ["Metrics", "sacreBLEU ms", "Atumpan ms", "Our lead"],
        scoring(args.nmt, args.hypotheses, args.references),
    )
    print()
    with tempfile.TemporaryDirectory() as folder:
        tasks = commands(args.nmt, args.corpus, Path(folder))
        rows = ([name, f"{timed(command, repeats):.2f}"] for name, command, repeats in tasks)
        print_table(["Command", "Seconds"], rows)


if __name__ == "__main__":
    main()
