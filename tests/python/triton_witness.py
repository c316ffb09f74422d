"""Compiles a matrix product to PTX with Triton, which needs no GPU, as an outside witness for the emulator.

Usage: triton_witness.py FOLDER

C[32, 32] (f32) = A[32, K] x B[K, 32], row-major, with K a multiple of 32, in one block of 64 threads. The
kernel takes (a, b, c, K), and maybe some scratch pointers that can be null. Each line of output names a file,
and gives its bytes of dynamic shared memory.
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def product(a, b, c, K, TILE: tl.constexpr):
    i = tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for k in range(0, K, TILE):
        left = tl.load(a + i[:, None] * K + (k + i)[None, :])
        right = tl.load(b + (k + i)[:, None] * TILE + i[None, :])
        total += tl.dot(left, right)
    tl.store(c + i[:, None] * TILE + i[None, :], total)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for dtype in ("bf16", "fp16", "fp32"):
        source = triton.compiler.ASTSource(
            product,
            {"a": f"*{dtype}", "b": f"*{dtype}", "c": "*fp32", "K": "i32", "TILE": "constexpr"},
            {"TILE": 32},
            attrs={(i,): [["tt.divisibility", 16]] for i in range(4)},
        )
        kernel = triton.compile(source, target=GPUTarget("cuda", 80, 32), options={"num_warps": 2})
        name = f"product_{dtype}.ptx"
        (folder / name).write_text(kernel.asm["ptx"], encoding="utf-8")
        print(name, kernel.metadata.shared)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
