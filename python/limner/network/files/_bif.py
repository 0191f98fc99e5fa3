"""The Bayesian Interchange Format."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from limner.network.files._contents import Builder, Contents, Fault, numbers_in
from limner.network.files._grammar import parse_with

# A whole row is one token, as a file may hold a million numbers.
_GRAMMAR = r"""
start: (network | variable | probability)*
network: "network" NAME* "{" _PROPERTY* "}"
variable: "variable" NAME "{" _PROPERTY* "type" "discrete" "[" COUNT "]" STATES ";"? _PROPERTY* "}"
probability: "probability" FAMILY "{" (_PROPERTY | ROW | TABLE | DEFAULT)* "}"
NAME: /"[^"\n]*"|[^\s{}"]+/
COUNT: /[0-9]{1,9}/
STATES: /\{("[^"\n]*"|[^{}"])*\}/
FAMILY: /\(("[^"\n]*"|[^()"])*\)/
ROW: /\(("[^"\n]*"|[^()"])*\)[^;{}()]*;/
TABLE: /table[^;{}()]*;/
DEFAULT: /default[^;{}()]*;/
_PROPERTY: /property("[^"]*"|[^;"])*;/
%ignore /\s+/
"""
_STRING = r'"[^"\n]*"'
_COMMENT = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"


def _names(text: str, count: int | None = None) -> list[str]:
    """Between commas or spaces. If that gives too many, names may hold spaces."""
    names = [name.strip('"') for name in re.findall(rf'{_STRING}|[^\s,"]+', text)]
    return names if count in (None, len(names)) else [name.strip() for name in text.split(",")]


def parse(text: str) -> Contents:
    builder, blocks = Builder(), parse_with(_GRAMMAR, text, _STRING, _COMMENT)
    for name, count, listing in (block.children for block in blocks if block.data == "variable"):
        states = _names(listing[1:-1], int(count))
        if len(states) != int(count) or not all(states):
            raise Fault(listing.line, f"{name} should have {count} states")
        builder.add_variable(name.strip('"'), states, name.line)
    for family, *entries in (block.children for block in blocks if block.data == "probability"):
        found = re.findall(rf'{_STRING}|[^\s,|"]+', family[1:-1]) or [""]
        name, *parents = (node.strip('"') for node in found)
        _add_table(builder, name, parents, entries, family.line)
    return builder.finish()


def _add_table(builder: Builder, name: str, parents: list[str], entries: Any, line: int) -> None:
    rows, width = builder.shape_of(name, parents, line)
    states = [builder.contents.states[parent] for parent in parents]
    codes = [{state: code for code, state in enumerate(own)} for own in states]
    table, lines, given = np.zeros((rows, width)), np.zeros(rows, int), set()
    for entry in sorted(entries, key=lambda entry: entry.type == "ROW"):
        setting, _, rest = entry[1:-1].rpartition(")")
        values = numbers_in(
            rest if entry.type == "ROW" else entry[len(entry.type) : -1], entry.line
        )
        if len(values) != (size := width * rows if entry.type == "TABLE" else width):
            raise Fault(entry.line, f"{name!r} needs {size} values here, not {len(values)}")
        if entry.type != "ROW":
            # In a whole table, the node's own state changes slowest.
            table[:], lines[:] = np.reshape(values, (width, -1)).T, entry.line
            continue
        labels, row = _names(setting, len(parents)), 0
        if len(labels) != len(parents):
            raise Fault(entry.line, f"a row of {name!r} needs a state of each of its parents")
        for parent, own, label in zip(parents, codes, labels, strict=True):
            if label not in own:
                raise Fault(entry.line, f"{parent!r} has no state {label!r}")
            row = row * len(own) + own[label]
        if row in given:
            raise Fault(entry.line, f"the table of {name!r} has the row ({setting}) twice")
        table[row], lines[row] = values, entry.line
        given.add(row)
    for row in np.flatnonzero(lines == 0).tolist():
        places = np.unravel_index(row, [len(own) for own in states] or [1])
        setting = ", ".join(own[place] for own, place in zip(states, places, strict=False))
        raise Fault(line, f"the table of {name!r} lacks the row ({setting})")
    builder.add_table(name, parents, table, line, lines)


def _spelt(name: str) -> str:
    if '"' in name:
        raise ValueError(f"BIF cannot hold the name {name!r}; write XMLBIF instead")
    return f'"{name}"' if re.search(r"[\s,;|(){}]|//|/\*", name) else name


def lines(contents: Contents) -> Iterator[str]:
    yield "network unknown {\n}"
    for name, states in contents.states.items():
        yield f"variable {_spelt(name)} {{"
        yield f"  type discrete [ {len(states)} ] {{ {', '.join(map(_spelt, states))} }};\n}}"
    for name, parents in contents.parents.items():
        given = f" | {', '.join(map(_spelt, parents))}" if parents else ""
        yield f"probability ( {_spelt(name)}{given} ) {{"
        for setting, values in contents.rows(name):
            start = f"({', '.join(map(_spelt, setting))})" if parents else "table"
            yield f"  {start} {', '.join(values)};"
        yield "}"
