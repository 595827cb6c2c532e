"""Taking off what people put around a sentence in a list: bullets, numbers and quotes.

Emoji, hashtags and labels such as "NEW:" are part of a voice, so they stay.
"""

import regex

from engine.media.kinds import is_media_name

_BULLET = regex.compile(r"(?:[-*+>–—−] (?:\[[ xX]\] )?|[•◦‣⁃∙·●○▪■\uf0a7\uf0b7](?!\ufe0f) ?|-(?=\p{Lu}))(?=\S)")
_NUMBER = regex.compile(r"(?:\d{1,3}(?:\.\)|[.)])|\(\d{1,3}\)|\[\d{1,3}\])(?: |(?=[\p{Lu}\"“]))(?=\S)")
# "3 - 1 at half time" and "2 Dogs" open with no number of a list, so these count only where they count up.
_LOOSE_NUMBER = regex.compile(r"(?:(\d{1,5})(?:[.):] | [-–—:] |[-.)] ?(?=\D)| (?=\p{Lu}))|\(?([a-zA-Z])[.)] )(?=\S)")
_QUOTES = {'"': '"', "“": "”", "„": "“”", "”": "”", "«": "»", "'": "'", "‘": "’", "`": "`"}


def strip_path(line: str) -> str:
    """A raw line without the `photo.jpg<TAB>` that `stylecap caption` prints before a caption."""
    path, tab, caption = line.partition("\t")
    return caption if tab and is_media_name(path) else line


def strip_markers(lines: list[str]) -> list[str]:
    """Tidy lines without their bullets and numbers."""
    matches = [_LOOSE_NUMBER.match(line) for line in lines]
    counted = [_position(match) for match in matches if match]
    if len(counted) > max(1, len(lines) / 2) and counted == list(range(1, len(counted) + 1)):
        return [line[match.end() :] if match else line for line, match in zip(lines, matches, strict=True)]
    return [strip_marker(line) for line in lines]


def strip_marker(line: str) -> str:
    """One tidy line without a bullet or number that can be nothing else."""
    for pattern in (_BULLET, _NUMBER):
        if match := pattern.match(line):
            line = line[match.end() :]
    return line


def unquote(line: str) -> str:
    """A line without the quotes around all of it. Those of `"Hi," she said, "come in."` stay."""
    closers = _QUOTES.get(line[:1])
    body = line.rstrip(",;")
    if closers and body.endswith(".") and body[-2] in closers:
        body = body[:-2] + "." + body[-2]
    if not closers or len(body) < 3 or body[-1] not in closers:
        return line
    inner = body[1:-1]
    if line[0] == '"' and '"' not in inner.replace('""', ""):
        return inner.replace('""', '"').strip()  # a spreadsheet doubles the inner quotes
    return line if _closes_early(inner, line[0], closers) else inner.strip()


def _closes_early(inner: str, opener: str, closers: str) -> bool:
    # A single quote after a letter is an apostrophe, as in "dogs' bowls".
    after = r"[,.!?]" if opener in "'‘" else r"[^\s(\"“]"
    closing = regex.search(rf"(?<={after})[{closers}]", inner)
    opening = regex.search(rf"(?<!\S){opener}", inner)
    return closing is not None and (opening is None or closing.start() < opening.start())


def _position(match: regex.Match) -> int:
    return int(match[1]) if match[1] else ord(match[2].lower()) - ord("a") + 1
