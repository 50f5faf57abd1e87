"""Joins a Python function to Skillforest's agent protocol, for skillforest_adapter.py.

It needs Python 3.10, and only the standard library.
"""

import asyncio
import difflib
import importlib
import inspect
import json
import keyword
import os
import re
import sys
import traceback
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Mapping
from typing import Any, Literal

Json = dict[str, Any]
Parameter = inspect.Parameter

ADAPTER = "skillforest_adapter.py"
NOT_READY = 78  # before any call, this status stops the run and nothing is scored
CAUSE_CHARS = 200  # of an error's own words, in the one line that is reported

TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict}
# A framework gives these to a tool; the model does not.
CONTEXT_PARAMETERS = {"self", "cls", "ctx", "context", "config", "runtime"}
# Where decorators keep a tool's function, and where results keep the answer.
FUNCTION_FIELDS = ("__wrapped__", "__func__", "func", "coroutine", "function", "fn")
ANSWER_FIELDS = ("final_output", "output", "output_text", "answer", "result", "response", "raw")
MESSAGE_FIELDS = ("messages", "choices", "message", "content", "text")


class NotReady(Exception):
    """The set-up is at fault, and not the agent."""


# What the agent is given


def prompt(task: Json) -> str:
    """Return the goal, and the starting state on a last line."""
    return f"{task['goal_specification']}\n\n{json.dumps(task['environment_state'])}"


def call(tool: str, /, **arguments: Any) -> Json:
    """Call a tool of the suite, leaving out any None. A refusal is {"error": ...}."""
    url = f"{os.environ['SKILLFOREST_URL']}/tools/{urllib.parse.quote(tool, safe='')}"
    given = {name: value for name, value in arguments.items() if value is not None}
    body = json.dumps(given, default=_plain).encode()
    try:
        response = urllib.request.urlopen(url, body)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        result: Json = json.load(response)
    return result


def tools(task: Json) -> list[Callable[..., str]]:
    """Return the task's tools as typed functions, which frameworks can make tools of.

    Each returns JSON text. Its `spec` holds its name, description and parameters.
    """
    return [_function(spec) for spec in task["tools_available"]]


def arguments(agent: Any, task: Json) -> inspect.BoundArguments:
    """Choose the agent's arguments by the names and types of its parameters."""
    if not callable(agent):
        kind = type(agent).__name__
        raise NotReady(f"the agent is a {kind}, not a function; call it in ask() of {ADAPTER}")
    signature = inspect.signature(agent)
    bound, told = signature.bind_partial(), False
    for name, parameter in signature.parameters.items():
        if name == "tools":
            bound.arguments[name] = tools(task)
        elif name == "model" and parameter.default is parameter.empty:
            bound.arguments[name] = os.environ["OPENAI_MODEL"]
        elif not told and name != "model" and parameter.kind != parameter.VAR_KEYWORD:
            bound.arguments[name], told = _task_as(parameter, task), True
        elif _is_required(parameter):
            raise NotReady(f"the agent needs the argument {name}; give it in ask() of {ADAPTER}")
    if not told:
        raise NotReady(f"the agent has no parameter for the task; add one, or edit {ADAPTER}")
    return bound


def _task_as(parameter: Parameter, task: Json) -> Any:
    if parameter.kind == parameter.VAR_POSITIONAL:
        return (prompt(task),)
    if parameter.name == "messages":
        return [{"role": "user", "content": prompt(task)}]
    # The annotation is read as text, which is all that it may be.
    if re.match(r"(<class ')?([\w.]+\.)?(dict|Dict|Mapping)\b", str(parameter.annotation)):
        return task
    return prompt(task)


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is parameter.empty and not _is_variadic(parameter)


