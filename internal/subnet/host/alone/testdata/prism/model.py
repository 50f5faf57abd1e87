"""Predicts each byte by how often it has come."""

import struct
import sys

magic, _, streams, train, held_out, _ = struct.unpack("<4s5I", sys.stdin.buffer.read(24))
sys.stdout.buffer.write(magic)
counts = [0.1] * 256
for _ in range(train + held_out):
    sys.stdout.buffer.write(struct.pack("<256f", *counts) * streams)
    sys.stdout.buffer.flush()
    for byte in sys.stdin.buffer.read(streams):
        counts[byte] += 1
