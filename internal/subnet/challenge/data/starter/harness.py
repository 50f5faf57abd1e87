"""Writes conversations in which an assistant finds and mends a bug.

Every tool result is recorded from a real run, since validators replay them. The tasks
come from the few STEPS below, so they run out: more kinds of task earn more, for longer.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

COUNT = int(os.environ.get("DATA_FABRICATION_COUNT", "10"))
USE_MODEL = False  # see say()
TEST = "python3 test_pipeline.py"

# A name, what it does to a list, its body, and a slip in that as (right, wrong).
STEPS = [
    ("evens", "keep the even values", "return [x for x in xs if x % 2 == 0]", ("== 0", "!= 0")),
    (
        "unique",
        "drop repeats and keep the order",
        "return list(dict.fromkeys(xs))",
        ("list(", "sorted("),
    ),
    (
        "deltas",
        "subtract each value from the next",
        "return [b - a for a, b in zip(xs, xs[1:])]",
        ("b - a", "a - b"),
    ),
    (
        "totals",
        "give the running totals",
        "return [sum(xs[: i + 1]) for i in range(len(xs))]",
        ("i + 1", "i"),
    ),
    (
        "clamp",
        "hold values between 0 and 50",
        "return list(map(lambda x: max(0, min(x, 50)), xs))",
        ("max(", "min("),
    ),
    ("rotate", "move the first value to the end", "return xs[1:] + xs[:1]", ("xs[1:]", "xs[2:]")),
    (
        "largest",
        "give the five largest, falling",
        "return sorted(xs, reverse=True)[:5]",
        ("True", "False"),
    ),
    (
        "weigh",
        "multiply each by its place",
        "return [n * x for n, x in enumerate(xs, 1)]",
        (", 1)", ")"),
    ),
    (
        "rebase",
        "subtract the least value",
        "low = min(xs, default=0)\nreturn [x - low for x in xs]",
        ("min", "max"),
    ),
    (
        "records",
        "keep each value that tops all before it",
        "out = []\nfor x in xs:\n    if not out or x > out[-1]:\n        out.append(x)\nreturn out",
        ("x > ", "x < "),
    ),
    (
        "pairs",
        "add up neighbours two at a time",
        "out, i = [], 0\nwhile i < len(xs):\n    out += [sum(xs[i : i + 2])]\n    i += 2\nreturn out",
        ("i += 2", "i += 1"),
    ),
    (
        "digits",
        "count the values by their last digit",
        "seen = {}\nfor x in xs:\n    seen[x % 10] = seen.get(x % 10, 0) + 1\nreturn [*seen.values()]",
        ("0) + 1", "1) + 1"),
    ),
    (
        "trim",
        "drop the first and last values",
        "try:\n    _, *middle, _ = xs\nexcept ValueError:\n    return []\nreturn middle",
        ("*middle, _ =", "*middle ="),
    ),
    (
        "mirror",
        "append the values in reverse",
        "if not xs:\n    return xs\nreturn [*xs, *reversed(xs)]",
        ("reversed(xs)", "sorted(xs)"),
    ),
]


def say(draft: str) -> str:
    """Where the model comes in. It could as well invent the task, and choose each call."""
    if not (USE_MODEL and os.environ.get("OPENAI_MODEL")):
        return draft
    import urllib.request

    ask = {"role": "user", "content": f"Reword this, and reply with nothing else:\n{draft}"}
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"messages": [ask], "max_tokens": 200}).encode(),
        {"Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request) as reply:
            return str(json.load(reply)["choices"][0]["message"]["content"] or draft)
    except OSError:  # the tokens are used up
        return draft


def run_tool(folder: Path, name: str, args: dict[str, str]) -> str:
    if name == "shell":
        done = subprocess.run(
            ["sh", "-c", args["command"]], cwd=folder, capture_output=True, text=True, check=False
        )
        return f"{done.stdout}{done.stderr}\nexit code: {done.returncode}"
    file = folder / args["path"]
    if name == "edit":
        file.write_text(file.read_text().replace(args["old"], args["new"], 1))
        return "ok"
    return file.read_text()


def function(name: str, body: str) -> str:
    return f"def {name}(xs):\n" + "".join(f"    {line}\n" for line in body.splitlines())


def apply(sources: list[str], values: list[int]) -> list[int]:
    for source in sources:
        scope: dict[str, Any] = {}
        exec(source, scope)  # noqa: S102
        values = scope[source[4 : source.index("(")]](values)
    return values


def conversation(rng: random.Random) -> dict[str, Any] | None:
    steps = rng.sample(STEPS, rng.randint(3, 5))
    name, purpose, body, (right, wrong) = rng.choice(steps)
    mended, broken = function(name, body), function(name, body.replace(right, wrong, 1))
    sources = [function(step[0], step[2]) for step in steps]
    flawed = [broken if source == mended else source for source in sources]
    values = [rng.randint(1, 99) for _ in range(12)]
    wanted, got = apply(sources, values), apply(flawed, values)
    if wanted == got:  # the test would not catch it
        return None
    calls = "".join(f"xs = {step[0]}(xs)\n" for step in steps)
    files = {
        "pipeline.py": "\n\n".join([*flawed, function("run", calls + "return xs")]),
        "test_pipeline.py": f"from pipeline import run\n\ngot = run({values})\nassert got == {wanted}, got\n",
    }
    prompt = say(
        f"run() in pipeline.py should {', then '.join(step[1] for step in steps)}. Its test fails. Fix it."
    )
    plan = [
        ("I will run the test first, to see how it fails.", "shell", {"command": TEST}),
        (
            f"It gives {got}, so one of the steps is wrong. I will read them.",
            "read",
            {"path": "pipeline.py"},
        ),
        (
            f"{name} should {purpose}, but it has `{wrong}` where it needs `{right}`.",
            "edit",
            {"path": "pipeline.py", "old": broken, "new": mended},
        ),
        (f"With {name} mended, the same test should now pass.", "shell", {"command": TEST}),
    ]
    messages: list[dict[str, Any]] = [{"role": "user", "content": prompt}]
    with tempfile.TemporaryDirectory() as folder:
        for path, content in files.items():
            Path(folder, path).write_text(content)
        for thought, tool, args in plan:
            call = {"name": tool, "arguments": args}
            messages.append(
                {
                    "role": "assistant",
                    "content": "",
                    "reasoning": say(thought),
                    "tool_calls": [call],
                }
            )
            messages.append(
                {"role": "tool", "name": tool, "content": run_tool(Path(folder), tool, args)}
            )
    answer = say(
        f"The fault was in {name}, which did not {purpose}. I mended it, and the test passes."
    )
    return {
        "task": {"type": "bug_fix", "difficulty": "easy", "prompt": prompt},
        "tools": [{"name": tool} for tool in ("shell", "read", "edit")],
        "files": files,
        "messages": [*messages, {"role": "assistant", "content": answer}],
        "final": {"answer": answer, "tests": [TEST]},
    }


def main() -> None:
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # as in a replay
    rng = random.Random(int(os.environ.get("DATA_FABRICATION_SEED", "1337")))
    left = COUNT + COUNT // 2  # some will be near-duplicates
    while left:
        if made := conversation(rng):
            print(json.dumps(made))
            left -= 1


if __name__ == "__main__":
    main()
