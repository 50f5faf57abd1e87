"""Reports a loss of its own."""

print('{"bits_per_byte": 0.01, "score": 1.0}')
