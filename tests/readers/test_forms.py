"""One small file for each way of saving the same table, and its right result."""

import gzip
import json
import unicodedata

import polars as pl
import pytest
import xlsxwriter

from prevalent.batch import key
from tests.readers.samples import CLEAN, COLUMNS, RECORDS, apply, cells, saved, train, values

FRAME = pl.DataFrame(COLUMNS)
LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
RIGHT = {"amount": COLUMNS["amount"], "city": ["zürich", "paris", "paris", "köln"]}


def lines(edit):
    return "".join(edit(at, line) + "\n" for at, line in enumerate(LINES))


def workbook(buffer):
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported for the audit")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Payments in March")
        sheet.write_row(3, 1, list(COLUMNS))
        for row, record in zip((4, 5, 7, 8), RECORDS, strict=True):
            sheet.write_row(row, 1, list(record.values()))


FORMS = {
    "csv": CLEAN,
    "tsv": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "json objects": {"rows": RECORDS},
    "json lists": {"columns": list(COLUMNS), "rows": [list(record.values()) for record in RECORDS]},
    "json array": RECORDS,
    "json indented": json.dumps({"rows": RECORDS}, indent=2),
    "json in utf-16": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "json in windows-1252": json.dumps(RECORDS, ensure_ascii=False).encode("cp1252"),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "parquet": saved(FRAME.write_parquet),
    "parquet with categories": saved(FRAME.cast({"city": pl.Categorical}).write_parquet),
    "arrow file": saved(lambda buffer: FRAME.write_ipc(buffer, compression="zstd")),
    "arrow stream": saved(FRAME.write_ipc_stream),
    "xlsx": saved(FRAME.write_excel),
    "xlsx with a title, a gap and notes": saved(workbook),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip file sent gzipped": gzip.compress(gzip.compress(CLEAN.encode())),
    "gzipped parquet": gzip.compress(saved(FRAME.write_parquet)),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": EUROPEAN,
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("-3000.75", '"-3,000.75"'),
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("3000", "3.000"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u202f234").replace("3000", "3\xa0000"),
    "accounting": CLEAN.replace("-3000.75", '"($3,000.75)"').replace("20.25", "$20.25"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "title": "Payments in March\n\n" + CLEAN,
    "title with separators": "Payments,,\n,,\nExported,2027-01-02,\n" + CLEAN,
    "excel's separator line": "sep=;\n" + EUROPEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("ham\n", "ham\n\n,,\n  \n") + ",,\n\n",
    "trailing empty columns": lines(lambda at, line: line + ",,"),
    "header case and spaces": CLEAN.replace(LINES[0], " Amount ,CITY, Label"),
    "label and category case": CLEAN.replace("75,Paris,ham", "75, PARIS ,Ham "),
    "space after separators": lines(lambda at, line: ", ".join(f'"{cell}"' for cell in line.split(","))),
    "quoted line break": CLEAN.replace("20.25,Paris", '20.25,"Paris\n"'),
    "pandas index": lines(lambda at, line: f"{at - 1 if at else ''},{line}"),
    "pandas index saved twice": lines(lambda at, line: f"{at - 1 if at else 'Unnamed: 0'},{line}"),
    "r index": lines(lambda at, line: f'"{at or ""}",{line}'),
    "r table": lines(lambda at, line: (f'"{at}"\t' if at else "") + line.replace(",", "\t")),
    "id and date columns": lines(lambda at, line: f"{line},{at},2027-01-0{at}" if at else line + ",ID,seen"),
    "reversed columns": lines(lambda at, line: ",".join(reversed(line.split(",")))),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    **{
        f"missing as {mark}": CLEAN.replace("\n,", f"\n{mark},") for mark in ("NA", "N/A", "null", "?", "NaN")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_trains_like_the_clean_file(form):
    batch = train(FORMS[form])
    assert batch.schema.kind == "table"
    assert cells(batch) == RIGHT
    assert [key(label) for label in values(batch.labels)] == COLUMNS["label"]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reaches_a_model_like_the_clean_file(form):
    batch = apply(train(CLEAN), FORMS[form])
    assert cells(batch) == RIGHT
    assert (batch.labels, batch.times, batch.warnings) == (None, None, ())


@pytest.mark.parametrize(
    "form",
    ["csv", "decimal commas", "thousands points", "empty rows", "space after separators", "missing as ?"],
)
def test_a_long_file_reads_like_a_short_one(form):
    header, _, rows = FORMS[form].partition("\n")
    batch = train(f"{header}\n{rows * 1000}")
    assert cells(batch) == {name: column * 1000 for name, column in RIGHT.items()}
