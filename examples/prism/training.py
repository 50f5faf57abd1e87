"""One pass with Adam, in short windows, at a rate that falls toward the end."""

from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

RATE, BATCH, WINDOW = 0.006, 16, 9
CONTEXT = 8  # bytes kept from the window before
ALL_STREAMS = 1024


def train(ctx: Any) -> None:
    model = ctx.build_model()
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE, betas=(0.8, 0.99))
    seen, text = 0, None
    # Each batch has been scored, byte by byte, before it arrives here.
    for batch in ctx.iter_train_batches(model, batch_size=ALL_STREAMS, seq_len=WINDOW):
        new = batch.tokens.shape[1] - 1
        text = batch.tokens if text is None else torch.cat([text[:, -CONTEXT:-1], batch.tokens], 1)
        for rows in text.split(BATCH):
            inputs, targets = rows[:, :-1], rows[:, -new:]
            optimizer.param_groups[0]["lr"] = RATE * (1 - seen / ctx.token_budget)
            seen += targets.numel()
            logits = model(inputs)[:, -new:]
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits.transpose(1, 2), targets).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            # Were they counted first, the network would learn to trust counts blindly.
            model.count(model.slots(inputs)[:, -new:], targets)
