"""A --vocabulary file: the user's own things to look for, one on each line."""

from collections.abc import Iterable
from pathlib import Path

from engine.errors import UsageError
from engine.styles.examples import not_plain_text
from engine.styles.json_tables import looks_like_json
from engine.styles.limits import MAX_BYTES, MAX_TERM_WORDS, MAX_TERMS
from engine.styles.markers import strip_markers, unquote
from engine.text_files import decode_text, split_lines, tidy


def read_vocabulary(path: Path) -> tuple[str, ...]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is too large for a vocabulary, which holds up to {MAX_TERMS:,} things.")
    text = decode_text(data)
    if kind := not_plain_text(text) or (looks_like_json(text) and "JSON"):
        raise UsageError(f"{path} is {kind}. Give plain text with one thing on each line.")
    lines = [tidy(line).strip(",; ") for line in split_lines(text)]
    listed = [line for line in lines if line and not line.startswith("#") and not line.endswith(":")]
    return usable_terms(map(unquote, strip_markers(listed)), str(path))


def usable_terms(candidates: Iterable[str], source: str) -> tuple[str, ...]:
    """Each thing once, in an order that does not depend on the list's."""
    terms: dict[str, str] = {}
    for term in (tidy(candidate).rstrip(".") for candidate in candidates):
        if len(term.split()) > MAX_TERM_WORDS or len(term) > 20 * MAX_TERM_WORDS or {",", ";"} & set(term):
            raise UsageError(
                f"{source}: '{term[:60]}' is not the name of one thing. "
                f"Give each its own line, of up to {MAX_TERM_WORDS} words and with no commas."
            )
        if any(map(str.isalpha, term)):
            terms.setdefault(term.lower(), term)
    if not 0 < len(terms) <= MAX_TERMS:
        raise UsageError(f"{source} names {len(terms):,} things; a vocabulary holds from 1 to {MAX_TERMS:,}.")
    return tuple(terms[key] for key in sorted(terms))
