"""Read a caption from an XMP sidecar, and merge one in with everything else kept. Bytes in, bytes out."""

import hashlib
import re
import textwrap
from dataclasses import dataclass

from lxml import etree

from engine.errors import StylecapError

MAX_BYTES = 32_000_000
_MAX_TAGS = 1_000_000
_MAX_ALT_TEXT = 250  # IPTC's limit
_MAX_WORDS_SEARCHED = 5000

_NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "stylecap": "urn:stylecap:xmp:1.0/",
}
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_DESCRIPTION = "dc:description"
_ALT_TEXT = "Iptc4xmpCore:AltTextAccessibility"
_OUR_PART_MARK = "stylecap:CaptionFingerprint"
_DESCRIPTION_MARK = "stylecap:DescriptionFingerprint"
_ALT_TEXT_MARK = "stylecap:AltTextFingerprint"

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EMPTY = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="stylecap">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()


class XmpError(StylecapError):
    """A sidecar that can't be merged into without risk to what it holds."""


@dataclass(frozen=True)
class XmpCaption:
    text: str | None  # the x-default description; None if it is missing or blank
    ours: str | None  # the part of it that our fingerprint vouches for
    edited: bool = False  # the description has changed since we wrote it, if only around our part


def read_xmp(data: bytes) -> XmpCaption:
    rdf = _parse(data)
    text = _read(rdf, _DESCRIPTION)
    if text is None:
        return XmpCaption(None, None)
    written = _read(rdf, _DESCRIPTION_MARK)
    return XmpCaption(text, _vouched_part(text, _read(rdf, _OUR_PART_MARK)), written not in (None, _fingerprint(text)))


def merge_xmp(existing: bytes | None, text: str, ours: str, plain: str) -> bytes:
    """Make `text` the description, and mark its part `ours` as ours. `plain` becomes the alt text, unless a person's is
    there. The result is UTF-8."""
    rdf = _parse(existing or b"")
    text, ours, plain = (_NOT_XML.sub("\ufffd", part) for part in (text, ours, plain))
    _write_default_language(rdf, _DESCRIPTION, text)
    _write_simple(rdf, _OUR_PART_MARK, _fingerprint(ours))
    _write_simple(rdf, _DESCRIPTION_MARK, _fingerprint(text))
    old_alt_text = _read(rdf, _ALT_TEXT)
    if plain.strip() and (old_alt_text is None or _fingerprint(old_alt_text) == _read(rdf, _ALT_TEXT_MARK)):
        alt_text = textwrap.wrap(" ".join(plain.split()), _MAX_ALT_TEXT)[0]
        _write_default_language(rdf, _ALT_TEXT, alt_text)
        _write_simple(rdf, _ALT_TEXT_MARK, _fingerprint(alt_text))
    return _serialise(rdf.getroottree())


def _fingerprint(text: str) -> str:
    text = text.strip()
    return f"{len(text)}:{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _vouched_part(text: str, fingerprint: str | None) -> str | None:
    """The run of whole words that has the fingerprint. A person's text may stand on either side of it."""
    found = re.fullmatch(r"([1-9][0-9]{0,4}):\w+", fingerprint or "")
    if not found:
        return None
    length = int(found[1])
    starts = [word.start() for word in re.finditer(r"\S+", text)]
    for start in {*starts[:_MAX_WORDS_SEARCHED], *starts[-_MAX_WORDS_SEARCHED:]}:
        part, after = text[start : start + length], text[start + length : start + length + 1]
        if not after.strip() and _fingerprint(part) == fingerprint:
            return part
    return None


def _parse(data: bytes) -> etree._Element:
    """The packet's rdf:RDF element. An empty file holds nothing to lose, so it counts as a new one."""
    if len(data) > MAX_BYTES or data.count(b"<") > _MAX_TAGS:
        raise XmpError(f"the XMP is too large: the limits are {MAX_BYTES // 10**6} MB and {_MAX_TAGS:,} tags")
    if b"\0" not in data[:4]:  # not UTF-16, so padding can be stripped bytewise
        data = data.removeprefix(b"\xef\xbb\xbf").lstrip().rstrip(b"\0 \t\r\n") or _EMPTY
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, strip_cdata=False)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise XmpError(f"the XMP does not parse ({error.msg})") from error
    if root.getroottree().docinfo.doctype:
        raise XmpError("the XMP has a DOCTYPE, which XMP doesn't allow")
    rdf = next(root.iter(_RDF + "RDF"), None)
    if rdf is None:
        raise XmpError("the file is XML but not XMP: it has no rdf:RDF element")
    return rdf


