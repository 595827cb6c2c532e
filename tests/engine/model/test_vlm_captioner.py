from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from skimage import data

from engine.errors import ModelError
from engine.media.picture import squash
from engine.model.describer_names import SMOLVLM, SMOLVLM_TILE
from engine.model.vlm_captioner import VlmCaptioner
from engine.model.vlm_wording import Answer, tidy_caption
from engine.values import Description
from stylecap.loading import fetch_smolvlm

OURS = Description("A thing.", ("thing",), 0.25)


class Builtin:
    """A frame's vector is its colour, and the picture supports only the word "cat"."""

    describer = SimpleNamespace(
        look=lambda _: SimpleNamespace(evidence=SimpleNamespace(support={"cat": 1, "dog": 0}.get))
    )

    def encode(self, frames):
        return (frames[:, 0, 0] / 255).astype(np.float16)

    def describe(self, clips):
        assert all(clip.shape[1] == 3 for clip in clips)
        return [OURS] * len(clips)


def frames(*channels):
    return np.stack([np.tile(255 * np.eye(3, dtype=np.uint8)[channel], (16, 16, 1)) for channel in channels])


def described(text):
    clip = VlmCaptioner(Builtin(), lambda: lambda frame: Answer(text, -0.5)).encode(frames(0))
    cached = np.frombuffer(clip.astype("<f2").tobytes(), "<f2").reshape(len(clip), -1)
    return VlmCaptioner(Builtin(), pytest.fail).describe([cached])[0]


def test_a_cached_clip_is_described_without_the_vlm():
    description = described(" a cat in a café.")
    assert (description.plain, description.keywords) == ("A cat in a café.", OURS.keywords)


def test_confidence_is_about_the_vlms_own_sentence():
    assert described(" a dog.").confidence < 0.5 < described(" a cat.").confidence


def test_our_caption_stands_in_for_an_unsafe_one():
    assert described(" a sexy cat.") == OURS


def test_a_video_is_described_by_its_most_typical_frame():
    def name_channel(frame):
        return Answer(f" channel {'rgb'[frame[0, 0].argmax()]}.", -0.5)

    captioner = VlmCaptioner(Builtin(), lambda: name_channel)
    assert captioner.describe([captioner.encode(frames(0, 1, 2, 1, 1))])[0].plain == "Channel g."


def test_a_missing_model_says_how_to_get_it(monkeypatch, tmp_path):
    def offline(*_, **__):
        raise OSError("offline")

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delenv("STYLECAP_BASES", raising=False)
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(ModelError, match=f"{SMOLVLM.name}.*doctor --download --describer smolvlm"):
        fetch_smolvlm()


def test_a_damaged_model_is_a_model_error(tmp_path):
    from engine.model.smolvlm import SmolVLM

    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(ModelError, match="damaged"):
        SmolVLM(tmp_path, "cpu")


@pytest.mark.filterwarnings("error::FutureWarning")
def test_the_real_model_names_a_cat_and_prints_nothing(capfd):
    from engine.model.smolvlm import SmolVLM

    folder = fetch_smolvlm()
    capfd.readouterr()
    answer = SmolVLM(folder, "cpu")(squash(Image.fromarray(data.chelsea()), SMOLVLM_TILE))
    assert "cat" in tidy_caption(answer.text)
    assert -2 < answer.likelihood < 0
    assert capfd.readouterr() == ("", "")
