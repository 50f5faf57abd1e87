"""Speaks the prism protocol for an entry in the two-file form.

It runs in the entry's own process, so nothing rests on it: the validator holds the text and
computes the loss.
"""

import importlib
import importlib.util
import os
import random
import struct
import sys
import tempfile
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

try:
    torch: Any = importlib.import_module("torch")
except ImportError as error:
    print(f"the two-file form needs PyTorch ({error}); install it for python3", file=sys.stderr)
    sys.exit(78)


class Link:
    """The streams. It takes over standard input and output, so that print does no harm."""

    def __init__(self) -> None:
        self.input, self.output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        hello = struct.unpack("<4s5I", self.input.read(24))
        magic, _, self.streams, self.train_steps, held_out_steps, self.window = hello
        self.output.write(magic)
        self.steps, self.done = self.train_steps + held_out_steps, 0
        self.reply = bytearray(self.streams * 256 * 4)
        self.rows = torch.frombuffer(self.reply, dtype=torch.float32).view(self.streams, 256)
        self.last = torch.zeros(self.streams, 1, dtype=torch.long)
        self.model: Any = None
        self.state: Any = None

    def logits(self, tokens: Any) -> Any:
        if hasattr(self.model, "predict_next"):
            logits, self.state = self.model.predict_next(tokens[:, -1], self.state)
            return logits
        out = self.model(tokens)
        out = out[0] if isinstance(out, (tuple, list)) else getattr(out, "logits", out)
        return out.reshape(self.streams, -1, out.shape[-1])[:, -1]

    def advance(self, until: int) -> Any:
        """Has a window scored, and gives its bytes after the last one of the window before."""
        tokens, modes = self.last, [(m, m.training) for m in self.model.modules()]
        self.model.eval()
        with torch.no_grad():
            for _ in range(min(self.window - 1, until - self.done)):
                self.rows.copy_(self.logits(tokens)[:, :256].float().softmax(-1))
                self.output.write(self.reply)
                self.output.flush()
                self.last = torch.tensor(list(self.input.read(self.streams))).view(-1, 1)
                tokens = torch.cat([tokens, self.last], 1)
                self.done += 1
        for module, mode in modes:
            module.training = mode
        return tokens


class ByteTokenizer:
    n_vocab = vocab_size = 256

    def encode(self, text: str, **_: Any) -> list[int]:
        return list(text.encode())

    def decode(self, tokens: list[int], **_: Any) -> str:
        return bytes(tokens).decode(errors="replace")


@dataclass
class PrismBatch:
    tokens: Any
    targets: Any = None
    metadata: Any = None


@dataclass
class TrainingRecipe:
    learning_rate: float = 3e-4
    batch_size: int = 4
    optimizer: str = "adamw"
    scheduler: str = "cosine"
    weight_decay: float = 0.01


@dataclass
class PrismContext:
    sequence_length: int
    token_budget: int
    artifacts_dir: str
    vocab_size: int = 256
    max_layers: int = 96
    max_parameters: int = 150_000_000
    seed: int = 1337
    device: str = "cpu"
    rank: int = 0
    local_rank: int = 0
    world_size: int = 1
    attempt: int = 1
    is_resume: bool = False
    checkpoint_metadata: dict[str, object] = field(default_factory=dict)
    data_dir = step_budget = budget_seconds = distributed_backend = None
    checkpoint_dir = resume_checkpoint_dir = reference_tokenizer_dir = None

    @property
    def max_seq_len(self) -> int:
        return self.sequence_length

    @property
    def max_params(self) -> int:
        return self.max_parameters

    def reference_tokenizer(self, name: str) -> ByteTokenizer:
        return ByteTokenizer()

    def build_model(self, *args: Any, **kwargs: Any) -> Any:
        torch.manual_seed(self.seed)
        return build_model(self, *args, **kwargs)

    def iter_train_batches(
        self, model: Any, *, batch_size: int = 4, seq_len: int | None = None, tokenizer: Any = None
    ) -> Iterator[PrismBatch]:
        link.model, link.window = model, max(2, seq_len or self.sequence_length)
        while link.done < link.train_steps:
            for rows in link.advance(link.train_steps).split(max(1, batch_size)):
                yield PrismBatch(rows)


def load(path: str, function: str) -> Any:
    """Imports one of the entry's scripts under the name by which the other would."""
    folder, name = os.path.split(os.path.abspath(path.removesuffix(".py")))
    sys.path.insert(0, folder)
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    if not callable(getattr(module, function, None)):
        sys.exit(f"{path} has no function {function}; define {function}(ctx) in it")
    return getattr(module, function)


def offer_interface() -> None:
    """Lets scripts import their types from where BASE keeps them."""
    parent = types.ModuleType("")
    for name in ("prism_challenge", "evaluator", "interface"):
        module = types.ModuleType(f"{parent.__name__}.{name}".lstrip("."))
        setattr(parent, name, module)
        parent = sys.modules[module.__name__] = module
    vars(parent).update({c.__name__: c for c in (PrismContext, PrismBatch, TrainingRecipe)})


link = Link()
ctx = PrismContext(link.window, link.streams * link.train_steps, tempfile.mkdtemp())
random.seed(ctx.seed)
torch.manual_seed(ctx.seed)
offer_interface()
build_model = load(*sys.argv[1:3])
load(*sys.argv[3:5])(ctx)
if link.model is None:
    sys.exit("train(ctx) took no batch; loop over ctx.iter_train_batches(model), the only data")
for end in (link.train_steps, link.steps):
    while link.done < end:
        link.advance(end)
