"""Prints, as JSON, the outline of each Python file below a folder. It imports none of them."""

from __future__ import annotations

import ast
import copy
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def members(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, ast.stmt]]:
    """Yields the statements of a module and of its classes, each with its class."""
    for node in body:
        yield owner, node
        if isinstance(node, ast.ClassDef):
            yield from members(node.body, f"{owner}{node.name}.")
        elif isinstance(node, (ast.If, ast.Try)):
            yield from members(node.body + node.orelse, owner)


def signature(owner: str, node: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    """Leaves out the defaults, since one of them may be the whole of a fix."""
    args = copy.copy(node.args)
    args.defaults = [ast.Constant(...) for _ in args.defaults]
    args.kw_defaults = [value and ast.Constant(...) for value in args.kw_defaults]
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{keyword} {owner}{node.name}({ast.unparse(args)}){returns}"


def function(
    owner: str, node: ast.FunctionDef | ast.AsyncFunctionDef, lines: list[bytes]
) -> dict[str, Any]:
    doc = ast.get_docstring(node)
    body = node.body if doc is None else node.body[1:]
    first = node.body[0].lineno if doc is None else (node.body[0].end_lineno or 0) + 1
    indent = lines[node.body[0].lineno - 1][: node.body[0].col_offset]
    last = node.end_lineno or 0
    while last < len(lines) and lines[last].startswith(indent + b"#"):
        last += 1
    statements = {
        inner.lineno
        for outer in body
        for inner in ast.walk(outer)
        if isinstance(inner, ast.stmt) and not isinstance(inner, (ast.Global, ast.Nonlocal))
    }
    shares_a_line = bool(indent.strip()) or min(statements, default=first) < first
    return {
        "name": owner + node.name,
        "signature": signature(owner, node),
        "doc": doc or "",
        "first": first,
        "last": last,
        "stub": indent.decode(errors="replace") + "raise NotImplementedError",
        "statements": [] if shares_a_line else sorted(statements),
    }


def names(owner: str, node: ast.stmt) -> Iterator[tuple[str, str]]:
    """Yields each name by which a test could reach what a statement declares, and its signature."""
    if isinstance(node, FUNCTIONS):
        constructs = owner and node.name in ("__init__", "__new__")
        yield owner.split(".")[-2] if constructs else node.name, signature(owner, node)
        for inner in ast.walk(node):
            if (
                isinstance(inner, ast.Attribute)
                and isinstance(inner.ctx, ast.Store)
                and ast.unparse(inner.value) == "self"
            ):
                yield inner.attr, f"attribute {owner}{inner.attr}"
    elif isinstance(node, ast.ClassDef):
        yield node.name, f"class {owner}{node.name}"
    elif isinstance(node, (ast.Assign, ast.AnnAssign)):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if isinstance(target, ast.Name):
                yield target.id, f"attribute {owner}{target.id}"


def outline(source: bytes) -> dict[str, Any]:
    tree, lines = ast.parse(source), source.splitlines()
    statements = list(members(tree.body, ""))
    nodes = list(ast.walk(tree))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    imports = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imports += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return {
        "functions": [function(o, n, lines) for o, n in statements if isinstance(n, FUNCTIONS)],
        "names": [
            {"name": name, "signature": text, "private": name[0] == "_" and name[-2:] != "__"}
            for owner, node in statements
            for name, text in names(owner, node)
        ],
        "strings": [
            node.value
            for node in nodes
            if isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and id(node) not in docstrings
        ],
        "imports": sorted({name.split(".")[0] for name in imports}),
    }


def main(root: Path) -> None:
    outlines = {}
    for path in root.rglob("*.py"):
        try:
            outlines[path.relative_to(root).as_posix()] = outline(path.read_bytes())
        except (SyntaxError, ValueError, RecursionError, OSError):
            continue  # not for this Python, so it gives no candidates
    json.dump(outlines, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
