#!/usr/bin/env python3
"""Time `nmt translate` beside CTranslate2 with `t5-small`, English to German, and print a Markdown table."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import sacrebleu
from running import (
    HERE,
    Command,
    add_instructions_flag,
    instruction_flags,
    print_table,
    translate_through_pipes,
)
from tokenizers import Tokenizer

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
# Beam, batch, lines, and our precisions.
SEARCHES = [(4, 32, 256, ["f32", "auto", "int8"]), (1, 1, 48, ["auto", "int8"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="English and German, as a two-column TSV")
    parser.add_argument("--nmt", type=Path, default=HERE.parent / "target/release/nmt")
    add_instructions_flag(parser)
    args = parser.parse_args()
    flags = instruction_flags(args)
    # Only now, since it reads its instruction set from the environment.
    import ct2_translate

    pairs = [row.split("\t") for row in args.corpus.read_text(encoding="utf-8").split("\n")]
    tokenizer = Tokenizer.from_pretrained(MODEL)

    def rows(converted: Path) -> Iterator[list[str | float]]:
        ct2_translate.convert(MODEL, converted)
        for beam, batch, count, precisions in SEARCHES:
            lines, references = (
                [PREFIX + pair[0] for pair in pairs[:count]],
                [[pair[1] for pair in pairs[:count]]],
            )
            results = {
                f"CTranslate2 {precision}": min(
                    ct2_translate.runs(MODEL, converted, lines, precision, beam, batch)
                )
                for precision in ("float32", "int8")
            }
            for precision in precisions:
                search: Command = [
                    "--beam",
                    beam,
                    "--batch-size",
                    batch,
                    "--precision",
                    precision,
                    "--device",
                    "cpu",
                ]
                command: Command = [args.nmt, "translate", "--model", MODEL, *search, *flags]
                results[f"Atumpan {precision}"] = translate_through_pipes(
                    command, lines[:2], lines, batch == 1
                )
            for name, (seconds, texts) in results.items():
                tokens = sum(
                    len(text.ids) for text in tokenizer.encode_batch(texts, add_special_tokens=False)
                )
                scores = [
                    metric(texts, references).score
                    for metric in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf)
                ]
                yield [
                    f"beam {beam}, batch {batch}",
                    name,
                    tokens / seconds,
                    *(f"{score:.2f}" for score in scores),
                ]

    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Search", "Decoder", "Output tokens a second", "BLEU", "chrF"], rows(Path(scratch, "model"))
        )


if __name__ == "__main__":
    main()
