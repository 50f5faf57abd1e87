"""Runs your agent under Skillforest. This is the file to edit."""

from collections.abc import Callable
from typing import Any

import skillforest_bridge as bridge

AGENT = "starter:target"

# Redirects tools of your own, as "module:name", to the suite's. Give the suite's tool
# by name if the parameters are the same, or else a function of your tool's parameters.
# A tool that is not listed runs as it is. An agent that takes `tools` needs no entries.
TOOLS: dict[str, str | Callable[..., Any]] = {
    # "shop.tools:quotes": "get_prices",
    # "shop.tools:remember": lambda note: bridge.call("memory_write", key="note", text=note),
}


def ask(agent: Any, task: bridge.Json) -> Any:
    """Call your agent. It may be async, and may return text or a framework's result.

    To call it in another way, use bridge.prompt(task) and bridge.tools(task):

        return agent.invoke({"messages": [("user", bridge.prompt(task))]})
    """
    arguments = bridge.arguments(agent, task)
    return agent(*arguments.args, **arguments.kwargs)


if __name__ == "__main__":
    bridge.main(AGENT, TOOLS, ask)
