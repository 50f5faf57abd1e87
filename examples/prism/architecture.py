"""A small recurrent network over bytes, which learns how far to trust counts of what came before.

On so little text, a network alone loses to counting.
"""

from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
from torch import Tensor, nn  # type: ignore[import-not-found, unused-ignore]

EMBEDDING, HIDDEN, GATE = 32, 96, 32
ORDERS, SLOTS = 6, 65521  # the last 1 to 6 bytes are each hashed to one of these slots


class Mixer(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocab_size, EMBEDDING)
        self.gru = nn.GRU(EMBEDDING, HIDDEN, batch_first=True)
        self.head = nn.Sequential(nn.LayerNorm(HIDDEN), nn.Linear(HIDDEN, vocab_size))
        self.trust = nn.Sequential(
            nn.Linear(HIDDEN + 2 * ORDERS, GATE), nn.Tanh(), nn.Linear(GATE, ORDERS)
        )
        self.counts = torch.zeros(ORDERS * SLOTS, vocab_size)

    def slots(self, tokens: Tensor) -> Tensor:
        """Gives the rows of counts for the contexts that end at each byte: [batch, time, order]."""
        found, slot = [], torch.zeros_like(tokens)
        for order in range(ORDERS):
            slot = (slot * 257 + nn.functional.pad(tokens, (order, -order)) + 1) % SLOTS
            found.append(slot + order * SLOTS)
        return torch.stack(found, -1)

    def count(self, slots: Tensor, came: Tensor) -> None:
        self.counts.index_put_((slots, came[..., None]), torch.ones(1), accumulate=True)

    def mix(self, out: Tensor, slots: Tensor) -> Any:
        counts = self.counts[slots]
        seen = torch.cat([counts.sum(-1), counts.sign().sum(-1)], -1).log1p()
        trust = self.trust(torch.cat([out, seen], -1)) / 4 + 0.25
        return self.head(out) + (trust[..., None, :] @ (10 * counts).log1p())[..., 0, :]

    def forward(self, tokens: Tensor) -> Any:
        """Gives the logits of the byte after each of these: [batch, time, 256]."""
        return self.mix(self.gru(self.embed(tokens))[0], self.slots(tokens))

    def predict_next(self, last: Tensor, state: Any) -> tuple[Tensor, Any]:
        """Optional. Without it, forward runs over the whole window again for every byte."""
        hidden, recent = state or (None, last.new_zeros(len(last), ORDERS))
        recent = torch.cat([recent[:, 1:], last[:, None]], 1)
        out, hidden = self.gru(self.embed(last[:, None]), hidden)
        return self.mix(out[:, 0], self.slots(recent)[:, -1]), (hidden, recent)


def build_model(ctx: Any) -> Mixer:
    return Mixer(ctx.vocab_size)
