"""Parses XML as leniently as the readers of URDF and SDF do, but without entities."""

import re
from typing import NoReturn
from xml.etree import ElementTree
from xml.parsers import expat


def parse_xml(data: bytes) -> ElementTree.Element:
    """Return the root element, or raise `expat.ExpatError`. A tag keeps its prefix, as "gz:a".

    Published models have `--` in comments, undeclared prefixes, and blank lines before `<?xml`.
    """
    data = re.sub(rb"(?s)<!--.*?(-->|\Z)", lambda comment: b"\n" * comment[0].count(b"\n"), data)
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = _reject_entity
    try:
        parser.Parse(data.lstrip(), True)
    except (LookupError, ValueError) as error:  # the declaration names an unsupported encoding
        raise expat.ExpatError(str(error)) from None
    return builder.close()


def _reject_entity(name: str, *_: object) -> NoReturn:
    raise expat.ExpatError(f"it declares the entity {name!r}, and entities are not supported")
