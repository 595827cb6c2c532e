"""`stylecap export`: make every ONNX graph, and show how well each agrees with PyTorch."""

from typing import Annotated

import typer

from engine.model.bundle import Bundle
from stylecap_cli import console, options


def export(
    model: options.Model = None,
    force: Annotated[bool, typer.Option("--force", help="Make the graphs again, even if they are whole.")] = False,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Make the ONNX graphs, float and int8, and check them against PyTorch. First use makes only those it needs."""
    from exporters.first_use import all_graphs, ensure

    graphs = all_graphs(Bundle.open(model))
    ensure(graphs, options.runtime(threads=threads), console.info, force)
    width = max(len(graph.title) for graph in graphs)
    console.out(f"{'graph':<{width}}  {'MB':>5}  cosine  file\n")
    for graph in graphs:
        size = graph.path.stat().st_size / 1e6
        console.out(f"{graph.title:<{width}}  {size:>5.0f}  {graph.cosine():.4f}  {graph.path}\n")
