import pytest

from engine.model.bundle import Bundle
from engine.model.concepts import ConceptTable
from engine.model.links import Links, last_link
from engine.model.mending import mended
from engine.model.packing import CONCEPTS, LINKS


def test_a_link_counts_if_it_is_ours_or_people_made_it_twice():
    links = Links.of(["Two dogs on a beach."], ["A boy swinging a slide.", *["A boy swinging his bat."] * 2])
    links = Links.from_bytes(links.to_bytes())
    assert links.has([*last_link(["the", "dog", "is", "on", "the"]), "beach"])
    assert (links.has(["swinging", "bat"]), links.has(["swinging", "slide"])) == (True, False)


@pytest.fixture(scope="module")
def tables():
    bundle = Bundle.open()
    return ConceptTable.read(bundle.file(CONCEPTS)), Links.from_bytes(bundle.file(LINKS).read_bytes())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Elephant standing in a field.", "An elephant standing in a field."),
        ("A woman on a train tracks.", "A woman on train tracks."),
        ("A bus that is on a road.", "A bus on a road."),
        ("A woman in a pink.", "A woman in pink."),
        ("An elephant standing next to a red.", "An elephant standing."),
        ("A man with an orange.", None),
        ("A man holding umbrella on a street.", "A man holding an umbrella on a street."),
        ("A man in a shirt is waving.", "A man is waving."),
        ("A bathroom with a sink, a mirror.", "A bathroom with a sink and a mirror."),
        ("A man in a shirt and tie.", None),
        ("A bathroom with a sink, a mirror and a shower.", None),
        ("A close-up of grass.", None),
        ("Water splashing on rocks.", None),
        ("Pizza slices on a plate.", None),
        ("A school bus on a road.", None),
        ("A cat that is black and white.", None),
        ("A woman holding a contact lens.", None),
        ("Surfers on a beach.", None),
        ("White and purple flowers in a vase.", None),
        ("A dog runs on grass.", None),
        ("A dog that is wet is running.", None),
    ],
)
def test_slips_are_mended_and_sound_captions_left_alone(tables, text, expected):
    assert mended(text, *tables) == (expected or text)
