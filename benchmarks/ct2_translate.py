"""The decoding peer on the CPU: a T5 checkpoint in CTranslate2."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import ctranslate2
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer


def convert(model: str, folder: Path) -> None:
    converter = [sys.executable, "-m", "ctranslate2.converters.transformers"]
    subprocess.run([*converter, "--model", model, "--output_dir", folder], check=True, capture_output=True)


def runs(
    model: str, folder: Path, lines: list[str], precision: str, beam: int, batch: int
) -> Iterator[tuple[float, list[str]]]:
    """The seconds and the translations, for each split of the cores. Loading is not timed; tokenising is."""
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    ids_of = tokenizer.get_vocab()
    cores = len(os.sched_getaffinity(0))
    # One sentence at a time is a test of latency: a second worker would overlap sentences.
    for workers, threads in [(1, cores)] + ([(cores, 1)] if batch > 1 else []):
        translator = ctranslate2.Translator(
            str(folder), compute_type=precision, inter_threads=workers, intra_threads=threads
        )
        for texts in (lines[:2], lines):
            start = time.perf_counter()
            sources = [encoded.tokens for encoded in tokenizer.encode_batch(texts)]
            found = translator.translate_batch(
                sources, max_batch_size=batch, beam_size=beam, max_decoding_length=256
            )
            seconds = time.perf_counter() - start
        ids = [[ids_of[token] for token in result.hypotheses[0]] for result in found]
        yield seconds, tokenizer.decode_batch(ids)
