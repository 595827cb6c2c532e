import io
import os
import shutil
from urllib.parse import unquote_to_bytes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from engine.outputs.gallery import read_gallery, render_gallery, thumbnail

FRAME = np.full((224, 224, 3), 128, np.uint8)
MARKUP = "</script><!-- <img src=x onerror=\"document.title='ran'\"> {{ 1 }} &amp;"
BROWSER_FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


def row(name, caption="A dog.", style="plain", confidence=0.5, **others):
    fields = {"file_name": name, "kind": "image", "style": style, "caption": caption, "plain": "A dog."}
    return fields | {"variants": [], "keywords": ["dog"], "style_score": 0.9, "confidence": confidence} | others


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a gallery, which must raise no error and ask for nothing but itself."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, path, problems = context.new_page(), tmp_path / "gallery.html", []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith((path.as_uri(), "data:")) or problems.append(request.url))

    def open_gallery(rows, thumbnails=None):
        path.write_bytes(render_gallery(rows, thumbnails or {}))
        page.goto(path.as_uri())
        return page

    yield open_gallery
    context.close()
    assert problems == []


@pytest.mark.parametrize(("aspect", "shape"), [(2, (224, 112)), (0.5, (112, 224)), (900, (224, 56))])
def test_a_thumbnail_has_the_photos_shape(aspect, shape):
    assert Image.open(io.BytesIO(thumbnail(FRAME, aspect))).size == shape


@given(st.dictionaries(st.binary(min_size=1).map(os.fsdecode), st.binary(), max_size=4), st.text() | st.just(MARKUP))
def test_rows_and_thumbnails_are_read_back(thumbnails, caption):
    rows = [row(name, caption, added="kept") for name in thumbnails]
    assert read_gallery(render_gallery(rows, thumbnails)) == (rows, thumbnails)


def test_thumbnails_without_a_row_are_dropped():
    assert read_gallery(render_gallery([row("a")], {"a": b"1", "gone": b"2"}))[1] == {"a": b"1"}


def test_other_and_damaged_pages_are_not_ours():
    page = render_gallery([row("a.jpg")], {})
    for data in (b"", b"<html>mine</html>", page[: page.index(b"a.jpg")], page.replace(b'{"file_name"', b"{")):
        assert read_gallery(data) is None


def test_styles_stand_side_by_side_and_can_be_searched_sorted_and_copied(show):
    rows = [
        row("a.jpg", "My love runs.", "romantic", 0.9, variants=["My love runs.", "Run, my heart 🐕"]),
        row("a.jpg", "Arr, a hound.", "pirate", 0.9),
        row("b.jpg", "At the Café.", confidence=0.1, style_score=float("nan")),
    ]
    page = show(rows, {"a.jpg": thumbnail(FRAME, 2)})
    assert page.locator("h2").all_inner_texts() == ["b.jpg", "a.jpg"]
    page.select_option("#order", "name")
    assert page.locator("h2").all_inner_texts() == ["a.jpg", "b.jpg"]
    left, right = (page.locator("section").nth(index).bounding_box() for index in (0, 1))
    assert left["y"] == right["y"] and left["x"] < right["x"]
    assert page.locator("img").evaluate("image => image.decode().then(() => image.naturalHeight)") == 112
    page.get_by_role("button", name="Copy").nth(1).click()
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == "Run, my heart 🐕"
    page.fill("#search", "cafe DOG")
    assert (page.locator("h2").all_inner_texts(), page.inner_text("#count")) == (["b.jpg"], "1 of 2 files")


def test_names_and_captions_stay_text(show):
    names = [MARKUP, "javascript:alert(1)#?.jpg", "caf\udce9 🐕📷.jpg"]
    page = show([row(name, MARKUP, MARKUP, keywords=[MARKUP]) for name in names])
    assert page.locator("h2").all_text_contents() == [*names[:2], "caf\\xe9 🐕📷.jpg"]
    assert page.locator(".caption p").all_text_contents() == [MARKUP] * 3
    assert (page.title(), page.locator("img").count()) == ("Captions", 0)
    links = [unquote_to_bytes(link.get_attribute("href")) for link in page.locator("h2 a").all()]
    assert links == [b"./" + name.encode("utf-8", "surrogateescape") for name in names]


def test_thousands_of_rows_are_built_as_they_scroll_near(show):
    page = show([row(f"{number:05}.jpg") for number in range(20_000)])
    assert (page.locator("article").count(), page.inner_text("#count")) == (60, "20,000 files")
    page.locator("article").last.scroll_into_view_if_needed()
    page.locator("article").nth(119).wait_for(state="attached")
    page.fill("#search", "19999")
    assert page.locator("h2").all_inner_texts() == ["19999.jpg"]
