import io
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visipam import UserError
from visipam.io import tables

CLEAN = "id,part,x,y\n007,Müller’s,1234.5,2\nNA,leg,-0.25,4\n7,leg,5,6\n"
ROWS = [["007", "Müller’s", 1234.5, 2], ["NA", "leg", -0.25, 4], ["7", "leg", 5, 6]]
HEADER = ["id", "part", "x", "y"]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(data, **options):
    data = data.encode() if isinstance(data, str) else data
    return tables.read_table(data, "a.csv", required=["id", "part", "x", "y"], numeric=["x", "y"], **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "a separator hint": "sep=;\n" + SEMICOLONS,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "letter case and spaces": CLEAN.replace("id,part,x,y", "ID , Part,X,Y").replace(",leg", ", leg "),
    "title": "Results, part one\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\nNA", "\n\n,,,\nNA") + "\n \n",
    "files joined": CLEAN.replace("\nNA", "\n\ufeffID,part,x,y\nNA"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a true minus": CLEAN.replace("-", "−"),
    "workbook": workbook(
        notes=[["Read me"]], data=[["Title"], [], ["ID", "part", "x", "y"], *ROWS[:2], [7, "leg", "5", 6]]
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form):
    assert read(SAVED[form]).to_numpy().tolist() == ROWS


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert read('Title\n\nid,part,x,y\na,"two\nlines",1,2\n\nb,c,3,4').index.tolist() == [4, 6]


@pytest.mark.parametrize("text", ["Nië Tômô-Viçrômü", "👨‍🔧 ✅", "39 ℃ № 83", "山田", "Иванов"])
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    assert read(CLEAN.replace("Müller’s", text))["part"].iloc[0] == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("id,part,x,y\n", "no rows"),
        ("id,part,x\na,b,1\n", "no column y. Row 1 holds: id, part, x"),
        ("id,part,x,y,X\na,b,1,2,3\n", "two columns named x"),
        (CLEAN + "a,b,1,5,2,5\n", "row 5: more cells"),
        (CLEAN + "a,b,about 3,2\n", r"row 5 \('about 3'\): x is not a number"),
        (CLEAN + "a,b,1e999,2\n", "row 5.*too large"),
        (CLEAN + "a,b,1", "row 5: y is empty"),
        ('id,x,y,part\na,1,2,"open\nb,3,4,leg\n', "row 2: a quotation mark"),
        ('id,part,x,y\na,b,"1,234",2\n', "decimals or for thousands"),
        ("a,b,1,2\n" + CLEAN, "row 1: data above the header"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not text"),
        (SAVED["workbook"][:500], "cut off, damaged or locked"),
        (workbook(a=[HEADER, ROWS[0]], b=[HEADER, ROWS[1]]), "sheet 'a' and in sheet 'b'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(data, message):
    with pytest.raises(UserError, match=message):
        read(data)


def test_a_stray_cell_far_from_the_table_is_refused_before_the_sheet_is_filled():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "id", 1
    book.save(file := io.BytesIO())
    with pytest.raises(UserError, match="spans more than"):
        read(file.getvalue())


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(tables, "MAX_MB", 1e-5)
    with pytest.raises(UserError, match="larger than"):
        read(CLEAN)


def test_text_that_a_spreadsheet_would_run_is_written_as_text():
    table = pd.DataFrame({"=a": ["=1+1", "@x", "\t+cmd", "-5", None], "n": [-1.5, 2, 3, 4, 5]})
    assert tables.to_csv(table) == "'=a,n\n'=1+1,-1.5\n'@x,2.0\n'\t+cmd,3.0\n-5,4.0\n,5.0\n"


@given(
    st.lists(
        st.tuples(st.text("'=+-@\",;\t\r\n 5aé山").map(str.strip), st.floats(allow_nan=False, allow_infinity=False)),
        min_size=1,
    )
)
def test_what_we_write_reads_back_unchanged(rows):
    table = pd.DataFrame(rows, columns=["text", "number"])
    data = tables.to_csv(table).encode()
    back = tables.read_table(data, required=["text", "number"], numeric=["number"], may_be_empty=["text"])
    assert back.to_numpy().tolist() == table.to_numpy().tolist()


def test_every_sheet_with_the_columns_is_read_and_the_others_are_named():
    book = workbook(one=[HEADER, ROWS[0]], ages=[list("abcdefg"), [1] * 7], blank=[HEADER], two=[HEADER, *ROWS[1:]])
    found, others = tables.read_sheets(book, "a.xlsx", required=HEADER, numeric=["x", "y"])
    assert {title: table.to_numpy().tolist() for title, table in found.items()} == {"one": ROWS[:1], "two": ROWS[1:]}
    assert others == ["ages"]


def test_with_no_columns_to_look_for_the_widest_sheet_does_not_win():
    with pytest.raises(UserError, match="sheet 'narrow' and in sheet 'wide'"):
        tables.read_table(workbook(narrow=[["a"], [1]], wide=[HEADER, *ROWS]))
