import torch


def train(ctx):
    model = ctx.build_model()
    for batch in ctx.iter_train_batches(model, tokenizer=ctx.reference_tokenizer("gpt2")):
        logits = model(batch.tokens)[:, :-1].transpose(1, 2)
        loss = torch.nn.functional.cross_entropy(logits, batch.tokens[:, 1:])
        print(f"my loss is {loss:.3f}")
        return {"bits_per_byte": float(loss)}
