"""Hugin's .net format, for discrete chance nodes."""

import re
from collections.abc import Iterator

import numpy as np

from limner.network.files._contents import Builder, Contents, Fault, numbers_in
from limner.network.files._grammar import parse_with

_GRAMMAR = r"""
start: (net | node | potential)*
net: "net" "{" attribute* "}"
node: NAME+ "{" attribute* "}"
potential: "potential" FAMILY "{" attribute* "}"
attribute: NAME "=" VALUE
NAME: /[^\s{}()=;"]+/
FAMILY: /\([^()]*\)/
VALUE: /("(\\.|[^"\\])*"|[^;"{}])*;/
%ignore /\s+/
"""
_STRING = r'"(?:\\.|[^"\\])*"'


def parse(text: str) -> Contents:
    builder, blocks = Builder(), parse_with(_GRAMMAR, text, _STRING, r"%[^\n]*")
    for block in sorted(blocks, key=lambda block: block.data == "potential"):
        words = [part for part in block.children if isinstance(part, str)]
        attributes = dict(part.children for part in block.children[len(words) :])
        if block.data == "net":
            continue
        line = words[0].line  # type: ignore[attr-defined]
        if block.data == "node":
            if words[:-1] not in (["node"], ["discrete", "node"]):
                raise Fault(
                    line, f"only discrete chance nodes can be read, not {' '.join(words)!r}"
                )
            found = re.findall(rf'{_STRING}|[^\s();"]+', attributes.get("states", ""))
            states = [re.sub(r"\\(.)", r"\1", s[1:-1]) if s[0] == '"' else s for s in found]
            if not any(states):
                states = list(map(str, range(len(states))))
            builder.add_variable(str(words[-1]), states, line)
            continue
        name, *parents = words[0][1:-1].replace("|", " ").split() or [""]
        if "data" not in attributes:
            raise Fault(line, f"the potential of {name!r} has no data")
        data = attributes["data"]
        values = numbers_in(re.sub(r"[();]", " ", data), data.line)
        builder.add_table(name, parents, values, data.line, are_weights=True)
    return builder.finish()


def lines(contents: Contents) -> Iterator[str]:
    yield "net\n{\n}"
    for name, states in contents.states.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or name in ("net", "potential"):
            raise ValueError(f"a .net file cannot hold the name {name!r}; write XMLBIF instead")
        quoted = " ".join('"' + re.sub(r'(["\\])', r"\\\1", state) + '"' for state in states)
        yield f"node {name}\n{{\n  states = ({quoted});\n}}"
    for name, parents in contents.parents.items():
        nested = np.array([f"({' '.join(values)})" for _, values in contents.rows(name)], object)
        for parent in reversed(parents):
            runs = nested.reshape(-1, len(contents.states[parent]))
            nested = np.array(["(" + "\n    ".join(run) + ")" for run in runs], object)
        yield f"potential ({name} | {' '.join(parents)})\n{{\n  data = {nested[0]};\n}}"