def _serialise(tree: etree._ElementTree) -> bytes:
    root = tree.getroot()
    nodes = [*reversed(list(root.itersiblings(preceding=True))), root, *root.itersiblings()]
    lines = [etree.tostring(node, encoding="unicode") for node in nodes]
    if not lines[0].startswith("<?xpacket"):
        lines.insert(0, '<?xml version="1.0" encoding="UTF-8"?>')
    return ("\n".join(lines) + "\n").encode()


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _read(rdf: etree._Element, name: str) -> str | None:
    """A property of the photo itself, written as an attribute or an element. Regions and history have their own."""
    values = [subject.get(_tag(name)) for subject in rdf.iterchildren(etree.Element)]
    for element in rdf.iterfind(f"*/{_tag(name)}"):
        items = element.find(_RDF + "*")
        holder = element if items is None else _default_item(items)
        values.append(None if holder is None else "".join(_value_of(holder).itertext()))
    return next((value for value in values if value and value.strip()), None)


def _default_item(items: etree._Element) -> etree._Element | None:
    if items.tag not in (_RDF + "Alt", _RDF + "Seq", _RDF + "Bag"):
        return items  # a single value with qualifiers
    by_language = {item.get(_LANGUAGE, "").lower(): item for item in reversed(items.findall(_RDF + "li"))}
    return by_language.get("x-default", by_language.get(""))


def _value_of(holder: etree._Element) -> etree._Element:
    value = next(holder.iter(_RDF + "value"), holder)
    if value.find("*") is not None or value.get(_RDF + "value") is not None:
        raise XmpError("the XMP holds a description in a form that is not plain text")
    return value


def _set_text(holder: etree._Element, text: str) -> None:
    value = _value_of(holder)
    value.text = text
    for comment in value:
        comment.tail = None


def _elements(rdf: etree._Element, name: str) -> list[etree._Element]:
    """Every element of a property, made if there is none. Its attribute form, which has no languages, is removed."""
    for subject in rdf.iterchildren(etree.Element):
        subject.attrib.pop(_tag(name), None)
    if found := rdf.findall(f"*/{_tag(name)}"):
        return found
    subject = rdf.find(_RDF + "Description")
    if subject is None:
        subject = _append(rdf, _RDF + "Description", _NAMESPACES)
        subject.set(_RDF + "about", "")
    prefix = name.split(":")[0]
    declared = _NAMESPACES[prefix] in subject.nsmap.values()
    return [_append(subject, _tag(name), None if declared else {prefix: _NAMESPACES[prefix]})]


def _append(parent: etree._Element, tag: str, namespaces: dict[str, str] | None = None) -> etree._Element:
    """Add a last child on a line of its own."""
    indent = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if len(parent):
        parent[-1].tail = indent + " "
    else:
        parent.text = indent + " "
    child = etree.SubElement(parent, tag, nsmap=namespaces)
    child.tail = indent
    return child


def _write_simple(rdf: etree._Element, name: str, text: str) -> None:
    for element in _elements(rdf, name):
        _set_text(element, text)


def _write_default_language(rdf: etree._Element, name: str, text: str) -> None:
    for element in _elements(rdf, name):
        items = element.find(_RDF + "*")
        if items is None:  # new, or bare text where the standard wants a list of languages
            _set_text(element, "")
            element.attrib.pop(_LANGUAGE, None)
            items = _append(element, _RDF + "Alt")
        item = _default_item(items)
        if item is None:
            item = _append(items, _RDF + "li")
            items.insert(0, item)  # the standard wants the default first
        if item is not items:
            item.set(_LANGUAGE, "x-default")
        _set_text(item, text)
