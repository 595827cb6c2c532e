"""Help with mistyped names."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known name is close."""
    by_key = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), by_key, n=1)
    return f" Did you mean '{by_key[close[0]]}'?" if close else ""
