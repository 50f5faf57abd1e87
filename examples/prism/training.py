"""One pass with Adam, in short windows, at a rate that falls toward the end."""

from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

RATE, BATCH, WINDOW = 0.006, 8, 17


def train(ctx: Any) -> None:
    model = ctx.build_model()
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE, betas=(0.8, 0.99))
    seen = 0
    # Each batch has been scored, byte by byte, before it arrives here.
    for batch in ctx.iter_train_batches(model, batch_size=BATCH, seq_len=WINDOW):
        inputs, targets = batch.tokens[:, :-1], batch.tokens[:, 1:]
        optimizer.param_groups[0]["lr"] = RATE * (1 - seen / ctx.token_budget)
        seen += targets.numel()
        loss = torch.nn.functional.cross_entropy(model(inputs).transpose(1, 2), targets)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
