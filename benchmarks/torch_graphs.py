"""CUDA graphs for the PyTorch baseline: batches padded to a few shapes, and a step replayed for each."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

IGNORED_LABEL = -100


def in_bucket(tensors: list[Tensor], pad: int, end: int) -> list[Tensor]:
    """Pads sentences, lengths and labels to multiples of 8, 4 and 256. The loss is unchanged."""
    source, prefix, real, labels = tensors
    rows, length = prefix.shape
    source, prefix = (F.pad(ids, (0, -ids.shape[1] % 4, 0, -rows % 8), value=pad) for ids in (source, prefix))
    # Attention over nothing but padding would be NaN.
    source[rows:, 0] = end
    real = real // length * prefix.shape[1] + real % length
    extra = (0, -len(labels) % 256)
    return [source, prefix, F.pad(real, extra), F.pad(labels, extra, value=IGNORED_LABEL)]


class Replayed:
    """Runs `update` once for each shape of batch, captures it, and from then on replays it."""

    def __init__(self, update: Callable[[list[Tensor]], Tensor]) -> None:
        self.update = update
        self.stream = torch.cuda.Stream()
        self.pool = torch.cuda.graph_pool_handle()
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def __call__(self, tensors: list[Tensor]) -> Tensor:
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes in self.graphs:
            graph, inputs, loss = self.graphs[shapes]
            for old, new in zip(inputs, tensors, strict=True):
                old.copy_(new, non_blocking=True)
            graph.replay()
            return loss
        inputs = [tensor.cuda() for tensor in tensors]
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            first_loss = self.update(inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
            self.graphs[shapes] = (graph, inputs, self.update(inputs))
        torch.cuda.synchronize()
        return first_loss
