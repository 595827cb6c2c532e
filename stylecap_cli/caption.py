"""`stylecap caption`: photos and videos in, captions out."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import typer

from engine.batch.pipeline import caption_library
from engine.batch.request import Captioner, Request
from engine.batch.shards import Shard
from engine.errors import UsageError
from engine.media.find import read_file_list
from engine.model.bundle import Bundle
from engine.model.describer_names import DescriberName
from engine.model.device import resolve_device
from engine.outputs.existing import IfExists
from engine.outputs.rows import Affixes
from engine.styles.resolve import resolve_styles
from engine.styles.vocabulary import read_vocabulary
from engine.text_files import decode_text
from engine.values import Runtime
from stylecap_cli import caption_options as own
from stylecap_cli import console, options
from stylecap_cli.caption_display import Display
from stylecap_cli.ray_address import split_address


def caption(
    paths: own.Paths = None,
    style: options.Styles = None,
    column: options.Column = None,
    strength: options.Strength = 1.0,
    variants: options.Variants = 1,
    seed: options.Seed = 0,
    prefix: options.Prefix = "",
    suffix: options.Suffix = "",
    max_words: options.MaxWords = None,
    avoid: options.Avoid = None,
    vocabulary: own.Vocabulary = None,
    output: own.Output = None,
    format: options.Format = None,
    sidecar: own.Sidecar = None,
    sidecar_naming: own.SidecarNaming = None,
    errors: own.Errors = None,
    if_exists: own.IfExists = IfExists.skip,
    prune: own.Prune = False,
    overwrite: own.Overwrite = False,
    retry_failed: own.RetryFailed = False,
    files_from: own.FilesFrom = None,
    null: own.Null = False,
    include: own.Include = None,
    exclude: own.Exclude = None,
    shard: own.Shard = None,
    dry_run: own.DryRun = False,
    frames: own.Frames = 8,
    model: options.Model = None,
    describer: options.Describer = DescriberName.builtin,
    fast: options.Fast = False,
    device: options.Device = options.DeviceName.auto,
    batch_size: options.BatchSize = None,
    threads: options.Threads = None,
    no_cache: own.NoCache = False,
    ray: own.Ray = False,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Caption photos and videos. With -o or --sidecar, a rerun does only what is new."""
    runtime = options.runtime(device, batch_size, threads, fast)
    address, paths = split_address(paths or []) if ray else (None, paths or [])
    request = Request(
        paths=_all_paths(paths, files_from, null),
        styles=resolve_styles(style or [], column, console.warn),
        shard=Shard.parse(shard) if shard is not None else None,
        bundle=Bundle.open(model),
        wording=options.wording(strength, variants, seed, max_words, avoid),
        affixes=Affixes(_typed(prefix), _typed(suffix)),
        frames=frames,
        vocabulary=read_vocabulary(vocabulary) if vocabulary else (),
        include=include or (),
        exclude=exclude or (),
        tables=output or (),
        sidecars=sidecar or (),
        naming=sidecar_naming,
        if_exists=if_exists,
        errors=errors,
        prune=prune,
        overwrite=overwrite,
        retry_failed=retry_failed,
        dry_run=dry_run,
        use_cache=not no_cache,
        batch_size=batch_size,
        describer=describer,
        fast=fast,
        ray=address,
        device=partial(resolve_device, runtime),
    )
    display = Display(request, format)
    loader = load_smolvlm if describer is DescriberName.smolvlm else load
    summary = caption_library(request, partial(loader, model, runtime, request.vocabulary), display)
    display.close(summary)
    if summary.failed:
        raise typer.Exit(1)


def load(model: Path | None, runtime: Runtime, vocabulary: Sequence[str]) -> Captioner:
    from stylecap.loading import load_captioner

    return load_captioner(model, runtime, console.info, vocabulary=vocabulary)


def load_smolvlm(model: Path | None, runtime: Runtime, vocabulary: Sequence[str]) -> Captioner:
    from stylecap.loading import load_smolvlm_captioner

    return load_smolvlm_captioner(model, runtime, console.info, vocabulary)


def _all_paths(paths: list[str], files_from: str | None, null: bool) -> list[str]:
    if files_from is not None:
        return paths + read_file_list(files_from, null)
    if null:
        raise UsageError("-0 is about the list of --files-from, and there is none.")
    if not paths:
        raise UsageError("Give a photo, a video or a folder, or a list of them with --files-from.")
    return paths


def _typed(text: str) -> str:
    """An argument as it was meant, whatever locale Python decoded it with."""
    return text if text.isascii() else decode_text(os.fsencode(text))
