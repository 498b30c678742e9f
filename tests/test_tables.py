import csv
import math
import re
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from facesim import InputError
from facesim.io.tables import read_table, write_table


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_table(tmp_path / "t.csv", ["face", "x"])


@pytest.mark.parametrize(
    "text",
    [
        "face,x\nZoë,-1200.5\n",
        "\ufeffFace;X\r\nZoë;-1200,5\r\n;\r\n",
        "My study\n\nFACE\tx (deg)\n\n Zoë \t−1200.5°",
        'sep=,\nface,x\nZoë,"-1,200.5"\n',
        "face;x\nZoë;-1.200,5\n",
        "face;x\nZoë;-1\u00a0200,5\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    [row] = read(tmp_path, text)
    assert (row.text("face"), row.number("x")) == ("Zoë", -1200.5)


@pytest.mark.parametrize("text", ["face;x\na;1,234\nb;0,5", "face,x\na,1.234"])
def test_three_decimals_follow_the_rest_of_the_table(tmp_path, text):
    assert read(tmp_path, text)[0].number("x") == 1.234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('face,x\na,"1,234"\nb,0.5', "row 2: x is 1,234, which could be thousands"),
        ("face;x\na;1.234\nb;0,5", "row 2: x is 1.234, which could be thousands"),
        ("face,x\na,about 3", "row 2: x is 'about 3'"),
        ("face,x\na,1,5", "row 2 has more cells"),
        ('face,x,note\na,1,"tall\nb,2,\n', "row 2: a quotation mark is never closed"),
        ("face,y\na,1", "no header row has the column x"),
        ("face,x,X\na,1,2", "x appears twice"),
        ("face,x\n,\n", "no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)[0].number("x")


def test_a_workbook_is_read_unless_two_sheets_could_be_the_table(tmp_path):
    book, file = Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    sheet.append(["Face", "x"])
    sheet.append([7, 2.5])
    book.save(file)
    assert [row.cells for row in read_table(file, ["face"])] == [{"face": "7", "x": "2.5"}]
    book.copy_worksheet(sheet)
    book.save(file)
    with pytest.raises(InputError, match="2 sheets"):
        read_table(file, ["face"])


def test_a_formula_is_its_value_or_else_its_text_but_never_lost(tmp_path):
    book = Workbook()
    book.active.append(["face", "x", "y"])
    book.active.append(["=1+1", "=2+2", "=T(0)"])
    book.save(tmp_path / "a.xlsx")
    computed = {  # as a spreadsheet saves them
        rb"(<f>2\+2</f>).*?</c>": rb"\1<v>4</v></c>",
        rb'<c r="C2">': rb'<c r="C2" t="str">',
    }
    with ZipFile(tmp_path / "a.xlsx") as old, ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            for pattern, replacement in computed.items():
                content = re.sub(pattern, replacement, content)
            new.writestr(name, content)
    assert read_table(tmp_path / "b.xlsx", ["face"])[0].cells == {"face": "=1+1", "x": "4", "y": ""}


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("=+-@' \t\n\",;é1a", min_size=1).filter(lambda name: name == name.rstrip()))
def test_any_name_survives_and_none_is_a_formula(tmp_path_factory, name):
    file = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(file, ["face", "x", "y"], [[name, -7.5, float("nan")]])
    [row] = read_table(file, ["face"])
    assert (row.text("face"), row.number("x"), row.number("y")) == (name, -7.5, None)
    with file.open(encoding="utf-8-sig", newline="") as stream:
        _, (face, x, _) = csv.reader(stream)
    assert face.lstrip()[0] not in "=+-@"
    assert x == "-7.5"
    assert file.read_bytes().startswith(b"\xef\xbb\xbf") == ("é" in name)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=4),
    st.sampled_from([",.", ";.", ";,", "\t,", "|."]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_numbers_survive_any_dialect(tmp_path_factory, hundredths, marks, top, ending):
    (separator, decimal), values = marks, [n / 100 for n in hundredths]
    rows = [f"a{separator}{value:.2f}".replace(".", decimal) for value in values]
    text = top + ending.join([f"Face{separator}X", *rows])
    assert [row.number("x") for row in read(tmp_path_factory.getbasetemp(), text)] == values


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(',;\t"\n\r\0 .-−e19a'))
def test_any_body_gives_finite_numbers_or_an_error_that_names_the_file(tmp_path_factory, body):
    try:
        rows = read(tmp_path_factory.getbasetemp(), f"face,x\n{body}")
        outcome = all(math.isfinite(row.number("x") or 0) for row in rows)
    except InputError as error:
        outcome = "t.csv" in str(error)
    assert outcome
