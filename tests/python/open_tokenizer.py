"""Opens a tokenizer with Python's `tokenizers`, and prints what it makes of a JSON list of texts.

Usage: open_tokenizer.py TOKENIZER_JSON TEXTS_JSON
"""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer


def main(tokenizer_path: str, texts_path: str) -> None:
    tokenizer = Tokenizer.from_file(tokenizer_path)
    texts: list[str] = json.loads(Path(texts_path).read_text(encoding="utf-8"))
    ids: list[list[int]] = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    json.dump(
        {"size": tokenizer.get_vocab_size(), "ids": ids, "texts": tokenizer.decode_batch(ids)}, sys.stdout
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
