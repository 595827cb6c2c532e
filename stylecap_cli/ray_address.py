"""`--ray [ADDRESS]`. Typer has no options with an optional value, so the address arrives among the paths."""

import os
import re
from collections.abc import Sequence

from engine.errors import UsageError

FORMS = "auto or HOST:PORT"
_ADDRESS = re.compile(r"auto|ray://\S+|([\w.-]+|\[[\da-fA-F:]+\]):\d+")


def split_address(arguments: Sequence[str]) -> tuple[str, list[str]]:
    """The cluster's address, or "" for a local cluster, and the paths. Only its form makes an argument the address."""
    addresses = [argument for argument in arguments if _ADDRESS.fullmatch(argument)]
    paths = [argument for argument in arguments if argument not in addresses]
    for address in filter(os.path.lexists, addresses):
        raise UsageError(
            f"With --ray, '{address}' could be the cluster's address or the path of that name. "
            f"Write ./{address} for the path; for the cluster, run from another folder."
        )
    if len(addresses) > 1:
        raise UsageError(f"--ray takes one address, and was given {' and '.join(addresses)}.")
    if not addresses and (missing := [path for path in paths if not os.path.lexists(path)]):
        raise UsageError(f"{missing[0]} is neither a path that exists nor an address for --ray ({FORMS}).")
    return "".join(addresses), paths
