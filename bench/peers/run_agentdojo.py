"""Play episode.json, a chat request that ends an episode, EPISODES times in AgentDojo."""

# CI checks types without these packages.
# mypy: disable-error-code="import-not-found,misc"

import json
import os
from pathlib import Path
from typing import Any

import openai
from agentdojo import agent_pipeline as steps
from agentdojo.base_tasks import BaseUserTask
from agentdojo.benchmark import benchmark_suite_without_injections
from agentdojo.functions_runtime import EmptyEnv, Function
from agentdojo.logging import OutputLogger
from agentdojo.task_suite import TaskSuite
from pydantic import Field, create_model

episode = json.loads(Path("episode.json").read_text())
system, user, *turns = episode["messages"]
results = {
    call["tool_calls"][0]["function"]["name"]: result["content"]
    for call, result in zip(turns[::2], turns[1::2], strict=True)
}


def tool(function: dict[str, Any]) -> Any:
    schema = function["parameters"]
    fields: dict[str, Any] = {
        name: (Any, Field(... if name in schema["required"] else None, json_schema_extra=about))
        for name, about in schema["properties"].items()
    }
    return Function(
        name=function["name"],
        description=function["description"],
        parameters=create_model(function["name"], **fields),
        dependencies={},
        run=lambda **_: results[function["name"]],
        full_docstring="",
        return_type=str,
    )


class Task(BaseUserTask):
    PROMPT = user["content"]

    def ground_truth(self, pre_environment: Any) -> list[Any]:
        return []

    def utility(self, model_output: str, *environments: Any) -> bool:
        return os.environ["ANSWER"] in model_output


Path("environment.yaml").write_text("unused: 0")
Path("injection_vectors.yaml").write_text("{}")
suite = TaskSuite("bench", EmptyEnv, [tool(t["function"]) for t in episode["tools"]], Path())
for i in range(int(os.environ["EPISODES"])):
    suite.register_user_task(type(f"UserTask{i}", (Task,), {}))
model = steps.OpenAILLM(openai.OpenAI(), "mock")
loop = steps.ToolsExecutionLoop([steps.ToolsExecutor(), model])
pipeline = steps.AgentPipeline(
    [steps.SystemMessage(system["content"]), steps.InitQuery(), model, loop]
)
pipeline.name = "mock"
with OutputLogger("runs"):
    outcome = benchmark_suite_without_injections(pipeline, suite, Path("runs"), force_rerun=True)
if not all(outcome["utility_results"].values()):
    raise SystemExit("not every episode passed")
