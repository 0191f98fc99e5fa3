import os
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limner import BayesianNetwork
from support import SPRINKLER, random_network

with warnings.catch_warnings(action="ignore"):
    import pyagrum

SUFFIXES = [".bif", ".bifxml", ".net"]
PUBLIC = Path(os.environ.get("LIMNER_NETWORKS", "absent"))
BIF = """network lawn { property "a; b"; }
variable A { type discrete [ 2 ] { on, off }; } // a comment
variable B { type discrete[3] {<5, 5-7, >=7.5}; }
probability ( A ) { table 0.3 0.7; }
probability ( B | A ) {
  (off) 0.333, 0.333, 0.333;
  (on) 0.1, 0.2, 0.7;
}
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
        return BayesianNetwork.read(tmp_path / "file")

    return read_text


def assert_same_tables(net, other):
    assert (other.states, other.edges) == (net.states, net.edges)
    assert all(other.table(name).equals(net.table(name)) for name in net.nodes)


def assert_agrum_agrees(net, path):
    row = net.sample(1, random_state=0).iloc[0]
    given = row.iloc[1 :: max(2, len(row) // 8)].to_dict()
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(path)))
    engine.setEvidence(given)
    for name, marginal in net.marginals(given).items():
        assert_allclose(marginal, engine.posterior(name).toarray(), atol=1e-5)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_written_is_read_back_here_and_by_pyagrum(suffix, tmp_path):
    net = BayesianNetwork.from_tables(*random_network(np.random.default_rng(0), 20, 4, 0.1, 0.2))
    for name in (f"a{suffix}.gz", f"a{suffix}"):
        net.write(tmp_path / name)
        assert_same_tables(net, BayesianNetwork.read(tmp_path / name))
    assert_agrum_agrees(net, tmp_path / name)
    pyagrum.saveBN(pyagrum.loadBN(str(tmp_path / name)), str(tmp_path / f"b{suffix}"))
    assert_agrum_agrees(BayesianNetwork.read(tmp_path / f"b{suffix}"), tmp_path / name)


@pytest.mark.parametrize("path", sorted(PUBLIC.glob("*.bif.gz")), ids=lambda path: path.name)
def test_public_networks_agree_with_pyagrum(path, tmp_path):
    net = BayesianNetwork.read(path)
    net.write(tmp_path / "a.bifxml")
    assert_agrum_agrees(net, tmp_path / "a.bifxml")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_odd_states_survive_or_are_refused(suffix, tmp_path):
    odd = ["(0, 5]", "é", "table", "a//b", "50%", "<&>", "x;y", "{", "back\\"]
    tables = {"A": np.full(9, 1 / 9), "B": np.eye(9)}
    net = BayesianNetwork.from_tables({"A": odd, "B": odd}, {"B": ["A"]}, tables)
    net.write(tmp_path / f"a{suffix}")
    assert_same_tables(net, BayesianNetwork.read(tmp_path / f"a{suffix}"))
    with pytest.raises(ValueError, match="cannot be written"):
        BayesianNetwork.from_tables({"A": [1, "1"]}, {}, {"A": [1, 0]}).write(
            tmp_path / f"b{suffix}"
        )
    assert len(list(tmp_path.iterdir())) == 1


def test_rows_are_placed_by_label(read):
    for text in (BIF, "\ufeff" + BIF.replace("\n", "\r\n")):
        assert_allclose(read(text).table("B"), [[0.1, 0.2, 0.7], [1 / 3] * 3])
    whole = re.sub(r"\(off\).*0.7;", "table .1 .5 .2 .5 .7 0;", BIF, flags=re.DOTALL)
    assert_allclose(read(whole).table("B"), [[0.1, 0.2, 0.7], [0.5, 0.5, 0]])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("(on) 0.1, 0.2, 0.7;", "", r"line 5: .*lacks the row \(on\)"),
        ("(on)", "(off)", "line 7: .*twice"),
        ("(on)", "(up)", "line 7: 'A' has no state 'up'"),
        ("0.2, 0.7", "0.2, 0.9", "line 7: .*sums to 1.2"),
        ("0.2, 0.7", "0.9", "line 7: .*needs 3 values"),
        ("0.2,", "O.2,", "line 7: 'O.2' is not a number"),
        ("B | A", "B | Z", "line 5: 'Z' is not declared"),
        ("[3]", "[4]", "line 3: B should have 4 states"),
        ("( A ) { table 0.3 0.7", "( A | B ) { default 0.3 0.7", "line 5: .*cycle"),
        ("0.7;\n}", "0.7;", "line 7: the file ends too soon"),
    ],
)
def test_a_broken_file_gets_its_line_and_cause(read, old, new, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(BIF.replace(old, new))


def test_xml_entities_are_not_expanded(read):
    with pytest.raises(ValueError, match="line 2: the XML entity 'a'"):
        read('<!DOCTYPE BIF [\n<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><BIF>&b;</BIF>')


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_fuzzed_files_read_or_raise_value_errors(suffix, read, tmp_path):
    BayesianNetwork.from_tables(*SPRINKLER).write(tmp_path / f"a{suffix}")
    whole, rng, refused = (tmp_path / f"a{suffix}").read_bytes(), np.random.default_rng(0), 0
    for _ in range(1500):
        data = bytearray(whole)
        for _ in range(rng.integers(1, 4)):
            at, source = rng.integers(len(data), size=2)
            pieces = [
                b"",
                whole[source : source + rng.integers(40)],
                rng.bytes(1),
                b'"',
                b"nan",
                b"9e999",
            ]
            data[at : at + rng.integers(12)] = pieces[rng.integers(len(pieces))]
        try:
            net = read(bytes(data))
        except ValueError:
            refused += 1
        else:
            assert net.query(net.nodes[0]).sum() == pytest.approx(1)
    assert 1000 < refused < 1500
