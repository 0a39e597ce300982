"""Reading python-crfsuite's feature dicts and lists into arrays, a few sentences at a time.

A loop in Python over millions of features takes longer than the whole fit. So msgspec packs the
sentences into MessagePack, and a kernel spells out and numbers the attributes from those bytes.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pycrfsuite
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Longs, starts_of
from ..crf.ragged import Ragged
from ..jit import inline, kernel

Words = NDArray[np.uint64]

_BYTES_AT_ONCE = 2**19
# Text is copied and hashed eight bytes at a time, so buffers end with some to spare.
_SPARE = 16
_NO_ROOM, _BAD_NAME, _BAD_VALUE = -1, -2, -3
_OTHER, _MAP, _ARRAY, _TEXT, _WHOLE, _SIGNED, _REAL = range(7)


def _markers() -> Longs:
    """For each first byte of a MessagePack value: its kind, the number of bytes that hold its
    length or value, and that length or value if there are none."""
    table = np.zeros((256, 3), np.int64)
    short = {0x00: (_WHOLE, 128), 0x80: (_MAP, 16), 0x90: (_ARRAY, 16), 0xA0: (_TEXT, 32)}
    for first, (kind, count) in {**short, 0xC2: (_WHOLE, 2)}.items():
        table[first : first + count] = [(kind, 0, number) for number in range(count)]
    table[0xE0:] = [(_SIGNED, 0, number) for number in range(-32, 0)]
    for first, kind, sizes in (
        (0xC4, _TEXT, (1, 2, 4)),
        (0xCB, _REAL, (8,)),
        (0xCC, _WHOLE, (1, 2, 4, 8)),
        (0xD0, _SIGNED, (1, 2, 4, 8)),
        (0xD9, _TEXT, (1, 2, 4)),
        (0xDC, _ARRAY, (2, 4)),
        (0xDE, _MAP, (2, 4)),
    ):
        table[first : first + len(sizes)] = [(kind, size, 0) for size in sizes]
    return table


_MARKERS = _markers()


class Features(NamedTuple):
    """Each token's attributes, and the value of each of those entries."""

    tokens: Ragged
    values: Floats
    sentence_starts: Longs


class Names(NamedTuple):
    """The attributes met so far, `used[0]` of them, in a hash table with room for more.

    Name i lies in words[starts[i]:starts[i + 1]], padded with one NUL or more. Names of one
    family share their key, as `suffix:ing` and `suffix:ed` do. A slot is a hash and a number.
    """

    used: Longs
    words: Words
    starts: Longs
    families: Words
    slots: Words

    @classmethod
    def empty(cls, room: int = 2**12) -> Names:
        return cls(
            np.zeros(1, np.int64),
            np.zeros(4 * room, np.uint64),
            np.zeros(room + 1, np.int64),
            np.zeros(room, np.uint64),
            np.zeros((2 * room, 2), np.uint64),
        )

    def grown(self) -> Names:
        larger = Names.empty(4 * len(self.families))
        for old, new in zip(self[:-1], larger, strict=False):
            new[: len(old)] = old
        _move_slots(self.slots, larger.slots)
        return larger

    def spelt(self, attributes: Longs) -> list[bytes]:
        text = self.words[: self.starts[self.used[0]]].tobytes()
        return [text[at : text.index(0, at)] for at in (8 * self.starts[attributes]).tolist()]


