import numpy as np
import pytest
from PIL import Image

from engine.errors import ModelError
from engine.model.bases import find_base
from engine.model.bundle import BaseModel
from engine.model.encoder import ImageEncoder, TextEncoder
from engine.values import Runtime
from exporters import siglip
from exporters.first_use import ensure_image_encoder
from tests.tiny_siglip import IMAGE_SIZE, VECTOR_SIZE, make_tiny_siglip

CPU = Runtime("cpu", threads=1)
SIGLIP = BaseModel("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed")


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("siglip")
    make_tiny_siglip(folder)
    (folder / "image.onnx").write_bytes(siglip.image_graph(folder, "int8").SerializeToString())
    (folder / "text.onnx").write_bytes(siglip.text_graph(folder, "int8").SerializeToString())
    return folder


def test_a_frames_vector_is_a_unit_one_whatever_its_company_and_the_threads(graphs):
    frames = np.random.default_rng(0).integers(0, 256, (4, IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
    together = ImageEncoder(graphs / "image.onnx", Runtime("cpu", threads=2))(frames)
    encoder = ImageEncoder(graphs / "image.onnx", CPU)
    assert (together.shape, together.dtype) == ((4, VECTOR_SIZE), np.float32)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(encoder(frames[2:3]), together[2:3])
    np.testing.assert_array_equal(encoder(frames[::-1]), together[::-1])


def test_the_half_precision_graph_is_smaller_and_agrees_with_float(graphs, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (2, IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
    paths = [tmp_path / precision for precision in ("float", "half")]
    for path in paths:
        path.write_bytes(siglip.image_graph(graphs, path.name).SerializeToString())
    exact, half = (ImageEncoder(path, CPU)(frames) for path in paths)
    np.testing.assert_allclose(half, exact, atol=2e-3)
    assert paths[1].stat().st_size < paths[0].stat().st_size


def test_texts_are_lower_cased_and_cut_to_length(graphs):
    encoder = TextEncoder(graphs / "text.onnx", CPU)
    upper, lower, long, longer = encoder(["A Dog", "a dog", "cat " * 50, "cat " * 90])
    np.testing.assert_array_equal(upper, lower)
    np.testing.assert_array_equal(long, longer)
    assert not np.allclose(lower, long)
    assert encoder([]).shape == (0, VECTOR_SIZE)


def test_a_damaged_graph_is_a_model_error_and_prints_nothing(graphs, tmp_path, capfd):
    (tmp_path / "half.onnx").write_bytes((graphs / "image.onnx").read_bytes()[:5000])
    with pytest.raises(ModelError, match="stylecap export --force"):
        ImageEncoder(tmp_path / "half.onnx", CPU)
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(not find_base(SIGLIP), reason="SigLIP has not been downloaded")
def test_the_real_encoder_gives_the_vectors_that_the_weights_were_trained_on(public):
    with np.load(public / "coco" / "vectors.npz") as table:
        expected = dict(zip(table["ids"], table["vectors"], strict=True))
    encoder = ImageEncoder(ensure_image_encoder(SIGLIP, Runtime("cpu")), Runtime("cpu"))
    for path in sorted((public / "coco" / "val").iterdir())[:4]:
        frame = np.asarray(Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC))
        assert encoder(frame[None])[0] @ expected[path.stem] >= 0.99
