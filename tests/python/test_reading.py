import numpy as np
import pandas as pd
import pytest

from limner.reading import read_chunks, read_table

CLEAN = "name,price,mass\nÅsa,1.5,1200\nBo,-2.25,950\nCy,,31000\n"
EXPECTED = {"name": ["Åsa", "Bo", "Cy"], "price": [1.5, -2.25, np.nan], "mass": [1200, 950, 31000]}


@pytest.fixture
def read(tmp_path):
    def read_text(text, written_as="utf-8", **settings):
        path = tmp_path / "it's a [table]*.csv"
        path.write_bytes(text.encode(written_as))
        return read_table(path, **settings)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",,", ",n/a,"),
        "Prices, 2024\n\n".replace(",", "") + CLEAN,
        "Prices,,\n,,\n" + CLEAN,
        "name,price,mass\nÅsa,1.5,1200 kg\nBo,-2.25,950kg\nCy,,31000 kg\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "name;price;mass\nÅsa;1,5;1.200\nBo;-2,25;950\nCy;;31.000\n",
        "name;price;mass\nÅsa;1,50 €;1 200\nBo;\u22122,25 €;950\nCy;-;31\u00a0000\n",
        'name,price,mass\n"Åsa",$1.50,"1,200"\nBo,($2.25),950\nCy,NA,"31,000"\n',
    ],
)
def test_files_as_people_save_them_read_alike(read, text):
    np.testing.assert_equal(read(text).frame.to_dict("list"), EXPECTED)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_asked_for_by_name(read, encoding):
    with pytest.raises(ValueError, match=f"--encoding {encoding}"):
        read(CLEAN, encoding)
    np.testing.assert_equal(
        read(CLEAN, encoding, encoding=encoding).frame.to_dict("list"), EXPECTED
    )


def test_an_ambiguous_mark_is_asked_for(read):
    text = "a;b\n1,234;5\n2,500;6\n"
    with pytest.raises(ValueError, match=r"'1,234' in column 'a'.*--decimal"):
        read(text)
    assert list(read(text, decimal=",").frame["a"]) == [1.234, 2.5]
    assert list(read(text, decimal=".").frame["a"]) == [1234, 2500]


def test_a_stray_word_is_a_reported_gap(read):
    sheet = read("a,b\n1,2\nabout 3,4\n5,inf\n7,8\n")
    np.testing.assert_equal(sheet.frame.to_numpy(), [[1, 2], [np.nan, 4], [5, np.nan], [7, 8]])
    assert "'about 3' in row 2" in sheet.notes[0]
    assert "'inf' in row 3" in sheet.notes[1]


def test_headers_that_are_absent_repeated_or_years(read):
    assert read("1.5,2\n3,4\n").frame.to_dict("list") == {"column 1": [1.5, 3], "column 2": [2, 4]}
    assert list(read("a,a,\n1,2,3\n").frame) == ["a", "a (column 2)", "column 3"]
    assert list(read("land,2019,2020\nx,1,2\n").frame) == ["land", "2019", "2020"]


def test_quoted_line_breaks_and_short_rows(read):
    frame = read('a,b,c\n1,"x\ny",3\n4,z\n7,"q""",9\n').frame
    np.testing.assert_equal(
        frame.to_dict("list"), {"a": [1, 4, 7], "b": ["x\ny", "z", 'q"'], "c": [3, np.nan, 9]}
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "empty"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "row 3 has more than the table's 2 cells"),
        ("a,b\n1,2\n3,4\n5,6,7,8,9\n", "line 4 is malformed"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3 is malformed"),
        ("PK\x03\x04", "Excel"),
    ],
)
def test_broken_files_are_explained(read, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(text)


def test_a_long_file_keeps_its_rows_in_order(read):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=400_000).round(3), "kind": rng.choice(["a", "b"], 400_000)}
    )
    table = table.mask(rng.random(table.shape) < 0.02).assign(row=np.arange(1.0, 400_001))
    sheet = read(table.to_csv(index=False, na_rep="NA"))
    assert sheet.notes == []
    np.testing.assert_array_equal(sheet.frame[["x", "row"]], table[["x", "row"]])
    np.testing.assert_array_equal(sheet.frame["kind"].fillna(""), table["kind"].fillna(""))


def test_a_row_of_gaps_keeps_its_place(read):
    frame = read("a,b\n1,2\n,\nNA,NA\n3,4\n").frame
    np.testing.assert_equal(frame["a"].to_dict(), {1: 1, 2: np.nan, 3: np.nan, 4: 3})


def test_a_mark_in_every_row_is_no_delimiter(read):
    assert list(read("tags,n\n" + "a|b,1\n" * 40).frame) == ["tags", "n"]


def test_codes_keep_their_zeros_and_digits(read):
    frame = read("zip,id\n01234,9007199254740993\n98765,9007199254740995\n").frame
    assert frame.to_dict("list") == {
        "zip": ["01234", "98765"],
        "id": ["9007199254740993", "9007199254740995"],
    }


def test_a_sheet_with_a_stray_cell_in_its_last_corner_is_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(EXPECTED).to_excel(book, sheet_name="prices")
        book.sheets["prices"]["XFD1048576"] = "x"
    with pytest.raises(ValueError, match="Cell limit exceeded"):
        read_table(tmp_path / "a.xlsx")


def test_excel_parquet_and_gzip_read_as_csv_does(tmp_path):
    table = pd.DataFrame(EXPECTED)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="cover")
        table.to_excel(book, sheet_name="prices", index=False, startrow=2, startcol=1)
        book.sheets["prices"]["B1"] = "Prices in 2024"
        table[["name", "mass"]].to_excel(book, sheet_name="masses", index=False)
    table.to_parquet(tmp_path / "a [1]*.parquet")
    table.to_csv(tmp_path / "a.csv.gz", index=False)
    for path in list(tmp_path.iterdir()):
        np.testing.assert_equal(read_table(path).frame.to_dict("list"), EXPECTED)
    assert "Read the sheet prices" in read_table(tmp_path / "a.xlsx").notes[0]
    assert list(read_table(tmp_path / "a.xlsx", sheet="masses").frame) == ["name", "mass"]
    with pytest.raises(ValueError, match="no sheet 'x'"):
        read_table(tmp_path / "a.xlsx", sheet="x")
    for path in list(tmp_path.iterdir()):
        path.write_bytes(path.read_bytes()[:-12])
        with pytest.raises(ValueError, match=r"cannot be read|damaged"):
            read_table(path)


@pytest.mark.parametrize("late_row", ["7,x", "oops,x", '"1,234",x', "8", "inf,x"])
def test_chunks_join_up_whatever_comes_late(tmp_path, late_row):
    lines = ["a,b", *(f"{row},y" for row in range(300_000))]
    lines[290_000] = late_row
    (tmp_path / "a.csv").write_text("\n".join(lines))
    chunks = [sheet.frame for sheet in read_chunks(tmp_path / "a.csv", 50_000)]
    assert len(chunks) > 4
    pd.testing.assert_frame_equal(pd.concat(chunks), read_table(tmp_path / "a.csv").frame)
