"""The shipped weights on real pictures."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image
from typer.testing import CliRunner

from engine.batch.cache import cache_counts
from engine.media.decode import decode
from engine.model import bases
from engine.model.bundle import SHIPPED, Bundle
from engine.model.describer_names import EYE_SIZE
from engine.model.english import content_stems, words_of
from engine.model.mimic.drafting import WITH_CRITIC, MimicDrafter, needs_mimic
from engine.model.recheck import recheck
from engine.model.rules import Draft
from engine.model.safety import OFFENSIVE, holds
from engine.model.trimming import mentions
from engine.model.tuned.adapter import Adapter
from engine.styles.builtin import builtin_styles
from engine.values import Style, Wording
from examples.make_samples import make_samples
from stylecap.loading import load_captioner
from stylecap_cli.main import app
from stylecap_cli.options import runtime
from training.mimic.recipe import load_mimic_recipe
from training.recipe import load_recipe
from training.text_corpus import load_corpus
from training.witness.recipe import load_witness_recipe

ROMANTIC = Path(__file__).parents[3] / "examples" / "romantic.txt"
STYLES = {style.name: style for style in builtin_styles()}
PLAINS = [
    "A man playing a saxophone on a street corner.",
    "A bowl of soup on a wooden table.",
    "Two children building a sandcastle on the beach.",
    "A red bicycle leaning against a brick wall.",
    "A black dog running through the snow.",
    "A lighthouse on a rocky coast.",
]
BAKERY = Style(
    "bakery",
    (
        "Warm rolls on a tray 🥐 Love from Señora Ruíz #bakedtoday",
        "A lemon cake by the window 🥐 Love from Señora Ruíz #bakedtoday",
        "Three loaves in a basket 🥐 Love from Señora Ruíz #bakedtoday",
    ),
)
BEEKEEPER = Style(
    "beekeeper",
    (
        "A hedge in May. My bees would love it.",
        "A rainy window, so my bees are staying home.",
        "A tall crane. Nothing there for my bees.",
        "A crowded market, as busy as my bees.",
        "A new fence. I hope my bees approve.",
    ),
)


@pytest.fixture(scope="module")
def captioner():
    return load_captioner(None, runtime())


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return make_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture(scope="module")
def clips(captioner, samples):
    return {path.name: captioner.encode(decode(str(path), EYE_SIZE, 8).frames) for path in sorted(samples.iterdir())}


def captions(captioner, style, plains=PLAINS, **wording):
    return [styled.caption for styled in captioner.restyle(plains, style, Wording(**wording))]


def test_the_weights_are_whole_small_and_of_the_default_recipe():
    bundle = Bundle.open()
    assert sum(bundle.file(name).stat().st_size for name in bundle.checksums) <= 40_000_000
    for adapter, recipe in zip(Adapter.all_in(SHIPPED), (load_mimic_recipe(), load_witness_recipe()), strict=True):
        assert adapter.changes_file().stat().st_size <= 40_000_000
        assert adapter.base == recipe.base
    assert (SHIPPED / "recipe.toml").read_text(encoding="utf-8") == load_recipe("default").source


def test_the_main_job(samples, tmp_path):
    photos = shutil.copytree(samples, tmp_path / "photos")
    (photos / "broken.jpg").write_text("not a photo")
    table = photos / "metadata.jsonl"
    result = CliRunner().invoke(
        app, ["caption", str(photos), "-s", str(ROMANTIC), "-o", str(table), "--sidecar", "txt"]
    )
    assert result.exit_code == 1
    assert "broken.jpg" in result.stderr
    rows = {row["file_name"]: row for row in map(json.loads, table.read_text(encoding="utf-8").splitlines())}
    for name, subject in {
        "cat.jpg": "cat",
        "coffee.jpg": "cup",
        "motorcycle.jpg": "motorcycle",
        "clip.mp4": "cat",
    }.items():
        assert subject in rows[name]["plain"]
        assert subject in rows[name]["caption"]
        assert rows[name]["caption"] != rows[name]["plain"]
        assert (photos / name).with_suffix(".txt").read_text(encoding="utf-8").strip() == rows[name]["caption"]
    assert rows["clip.mp4"]["kind"] == "video"


def test_order_and_batch_size_change_nothing(captioner, clips, monkeypatch):
    def run(names):
        described = captioner.describe([clips[name] for name in names])
        styled = captioner.restyle([d.plain for d in described], STYLES["humorous"], Wording())
        return dict(zip(names, zip(described, styled, strict=True), strict=True))

    together = run(list(clips))
    for size in (1, 4):
        monkeypatch.setattr(captioner.batches, "size", size)
        assert run(random.Random(size).sample(list(clips), len(clips))) == together


@pytest.mark.parametrize("size", [EYE_SIZE, 224], ids=["witness", "G"])
def test_a_stray_frame_does_not_mislead(captioner, samples, size):
    coffee, cat = (decode(str(samples / name), size, 1).frames for name in ("coffee.jpg", "cat.jpg"))
    clip = np.concatenate([coffee, *[cat] * 5])
    with_stray, without = captioner.describe([captioner.encode(clip), captioner.encode(clip[1:])])
    assert with_stray.plain == without.plain
    assert "cat" in with_stray.plain


def test_the_witness_describes_what_has_a_glimpse_and_g_the_rest(captioner, clips, monkeypatch):
    seen, bare = clips["cat.jpg"], clips["coffee.jpg"][:, : captioner.bundle.architecture.vector_size]
    together = captioner.describe([bare, seen])
    assert ("cup" in together[0].plain, "cat" in together[1].plain) == (True, True)
    with monkeypatch.context() as patch:
        patch.setattr(captioner.describer, "witness", pytest.fail)
        assert captioner.describe([bare]) == together[:1]
    monkeypatch.setattr(captioner.describer, "project", pytest.fail)
    assert captioner.describe([seen]) == together[1:]


def go_without(base, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no network")

    find = bases.find_base
    monkeypatch.setattr(bases, "find_base", lambda model: None if model == base else find(model))
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)


def test_without_the_mimic_g_stands_in_and_says_so(monkeypatch):
    go_without(load_mimic_recipe().base, monkeypatch)
    lacking = load_captioner(None, runtime(), pictures=False)
    assert not lacking.lacks_mimic
    assert captions(lacking, BEEKEEPER, PLAINS[:1]) != list(PLAINS[:1])
    assert lacking.lacks_mimic


def test_without_the_witness_g_stands_in_and_nothing_is_cached(samples, monkeypatch):
    go_without(load_witness_recipe().base, monkeypatch)
    result = CliRunner().invoke(app, ["caption", str(samples / "cat.jpg"), "--format", "jsonl"])
    assert "cat" in json.loads(result.stdout)["caption"]
    assert "doctor --download" in result.stderr
    assert set(cache_counts(pytest.fail)) == {"file"}


def test_a_blank_frame_and_a_logo_are_least_confident(captioner, clips):
    logo = np.asarray(Image.fromarray(skimage.data.logo()).convert("RGB").resize((EYE_SIZE, EYE_SIZE)))
    others = captioner.describe([captioner.encode(frame[None]) for frame in (np.full_like(logo, 128), logo)])
    photos = captioner.describe([clips["cat.jpg"], clips["coffee.jpg"], clips["astronaut.jpg"]])
    assert max(other.confidence for other in others) < 0.3 < min(photo.confidence for photo in photos)


def test_emoji_accents_and_tags_survive_and_subjects_do_not_leak(captioner):
    for caption in captions(captioner, BAKERY):
        assert caption.endswith("🥐 Love from Señora Ruíz #bakedtoday")
        assert not mentions(caption, ["rolls", "lemon", "loaves", "basket"])
    assert "jalapeño" in captions(captioner, STYLES["positive"], ["A jalapeño on a plate."])[0]


def test_every_built_in_style_keeps_the_content_in_real_words(captioner):
    known = set((SHIPPED / "lexicon.txt").read_text(encoding="utf-8").split())
    unchanged = 0
    for style in STYLES.values():
        allowed = known | set(words_of(" ".join([*style.examples, *PLAINS])))
        for plain, caption in zip(PLAINS[:3], captions(captioner, style, PLAINS[:3]), strict=True):
            unchanged += caption == plain
            assert len(content_stems(plain) & content_stems(caption)) >= len(content_stems(plain)) / 2
            assert {word.removesuffix("'s") for word in words_of(caption) if word[0] != "#"} <= allowed
            assert not holds(caption, OFFENSIVE)
    assert unchanged <= 2  # of 69; which draft wins depends on the processor's rounding


def test_style_score_tells_styled_from_plain(captioner):
    plain = captioner.restyle(PLAINS, STYLES["romantic"], Wording(strength=0))
    styled = captioner.restyle(PLAINS, STYLES["romantic"], Wording())
    assert [result.caption for result in plain] == PLAINS
    assert all(0 <= before.style_score < after.style_score <= 1 for before, after in zip(plain, styled, strict=True))


@pytest.mark.parametrize("style", [None, STYLES["romantic"], BAKERY])
def test_the_limits_hold(captioner, style):
    avoid = ("love", "red", "beach")
    for caption in captions(captioner, style, max_words=8, avoid=avoid):
        assert len(caption.split()) <= 8
        assert not mentions(caption, avoid)


@pytest.mark.parametrize("style", [None, STYLES["romantic"], BEEKEEPER])
def test_variants_differ(captioner, style):
    for styled in captioner.restyle(PLAINS, style, Wording(variants=3)):
        assert len(set(styled.variants)) == 3
        assert styled.variants[0] == styled.caption


def test_a_seed_gives_other_captions(captioner):
    assert captions(captioner, STYLES["romantic"], seed=1) != captions(captioner, STYLES["romantic"], seed=2)


def test_one_example_is_enough_and_a_thousand_are_fine(captioner):
    one = captions(captioner, Style("one", ("SPOTTED: a swan on the canal. More at six!",)))
    assert sum(caption.startswith("SPOTTED:") and "swan" not in caption for caption in one) >= 5
    romantic = next(style for style in load_corpus().styles if style.name == "romantic")
    many = captioner.restyle(PLAINS, Style("many", tuple(r.text for r in romantic.rewrites[:1000])), Wording())
    assert np.mean([styled.style_score for styled in many]) > 0.6


def test_text_that_cannot_be_restyled_comes_back_whole(captioner):
    odd = ["❤️ ❤️", "".join(chr(0x4E00 + n) for n in range(100))]
    assert captions(captioner, STYLES["romantic"], odd) == odd


def test_the_single_pass_names_the_subject_in_the_style(captioner, clips):
    [caption] = captioner.one_pass([clips["cat.jpg"]], STYLES["romantic"])
    assert "cat" in caption
    assert caption != captioner.one_pass([clips["cat.jpg"]], STYLES["noir"])[0]


def test_a_vocabulary_names_the_users_own_things(captioner, clips):
    own = load_captioner(None, runtime(), vocabulary=["Falcon launch vehicle", "Blue tit", "Bundt cake"])
    rocket, coffee = own.describe([clips["rocket.jpg"], clips["coffee.jpg"]])
    assert "Falcon launch vehicle" in rocket.keywords
    assert "Falcon launch vehicle" in rocket.plain
    assert coffee.plain == captioner.describe([clips["coffee.jpg"]])[0].plain


def test_recheck_sees_invented_places_and_parroting(captioner):
    texts = ["A eel waits by the door, full of joy.", "An eel swims, its heart full of devotion."]
    voice = captioner.restyler.voice(Style("romantic", tuple(ROMANTIC.read_text(encoding="utf-8").splitlines())))
    [[placed, parroted]] = recheck(captioner.writer, voice, ["An eel."], [[Draft(text, tokens=9) for text in texts]])
    assert placed.text.startswith("An eel")
    assert (placed.misplaced, placed.parrots, parroted.misplaced, parroted.parrots) == (True, False, False, True)


def test_recheck_counts_restated_words_but_not_hashtags_or_new_endings(captioner):
    texts = ["A dog swimming to catch a dog.", "A dog swims. #dog"]
    voice = captioner.restyler.voice(STYLES["humorous"])
    [found] = recheck(captioner.writer, voice, ["A dog swimming."], [[Draft(text, tokens=9) for text in texts]])
    assert [candidate.restated for candidate in found] == [1, 0]


def test_avoiding_the_word_for_a_child_keeps_up_the_guard(captioner):
    style = Style("racy", tuple(f"{plain} So sexy!" for plain in PLAINS[:2] + PLAINS[3:]))
    plains = ["A woman on a bench.", "A girl on a bench."]
    adult, child = captions(captioner, style, plains, avoid=("woman", "girl"))
    assert ("sexy" in adult, "sexy" in child) == (True, False)


def test_more_strength_is_more_style(captioner):
    def score(strength):
        return np.mean(
            [r.style_score for r in captioner.restyle(PLAINS, STYLES["negative"], Wording(strength=strength))]
        )

    assert score(0) < score(0.5) < score(2)


def test_the_mimic_writes_in_a_new_voice_whatever_the_batch(captioner):
    together = captions(captioner, BEEKEEPER)
    assert sum("bees" in caption for caption in together) >= 5
    assert not any(mentions(caption, ["hedge", "window", "crane", "market", "fence"]) for caption in together)
    assert len({tuple(words_of(caption)[-4:]) for caption in together}) >= 4
    assert captions(captioner, BEEKEEPER, PLAINS[4:0:-3]) == together[4:0:-3]


def test_the_mimics_critic_tells_its_drafts_apart(captioner):
    drafter = MimicDrafter(captioner.writer, captioner.restyler.mimic(), WITH_CRITIC)
    found = drafter.drafts(PLAINS, [False] * len(PLAINS), captioner.restyler.voice(BEEKEEPER), Wording(), 0)
    senses = [draft.verdict.sense for drafts in found for draft in drafts if not draft.guide]
    assert max(senses) - min(senses) > 0.2


def test_a_mimic_with_no_critic_still_writes(captioner, monkeypatch):
    monkeypatch.setattr(captioner.restyler.mimic(), "critic", None)
    assert sum("bees" in caption for caption in captions(captioner, BEEKEEPER)) >= 4


def test_only_an_unfamiliar_voice_needs_the_mimic(captioner, monkeypatch):
    assert needs_mimic(captioner.restyler.voice(BEEKEEPER))
    monkeypatch.setattr(captioner.restyler, "mimic", pytest.fail)
    assert captions(captioner, STYLES["romantic"]) != PLAINS
    assert captions(captioner, BEEKEEPER, strength=0) == PLAINS


def test_fast_restyles_without_the_mimic():
    fast = load_captioner(None, runtime(fast=True), pictures=False)
    assert fast.restyler.mimic() is None
    assert all(caption.endswith("🥐 Love from Señora Ruíz #bakedtoday") for caption in captions(fast, BAKERY))


def test_recheck_sees_phrases_that_would_recur(captioner):
    texts = ["A cat, which is not for me.", "A cat. Sadly, not for me.", "A cat, much like my bees."]
    drafts = [[Draft(text, tokens=9) for text in texts]]
    [found] = recheck(captioner.writer, captioner.restyler.voice(BEEKEEPER), ["A cat."], drafts)
    assert [candidate.stock for candidate in found] == [True, True, False]
    plains = [f"A cat on day {number}." for number in range(200)]
    drafts = [[Draft(f"{plain} It is staying home.", tokens=9)] for plain in plains]
    found = recheck(captioner.writer, captioner.restyler.voice(BEEKEEPER), plains, drafts)
    assert 0.6 < np.mean([candidate.quotes for [candidate] in found]) < 0.9  # one caption in four may
