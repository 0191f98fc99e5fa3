"""How numbers and gaps are spelt. The patterns suit both Python's `re` and DuckDB's."""

import re
from collections.abc import Iterable

GAPS = (
    *("", "-", "--", "\u2013", "\u2014", ".", "?"),
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "missing"),
)
"""Matched in lower case, without surrounding spaces."""

SPACES = " \t\u00a0\u2009\u202f"
_CURRENCY = "$€£¥"
ORNAMENTS = f"[{SPACES}{_CURRENCY}%'\u2019()]"
"""What is dropped from a well-formed number, besides the thousands mark."""

OTHER_MARK = {".": ",", ",": "."}


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, perhaps grouped, in brackets, or with a currency or %."""
    group = f"[{OTHER_MARK[decimal]}{SPACES}'\u2019]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    digits = f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    sign, currency = "[-+\u2212]", f"[{_CURRENCY}][{SPACES}]*"
    unit = f"(?:[{SPACES}]*[{_CURRENCY}%])?"
    before = f"(?:{sign}?(?:{currency})?|{currency}{sign})"
    return f"(?:{before}{digits}{unit}|(?:{currency})?[(](?:{currency})?{digits}{unit}[)])"


_PATTERNS = {decimal: re.compile(number_pattern(decimal)) for decimal in OTHER_MARK}
_WITH_UNIT = re.compile(f"(.*[0-9])[{SPACES}]*([A-Za-zµ°][A-Za-z/²³]{{0,5}})")


def marks_that_fit(cell: str) -> set[str]:
    """The decimal marks under which a cell is a number."""
    return {mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell.strip(SPACES))}


def share_of_numbers(cells: Iterable[str]) -> float:
    """Among the cells that are not gaps; 1 if all are."""
    are_numbers = [bool(marks_that_fit(cell)) for cell in cells if cell.lower() not in GAPS]
    return sum(are_numbers) / len(are_numbers) if are_numbers else 1


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the cells which fit only one call for."""
    votes = [marks.pop() for marks in map(marks_that_fit, cells) if len(marks) == 1]
    return max(OTHER_MARK, key=votes.count) if votes else None


def is_ambiguous(cell: str) -> bool:
    """Whether the cell is a number under both marks, with different values: 1,234."""
    return len(marks_that_fit(cell)) == 2 and any(mark in cell for mark in OTHER_MARK)


def is_plain(cell: str, decimal: str) -> bool:
    """A gap, or a number without ornaments."""
    return cell.lower() in GAPS or bool(re.fullmatch(f"[-+0-9eE{decimal}]*[0-9]", cell))


def is_code(cell: str) -> bool:
    """Digits that a number would spoil: by losing leading zeros, or by rounding."""
    return bool(re.fullmatch("0[0-9]{2,}|[0-9]{16,}", cell))


def shared_unit(cells: Iterable[str]) -> str:
    """The unit after every number, as in "5 kg"; or nothing."""
    matches = [_WITH_UNIT.fullmatch(cell) for cell in cells if cell.lower() not in GAPS]
    units = {match[2] if match and marks_that_fit(match[1]) else "" for match in matches}
    return units.pop() if len(units) == 1 else ""
