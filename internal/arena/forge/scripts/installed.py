"""Prints, as JSON, this Python's version and the pinned packages that give the named modules."""

from __future__ import annotations

import importlib.util
import json
import sys
from importlib import metadata


def main(modules: set[str]) -> None:
    pins = set()
    for package in metadata.distributions():
        listed = (package.read_text("RECORD") or "").splitlines()
        tops = {line.partition(",")[0].partition("/")[0].partition(".")[0] for line in listed}
        is_plugin = any(point.group == "pytest11" for point in package.entry_points)
        # One that came from a folder or an address is not on PyPI under that version.
        if (is_plugin or tops & modules) and package.read_text("direct_url.json") is None:
            pins.add(f"{package.metadata['Name']}=={package.version}")
    report = {
        "version": "{}.{}".format(*sys.version_info),
        "pytest": importlib.util.find_spec("pytest") is not None,
        "pins": sorted(pins),
    }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main({"pytest", *sys.argv[1:]})
