"""The patterns of --include and --exclude."""

import os
import re
from collections.abc import Sequence

from engine.errors import UsageError

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_TOKEN = re.compile(r"\*\*/|\*\*|\[[!^]?+[^\]]+\]|.", re.DOTALL)


class Globs:
    """Case-blind patterns that match a file or any folder above it, at any depth."""

    def __init__(self, patterns: Sequence[str]) -> None:
        patterns = [pattern.replace(os.sep, "/") for pattern in patterns]
        self._relative = [_compile(pattern) for pattern in patterns]
        self._typed = [_compile(pattern) for pattern in patterns if "/" in pattern]

    def __bool__(self) -> bool:
        return bool(self._relative)

    def match(self, relative: str, typed: str) -> bool:
        """`relative` is the path below the argument. Only a pattern with a slash also sees the argument itself."""
        typed = typed.replace(os.sep, "/")
        return any(glob.search(relative) for glob in self._relative) or any(glob.search(typed) for glob in self._typed)


def _compile(pattern: str) -> re.Pattern[str]:
    body = "".join(map(_translate, _TOKEN.findall(pattern.removeprefix("./").rstrip("/"))))
    try:
        return re.compile(rf"(?:\A|/){body}(?:/|\Z)", re.IGNORECASE | re.DOTALL)
    except re.error as error:
        raise UsageError(f"{pattern!r} is not a usable pattern: {error.msg}.") from error


def _translate(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if len(token) == 1:
        return re.escape(token)
    negated = token[1] in "!^"
    members = "-".join(map(re.escape, token[1 + negated : -1].split("-")))
    return f"[^/{members}]" if negated else f"[{members}]"
