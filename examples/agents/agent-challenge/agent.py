"""An agent in the form of BASE's Agent Challenge: a model with one tool, the shell.

skillforest eval examples/agents/agent-challenge --suite terminal --model NAME
"""

import asyncio
import json
import os
import urllib.request
from typing import Any

MAX_TURNS = 30
SHELL = {
    "name": "shell",
    "description": "Run a command in the task's terminal.",
    "parameters": {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
    },
}


def ask(env: dict[str, str], messages: list[Any]) -> Any:
    body = {
        "model": env["LLM_MODEL"],
        "messages": messages,
        "tools": [{"type": "function", "function": SHELL}],
    }
    request = urllib.request.Request(
        env.get("OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1") + "/chat/completions",
        json.dumps(body).encode(),
        {
            "Authorization": "Bearer " + env["OPENROUTER_API_KEY"],
            "Content-Type": "application/json",
        },
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def describe(result: Any) -> str:
    return f"{result.stdout or ''}{result.stderr or ''}\nexit status {result.return_code}"


class Agent:
    def __init__(self, **_: Any) -> None:
        self.listing = ""

    async def setup(self, environment: Any) -> None:
        self.listing = describe(await environment.exec("pwd; ls -lA"))

    async def run(self, instruction: str, environment: Any, context: Any) -> str:
        messages: list[Any] = [{"role": "user", "content": f"{instruction}\n\n{self.listing}"}]
        for _ in range(MAX_TURNS):
            reply = await asyncio.to_thread(ask, {**os.environ, **context.env}, messages)
            if not reply.get("tool_calls"):
                return reply["content"] or ""
            messages.append(reply)
            for call in reply["tool_calls"]:
                try:
                    command = json.loads(call["function"]["arguments"])["command"]
                    text = describe(await environment.exec(command, timeout_sec=60))
                except (KeyError, ValueError, RuntimeError) as error:
                    text = repr(error)
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
        return "I ran out of turns."
