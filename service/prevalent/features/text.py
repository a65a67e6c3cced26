"""Texts to counts of words, word pairs or character runs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from prevalent.arrays import Array, Ints, Matrix, kernel
from prevalent.features.tokenizer import WORDS, buffers, character_table, encode, terms
from prevalent.features.view import OTHER
from prevalent.state import stored

_MOST_TERMS = 400_000


@kernel
def _slot(keys: Array, key: np.uint64) -> int:
    """Where `key` is, or belongs, in an open-addressed table in which 0 is empty."""
    mask = np.uint64(len(keys) - 1)
    at = key & mask
    while keys[at] != key and keys[at] != 0:
        at = (at + np.uint64(1)) & mask
    return np.int64(at)  # type: ignore[return-value]


@kernel
def _hash_table(hashes: Array, size: int) -> tuple[Array, Array]:
    """A table of `size` slots, and each slot's place in `hashes`; an empty slot's is `len(hashes)`."""
    keys, places = np.zeros(size, np.uint64), np.full(size, len(hashes), np.int32)
    for place, key in enumerate(hashes):
        at = _slot(keys, key)
        keys[at], places[at] = key, place
    return keys, places


@kernel
def _collect(text: Array, starts: Ints, mode: int, table: Array) -> tuple[Array, Array]:
    """Every distinct term, with its number of texts, the last of those, and the bytes of its first use."""
    hashes, spans = buffers(starts, mode)
    found, facts = np.empty(1 << 12, np.uint64), np.empty((1 << 12, 4), np.int64)
    keys, places = _hash_table(found[:0], 2 * len(found))
    distinct = 0
    for row in range(len(starts) - 1):
        count = terms(text[starts[row] : starts[row + 1]], mode, table, hashes, spans)
        while distinct + count > len(found):
            found, facts = np.concatenate((found, found)), np.concatenate((facts, facts))
            keys, places = _hash_table(found[:distinct], 2 * len(found))
        for i in range(count):
            at = _slot(keys, hashes[i])
            if keys[at] == 0:
                keys[at], places[at], found[distinct] = hashes[i], distinct, hashes[i]
                facts[distinct, 0], facts[distinct, 1] = 0, -1
                if mode == WORDS:
                    facts[distinct, 2], facts[distinct, 3] = (
                        starts[row] + spans[i, 0],
                        starts[row] + spans[i, 1],
                    )
                distinct += 1
            facts[places[at], 0] += facts[places[at], 1] != row
            facts[places[at], 1] = row
    return found[:distinct], facts[:distinct]


@kernel
def _count(
    text: Array, starts: Ints, mode: int, table: Array, keys: Array, places: Array, width: int
) -> tuple[Array, Array, Ints]:
    hashes, spans = buffers(starts, mode)
    counts, ends = np.zeros(width, np.int32), np.zeros(len(starts), np.int64)
    columns = np.empty(len(text) // 4 + 16, np.int32)
    values = np.empty(len(columns), np.float32)
    for row in range(len(starts) - 1):
        count = terms(text[starts[row] : starts[row + 1]], mode, table, hashes, spans)
        end = ends[row]
        while end + count >= len(columns):
            columns, values = np.concatenate((columns, columns)), np.concatenate((values, values))
        for i in range(count):
            column = places[_slot(keys, hashes[i])]
            columns[end] = column
            end += counts[column] == 0
            counts[column] += 1
        for at in range(ends[row], end):
            values[at], counts[columns[at]] = counts[columns[at]], 0
        ends[row + 1] = end
    return values[: ends[-1]], columns[: ends[-1]], ends


@stored("view.terms")
@dataclass(frozen=True)
class TermView:
    """CSR counts with the commonest terms first. A row's columns are not sorted. Only words have names."""

    mode: int
    hashes: Array
    names: tuple[str, ...]
    # Every term that stands in this many training texts is indexed, and no other. A fold must ask the
    # same of its own rows, or it would know terms for being in the rows that it holds out.
    fewest: int = 1

    @classmethod
    def fit(cls, texts: list[str], mode: int = WORDS, most: int = _MOST_TERMS) -> TermView:
        """Indexes up to `most` terms: those that stand in the most texts."""
        text, starts = encode(texts)
        hashes, facts = _collect(text, starts, mode, character_table())
        order, most = np.argsort(-facts[:, 0], kind="stable"), min(most, _MOST_TERMS)
        fewest = 1 if len(order) <= most else int(facts[order[most], 0]) + 1
        order = order[facts[order, 0] >= fewest]
        if mode != WORDS:
            return cls(mode, hashes[order], (), fewest)
        raw = text.data
        words = (str(raw[start:end], "utf-8")[:100].lower() for start, end in facts[order, 2:].tolist())
        return cls(mode, hashes[order], (*words, OTHER), fewest)

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        return _hash_table(self.hashes, 4 << len(self.hashes).bit_length())

    def transform(self, data: list[str]) -> Matrix:
        width = len(self.hashes) + 1
        values, columns, ends = _count(*encode(data), self.mode, character_table(), *self._table, width)
        starts = ends.astype(np.int32) if ends[-1] < 2**31 else ends
        return csr_array((values, columns, starts), shape=(len(data), width))
