"""Predicts the next byte of each stream by counting, and by recalling the stream's own past.

Try it with `skillforest eval . --challenge prism`. Standard output carries the protocol, so
print only to standard error.
"""

import struct
import sys

ORDERS = (5, 4, 3, 2, 1, 0)  # lengths of context to count in
DISCOUNT = 0.8  # what each count gives up to the next shorter context
RECALLS = (20, 12, 8, 6, 4, 3, 2)  # lengths of context to look for earlier in the stream
DOUBT = 4  # how many outcomes it takes to trust a recall's record over the counts


class Model:
    """What all the streams learn together."""

    def __init__(self) -> None:
        self.counts: dict[bytes, dict[int, int]] = {}
        self.records: dict[tuple[int, int], list[int]] = {}  # hits and tries

    def predict(self, history: bytes) -> list[float]:
        weights, left = [1e-6] * 256, 1.0
        for order in ORDERS:
            if seen := self.counts.get(history[len(history) - order :]):
                share = left / sum(seen.values())
                for byte, count in seen.items():
                    weights[byte] += (count - DISCOUNT) * share
                left = DISCOUNT * len(seen) * share
        return [w + left / 256 for w in weights] if left > 0.01 else weights

    def learn(self, history: bytes, byte: int) -> None:
        for order in ORDERS:
            seen = self.counts.setdefault(history[len(history) - order :], {})
            seen[byte] = seen.get(byte, 0) + 1
            if seen[byte] > 1:  # a shorter context hears only of what is new
                break


class Stream:
    """One stream's past, and what followed each context in it last time."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.history = bytes(32)
        self.followed: dict[bytes, int] = {}
        self.guess, self.record = -1, [0, 0]

    def predict(self) -> list[float]:
        weights = self.model.predict(self.history)
        self.guess, self.record = -1, [0, 0]
        for length in RECALLS:
            self.guess = self.followed.get(self.history[-length:], -1)
            if self.guess >= 0:
                # Give the guess the chance that guesses like it have had.
                total = sum(weights)
                chance = weights[self.guess] / total
                like = (length, int(8 * chance**0.5))
                hits, tries = self.record = self.model.records.setdefault(like, [0, 0])
                better = min((hits + DOUBT * chance) / (tries + DOUBT), 0.999)
                weights[self.guess] = total * (1 - chance) * better / (1 - better)
                break
        return weights

    def learn(self, byte: int) -> None:
        self.record[0] += byte == self.guess
        self.record[1] += 1
        self.model.learn(self.history, byte)
        for length in RECALLS:
            self.followed[self.history[-length:]] = byte
        self.history = self.history[1:] + bytes([byte])


def main() -> None:
    read, out, row = sys.stdin.buffer.read, sys.stdout.buffer, struct.Struct("<256f")
    magic, version, count, train_steps, held_out_steps, _ = struct.unpack("<4s5I", read(24))
    if (magic, version) != (b"PRSM", 1):
        sys.exit("this is not version 1 of the prism protocol")
    out.write(magic)
    model = Model()
    streams = [Stream(model) for _ in range(count)]
    for _ in range(train_steps + held_out_steps):
        out.write(b"".join(row.pack(*stream.predict()) for stream in streams))
        out.flush()
        for stream, byte in zip(streams, read(count)):
            stream.learn(byte)


if __name__ == "__main__":
    main()
