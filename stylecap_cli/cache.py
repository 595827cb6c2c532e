"""`stylecap cache`: look at the cache of vectors and plain captions, or empty it."""

import typer

from engine.batch.cache import cache_bytes, cache_counts, cache_file, clear_cache
from stylecap_cli import console, options

app = typer.Typer(help="Look at or empty the cache of vectors and plain captions.", no_args_is_help=True)


@app.command()
def info() -> None:
    """Show where the cache is and what it holds."""
    counts = cache_counts(console.warn)
    facts = {
        "file": console.printable(str(cache_file())),
        "size": _megabytes(cache_bytes()),
        "vectors": f"{counts.get('vectors', 0):,}",
        "plain captions": f"{counts.get('description', 0):,}",
        "thumbnails": f"{counts.get('thumbnail', 0):,}",
    }
    console.out("".join(f"{name + ':':<16}{value}\n" for name, value in facts.items()))


@app.command()
def clear(quiet: options.Quiet = False) -> None:
    """Empty the cache. Captions, profiles, models and the record of which text is ours all stay."""
    before = cache_bytes()
    clear_cache(console.warn)
    console.info(f"Emptied the cache, which frees {_megabytes(max(before - cache_bytes(), 0))}.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
