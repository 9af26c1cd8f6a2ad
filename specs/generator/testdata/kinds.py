"""Writes a small file of each kind that has a preview, with the library that people use for it."""

import gzip
import json
import sqlite3
import zipfile

import matplotlib.pyplot as plt
import openpyxl
import pandas as pd
import pypdf


def workbook(name, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(name)


towns = [["Region", "Town", "Units"], ["East", "Alby", 5], [None, "Brill", 7], [None, "Cray", 1], ["West", "Dent", 2]]
workbook("merged.xlsx", towns, "A2:A4")
workbook("partly.xlsx", towns, "A2:A3")
workbook("shared.xlsx", [["Item", "Postage"], ["fig", 4], ["lime", None], ["plum", 3]], "B2:B3")
plan = [["Shop", "Budget", None, "Actual", None], [None, "Sales", "Costs", "Sales", "Costs"], ["Alby", 10, 4, 12, 5]]
workbook("plan.xlsx", [*plan, ["Brill", 20, 8, 22, 9]], "A1:A2", "B1:C1", "D1:E1")
workbook("formulas.xlsx", [["Qty", "Price", "Amount", "Rate"], [2, 3, "=A2*B2", "#DIV/0!"], [4, 5, "=A3*B3", 0.5]])

with sqlite3.connect("shop.db") as db:
    db.executescript("""
        CREATE TABLE artist (id INTEGER PRIMARY KEY, name TEXT);
        CREATE TABLE "best album" (title TEXT, artist INTEGER REFERENCES artist(id));
        CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
        INSERT INTO artist VALUES (1, 'Ada'), (2, 'Bo');""")
with zipfile.ZipFile("export.zip", "w") as archive:
    archive.writestr("readme.md", "# Export\n")
    archive.writestr("data/sales.csv", "item;n\nfig;1,5\nlime;2\n")
with zipfile.ZipFile("letter.docx", "w") as archive:
    paragraph = "<w:p><w:r><w:t>{}</w:t></w:r></w:p>".format
    table = f"<w:tbl><w:tr><w:tc>{paragraph('Fee')}</w:tc><w:tc>{paragraph('12')}</w:tc></w:tr></w:tbl>"
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    archive.writestr(
        "word/document.xml", f"<w:document {space}><w:body>{paragraph('Dear Ada')}{table}</w:body></w:document>"
    )
with open("orders.json", "w") as file:
    json.dump({"orders": [{"id": 1, "lines": [{"sku": "fig"}]}, {"id": 2, "lines": [], "gift": True}]}, file, indent=1)
with open("events.jsonl", "w") as file:
    file.write('{"kind": "click", "at": 1}\n{"kind": "view", "at": null}\n')
with open("bomb.csv.gz", "wb") as file:
    file.write(gzip.compress(b"x" * (1 << 24)) * 400)
pd.DataFrame({"item": ["fig", "lime"], "n": [1.5, 2]}).to_parquet("sales.parquet")
plt.rcParams["pdf.fonttype"] = 42
plt.figure().text(0.1, 0.5, "Invoice 4711")
plt.savefig("invoice.pdf")
scan = pypdf.PdfWriter()
scan.add_blank_page(100, 100)
scan.write("scan.pdf")
