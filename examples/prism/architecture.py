"""A small recurrent network over bytes."""

from typing import Any

from torch import Tensor, nn  # type: ignore[import-not-found, unused-ignore]

EMBEDDING, HIDDEN = 48, 192


class Recurrent(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocab_size, EMBEDDING)
        self.gru = nn.GRU(EMBEDDING, HIDDEN, batch_first=True)
        self.head = nn.Sequential(nn.LayerNorm(HIDDEN), nn.Linear(HIDDEN, vocab_size))

    def forward(self, tokens: Tensor) -> Any:
        """Gives the logits of the byte after each of these: [batch, time, 256]."""
        return self.head(self.gru(self.embed(tokens))[0])

    def predict_next(self, last: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """Optional. Without it, forward runs over the whole window again for every byte."""
        out, after = self.gru(self.embed(last[:, None]), state)
        return self.head(out[:, 0]), after


def build_model(ctx: Any) -> Recurrent:
    return Recurrent(ctx.vocab_size)
