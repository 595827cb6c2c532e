import pytest

from engine.errors import UsageError
from engine.styles.resolve import resolve_style


def test_a_blend_holds_its_parts_and_their_shares(tmp_path):
    (tmp_path / "c++.txt").write_text("What a day!\n")
    style = resolve_style(f"profile:noir:3 + {tmp_path / 'c++.txt'}:1")
    assert style.name == "noir:3+c++:1"
    assert [(part.name, share) for part, share in style.blend] == [("noir", 0.75), ("c++", 0.25)]
    assert style.examples == (*resolve_style("noir").examples, "What a day!")


def test_a_file_with_a_blends_name_is_a_file(tmp_path):
    (tmp_path / "a:1+b:1").write_text("What a day!\n")
    assert not resolve_style(str(tmp_path / "a:1+b:1")).blend


@pytest.mark.parametrize(
    ("spec", "message"), [("noir:1+news:0", "above 0"), ("noir:1+newz:1", "news"), ("noir:1+news", "There is no")]
)
def test_faulty_blends_are_explained(spec, message):
    with pytest.raises(UsageError, match=message):
        resolve_style(spec)
