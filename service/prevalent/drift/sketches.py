"""Sketches as they are stored, and the sums that rollups hold."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from prevalent.arrays import Array, Floats, kernel
from prevalent.quantify.quantifier import Quantifier
from prevalent.state import pack, unpack


@kernel
def _encode(sketch: Floats) -> Array:
    size = len(sketch)
    out = np.zeros(4 + size // 4 + 1 + 8 * size, np.uint8)
    bits, at = sketch.view(np.uint64), 4 + (size + 3) // 4
    for byte in range(4):
        out[byte] = size >> 8 * byte & 255
    for index in range(size):
        value = sketch[index]
        if value != 0:
            whole = 0 < value < 2**24 and value == np.floor(value)
            form = (1 if value < 256 else 2) if whole else 3
            out[4 + index // 4] |= form << 2 * (index % 4)
            word = np.uint64(value) if whole else bits[index]
            for byte in range((0, 1, 3, 8)[form]):
                out[at] = word >> np.uint64(8 * byte) & np.uint64(255)
                at += 1
    return out[:at]


@kernel
def _decode(data: Array, size: int) -> Floats:
    sketch = np.zeros(size)
    bits, at = sketch.view(np.uint64), 4 + (size + 3) // 4
    for index in range(size):
        form = data[4 + index // 4] >> 2 * (index % 4) & 3
        word = np.uint64(0)
        for byte in range(min((0, 1, 3, 8)[form], len(data) - at)):
            word |= np.uint64(data[at]) << np.uint64(8 * byte)
            at += 1
        if form == 3:
            bits[index] = word
        else:
            sketch[index] = word
    return sketch


def encode(sketch: Floats) -> bytes:
    """Lossless: the length, two bits an entry for its form, then each in 0, 1, 3 or 8 bytes.

    Most entries are zeros or small counts.
    """
    return _encode(sketch).tobytes()


def decode(data: bytes) -> Floats:
    size = min(int.from_bytes(data[:4], "little"), 4 * (len(data) - 4))
    return _decode(np.frombuffer(data, np.uint8), size)


def encode_quantifier(quantifier: Quantifier) -> bytes:
    tree, arrays = pack(quantifier)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, tree=np.frombuffer(json.dumps(tree).encode(), np.uint8), **arrays)
    return buffer.getvalue()


def decode_quantifier(data: bytes) -> Quantifier:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        quantifier: Quantifier = unpack(json.loads(arrays["tree"].tobytes()), dict(arrays))
    return quantifier


class Part(NamedTuple):
    """The rows of one batch in one quarter-hour and one series. `series` is a name until it has an id."""

    series: Any
    start: int
    sketch: bytes


def pack_parts(parts: list[Part]) -> bytes:
    return msgspec.msgpack.encode(parts)


def unpack_parts(data: bytes) -> list[Part]:
    return msgspec.msgpack.decode(data, type=list[Part])


@dataclass(slots=True)
class Tally:
    """A sum of parts. A batch that spans several is counted once in any period, thanks to `earlier`."""

    sketch: Any = 0.0
    batches: int = 0
    # How many of those batches have their previous part in each earlier quarter-hour.
    earlier: dict[int, int] = field(default_factory=dict)

    @classmethod
    def stored(cls, sketch: bytes | None, batches: int, earlier: bytes | None) -> Tally:
        links = msgspec.msgpack.decode(earlier) if earlier else {}
        return cls(0.0 if sketch is None else decode(sketch), batches, links)

    def add(self, other: Tally, start: int, sign: int = 1) -> None:
        """Adds or takes out a tally that lies in the period that begins at `start`."""
        self.sketch = self.sketch + other.sketch if sign > 0 else self.sketch - other.sketch
        self.batches += sign * other.batches
        for previous, count in other.earlier.items():
            if previous >= start:
                self.batches -= sign * count
            elif total := self.earlier.pop(previous, 0) + sign * count:
                self.earlier[previous] = total

    def columns(self) -> dict[str, Any]:
        return {
            "n": round(self.sketch[0]),
            "batches": self.batches,
            "earlier": msgspec.msgpack.encode(self.earlier) if self.earlier else None,
            "sketch": encode(self.sketch),
        }


def tallies(parts: Iterable[Part]) -> Iterator[tuple[Part, Tally]]:
    """Each part of one batch, in time order within its series, as a tally."""
    last: dict[int, int] = {}
    for part in parts:
        earlier = {last[part.series]: 1} if part.series in last else {}
        last[part.series] = part.start
        yield part, Tally(decode(part.sketch), 1, earlier)
