"""Finding the examples in typed text: one on each line, or the sentences of a single paragraph."""

from itertools import pairwise

import regex

from engine.styles.markers import strip_marker, strip_markers, strip_path, unquote
from engine.text_files import tidy

MIN_SENTENCE_WORDS = 4
WRAP_WIDTHS = range(30, 133)

_CONTENT = regex.compile(r"[\p{L}\p{Extended_Pictographic}]")
_COMMENT = regex.compile(r"#+ |```|// ")
_TITLE = regex.compile(r"[^.!?]{1,60}:|(?:my )?(?:example|caption|sentence|text)s?", regex.IGNORECASE)
_HASHTAGS = regex.compile(r"(?:#\w+ ?)+")
_FINISHED = regex.compile(r"[.!?…][\"'”’)]*$")
_SENTENCE_END = regex.compile(
    r"(?<!\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|e\.g|i\.e|[A-HJ-Z]))[.!?…]+[\"'”’)]*"
    r"(?: ?[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f\u200d])* (?=[\"'“‘(]?[\p{L}\d])"
)
_QUOTED = regex.compile(r"\"[^\"]+\"|“[^”]+”")


def examples_in(raw_lines: list[str]) -> list[str]:
    """Several lines are an example each, however many sentences they hold. A lone one may be a paragraph."""
    lines = _without_headings([line for line in map(tidy, map(strip_path, raw_lines)) if _CONTENT.search(line)])
    lines = strip_markers(_unwrap(_attach_hashtags(lines)))
    if len(lines) == 1:
        lines = _split_paragraph(lines[0])
    return [unquote(line) for line in lines]


def _without_headings(lines: list[str]) -> list[str]:
    lines = [line for line in lines if not _COMMENT.match(line)] or lines
    if len(lines) > 1 and _TITLE.fullmatch(lines[0]) and not _TITLE.fullmatch(lines[1]):
        return lines[1:]
    return lines


def _attach_hashtags(lines: list[str]) -> list[str]:
    """A line of hashtags alone belongs to the post above it."""
    posts: list[str] = []
    for line in lines:
        if posts and _HASHTAGS.fullmatch(line) and "#" not in posts[-1]:
            posts[-1] += " " + line
        else:
            posts.append(line)
    return posts


def _unwrap(lines: list[str]) -> list[str]:
    """Undo an editor's hard wrapping. Remarks typed without full stops must not be taken for it."""
    width = max(map(len, lines), default=0)
    if width not in WRAP_WIDTHS or not _FINISHED.search(lines[-1]) or strip_marker(lines[0])[0].islower():
        return lines
    pairs = list(pairwise(lines))
    full = [len(a) + 1 + len(b.split()[0]) > width - 4 and strip_marker(b) == b for a, b in pairs]  # 4: an indent
    broken = [not _FINISHED.search(line) for line in lines[:-1]]
    runs_on = any(is_broken and b[0].islower() for is_broken, (_, b) in zip(broken, pairs, strict=True))
    if not runs_on or any(is_broken and not is_full for is_broken, is_full in zip(broken, full, strict=True)):
        return lines
    if all(full):
        return [" ".join(lines)]
    joined = lines[:1]
    for is_broken, line in zip(broken, lines[1:], strict=True):
        if is_broken:
            joined[-1] += " " + line
        else:
            joined.append(line)
    return joined


def _split_paragraph(text: str) -> list[str]:
    quoted = _QUOTED.findall(text)
    if quoted and not _CONTENT.search(_QUOTED.sub("", text)):
        return quoted
    if unquote(text) != text:
        return [text]
    # A house format marks its own examples, by what opens them or by the hashtags that close them.
    opener = text.split()[0]
    if regex.match(r"[#@\[\p{So}]", opener):
        return regex.split(rf" (?={regex.escape(opener)} )", text)
    if regex.search(r" #\w+$", text):
        return regex.split(r"(?<=#\w+) (?=\p{Lu})", text)
    return _sentences(text)


def _sentences(text: str) -> list[str]:
    """A very short sentence ("Arr!", "Book today.") is a flourish, and stays with its neighbour."""
    capitalised = not text[0].islower()
    ends = [end.end() for end in _SENTENCE_END.finditer(text) if not (capitalised and text[end.end()].islower())]
    sentences: list[list[str]] = []
    for start, stop in pairwise([0, *ends, len(text)]):
        words = text[start:stop].split()
        if sentences and min(len(words), len(sentences[-1])) < MIN_SENTENCE_WORDS:
            sentences[-1] += words
        else:
            sentences.append(words)
    return [" ".join(words) for words in sentences]