def _is_variadic(parameter: Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def _plain(value: Any) -> Any:
    """Make JSON of a pydantic model, an enum, a Decimal and the like."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return getattr(value, "value", str(value))


def _function(spec: Json) -> Callable[..., str]:
    properties = spec["parameters"].get("properties", {})
    required = spec["parameters"].get("required", [])
    names: dict[str, str] = {}  # Python's name for each parameter, to the suite's
    parameters, doc = [], f"{spec['description']}\n\nArgs:" if properties else spec["description"]
    for name in sorted(properties, key=lambda name: name not in required):
        own = re.sub(r"\W|^(?=\d)", "_", name) + ("_" if keyword.iskeyword(name) else "")
        names[own] = name
        parameter = Parameter(
            own, Parameter.POSITIONAL_OR_KEYWORD, annotation=_type(properties[name])
        )
        if name not in required:
            parameter = parameter.replace(default=None, annotation=parameter.annotation | None)
        parameters.append(parameter)
        doc += f"\n    {own}: {properties[name].get('description', name)}"

    def tool(*args: Any, **kwargs: Any) -> str:
        # The suite judges the arguments, so that a model's slip is an error that it can read.
        given = dict(zip(names, args)) | kwargs
        return json.dumps(call(spec["name"], **{names.get(k, k): v for k, v in given.items()}))

    tool.__name__ = tool.__qualname__ = spec["name"]
    tool.__doc__ = doc
    tool.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": str}
    vars(tool).update(spec=spec, __signature__=inspect.Signature(parameters, return_annotation=str))
    return tool


def _type(schema: Json) -> Any:
    literal: Any = Literal
    sequence: Any = list
    if schema.get("enum"):
        return literal[tuple(schema["enum"])]
    if schema.get("type") == "array":
        return sequence[_type(schema.get("items", {}))]
    return TYPES.get(str(schema.get("type")), object)


# Redirecting the agent's own tools


def _redirect(path: str, to: str | Callable[..., Any], task: Json) -> None:
    functions = _functions_in(_load(path))
    if not functions:
        raise NotReady(f"{path} holds no Python function; in TOOLS, name the one that it calls")
    for function in functions:
        forward = _forwarder(path, function, to, task) if isinstance(to, str) else to
        _replace_body(function, forward)


def _functions_in(tool: Any) -> list[Any]:
    """Look through decorators, so that their checks still run."""
    held = [getattr(tool, field, None) for field in FUNCTION_FIELDS]
    inner = [f for one in held if callable(one) for f in _functions_in(one)]
    return list(dict.fromkeys(inner)) or ([tool] if inspect.isfunction(tool) else [])


def _forwarder(path: str, function: Any, tool: str, task: Json) -> Callable[..., Json]:
    """Return a function that gives its arguments to the suite's tool, by name."""
    signature = inspect.signature(function)
    own = {name for name, p in signature.parameters.items() if not _is_variadic(p)}
    dropped = CONTEXT_PARAMETERS
    # If this task lacks the tool, another may have it. A call then gets an error.
    for schema in (t["parameters"] for t in task["tools_available"] if t["name"] == tool):
        theirs = schema.get("properties", {})
        dropped = dropped - set(theirs)
        if strange := own - dropped - set(theirs):
            raise NotReady(
                f"{path} takes {', '.join(sorted(strange))}, but {tool} takes "
                f"{', '.join(theirs) or 'nothing'}; in TOOLS, give a function that translates"
            )

    def forward(*args: Any, **kwargs: Any) -> Json:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = {name: bound.arguments[name] for name in own} | bound.kwargs
        return call(tool, **{k: v for k, v in given.items() if k not in dropped})

    return forward


def _replace_body(function: Any, forward: Callable[..., Any]) -> None:
    """Change the function in place, since lists, dicts and frameworks hold it already."""
    signature = inspect.signature(function)

    def body(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        result = forward(*bound.args, **bound.kwargs)
        wants_text = signature.return_annotation in (str, "str") and not isinstance(result, str)
        return json.dumps(result, default=_plain) if wants_text else result

    # The new code must have as many free variables as the old.
    free = ", ".join(f"v{i}" for i in range(len(function.__code__.co_freevars)))
    define = "async def" if inspect.iscoroutinefunction(function) else "def"
    scope: Json = {}
    exec(  # noqa: S102
        f"def outer({free}):\n"
        f"    {define} redirected(*args, _skillforest_body, **kwargs):\n"
        f"        lambda: [{free}]\n"
        f"        return _skillforest_body(*args, **kwargs)\n",
        scope,
    )
    function.__code__ = next(c for c in scope["outer"].__code__.co_consts if inspect.iscode(c))
    function.__kwdefaults__ = {"_skillforest_body": body}
    function.__signature__ = signature


# Reading the agent's result


def _settle(result: Any) -> Any:
    """Wait for a result. A stream of text is joined, and of any other the last item counts."""

    async def finish(pending: Any) -> Any:
        done = await pending if inspect.isawaitable(pending) else pending
        return _joined([item async for item in done]) if inspect.isasyncgen(done) else done

    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        result = asyncio.run(finish(result))
    return _joined(list(result)) if inspect.isgenerator(result) else result


def _joined(items: list[Any]) -> Any:
    return "".join(items) if all(isinstance(item, str) for item in items) else items[-1]


def _field(result: Any, name: str) -> Any:
    value = result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
    return None if callable(value) and not isinstance(value, str) else value


def _text(result: Any) -> str:
    if result is None or isinstance(result, str):
        return result or ""
    if isinstance(result, list) and result:
        if any(_field(result[-1], name) is not None for name in ("content", "message")):
            return _text(result[-1])  # a conversation, or a completion's choices
        if parts := [part for part in result if _field(part, "text")]:
            return "".join(_text(part) for part in parts)
    for name in ANSWER_FIELDS + MESSAGE_FIELDS:
        if (value := _field(result, name)) is not None:
            return _text(value)
    if isinstance(result, Mapping | list | tuple) or hasattr(result, "model_dump"):
        return json.dumps(result, default=_plain)
    return str(result)


# Starting, and saying why not


def _load(path: str) -> Any:
    module, colon, names = path.partition(":")
    if not colon:
        raise NotReady(f'"{path}" is not "module:name"; correct it in {ADAPTER}')
    found: Any = importlib.import_module(module)
    for name in names.split("."):
        if not hasattr(found, name):
            near = "".join(
                f", perhaps to {n}" for n in difflib.get_close_matches(name, dir(found), 1)
            )
            raise NotReady(f"{path}: there is no {name}; correct it in {ADAPTER}{near}")
        found = getattr(found, name)
    return found


def _watch_environment() -> set[str]:
    """Return a set that gains each variable that is looked for in vain."""
    missed: set[str] = set()
    lookup = type(os.environ).__getitem__

    def watched(self: Any, name: str) -> Any:
        try:
            return lookup(self, name)
        except KeyError:
            missed.add(name)
            raise

    os.environ.__class__ = type("Environ", (type(os.environ),), {"__getitem__": watched})
    return missed


def _explain(error: BaseException, missed: set[str], started: bool) -> str | None:
    """Return the cause and the cure, in one line, unless the agent itself has failed."""
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    if len(cause) > CAUSE_CHARS:
        cause = cause[:CAUSE_CHARS] + "…"
    if isinstance(error, NotReady):
        return str(error)
    if isinstance(error, ImportError):
        return (
            f"{cause}. Install what is missing with {sys.executable} -m pip install, or "
            "activate your venv. Editable installs are not seen in the sandbox"
        )
    if named := sorted(missed & set(re.findall(r"\w+", str(error)))):
        return (
            f"the variable {', '.join(named)} is not set. Set it under [env] in agent.toml, as "
            "nothing comes from your shell or .env. For a key, use a dummy: real keys never "
            "enter the sandbox, which has no network"
        )
    if started:
        return None
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if f.filename.startswith(os.getcwd()) and f.filename != __file__]
    where = "".join(f" at {os.path.relpath(f.filename)}:{f.lineno}" for f in own[-1:])
    return (
        f"the import failed{where}: {cause}. The sandbox has no network, a read-only folder, "
        "and only the variables under [env] in agent.toml"
    )


def main(
    target: str, own_tools: Mapping[str, str | Callable[..., Any]], ask: Callable[[Any, Json], Any]
) -> None:
    task = json.load(sys.stdin)
    # Whatever the agent prints goes to standard error, where it is kept and not scored.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    missed, started, status = _watch_environment(), False, 0
    try:
        agent = _load(target)
        for path, to in own_tools.items():
            _redirect(path, to, task)
        started = True
        result = _settle(ask(agent, task))
        answer = {
            "final_output": _text(result),
            "confidence_score": _field(result, "confidence_score"),
        }
        print(json.dumps(answer, default=_plain), file=answers, flush=True)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        traceback.print_exc()
        status = 1
        if explanation := _explain(error, missed, started):
            print(explanation, file=sys.stderr)
            status = NOT_READY
    sys.stderr.flush()
    os._exit(status)  # a thread that the agent left running must not hold up the answer
