"""Every format, and every way of saving one, gives the cells that were typed."""

import codecs
import csv
import datetime
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study import UserError
from study.files import as_text, frame_table, limits, read_table

HEADER = ["id", "question", "answer"]
ANSWERS = ["None", "NA", "null", "007", "1813", "3.10", "", " x ", 'a, "b"; c\td\ne', "=1+1", "né"]
ROWS = [[f"{number:03d}", f"Why {number}?", answer] for number, answer in enumerate(ANSWERS)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@pytest.fixture
def read(tmp_path):
    def texts(content, name="table", **options):
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_table(file, **options)
        return [{name: as_text(row.get(name)) for name in table.header} for row in table.rows()]

    return texts


FORMS = {
    "csv": delimited(),
    "tsv": delimited(delimiter="\t"),
    "semicolons": delimited(delimiter=";"),
    "pipes": delimited(delimiter="|"),
    "crlf": delimited().replace("\n", "\r\n"),
    "cr": delimited().replace("\n", "\r"),
    "bom": codecs.BOM_UTF8 + delimited(quoting=csv.QUOTE_ALL).encode(),
    "utf-16": delimited(delimiter="\t").encode("utf-16"),
    "utf-16 without a mark": delimited().encode("utf-16-le"),
    "utf-16, big end first": delimited().encode("utf-16-be"),
    "cp1252": delimited().encode("cp1252"),
    "decomposed accents": delimited().replace("é", "e\u0301"),
    "title": "Results, run 3\nModel;gpt\n\n" + delimited(delimiter=";"),
    "sep line": "sep=;\n" + delimited(delimiter=";"),
    "empty rows": delimited([HEADER, [], *ROWS[:3], ["", "", ""], ["  "], *ROWS[3:], []]),
    "trailing separators": delimited([[*row, ""] for row in (HEADER, *ROWS)]),
    "joined with cat": delimited([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "jsonl": "".join(json.dumps(record) + "\r\n\r\n" for record in RECORDS),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "json": json.dumps(RECORDS, indent=1),
    "json with a last comma": json.dumps(RECORDS, indent=1)[:-2] + ",\n]\n",
    "json appended to": json.dumps(RECORDS[:3]) + "\n" + json.dumps(RECORDS[3:]),
    "json in utf-16": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "json with a wrapper": json.dumps({"model": "m", "runs": [{"seed": 1}], "data": RECORDS}),
    "json by id": json.dumps({row[0]: {"question": row[1], "answer": row[2]} for row in ROWS}),
    "json by column": pd.DataFrame(RECORDS).to_json(),
    "json of lists": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "json split": pd.DataFrame(RECORDS).to_json(orient="split"),
    "parquet": pd.DataFrame(RECORDS).to_parquet(),
    "xlsx": workbook(notes=[["Read me"]], data=[["Results"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_typed_cells(read, form):
    assert read(FORMS[form]) == RECORDS


@pytest.mark.parametrize("form", ["csv", "cp1252", "utf-16", "jsonl", "parquet", "xlsx"])
def test_gzip_changes_nothing(read, form):
    content = FORMS[form]
    assert (
        read(gzip.compress(content if isinstance(content, bytes) else content.encode())) == RECORDS
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("I’m not sure", "cp1252"),
        ("5 °C", "cp1252"),
        ("Größe, São Paulo, “½”", "cp1252"),
        ("£5", "cp1252"),
        ("서울", "euc_kr"),
    ],
)
def test_a_code_page_is_told_from_one_word_far_down_the_file(read, caplog, text, encoding):
    rows = [HEADER, *[["1", "Why?", "x" * 1000]] * 1100, ["2", "Why?", text]]
    assert read(delimited(rows).encode(encoding))[-1]["answer"] == text
    assert encoding in caplog.text


@pytest.mark.parametrize(
    ("text", "page"), [("Москва столица", "cp1251"), ("똠방각하 1945년", "cp949")]
)
def test_another_code_page_is_refused_until_it_is_stated(read, text, page):
    content = f"answer\n{text}\n".encode(page)
    with pytest.raises(UserError, match="--encoding"):
        read(content)
    assert read(content, encoding=page) == [{"answer": text}]


def test_json_numbers_keep_their_digits(read):
    assert read('{"id": 1813, "answer": 3.10}\n{"id": 2, "answer": 1e3}') == [
        {"id": "1813", "answer": "3.10"},
        {"id": "2", "answer": "1e3"},
    ]


def test_workbook_numbers_and_dates_read_as_shown(read):
    book = openpyxl.Workbook()
    book.active.append(["answer"])
    shown = [(7, "000"), (3.1, "0.00"), (0.123, "0.0"), (1813, "General")]
    for row, (value, number_format) in enumerate(shown, 2):
        book.active.cell(row, 1, value).number_format = number_format
    book.active.append([datetime.date(1969, 7, 20)])
    book.save(saved := io.BytesIO())
    answers = [record["answer"] for record in read(saved.getvalue())]
    assert answers == ["007", "3.10", "0.123", "1813", "1969-07-20"]


def test_two_likely_sheets_need_a_choice(read):
    content = workbook(first=[HEADER, ROWS[0]], second=[HEADER, ROWS[1]])
    with pytest.raises(UserError, match=r"'first', 'second'.*--sheet"):
        read(content)
    assert read(content, sheet="second") == [RECORDS[1]]


@pytest.mark.parametrize("answers", [['"Hey Jude" is it', "b"], ['"Open', "b", 'closed"']])
def test_quotes_in_an_unquoted_tsv_are_text(read, answers):
    text = "id\tanswer\n" + "".join(f"{n}\t{answer}\n" for n, answer in enumerate(answers))
    assert [record["answer"] for record in read(text)] == answers


def test_a_space_after_each_separator_is_padding(read):
    assert read('id, answer\n1, "a, b"\n') == [{"id": "1", "answer": "a, b"}]


def test_a_short_row_is_named(read, caplog):
    assert read("id,answer,note\n1,a,n\n2,b\n")[1] == {"id": "2", "answer": "b", "note": ""}
    assert "row 3 has 2 fields" in caplog.text


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    (file := tmp_path / "a.csv").write_text('Title\n\nid,answer\n1,"a\nb"\n\n2,c\n')
    table = read_table(file)
    assert [row.number for row in table.rows()] == [4, 6]


def test_a_frame_has_no_nan_and_keeps_its_named_index():
    frame = pd.DataFrame({"id": [7, 8], "answer": [1813, None]}).set_index("id")
    cells = [row.cells for row in frame_table(frame).rows()]
    assert cells == [{"id": "7", "answer": "1813"}, {"id": "8", "answer": None}]


@given(st.lists(st.text(max_size=30), min_size=2, max_size=6), st.sampled_from([10, 10**6, None]))
def test_json_reads_the_same_held_streamed_or_in_lines(tmp_path_factory, texts, limit):
    records = [{"answer": text, "ok": [True, None]} for text in texts]
    file = tmp_path_factory.mktemp("json") / "a.json"
    file.write_text(json.dumps(records) if limit else "\n".join(map(json.dumps, records)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_RECORD_CHARACTERS", limit or 1000)
        assert [row.cells for row in read_table(file).rows()] == records


def test_past_the_limit_a_list_is_streamed_and_an_object_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 100)
    for form in ("json", "json in utf-16", "json appended to", "jsonl"):
        assert read(FORMS[form]) == RECORDS
    assert read(f'[{" " * 99}{{"id": 1813, "answer": 3.10}}]') == [{"id": "1813", "answer": "3.10"}]
    with pytest.raises(UserError, match="not valid JSON"):
        read(FORMS["json"][:-9])
    with pytest.raises(UserError, match="limit of 100 characters"):
        read(FORMS["json with a wrapper"])


def test_pythons_nan_is_a_missing_value(read):
    assert read('[{"id": 1, "answer": NaN}]') == [{"id": "1", "answer": ""}]


REFUSED = {
    "empty": (b"", "is empty"),
    "open quote": ('id,answer\n1,a\n2,"b\n3,c\n', "row 3: a double quote"),
    "bare comma": ("id,answer\n1,a\n2,Paris, France\n", "row 3 has 3 fields"),
    "lost separator": ("id\tquestion\tanswer\n1\twhy?so\n", "row 2 has 2 fields"),
    "twin columns": ("id,answer,answer\n1,a,b\n", "two columns named 'answer'"),
    "broken line": ('{"id": 1}\n\n{"id": 2,}\n{"id": 3}', "line 3: not valid JSON"),
    "cut array": ('[{"id": 1},\n{"id": 2}', "ends early"),
    "broken item": ('[{"id": 1},\n{"id":\n2 3}]', "line 3: not valid JSON"),
    "cut line": ('{"id": 1}\n{"id": 2\n{"id": 3}', "line 2: not valid JSON"),
    "text after a list": ('[{"id": 1}]\nDone', "line 1: not valid JSON"),
    "no object": ('{"id": 1}\n[2]', "line 2: expected an object"),
    "mixed encodings": ("answer\n“né”\n".encode() + b"n\xe9\n", "line 3 is in another"),
    "cut gzip": (gzip.compress(FORMS["csv"].encode())[:-20], "complete"),
    "cut parquet": (FORMS["parquet"][:-20], "complete"),
    "cut workbook": (FORMS["xlsx"][:-200], "complete"),
    "damaged workbook": (FORMS["xlsx"].replace(b"Content_Types", b"Content_Typos"), "damaged"),
    "xls": (b"\xd0\xcf\x11\xe0" + bytes(99), "Save the table as"),
    "long field": ("id,answer\n1," + "x" * 3_000_000, "row 2.*limit of 1,000,000"),
    "wide": ("id," * 20_000 + "\n", "limit of 10,000 columns"),
    "deep": ('{"id": ' + "[" * 101 + "]" * 101 + "}", "limit of 100 levels"),
    "very deep": ('{"id": ' + "[" * 100_000, "limit of 100 levels"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_faulty_file_is_refused_with_its_cause(read, fault):
    content, message = REFUSED[fault]
    with pytest.raises(UserError, match=message):
        read(content)


def test_a_file_that_unpacks_without_end_is_refused(read):
    with pytest.raises(UserError, match="500 times its size"):
        read(gzip.compress(b"\n" * 2**20) * 70)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (file := tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(17 * 2**30)
    with pytest.raises(UserError, match="16 GiB"):
        read_table(file)


@pytest.mark.parametrize(("name", "message"), [("gone.csv", "no file"), (".", "is a folder")])
def test_a_path_that_is_no_file_is_named(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / name)
