"""Runs class Agent of the agent.py beside this file, as BASE's Agent Challenge would."""

from __future__ import annotations

import asyncio
import importlib
import importlib.util
import inspect
import json
import logging
import os
import sys
import tempfile
import traceback
import types
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

NOT_READY = 78  # stops a run before it starts
CANNOT_RUN = 126  # what docker exec gives for a bad working directory


@dataclass
class ExecResult:
    stdout: str | None = None
    stderr: str | None = None
    return_code: int = 0


@dataclass
class AgentContext:
    """BASE's context, with the fields of Harbor's. Only env is ever read."""

    env: dict[str, str] = field(default_factory=dict)
    n_input_tokens: int | None = None
    n_cache_tokens: int | None = None
    n_output_tokens: int | None = None
    cost_usd: float | None = None
    rollout_details: list[Any] | None = None
    metadata: dict[str, Any] | None = None


class BaseEnvironment:
    def __init__(self, url: str, workdir: str) -> None:
        self._url = url
        self.workdir = workdir

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: float | None = None,
        user: str | int | None = None,  # a workspace has only one
    ) -> ExecResult:
        if cwd == "/app" != self.workdir:  # agents count on it, as BASE always makes it
            command, cwd = "cd /app 2>/dev/null; " + command, None
        options = {
            "cwd": cwd and str(cwd),
            "env": {name: str(value) for name, value in (env or {}).items()},
            "timeout_sec": timeout_sec and max(1, round(timeout_sec)),
        }
        # As at BASE, all that a command prints is stdout. That leaves stderr to the workspace.
        arguments = {"command": "exec 2>&1; " + command, **{k: v for k, v in options.items() if v}}
        result = await asyncio.to_thread(self._shell, arguments)
        if result.get("stopped", "").startswith("timed out"):
            raise RuntimeError("Command " + result["stopped"])
        return ExecResult(result["stdout"] or None, result["stderr"] or None, result["exit_code"])

    def _shell(self, arguments: dict[str, Any]) -> Any:
        body, headers = json.dumps(arguments).encode(), {"Content-Type": "application/json"}
        request = urllib.request.Request(self._url + "/tools/shell", body, headers)
        try:
            with urllib.request.urlopen(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            if refusal.code != 400:
                raise
            return {"stdout": json.load(refusal)["error"], "stderr": "", "exit_code": CANNOT_RUN}


class BaseAgent:
    """Stands in for Harbor's class where Harbor is not installed."""

    def __init__(
        self,
        logs_dir: Path,
        model_name: str | None = None,
        logger: logging.Logger | None = None,
        extra_env: dict[str, str] | None = None,
        **_: Any,
    ) -> None:
        self.logs_dir = logs_dir
        self.model_name = model_name
        self.logger = logger or logging.getLogger("agent")
        self.extra_env = dict(extra_env or {})
        self.mcp_servers: list[Any] = []
        self.skills_dir = None


def stand_in_for_harbor() -> None:
    modules: dict[str, list[type]] = {
        "harbor.agents.base": [BaseAgent],
        "harbor.environments.base": [BaseEnvironment, ExecResult],
        "harbor.models.agent.context": [AgentContext],
    }
    for name, classes in modules.items():
        parts = name.split(".")
        for depth in range(1, len(parts) + 1):
            dotted = ".".join(parts[:depth])
            module = sys.modules.setdefault(dotted, types.ModuleType(dotted))
            module.__path__ = []
            if depth > 1:
                setattr(sys.modules[".".join(parts[: depth - 1])], parts[depth - 1], module)
        for holder in (name, "harbor"):
            vars(sys.modules[holder]).update({c.__name__: c for c in classes})


def model_variables() -> dict[str, str]:
    """Leads each name by which such agents look for a model to the run's one."""
    url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
    names = {"LLM_MODEL": os.environ.get("OPENAI_MODEL") or "none", "LLM_PROVIDER": "openai"}
    for provider in ("OPENROUTER", "DEEPSEEK"):
        for name, value in (("API_KEY", key), ("BASE_URL", url), ("API_BASE", url)):
            names[f"{provider}_{name}"] = value
    # Later agents refuse to start if these are set.
    if b"BASE_LLM_GATEWAY_URL" in Path(__file__).with_name("agent.py").read_bytes():
        names.update(BASE_LLM_GATEWAY_URL=url, BASE_GATEWAY_TOKEN=key)
    return names


def not_ready(reason: str) -> NoReturn:
    print(" ".join(reason.split()), file=sys.stderr)
    sys.exit(NOT_READY)


def construct(env: dict[str, str]) -> Any:
    if importlib.util.find_spec("harbor") is None:
        stand_in_for_harbor()
    offered = {"logs_dir": Path(tempfile.mkdtemp()), "model_name": env["LLM_MODEL"]}
    offered["extra_env"] = dict(env)
    try:
        agent = importlib.import_module("agent").Agent
        taken = inspect.signature(agent).parameters
        if not any(p.kind is p.VAR_KEYWORD for p in taken.values()):
            offered = {name: value for name, value in offered.items() if name in taken}
        return agent(**offered)
    except Exception as error:  # noqa: BLE001
        traceback.print_exc()
        not_ready(
            f"agent.py does not load ({type(error).__name__}: {str(error)[:200]}); correct it, or"
            " if it needs packages, install them in a virtualenv and activate that"
        )


async def act(brief: dict[str, Any]) -> Any:
    env = model_variables()
    # LiteLLM would otherwise wait for a list of prices that it cannot reach.
    os.environ.update(env, LITELLM_LOCAL_MODEL_COST_MAP="True")
    agent = construct(env)
    workdir = brief["environment_state"].get("working_directory", "/app")
    environment = BaseEnvironment(os.environ["SKILLFOREST_URL"], workdir)
    if hasattr(agent, "setup"):
        await agent.setup(environment)
    return await agent.run(brief["goal_specification"], environment, AgentContext(env))


def main() -> None:
    brief = json.load(sys.stdin)
    if not any(tool["name"] == "shell" for tool in brief["tools_available"]):
        not_ready("an Agent Challenge agent needs a shell; give it code tasks: --suite terminal")
    # What the agent prints is its log, and must not be taken for its answer.
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        output = asyncio.run(act(brief))
        print(json.dumps({"final_output": "" if output is None else str(output)}), file=answer)


if __name__ == "__main__":
    main()
