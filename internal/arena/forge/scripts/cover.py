"""Runs pytest with the given arguments, and prints as JSON the lines that ran in this folder."""

from __future__ import annotations

import importlib
import json
import os
import sys
import threading
from types import FrameType
from typing import Any

ROOT = os.getcwd() + "/"
ran: dict[str, set[int]] = {}


def trace(frame: FrameType, event: str, _: Any) -> Any:
    if not frame.f_code.co_filename.startswith(ROOT):
        return None
    lines = ran.setdefault(frame.f_code.co_filename[len(ROOT) :], set())

    def record(frame: FrameType, event: str, _: Any) -> Any:
        lines.add(frame.f_lineno)
        return record

    return record


def main() -> None:
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path[0] = os.getcwd()  # as under python -m pytest
    pytest = importlib.import_module("pytest")
    threading.settrace(trace)
    sys.settrace(trace)
    pytest.main(sys.argv[1:])
    sys.settrace(None)
    with report:
        json.dump({name: list(lines) for name, lines in list(ran.items())}, report)


if __name__ == "__main__":
    main()
