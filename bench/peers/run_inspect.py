"""Play episode.json, a chat request that ends an episode, EPISODES times in Inspect AI."""

# CI checks types without these packages.
# mypy: disable-error-code="import-not-found"

import json
import os
from pathlib import Path
from typing import Any

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolDef, ToolParams

episode = json.loads(Path("episode.json").read_text())
system, user, *turns = episode["messages"]
results = {
    call["tool_calls"][0]["function"]["name"]: result["content"]
    for call, result in zip(turns[::2], turns[1::2], strict=True)
}


def tool(function: dict[str, Any]) -> Any:
    async def run(**kwargs: Any) -> str:
        return str(results[function["name"]])

    for name, schema in function["parameters"]["properties"].items():
        schema.setdefault("description", name)  # Inspect requires one
    parameters = ToolParams(**function["parameters"])
    return ToolDef(run, function["name"], function["description"], parameters)


samples = [
    Sample(
        [ChatMessageSystem(content=system["content"]), ChatMessageUser(content=user["content"])],
        target=os.environ["ANSWER"],
    )
    for _ in range(int(os.environ["EPISODES"]))
]
solver = [use_tools([tool(t["function"]) for t in episode["tools"]]), generate()]
task = Task(samples, solver=solver, scorer=includes())
(log,) = eval(task, model="openai/mock", model_args={"responses_api": False}, display="none")
if log.status != "success" or log.results.scores[0].metrics["accuracy"].value != 1:
    raise SystemExit(f"not every episode passed: {log.error}")
