#!/bin/sh
# Makes repos/textkit, the small repository that slug/ and instances.jsonl are about.
# Its one commit has the same id everywhere.
set -eu
cd "$(dirname "$0")"
mkdir -p repos
mkdir repos/textkit
cd repos/textkit
mkdir tests
: >tests/__init__.py
cat >textkit.py <<'END'
import re


def slug(title: str) -> str:
    """Join the title's runs of ASCII letters and digits with hyphens, in lower case."""
    return "-".join(re.findall("[a-z0-9]+", title.lower()))


def shorten(text: str, width: int) -> str:
    """Cut text to at most width characters, ending in a tilde if it was cut."""
    return text if len(text) <= width else text[:width] + "~"
END
cat >tests/test_shorten.py <<'END'
import unittest

from textkit import shorten


class Shorten(unittest.TestCase):
    def test_short(self) -> None:
        self.assertEqual(shorten("fir", 3), "fir")
END
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_DATE=2026-01-01T00:00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00:00Z
git init -q -b main --object-format=sha1
git add .
git -c user.name=Example -c user.email=example@example.invalid commit -q -m 'Add textkit'
