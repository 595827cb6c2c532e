import json
import re
import shutil
from types import SimpleNamespace

import pytest
import torch
from typer.testing import CliRunner

from engine.model.bundle import SHIPPED
from engine.model.mimic import prompt
from engine.model.mimic.verdict import OUTPUTS
from engine.model.tuned.adapter import Adapter, files_of
from engine.model.tuned.changes import Changes
from engine.model.tuned.llama import Checkpoint
from engine.model.tuned.pieces import Pieces
from stylecap_cli.main import app
from tests.tiny_llama import make_coaching_recipe, make_mimic_recipe
from tests.tiny_training import THINGS, make_corpus, write_rows
from training.adapters import NO_TARGET
from training.coached import Coached
from training.loop import Dice
from training.mimic.coaching import forks_of
from training.mimic.grades import load_sheets
from training.mimic.lessons import Lesson, row_of
from training.text_corpus import PACKAGED, load_corpus, read_rows

CPU = torch.device("cpu")
EXAMPLES = ["A hill. How nice!"]


def sheet(*things):
    groups = [
        {"plain": f"A {thing}.", "drafts": [[f"A {thing}. What a treat!", 2, 2], [f"A {thing}. What a pity.", 0, 0]]}
        for thing in things
    ]
    return {"examples": EXAMPLES, "groups": groups}


def run(command, recipe, corpus, out, *more):
    arguments = ["train", command, "--recipe", recipe, "--corpus", corpus, "--device", "cpu", "--out", out, *more]
    return CliRunner().invoke(app, list(map(str, arguments)))


def coach(tiny, out, *more, corpus=None, init=None):
    return run("coach", tiny.recipe, corpus or tiny.corpus, out, "--init", init or tiny.start, *more)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coaching")
    tiny = SimpleNamespace(corpus=make_corpus(folder / "corpus"), start=folder / "start", out=folder / "run")
    write_rows(tiny.corpus / "grades.jsonl", [sheet(*THINGS[at : at + 2]) for at in range(0, len(THINGS), 2)])
    assert run("mimic", make_mimic_recipe(folder), tiny.corpus, tiny.start).exit_code == 0
    tiny.base, tiny.recipe = folder / "llama", make_coaching_recipe(folder)
    tiny.result = coach(tiny, tiny.out)
    assert tiny.result.exit_code == 0, tiny.result.stderr
    return tiny


def reader(tiny, weights):
    [held_out, *_] = load_sheets(tiny.corpus, load_corpus(tiny.corpus))
    forks = forks_of(held_out, Pieces(tiny.base), CPU)
    typical = row_of(Lesson(EXAMPLES, [("A dog.", "A dog. How nice!")]), Pieces(tiny.base), CPU)
    changes = Changes.of(Adapter.find(weights, "mimic"))
    return Coached(Checkpoint(tiny.base), changes, OUTPUTS, [typical]), forks, held_out


def test_it_comes_to_prefer_the_better_draft_of_a_held_out_sheet(tiny):
    def lead(weights):
        model, forks, _ = reader(tiny, weights)
        good, bad, *_ = model.read(forks).likelihoods.sum(1).tolist()
        return good - bad

    assert lead(tiny.out) > lead(tiny.start) + 2


def test_the_critic_learns_and_is_packed(tiny):
    first, last = map(float, re.findall(r"val critic ([\d.]+)", tiny.result.stderr))
    assert last < first
    assert Changes.of(Adapter.find(tiny.start, "mimic")).critic is None
    assert Changes.of(Adapter.find(tiny.out, "mimic")).critic.any()


def test_a_stopped_run_goes_on_to_the_same_weights(tiny, tmp_path):
    assert "Time is up" in coach(tiny, tmp_path, "--minutes", "0").stderr
    assert "Resuming coaching from step 1" in coach(tiny, tmp_path).stderr
    assert Adapter.find(tmp_path, "mimic").checksum == Adapter.find(tiny.out, "mimic").checksum


