import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from engine.outputs.xmp import MAX_BYTES, XmpCaption, XmpError, merge_xmp, read_xmp

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
sentences = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]), min_size=1).map(str.strip).filter(bool)


def packet(body="", attributes=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:e="http://example.org/edits/"
      xmlns:Iptc4xmpCore="http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/" {attributes}>{body}</rdf:Description>
    </rdf:RDF></x:xmpmeta>""".encode()


def languages(tag="dc:description", **texts):
    items = "".join(f'<rdf:li xml:lang="{code.replace("_", "-")}">{text}</rdf:li>' for code, text in texts.items())
    return f"<{tag}><rdf:Alt>{items}</rdf:Alt></{tag}>"


def items(data, name):
    found = etree.fromstring(data).iterfind(f".//{{*}}{name}/{{*}}Alt/{{*}}li")
    return [(item.get("{http://www.w3.org/XML/1998/namespace}lang"), item.text) for item in found]


def all_but_our_properties(data):
    root = etree.fromstring(data)
    for name in ("{*}description", "{*}AltTextAccessibility", "{urn:stylecap:xmp:1.0/}*"):
        for element in root.findall(f"*/*/{name}"):
            element.getparent().remove(element)
    return [(node.tag, dict(node.attrib), (node.text or "").strip()) for node in root.iter()]


def exiftool(path):
    output = subprocess.run(["exiftool", "-j", "-G1", "-struct", path], capture_output=True, check=True).stdout
    return {tag: value for tag, value in json.loads(output)[0].items() if tag.startswith("XMP") or "Warning" in tag}


@pytest.mark.parametrize("existing", [None, b"", b" \n", packet(), packet(languages(x_default=" "))])
def test_a_sidecar_without_a_caption_gets_one(existing):
    assert read_xmp(existing or b"") == XmpCaption(None, None)
    merged = merge_xmp(existing, "Oh, a dog.", "Oh, a dog.", "A dog.")
    assert read_xmp(merged) == XmpCaption("Oh, a dog.", "Oh, a dog.")
    assert items(merged, "AltTextAccessibility") == [("x-default", "A dog.")]
    assert b"DigitalSourceType" not in merged


FORMS = {
    "languages": packet(languages(de="Hund", x_default="Rex")),
    "attribute": packet(attributes='dc:description="Rex"'),
    "bare text": packet("<dc:description>Rex</dc:description>"),
    "no language": packet("<dc:description><rdf:Alt><rdf:li>Rex</rdf:li></rdf:Alt></dc:description>"),
    "comment and CDATA": packet(languages(x_default="R<!-- note --><![CDATA[ex]]>")),
    "qualified": packet('<dc:description rdf:parseType="Resource"><rdf:value>Rex</rdf:value></dc:description>'),
    "other prefix": packet(languages(x_default="Rex")).replace(b"dc:", b"d:").replace(b":dc=", b":d="),
    "second subject": packet(languages(x_default="Rex")).replace(b"<rdf:Desc", b"<rdf:Description/><rdf:Desc"),
    "padded": b"\xef\xbb\xbf\n<?xml version='1.0'?>" + packet(languages(x_default="Rex")) + b"  \n\0\0",
    "UTF-16": packet(languages(x_default="Rex")).decode().encode("utf-16"),
    "Latin-1": b"<?xml version='1.0' encoding='latin1'?>" + packet(languages(x_default="Rex")) + b"<!-- \xe9 -->",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_description_is_read_and_replaced(form):
    assert read_xmp(FORMS[form]) == XmpCaption("Rex", None)
    merged = merge_xmp(FORMS[form], "Café ☕", "Café ☕", "A dog.")
    assert read_xmp(merged) == XmpCaption("Café ☕", "Café ☕")
    assert "Rex" not in merged.decode("utf-8")


def test_other_languages_stay_behind_the_default():
    merged = merge_xmp(packet(languages(de="Hund", fr="Chien")), "Dog", "Dog", "Dog")
    assert items(merged, "description") == [("x-default", "Dog"), ("de", "Hund"), ("fr", "Chien")]


def test_the_description_of_a_region_is_not_the_photos():
    existing = packet(f"<e:region><rdf:Description>{languages(x_default='Anna')}</rdf:Description></e:region>")
    assert read_xmp(existing).text is None
    assert all_but_our_properties(merge_xmp(existing, "Dog", "Dog", "Dog")) == all_but_our_properties(existing)


def test_an_edit_makes_the_text_a_persons():
    merged = merge_xmp(None, "A dog", "A dog", "")
    assert read_xmp(merged.replace(b"A dog", b"A cat")) == XmpCaption("A cat", None, edited=True)
    assert read_xmp(merged.replace(b"A dog", b"A dogsled")).ours is None
    assert read_xmp(merged.replace(b"A dog", b"A dog in Spain")) == XmpCaption("A dog in Spain", "A dog", edited=True)


def test_alt_text_follows_the_plain_caption_until_a_person_changes_it():
    second = merge_xmp(merge_xmp(None, "x", "x", "A dog."), "x", "x", "A wolf.")
    assert items(second, "AltTextAccessibility") == [("x-default", "A wolf.")]
    for theirs in (
        second.replace(b"A wolf.", b"Rex"),
        packet(languages("Iptc4xmpCore:AltTextAccessibility", x_default="Rex")),
    ):
        assert items(merge_xmp(theirs, "x", "x", "A fox."), "AltTextAccessibility") == [("x-default", "Rex")]


def test_long_alt_text_is_cut_at_a_word():
    assert items(merge_xmp(None, "x", "x", "seven " * 99), "AltTextAccessibility")[0][1] == " ".join(["seven"] * 41)


@pytest.mark.parametrize(
    "data",
    [
        b"notes",
        packet()[:-9],
        b"<html/>",
        b"\0" * 99,
        packet(languages(x_default="<b>Rex</b>")),
        b"<a>" + b"<b/>" * 10**6,
    ],
    ids=["text", "cut", "other XML", "zeros", "markup", "many tags"],
)
def test_what_cannot_be_merged_safely_is_refused(data):
    with pytest.raises(XmpError):
        read_xmp(data)
    with pytest.raises(XmpError):
        merge_xmp(data, "a", "a", "a")


def test_a_huge_sidecar_is_refused_by_its_size():
    with pytest.raises(XmpError, match="too large"):
        read_xmp(packet().ljust(MAX_BYTES + 1))


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    doctype = f'<!DOCTYPE x [<!ENTITY other SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'.encode()
    with pytest.raises(XmpError, match="DOCTYPE"):
        read_xmp(doctype + packet(languages(x_default="&other;")))


@given(st.sampled_from(list(FORMS)), st.text(), sentences, st.sampled_from(["{0} {1}", "{1}\n{0}", "{0}\r\n{1} {0}"]))
def test_our_part_is_found_again_and_a_second_merge_changes_nothing(form, theirs, ours, layout):
    text = layout.format(theirs, ours)
    merged = merge_xmp(FORMS[form], text, ours, theirs)
    caption = read_xmp(merged)
    assert (caption.ours, caption.edited) == (ours, False)
    assert all(got in (given, "\ufffd") for got, given in zip(caption.text, text, strict=True))
    assert merge_xmp(merged, text, ours, theirs) == merged


@given(st.dictionaries(st.from_regex("[a-z]{1,6}", fullmatch=True), st.tuples(sentences, st.booleans())), sentences)
def test_everything_else_is_kept(properties, caption):
    root = etree.fromstring(packet("<!-- edits -->"))
    for name, (value, as_attribute) in properties.items():
        if as_attribute:
            root[0][0].set("{http://example.org/edits/}" + name, value + "\n\t")
        else:
            etree.SubElement(root[0][0], "{http://example.org/edits/}" + name).text = value
    existing = etree.tostring(root)
    assert all_but_our_properties(merge_xmp(existing, caption, caption, caption)) == all_but_our_properties(existing)


@needs_exiftool
def test_exiftool_reads_our_sidecar_and_our_fingerprint_survives_its_edits(tmp_path):
    path = tmp_path / "a.jpg.xmp"
    path.write_bytes(merge_xmp(None, "Rex. <Café> & 🐕", "<Café> & 🐕", "A dog."))
    tags = exiftool(path)
    assert (tags["XMP-dc:Description"], tags["XMP-iptcCore:AltTextAccessibility"]) == ("Rex. <Café> & 🐕", "A dog.")
    assert not any("Warning" in tag for tag in tags)
    subprocess.run(["exiftool", "-q", "-overwrite_original", "-XMP:Rating=5", path], check=True)
    assert read_xmp(path.read_bytes()) == XmpCaption("Rex. <Café> & 🐕", "<Café> & 🐕")


@needs_exiftool
def test_real_sidecars_lose_nothing(public, tmp_path):
    sidecars = sorted((public / "formats" / "xmp").glob("*/*.xmp"))
    assert sidecars
    for original in sidecars:
        merged = tmp_path / original.name
        merged.write_bytes(merge_xmp(original.read_bytes(), "Oh, a dog.", "Oh, a dog.", "A dog."))
        before = exiftool(original)
        after = {tag: value for tag, value in exiftool(merged).items() if not tag.startswith("XMP-stylecap")}
        assert read_xmp(original.read_bytes()).text == before.get("XMP-dc:Description")
        assert after == {"XMP-iptcCore:AltTextAccessibility": "A dog."} | before | {"XMP-dc:Description": "Oh, a dog."}
        assert all_but_our_properties(merged.read_bytes()) == all_but_our_properties(original.read_bytes())
