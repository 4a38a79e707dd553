"""Recognize and parse XML, without entities or anything from outside the file."""

import re

from lxml import etree

from msfeat.errors import InputError
from msfeat.io.limits import MAX_XML_NODES

Element = etree._Element

PROLOG_BYTES = 65_536
_ROOT = re.compile(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*>)*+"
    rb"<(?:[\w.-]+:)?(!DOCTYPE|[A-Za-z_][\w.-]*)",
    re.DOTALL | re.IGNORECASE,
)


def root_name(data: bytes) -> str | None:
    """The name of the root element, or None if `data` does not start like XML."""
    head = data[:PROLOG_BYTES]
    # Without its zero bytes, the markup of UTF-16 reads as ASCII.
    found = _ROOT.match(head.replace(b"\0", b"") if b"\0" in head[:4] else head)
    if found and found[1].startswith(b"!"):
        raise InputError("declares XML entities, which no spectrum format uses and msfeat does not expand.")
    return found[1].decode() if found else None


def parse(data: bytes) -> Element:
    """The root of the document."""
    if len(data) > 2 * MAX_XML_NODES and data.count(b"<") + data.count(b"=") > MAX_XML_NODES:
        raise InputError(
            f"holds more XML tags and attributes than the limit of {MAX_XML_NODES:,}, far more than a "
            "MALDI plate has. msfeat does not analyse LC-MS or imaging runs."
        )
    # huge_tree admits an array of over 10 MB. Nesting stays limited.
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if "depth" in str(error.msg):
            raise InputError("its XML is nested deeper than the limit.") from None
        cause = " ".join(str(error.msg).split())[:160]
        raise InputError(
            f"the XML is damaged or cut short ({cause}). Copy or export the file again."
        ) from None


def attribute(parent: Element, tag: str, name: str) -> str:
    """An attribute of the first `tag` below `parent`, in any namespace; empty if there is none."""
    element = next(parent.iter("{*}" + tag), None)
    return "" if element is None else element.get(name, "")