def test_drafts_that_share_their_start_are_read_as_if_apart(tiny, monkeypatch):
    monkeypatch.setattr("training.adapters.has_int8", lambda: False)
    (model, forks, held_out), pieces = reader(tiny, tiny.start), Pieces(tiny.base)
    pairs = [(group.plain, draft.text) for group in held_out.groups for draft in group.drafts]
    rows = [row_of(Lesson(EXAMPLES, [pair]), pieces, CPU) for pair in pairs]
    apart = [-model.loss(row).item() * int((row.targets != NO_TARGET).sum()) for row in rows]
    assert model.read(forks).likelihoods.sum(1).tolist() == pytest.approx(apart, abs=1e-3)
    assert len(forks.row.tokens) < len(row_of(Lesson(EXAMPLES, pairs), pieces, CPU).tokens)
    assert pieces.encode(prompt.END) == [forks.tokens[0][forks.mask[0]][-1]]


def test_the_reference_stays_as_it_started(tiny):
    model, forks, _ = reader(tiny, tiny.start)
    before = model.read(forks).likelihoods
    with torch.no_grad():
        model.ups[0].add_(1)
    with model.as_started():
        assert model.read(forks).likelihoods.equal(before)
    assert not model.read(forks).likelihoods.equal(before)


def test_easing_keeps_a_share_of_the_change(tiny):
    model, _, _ = reader(tiny, tiny.start)
    start = model.ups[0].detach().clone()
    with torch.no_grad():
        model.ups[0].add_(1)
    model.ease(0.25)
    torch.testing.assert_close(model.ups[0].detach(), start + 0.25)


def test_a_phrase_recurs_unless_the_examples_repeat_it(tiny, tmp_path):
    refrain = sheet("dog", "cat") | {"examples": ["A hill. What a treat!", "A pond. What a treat!"]}
    write_rows(tmp_path / "grades.jsonl", [sheet("dog", "cat"), refrain])
    once, twice = (own.groups[0].drafts for own in load_sheets(tmp_path, load_corpus(tiny.corpus)))
    assert [draft.verdict.recurring for draft in (*once, *twice)] == [1, 1, 0, 1]
    assert twice[0].verdict.typical > twice[1].verdict.typical


@pytest.mark.parametrize(
    "row",
    [
        {"examples": EXAMPLES},
        {"examples": EXAMPLES, "groups": []},
        {"examples": EXAMPLES, "groups": [{"plain": "A dog.", "drafts": []}]},
        *(
            {"examples": EXAMPLES, "groups": [{"plain": "A dog.", "drafts": [draft]}]}
            for draft in (["A dog!", 3, 0], ["A dog!", -1, 0], ["A dog!", "2", 2], ["A dog!"], [7, 2, 2])
        ),
        [],
    ],
    ids=json.dumps,
)
def test_bad_grades_are_a_clear_error(tiny, tmp_path, row):
    corpus = shutil.copytree(tiny.corpus, tmp_path / "corpus")
    write_rows(corpus / "grades_more.jsonl", [row])
    result = coach(tiny, tmp_path / "run", corpus=corpus)
    assert (result.exit_code, "grades_more.jsonl" in result.stderr) == (2, True)


def test_it_needs_grades_a_mimic_and_a_folder_of_its_own(tiny, tmp_path):
    bare = shutil.copytree(tiny.start, tmp_path / "bare")
    files_of(bare, "mimic")[0].unlink()
    for result, message in [
        (coach(tiny, tmp_path / "run", corpus=make_corpus(tmp_path / "corpus")), "grades.jsonl"),
        (coach(tiny, tmp_path / "run", init=bare), "no mimic"),
        (coach(tiny, tiny.start), "another folder"),
    ]:
        assert (result.exit_code, message in result.stderr) == (2, True)


def test_no_graded_voice_is_a_held_out_one():
    held_out = [style for style in load_corpus().styles if style.split != "train"]
    texts = {text for style in held_out for text in (*style.sentences, *(rewrite.text for rewrite in style.rewrites))}
    rows = [row for path in PACKAGED.glob("grades*.jsonl") for row in read_rows(path)]
    assert {row.get("style") for row in rows}.isdisjoint(style.name for style in held_out)
    assert texts.isdisjoint(example for row in rows for example in row["examples"])
    assert Changes.of(Adapter.find(SHIPPED, "mimic")).critic is not None


def test_dice_go_through_everything_before_anything_comes_again():
    drawn = [Dice("key", turn).in_turn(7) for turn in range(14)]
    assert sorted(drawn[:7]) == sorted(drawn[7:]) == list(range(7))
    assert drawn[:7] != drawn[7:]
