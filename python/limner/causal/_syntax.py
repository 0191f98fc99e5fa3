"""Diagrams as text, in dagitty's syntax."""

from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedInput

from limner.network._graphs import Arc

_GRAMMAR = r"""
start: _HEADER _item* "}" | _item*
_item: chain | setting | ";" | ","
chain: _end (ARROW _end)*
_end: node | group
group: "{" _item* "}"
node: NAME ATTRIBUTES?
setting: NAME "=" NAME
_HEADER.2: /dag\s*\{/
ARROW: "<->" | "->" | "<-"
NAME: /"[^"]*"|([^\s<>{}\[\];,="-]|-(?![->\s]))+/
ATTRIBUTES: /\[("[^"]*"|[^\]"])*\]/
%ignore /\s+/
"""


class Diagram(NamedTuple):
    nodes: list[Any]
    edges: list[Arc]
    confounded: list[Arc]
    hidden: list[Any]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse(text: str) -> Diagram:
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        place = error.pos_in_stream or 0
        raise ValueError(
            f"the graph cannot be read near {text[max(place - 15, 0) : place + 15]!r}; write "
            'arrows as in Z -> X; X <-> Y, and put names with spaces in "double quotes"'
        ) from None
    diagram = Diagram([], [], [], [])
    _add(tree, diagram)
    return diagram


def _add(part: Any, diagram: Diagram) -> list[str]:
    """Gives the nodes that the part names."""
    if part.data == "setting":
        return []
    if part.data == "node":
        name, *attributes = part.children
        flags = {flag.strip() for own in attributes for flag in own[1:-1].split(",")}
        diagram.nodes.append(name := name.strip('"'))
        diagram.hidden.extend([name] * bool(flags & {"latent", "unobserved", "u", "l"}))
        return [name]
    ends = [_add(own, diagram) for own in part.children if not isinstance(own, Token)]
    for place, arrow in enumerate(own for own in part.children if isinstance(own, Token)):
        pairs = [(b, a) if arrow == "<-" else (a, b) for a in ends[place] for b in ends[place + 1]]
        (diagram.confounded if arrow == "<->" else diagram.edges).extend(pairs)
    return [name for own in ends for name in own]
