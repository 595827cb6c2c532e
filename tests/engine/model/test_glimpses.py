import numpy as np

from engine.model.clips import unit
from engine.model.witness.glimpses import glimpses_in, with_glimpses


def numbers_seen(vectors):
    """Frames are numbered from 1, and the eye gives a frame's number."""
    frames = np.arange(1, len(vectors) + 1)
    clip = with_glimpses(unit(np.array(vectors, float)), frames, lambda chosen: chosen[:, None])
    return glimpses_in(clip, 2)[:, 0].tolist()


def test_a_photo_has_one():
    assert numbers_seen([[1, 0]]) == [1]


def test_a_clip_has_three_from_its_start_middle_and_end_and_none_of_a_title_card():
    assert numbers_seen([[0, 1], *[[1, 0]] * 6]) == [2, 4, 6]


def test_bare_vectors_have_none():
    assert len(glimpses_in(np.ones((3, 2)), 2)) == 0
