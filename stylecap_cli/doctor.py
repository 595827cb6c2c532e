"""`stylecap doctor`: what is installed, what runs it, and where things are kept."""

from typing import Annotated

import typer

from engine.errors import ModelError
from engine.model.describer_names import DescriberName
from stylecap.health import examine
from stylecap.loading import fetch_models, fetch_smolvlm, fetch_tuned
from stylecap_cli import console, options


def doctor(
    download: Annotated[
        bool, typer.Option("--download", help="Fetch and export the models now, so that such runs need no network.")
    ] = False,
    model: options.Model = None,
    describer: options.Describer = DescriberName.builtin,
    fast: options.Fast = False,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Show versions, the device in use, models, folders and formats."""
    runtime = options.runtime(device, threads=threads, fast=fast)
    if download:
        if not fast:
            fetch_tuned(model, console.info)
        fetch_models(model, runtime, console.info)
        if describer is DescriberName.smolvlm:
            fetch_smolvlm(console.info)
    topics = examine(model, runtime)
    findings = [finding for found in topics.values() for finding in found]
    width = max(len(finding.name) for finding in findings)
    for topic, found in topics.items():
        console.out(f"{topic}\n" + "".join(f"  {finding.name:<{width}}  {finding.detail}\n" for finding in found))
    if faults := sum(finding.fault for finding in findings):
        raise ModelError(f"Found {console.counted(faults, 'problem')}; see above.")
