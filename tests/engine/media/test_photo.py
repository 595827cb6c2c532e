import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from engine.errors import MediaError
from engine.media import limits, picture
from engine.media.decode import decode
from engine.media.headers import jxl_size
from tests.media_files import corners, grey, is_upright, noise, quadrants


@pytest.fixture
def read(tmp_path):
    def save_and_decode(image, name, size=32, **options):
        image.save(tmp_path / name, **options)
        return decode(str(tmp_path / name), size, 4)

    return save_and_decode


@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "RGB"), ("a.jpg", "L"), ("a.jpg", "CMYK"), ("a.png", "P"), ("a.tif", "1")]
)
def test_an_ordinary_photo_is_exactly_a_bicubic_squash(read, tmp_path, name, mode):
    media = read(noise(640, 480).convert(mode), name, 224)
    with Image.open(tmp_path / name) as image:
        assert np.array_equal(media.frames[0], image.convert("RGB").resize((224, 224), Image.Resampling.BICUBIC))
    assert (media.kind, len(media.frames), media.aspect, media.warnings) == ("image", 1, 640 / 480, ())


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(read, suffix, orientation):
    stored = quadrants()
    stored.getexif()[0x112] = {6: 8, 8: 6}.get(orientation, orientation)  # the inverse turn
    stored = ImageOps.exif_transpose(stored)
    exif = Image.Exif()
    exif[0x112] = orientation
    media = read(Image.fromarray(np.array(stored)), f"a.{suffix}", exif=exif.tobytes())
    assert is_upright(media.frames[0])
    assert media.aspect == 1.5


def test_jpeg_xl_made_from_a_turned_jpeg_is_upright(read, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    quadrants().rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as image:
        assert is_upright(read(image, "a.jxl", lossless_jpeg=True).frames[0])


def test_damaged_metadata_does_not_cost_the_photo(read):
    assert is_upright(read(quadrants(), "a.jpg", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense").frames[0])


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_clear_pixels_are_white_whatever_lies_under_them(read, mode):
    image = noise(64, 64).convert(mode)
    if mode == "P":
        image.info["transparency"] = bytes(256)
    else:
        image.putalpha(0)
    assert (read(image, "a.png").frames == 255).all()


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.png", "<u2", 65535),
        ("a.tif", ">u2", 65535),
        ("a.tif", "<u2", 4095),
        ("a.tif", "i4", 2**20),
        ("a.tif", "f4", 1),
    ],
)
def test_deep_grey_is_scaled(read, name, dtype, white):
    levels = (np.kron([[0, 0.2], [0.6, 1]], np.ones((32, 32))) * white).astype(dtype)
    assert corners(read(Image.fromarray(levels), name).frames[0])[..., 0].tolist() == [[0, 51], [153, 255]]


@pytest.mark.parametrize(
    ("chunk", "data", "stored", "shown"),
    [(b"gAMA", struct.pack(">I", 100_000), 55, 127), (b"cICP", bytes([9, 16, 0, 1]), 148, 224)],
    ids=["linear", "paper white in PQ"],
)
def test_linear_and_hdr_pictures_get_ordinary_tones(read, chunk, data, stored, shown):
    info = PngImagePlugin.PngInfo()
    info.add(chunk, data)
    assert read(grey(stored), "a.png", pnginfo=info).frames.mean() == pytest.approx(shown, abs=3)


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_is_sampled_by_time_after_its_black_lead_in(read, suffix):
    first, *rest = (grey(level) for level in (0, 60, 120, 180))
    media = read(first, f"a.{suffix}", save_all=True, append_images=rest, duration=[900, 200, 400, 200])
    assert media.kind == "video"
    assert media.frames.mean(axis=(1, 2, 3)) == pytest.approx([60, 120, 120, 180], abs=3)


def test_an_endless_animation_is_read_in_part(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ANIMATION_PIXELS", 200_000)
    media = read(grey(60), "a.gif", save_all=True, append_images=[grey(120), grey(180)])
    assert (media.frames.max(), media.warnings) == (120, ("only the first 2 frames were read",))


@pytest.mark.parametrize("name", ["a.mpo", "a.tif"])
def test_pages_and_stereo_pairs_are_one_photo(read, name):
    media = read(quadrants(), name, save_all=True, append_images=[grey(0)])
    assert media.kind == "image" and is_upright(media.frames[0])


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_but_not_its_half(tmp_path, progressive):
    path = tmp_path / "a.jpg"
    Image.blend(quadrants(320, 240), noise(320, 240), 0.4).save(path, quality=90, progressive=progressive)
    data = path.read_bytes()
    path.write_bytes(data[:-400])
    media = decode(str(path), 32, 1)
    assert media.warnings == ("the end of the file is missing",)
    path.write_bytes(data + bytes(999))
    padded = decode(str(path), 32, 1)
    assert padded.warnings == () and np.array_equal(corners(padded.frames[0]), corners(media.frames[0]))
    for filling in (b"", bytes(len(data))):
        path.write_bytes(data[: len(data) // 2] + filling)
        with pytest.raises(MediaError, match="cut short"):
            decode(str(path), 32, 1)


def test_only_a_profile_with_other_tones_than_srgb_is_applied(read):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    flatter = srgb.replace(struct.pack(">I", round(2.4 * 65536)), struct.pack(">I", round(1.5 * 65536)))
    assert (read(grey(100), "a.png", icc_profile=srgb).frames == 100).all()
    assert read(grey(100), "a.png", icc_profile=flatter).frames.min() > 130


def test_a_200_megapixel_photo_works(read):
    media = read(Image.new("L", (16320, 12240), 99), "a.jpg", 224)
    assert media.frames.mean() == pytest.approx(99, abs=1)


def test_shrinking_in_strips_gives_the_same_picture(read, monkeypatch):
    panorama = Image.radial_gradient("L").resize((3001, 403)).convert("RGBA")
    whole = read(panorama, "a.png").frames
    monkeypatch.setattr(picture, "_LARGE_PIXELS", 1000)
    monkeypatch.setattr(picture, "_STRIP_PIXELS", 50_000)
    assert np.abs(read(panorama, "a.png").frames.astype(int) - whole).max() <= 3


@pytest.mark.parametrize("side", [20_000, 2_000_000])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, side):
    path = tmp_path / "a.png"
    grey(9).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(MediaError, match=r"too large.*300 megapixels"):
        decode(str(path), 32, 1)


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("shape", [(64, 48), (601, 3), (30, 20)])
def test_the_size_of_a_jpeg_xl_is_known_before_it_is_decoded(tmp_path, shape, container):
    Image.new("RGB", shape).save(tmp_path / "a.jxl", use_container=container, effort=1)
    assert jxl_size((tmp_path / "a.jxl").read_bytes()) == shape


@pytest.mark.parametrize("preview_side", [16, 96])
def test_raw_is_read_by_its_preview_unless_that_is_tiny(tmp_path, preview_side):
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Test"), (272, "s", 0, "Camera"), (274, "H", 1, 6)]
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (274, "H", 1, 6)]
    with tifffile.TiffWriter(tmp_path / "a.dng") as dng:
        preview = np.array(quadrants(preview_side, preview_side).rotate(90))
        dng.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=tags)
        dng.write(np.full((128, 192), 20_000, np.uint16), photometric="cfa", extratags=mosaic)
    media = decode(str(tmp_path / "a.dng"), 32, 1)
    assert is_upright(media.frames[0]) == (preview_side == 96)
    assert media.aspect == pytest.approx(1 if preview_side == 96 else 2 / 3)