class Reader:
    """Numbers attributes and labels in their order of appearance, as CRFsuite does."""

    def __init__(self) -> None:
        self.names = Names.empty()
        self.labels: dict[str, int] = {}
        self._encoder = msgspec.msgpack.Encoder(enc_hook=_plain, decimal_format="number")

    def read(self, examples: Iterable[tuple[Any, Any]]) -> tuple[Features, Ints]:
        """The features and the gold labels. No sentence is held once the next is taken."""
        packed, parts, lengths = bytearray(), [], []
        gold: list[Any] = []
        for number, (sentence, labels) in enumerate(examples):
            if isinstance(sentence, pycrfsuite.ItemSequence):
                sentence = sentence.items()
            tokens = [token if isinstance(token, dict) else list(token) for token in sentence]
            before = len(gold)
            gold += labels
            if len(tokens) != len(gold) - before:
                raise ValueError(
                    f"Sentence {number} has {len(tokens)} tokens and {len(gold) - before} labels."
                )
            if tokens:
                lengths.append(len(tokens))
                self._encoder.encode_into(tokens, packed, -1)
            if len(packed) > _BYTES_AT_ONCE:
                parts.append(self._unpacked(packed))
                packed = bytearray()
        parts.append(self._unpacked(packed))
        sizes, attributes, values = map(np.concatenate, zip(*parts, strict=True))
        features = Features(Ragged(starts_of(sizes), attributes), values, starts_of(lengths))
        return features, self._numbered(gold)

    def _numbered(self, gold: list[Any]) -> Ints:
        numbers = dict.fromkeys(gold, 0)
        for label in numbers:
            if not isinstance(label, str | bytes):
                raise TypeError(f"A label must be a string, and {label!r} is not.")
            name = label.decode() if isinstance(label, bytes) else str.__str__(label)
            numbers[label] = self.labels.setdefault(name, len(self.labels))
        return np.fromiter(map(numbers.__getitem__, gold), np.int32, len(gold))

    def _unpacked(self, packed: bytearray) -> tuple[Ints, Ints, Floats]:
        size = len(packed)
        data, name = (
            np.frombuffer(packed + bytes(_SPARE), np.uint8),
            np.zeros(2 * size + _SPARE, "u1"),
        )
        sizes, attributes, values = np.empty(size, "i4"), np.empty(size, "i4"), np.empty(size, "f4")
        buffers = (data, _at_every_byte(data), name, _at_every_byte(name))
        while True:
            names = self.names.used, self.names.words, self.names.starts, self.names.families
            outputs = sizes, attributes, values
            tokens, entries = _unpack(size, *buffers, *names, self.names.slots, *outputs)
            if tokens != _NO_ROOM:
                break
            self.names = self.names.grown()
        if tokens == _BAD_NAME:
            raise TypeError("The keys of a feature dict, and the items of a list, must be strings.")
        if tokens == _BAD_VALUE:
            key = name[:entries].tobytes().decode(errors="replace")
            raise TypeError(
                f"The feature {key!r} needs a string, a finite number, a dict, a list or a set."
            )
        return sizes[:tokens].copy(), attributes[:entries].copy(), values[:entries].copy()


def _plain(value: object) -> object:
    """What msgspec does not know, such as numpy's numbers and strings."""
    if isinstance(value, str):
        return value.encode()
    return bytes(value) if isinstance(value, bytes) else float(value)  # type: ignore[arg-type]


def _at_every_byte(data: NDArray[np.uint8]) -> Words:
    """Item i is the eight bytes from byte i on."""
    return np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))


@inline
def _header(data: NDArray[np.uint8], at: int) -> tuple[int, int, int]:
    """The kind of the value at `at`; its length, value or bits; and where its header ends."""
    marker = data[np.uint64(at)]
    kind, size, number = _MARKERS[marker, 0], _MARKERS[marker, 1], _MARKERS[marker, 2]
    if size:
        number = -1 if kind == _SIGNED and data[at + 1] > 127 else 0
        for i in range(at + 1, at + 1 + size):
            number = number << 8 | data[np.uint64(i)]
    return kind, number, at + 1 + size


