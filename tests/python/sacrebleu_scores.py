"""Print sacreBLEU's score and signature for each case in a JSON file, as a JSON list."""

import json
import sys
import unicodedata
from pathlib import Path
from typing import TypedDict

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER


class Case(TypedDict):
    """A corpus, and how to score it."""

    metric: str
    hypotheses: list[str]
    references: list[list[str]]
    normalize: bool
    lowercase: bool
    tokenizer: str


def make_metric(case: Case) -> Metric:
    """Return the case's metric, with sacreBLEU's defaults for all that the case leaves unsaid."""
    if case["metric"] == "bleu":
        return BLEU(lowercase=case["lowercase"], tokenize=case["tokenizer"])
    if case["metric"] == "ter":
        return TER()
    return CHRF(lowercase=case["lowercase"], word_order={"chrf": 0, "chrf++": 2}[case["metric"]])


def score(case: Case) -> dict[str, float | str]:
    """Score one case. sacreBLEU never normalises, so that is done here first."""

    def prepare(lines: list[str]) -> list[str]:
        return [unicodedata.normalize("NFC", line) for line in lines] if case["normalize"] else lines

    metric = make_metric(case)
    result = metric.corpus_score(
        prepare(case["hypotheses"]), [prepare(lines) for lines in case["references"]]
    )
    return {"score": result.score, "signature": str(metric.get_signature())}


if __name__ == "__main__":
    cases: list[Case] = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    json.dump([score(case) for case in cases], sys.stdout)
