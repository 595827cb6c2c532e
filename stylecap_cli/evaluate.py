"""`stylecap eval`: score weights on one suite."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, cast

import typer

from engine.errors import UsageError
from engine.model.bundle import Bundle
from engine.model.describer_names import DescriberName
from engine.model.tuned.adapter import Adapter
from engine.styles.resolve import resolve_styles
from engine.values import Runtime
from stylecap.loading import fetch_tuned, load_captioner, load_smolvlm_captioner
from stylecap_cli import console, options
from stylecap_cli import evaluate_options as flags
from stylecap_cli.evaluate_options import Judge, Metrics, Split, Suite
from stylecap_cli.evaluate_output import ScoreFormat, check_replaceable, check_writable, show, write_rows

if TYPE_CHECKING:
    from engine.model.captioner import Captioner
    from training.evaluation.all_metrics import TextTower
    from training.evaluation.judges import JudgeTrainer

REVIEW_STEPS = "The review suite has two steps: `--data DIR -o ITEMS`, and then `--items ITEMS --answers FILE`."


def evaluate(
    suite: flags.SuiteName,
    data: flags.Data = None,
    split: flags.SplitName = Split.test,
    vectors: flags.Vectors = False,
    metrics: flags.MetricSet = Metrics.main,
    form: flags.Format = ScoreFormat.table,
    captions: flags.Captions = None,
    style: flags.Styles = None,
    variants: flags.Variants = None,
    annotations: flags.Annotations = None,
    judge: flags.JudgeName = Judge.regression,
    judge_model: flags.JudgeModel = None,
    output: flags.Output = None,
    items: flags.Items = None,
    answers: flags.Answers = None,
    column: options.Column = None,
    strength: options.Strength = 1.0,
    seed: options.Seed = 0,
    model: options.Model = None,
    describer: options.Describer = DescriberName.builtin,
    fast: options.Fast = False,
    device: options.Device = options.DeviceName.auto,
    batch_size: options.BatchSize = None,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Score the captioner on a suite, or on your own captioned photos."""
    from training.evaluation import review
    from training.evaluation.all_metrics import with_all_metrics
    from training.evaluation.data import EvalData
    from training.evaluation.suites import SUITES, require_packages

    given = {"--style": style, "--variants": variants, "--annotations": annotations, "--output": output}
    smolvlm = describer is DescriberName.smolvlm
    chosen = {
        "--describer smolvlm": smolvlm,
        "--judge bert": judge is Judge.bert,
        "--metrics all": metrics is Metrics.all,
    }
    flags.refuse_strays(suite, given | chosen | {"--items": items, "--answers": answers})
    if smolvlm and vectors:
        raise UsageError("SmolVLM needs the pictures themselves. Leave --vectors out.")
    if judge_model and (judge is not Judge.bert or not judge_model.is_dir()):
        raise UsageError("--judge-model names a folder, and goes with --judge bert.")
    if items and answers and not (output or captions):
        _score_review(items, answers, form)
        return
    if suite is Suite.review and (items or answers or not output):
        raise UsageError(REVIEW_STEPS)
    _check_paths(suite, data, captions, output)
    styles = resolve_styles(style or (), column, console.warn)
    require_packages()

    bundle, runtime = Bundle.open(model), options.runtime(device, batch_size, threads, fast)
    if not fast:  # or G would stand in, and be scored in their name
        fetch_tuned(model, console.info)
    if smolvlm:  # the suites only encode, describe and restyle
        captioner = cast("Captioner", load_smolvlm_captioner(model, runtime, console.info))
    else:
        captioner = load_captioner(model, runtime, console.info, suite is not Suite.unseen)
    tower = _text_tower(bundle, runtime) if metrics is Metrics.all else None
    sets = EvalData(
        data,
        vectors,
        describer.image_size(bundle, fast),
        progress=console.progress,
        styles=styles,
        annotations=annotations or (),
        judge=_judge_trainer(judge, judge_model, runtime),
    )
    result = SUITES[suite](captioner, sets, split.value, options.wording(strength, variants or 1, seed))
    if tower:
        seen = {path: clip[:, : bundle.architecture.vector_size] for path, clip in sets.seen.items()}
        result = with_all_metrics(result, seen, tower)
    if judge is Judge.bert:
        result.notes.append("sACC is a fine-tuned BERT's, not the default judge's.")

    run = {"suite": suite, "split": split, "model": bundle.fingerprint, "strength": strength, "seed": seed}
    run |= ({"describer": describer} if smolvlm else {}) | ({"fast": True} if fast else {})
    if not fast and (mimic := Adapter.find(bundle.folder, "mimic")):
        run["mimic"] = mimic.checksum[:16]
    if witness := describer.witness(bundle, fast):
        run["witness"] = witness.checksum[:16]
        if vectors:
            result.notes.append("G described the photos that had ready vectors: the witness needs the pictures.")
    show(result, run, form)
    if captions:
        write_rows(captions, map(asdict, result.captions))
    if output:
        write_rows(output, (item | {"run": run} for item in review.items(result)))
        console.info(f"Once a model has judged them: stylecap eval review --items {output} --answers FILE")
    for failure in result.failures:
        console.error(failure)
    if result.failures:
        raise typer.Exit(1)


def _score_review(items: Path, answers: Sequence[Path], form: ScoreFormat) -> None:
    from training.evaluation.review import read_items, score_answers

    asked = read_items(items)
    run = asked[0].get("run")
    show(score_answers(asked, answers), (run if isinstance(run, dict) else {}) | {"suite": Suite.review}, form)


def _check_paths(suite: Suite, data: Path | None, *outputs: Path | None) -> None:
    if suite is not Suite.unseen and (data is None or not data.is_dir()):
        cause = "give --data DIR" if data is None else f"{data} is not a folder"
        raise UsageError(f"The {suite} suite needs its data: {cause}. docs/evaluation.md shows the layout.")
    for path in outputs:
        check_writable(path)
        check_replaceable(path)


def _text_tower(bundle: Bundle, runtime: Runtime) -> "TextTower":
    from engine.model.encoder import TextEncoder
    from exporters.first_use import ensure_text_encoder
    from training.evaluation.all_metrics import TextTower

    encoder = bundle.architecture.encoder
    return TextTower(encoder.name, TextEncoder(ensure_text_encoder(encoder, runtime, console.info), runtime))


def _judge_trainer(judge: Judge, folder: Path | None, runtime: Runtime) -> "JudgeTrainer":
    from training.evaluation.judges import word_judge

    if judge is Judge.regression:
        return word_judge
    from engine.model.device import resolve_device
    from training.evaluation.bert_judge import BertTrainer, bert_folder

    trainer = BertTrainer(folder or bert_folder(console.info), resolve_device(runtime), console.progress)
    trainer.load()  # a damaged folder fails now, and not after the captioning
    return trainer