@inline
def _mixed(digest: np.uint64, word: np.uint64) -> np.uint64:
    digest = (digest ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return digest ^ (digest >> np.uint64(29))


@kernel
def _move_slots(old: Words, new: Words) -> None:
    last = np.uint64(len(new) - 1)
    for i in range(len(old)):
        if old[i, 0]:
            slot = old[i, 0] & last
            while new[slot, 0]:
                slot = (slot + np.uint64(1)) & last
            new[slot, 0], new[slot, 1] = old[i, 0], old[i, 1]


@kernel
def _unpack(  # noqa: C901  (its steps share too many arrays to be split at no cost)
    size: int,
    data: NDArray[np.uint8],
    data_words: Words,
    name: NDArray[np.uint8],
    name_words: Words,
    used: Longs,
    words: Words,
    starts: Longs,
    families: Words,
    slots: Words,
    sizes: Ints,
    attributes: Ints,
    values: Floats,
) -> tuple[int, int]:
    """Fill each token's size, and each entry's attribute and value; return how many of each.

    `name` is where an attribute is spelt out: its keys and any string value, joined by colons.
    """
    one, ones, last_slot = np.uint64(1), np.uint64(0x0101010101010101), np.uint64(len(slots) - 1)

    def append(length: int, at: int, more: int) -> int:
        for i in range(0, more, 8):
            name_words[np.uint64(length + i)] = data_words[np.uint64(at + i)]
        return length + more

    def number_of(length: int, key_length: int) -> int:
        # As in CRFsuite, a name ends at its first NUL.
        name_words[np.uint64(length)] = 0
        digest, first, taken, ended = np.uint64(0), starts[used[0]], 0, False
        while not ended:
            word = name_words[np.uint64(8 * taken)]
            nuls = (word - ones) & ~word & (ones << np.uint64(7))
            ended = nuls != 0
            word &= ((nuls & (~nuls + one)) >> np.uint64(7)) - one
            words[np.uint64(first + taken)], digest = word, _mixed(digest, word)
            taken += 1
        # Two names of one 64-bit hash are taken for the same. Zero marks a free slot.
        digest = _mixed(digest, ones) | one << np.uint64(63)
        slot = digest & last_slot
        while slots[slot, 0] != digest and slots[slot, 0]:
            slot = (slot + one) & last_slot
        if not slots[slot, 0]:
            slots[slot, 0], slots[slot, 1] = digest, used[0]
            for i in range(key_length):
                if name[i] == ord("="):
                    break
                families[used[0]] = _mixed(families[used[0]], np.uint64(name[i]))
            used[0] += 1
            starts[used[0]] = first + taken
        return int(np.int64(slots[slot, 1]))

    # The containers around the present one: (kind, items left, length of their name so far).
    outer = [(_ARRAY, 0, 0)][:0]
    at, tokens, entries, key_length = 0, 0, 0, 0
    while at < size:
        _, sentence_length, at = _header(data, at)
        for _ in range(sentence_length):
            container, left, at = _header(data, at)
            prefix, before = 0, entries
            while left or outer:
                if not left:
                    container, left, prefix = outer.pop()
                    continue
                left -= 1
                kind, number, at = _header(data, at)
                if kind != _TEXT:
                    return _BAD_NAME, 0
                length, at, value = append(prefix, at, number), at + number, np.float32(1)
                key_length = key_length if prefix else length
                if container == _MAP:
                    kind, number, at = _header(data, at)
                    name[np.uint64(length)] = ord(":")
                    if kind == _TEXT:
                        length, at = append(length + 1, at, number), at + number
                    elif kind in (_MAP, _ARRAY):
                        outer.append((container, left, prefix))
                        container, left, prefix = kind, number, length + 1
                        continue
                    else:
                        real = np.int64(number).view(np.float64)
                        value = np.float32(real if kind == _REAL else number)
                        if kind == _OTHER or not np.isfinite(value):
                            return _BAD_VALUE, length
                if used[0] == len(families) or starts[used[0]] + length // 8 >= len(words):
                    return _NO_ROOM, 0
                attributes[entries], values[entries] = number_of(length, key_length), value
                entries += 1
            sizes[tokens] = entries - before
            tokens += 1
    return tokens, entries
