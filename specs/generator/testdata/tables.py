"""Makes seeded tables under each kind of mess that previews read, and checks reading code against them.

tables.py make FIRST COUNT   writes the tables of those seeds, each with a .truth file
tables.py check              runs the code on its standard input, and prints what is wrong
tables.py render             runs that code, and prints the tables that it leaves
tables.py compare            runs that code, and prints how each table differs from plain pandas's
"""

import csv
import datetime
import gzip
import io
import json
import math
import random
import sys
import zipfile

LABELS = [
    *("NA", "EMEA", "None", "null", "Total Wine", "Sumatra", "Café Noël", "Müller", "O'Hara", 'a 12" pipe'),
    *("Smith, John", "a;b", "x|y", "two\nlines", "12 Elm St", "Source Ltd", "Average Joe", "All Saints", "#7"),
]
GROUPS = [f"{side} {n}" for n in "ABCDEFGHIJKLMNO" for side in ("North", "South", "East", "West")]
TOTALS = ["{} Total", "Total {}", "Subtotal", "Summe {}", "Total", "小計"]
MESSES = [
    *("semicolons", "tabs", "decimal comma", "thousands", "currency", "brackets", "marks", "remark", "codes"),
    *("day first", "bom", "utf-16", "cp1252", "crlf", "cr", "title", "details", "footer", "total", "subtotals"),
    *("many subtotals", "two headings", "units", "empty rows", "trailing", "padded", "repeats", "gzip", "zip"),
    *("workbook", "merged"),
]
CLASHES = [{"gzip", "zip", "workbook"}, {"subtotals", "many subtotals"}, {"two headings", "units", "repeats"}]


def choose_messes(rng, seed):
    """A third of the tables are clean. The others have one mess in turn, and up to three more."""
    if seed % 3 == 0:
        return set()
    messes = {MESSES[(seed - seed // 3) % len(MESSES)]}
    for mess in rng.sample(MESSES, rng.randrange(4)):
        if not any(mess in clash and messes & clash for clash in CLASHES):
            messes.add(mess)
    if "merged" in messes:
        messes = messes - {"gzip", "zip", "many subtotals"} | {"workbook"}
    if "workbook" in messes:
        messes -= {"decimal comma", "thousands", "currency", "brackets", "day first", "trailing"}
    return messes


def make_rows(rng, messes):
    count = 130 if "many subtotals" in messes else rng.choice([6, 7, 12, 40, 300])
    grouped = messes & {"subtotals", "many subtotals", "merged"}
    count = min(count, 130) if grouped else count
    day = datetime.date(2025, 1, 13)
    makers = {
        "region": lambda i: GROUPS[i // 3] if grouped else rng.choice(LABELS),
        "item": lambda i: rng.choice(LABELS + [None] * (i > 2)),
        "day": lambda i: day + datetime.timedelta(i * 3),
        "zip": lambda i: f"0{rng.randrange(1000, 9999)}",
        "units": lambda i: rng.randrange(-50, 5000) if i else 4321,
        "p": lambda i: rng.choice([rng.random(), float(f"{rng.random() * 1e-6:.3g}"), None if i > 2 else 0.25]),
        "amount": lambda i: rng.randrange(-90_000, 900_000) / 100 if i else 1234.56,
    }
    wanted = {"region", "amount"} | set(rng.sample(["item", "day", "units", "p"], rng.randrange(5)))
    wanted |= {"zip"} if "codes" in messes else set()
    wanted |= {"day"} if "day first" in messes else set()
    wanted |= {"units"} if messes & {"two headings", "marks"} else set()
    wanted -= {"p"} if messes & {"two headings", "decimal comma"} else set()
    names = [name for name in makers if name in wanted]
    rows = [[makers[name](i) for name in names] for i in range(count)]
    if not messes and len(names) > 2 and rng.random() < 0.5:
        rows += [[label] + [None] * (len(names) - 1) for label in ("Cy Doe", "Di Poe")]
    return names, rows


def written(value, name, messes):
    """A value as a person's program would write it."""
    if value is None:
        return ""
    if isinstance(value, str) or "workbook" in messes:
        return value
    if isinstance(value, datetime.date):
        return f"{value:%d/%m/%Y}" if "day first" in messes else value.isoformat()
    if name != "amount":
        return repr(value)
    text = f"{abs(value):,.2f}" if "thousands" in messes else f"{abs(value):.2f}"
    if "decimal comma" in messes:
        text = text.translate(str.maketrans(".,", ",."))
    if "currency" in messes:
        text = f"{text} €" if "decimal comma" in messes else f"${text}"
    return text if value >= 0 else f"({text})" if "brackets" in messes else f"-{text}"


def total_of(label, names, rows):
    sums = {
        name: round(sum(row[at] for row in rows if isinstance(row[at], (int, float))), 2)
        for at, name in enumerate(names)
        if name in ("units", "amount")
    }
    return [label] + [sums.get(name) for name in names[1:]]


def lay_out(rng, messes, names, rows):
    """The file's rows, the names that they should give, the merged rows, and what must be told."""
    told = []
    if "remark" in messes:
        rows[3][-1] = rng.choice(["100 (2 boxes)", "TBD - see 2024 PO", "10-20"])
        told.append("1 cell cannot be read")
    body = [list(row) for row in rows]
    if "marks" in messes:
        at = names.index("units")
        body[0][at], rows[0][at] = rng.choice(["n/a", "NA", "-", "#DIV/0!", "null"]), None
        told.append("read as missing, in 1 cell")
    groups = [body[i : i + 3] for i in range(0, len(body), 3)]
    totals = 0
    if messes & {"subtotals", "many subtotals"}:
        form = rng.choice(TOTALS[: -1 if "cp1252" in messes else None])
        body = [row for group in groups for row in [*group, total_of(form.format(group[0][0]), names, group)]]
        totals = len(groups)
    if "total" in messes:
        body.append(total_of(rng.choice(["Total", "Grand Total", "TOTAL:", "Gesamt"]), names, sum(groups, [])))
        totals += 1
    if totals:
        told.append(f"totals of other rows, {totals} row")
    if "repeats" in messes:
        body.insert(4 if totals > 1 else 3, names)
        told.append("repeats of the headings, 1 row")
    if "empty rows" in messes and "merged" not in messes:
        for _ in range(count := rng.choice([1, 8])):
            body.insert(2, [None] * len(names))
        told.append(f"Left out as empty: {count + ({'footer', 'workbook'} <= messes)} row")
    if "footer" in messes:
        body += [[], ["Source: the ledger"], ["All amounts are before tax and may be revised later."]]
        told.append("notes below the table, 2 rows")

    top = [["Sales, 2025"]] * ("title" in messes) + [["Account", "4711"], ["Owner", "Ada"], []] * ("details" in messes)
    told += ["Left out above the headings"] * bool(top)
    if "two headings" in messes:
        top += [[None] * (len(names) - 2) + ["Sold", None], names]
        names = names[:-2] + [f"Sold {name}" for name in names[-2:]]
        told.append("The headings take 2 rows")
    else:
        top += [names] + [[None] * (len(names) - 1) + ["(EUR)"]] * ("units" in messes)
        told += ["row of units"] * ("units" in messes)
    lines, merged = top + body, []
    if "merged" in messes:
        for group in (group for group in groups if len(group) > 1):
            first = next(i for i, line in enumerate(lines) if line is group[0])
            merged.append((first, first + len(group) - 1))
            for row in group[1:]:
                row[0] = None
        told.append("merged labels are copied")
    return lines, names, merged, told


def as_workbook(lines, merged):
    import openpyxl

    book = openpyxl.Workbook()
    for line in lines:
        book.active.append([cell if cell != "" else None for cell in line])
    for first, last in merged:
        book.active.merge_cells(f"A{first + 1}:A{last + 1}")
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_text(lines, messes):
    separator = ";" if messes & {"semicolons", "decimal comma"} else "\t" if "tabs" in messes else ","
    ending = "\r\n" if "crlf" in messes else "\r" if "cr" in messes else "\n"
    text = io.StringIO()
    for line in lines:
        csv.writer(one := io.StringIO(), delimiter=separator, lineterminator="\r\n").writerow(line)
        text.write(one.getvalue()[:-2] + ending)
    encoding = next((name for name in ("utf-16", "cp1252") if name in messes), "utf-8" + "-sig" * ("bom" in messes))
    return text.getvalue().encode(encoding)


def make(seed):
    """One table: its file's name and content, and the truth about it."""
    rng = random.Random(seed)
    messes = choose_messes(rng, seed)
    columns, rows = make_rows(rng, messes)
    lines, names, merged, told = lay_out(rng, messes, columns, rows)
    start = next(i for i, line in enumerate(lines) if line is columns)
    for i, line in enumerate(lines):
        cells = [written(value, name, messes) for value, name in zip(line, columns)]
        if "padded" in messes:
            cells = [cell + "  " if cell and isinstance(cell, str) and cell != "#DIV/0!" else cell for cell in cells]
        lines[i] = cells + [""] * ("trailing" in messes and i > start and len(line) > 1 and line is not columns)
    name = f"t{seed}.xlsx" if "workbook" in messes else f"t{seed}.csv"
    content = as_workbook(lines, merged) if "workbook" in messes else as_text(lines, messes)
    if "gzip" in messes:
        name, content = name + ".gz", gzip.compress(content)
    if "zip" in messes:
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("in/" + name, content)
        name, content = f"t{seed}.zip", packed.getvalue()
    rows = [[plain(value) for value in row] for row in rows]
    return name, content, {"messes": sorted(messes), "names": names, "rows": rows, "told": told}


def plain(value):
    if value is None or value != value or value == "" or str(value) == "<NA>":
        return None
    if isinstance(value, datetime.date):
        return f"{value:%F}"
    return value.strip() if isinstance(value, str) else float(value)


def read(code):
    """The names and rows that reading code leaves."""
    made = {}
    exec(code, made)
    if "df" in made:
        return list(made["df"].columns), [list(row) for row in made["df"].itertuples(index=False)]
    return list(made["rows"][0]), [list(row.values()) for row in made["rows"]]


def same(got, want):
    return math.isclose(got, want, rel_tol=1e-12) if isinstance(got, float) and isinstance(want, float) else got == want


def fault(name, code, notes, truth):
    """What is wrong with the code and the notes for a table, if anything."""
    names, rows = read(code)
    if names != truth["names"] or len(rows) != len(truth["rows"]):
        return f"{names} and {len(rows)} rows, not {truth['names']} and {len(truth['rows'])}"
    for got, want in zip(rows, truth["rows"]):
        if not all(map(same, map(plain, got), want)):
            return f"the row {got}, not {want}"
    if untold := [fact for fact in truth["told"] if fact not in notes]:
        return f"no note says {untold}"
    if not truth["messes"] and "pandas" in code:
        import pandas

        oracle, ours = pandas.read_csv(name).select_dtypes("number"), pandas.DataFrame(rows, columns=names)
        if not all(oracle[column].equals(ours[column]) for column in oracle if oracle[column].notna().any()):
            return "other numbers than plain pandas"
    return ""


def render(code):
    def cell(value):
        return repr(value) if value and isinstance(value, str) else str(plain(value)).removesuffix(".0")

    try:
        names, rows = read(code)
    except Exception as error:
        return repr(error)
    return " / ".join(["|".join(names)] + ["|".join(map(cell, row)) for row in rows])


def compare(name, code):
    """How the code's table differs from that of plain pandas, in rows, headings or numbers."""
    import pandas

    try:
        oracle = pandas.read_csv(name)
    except ValueError:
        return "no oracle"
    try:
        names, rows = read(code)
    except Exception as error:
        return f"fails: {error!r:.200}"
    if len(rows) != len(oracle):
        return f"rows: {len(rows)}, not {len(oracle)}"
    if names != [title.strip() for title in oracle]:
        return "headings"
    for at, (title, column) in enumerate(oracle.items()):
        ours = [row[at] for row in rows]
        if column.dtype.kind in "iuf":  # a code keeps its leading zeros, and is still that number
            if not all(
                map(
                    same,
                    (plain(float(v)) if isinstance(v, str) and v.strip().isdigit() else plain(v) for v in ours),
                    map(plain, column),
                )
            ):
                return f"numbers: in {title}"
        elif any(type(v) in (int, float) and v == v and not same_digits(v, text) for v, text in zip(ours, column)):
            return f"invented: in {title}"
    return "same"


def same_digits(number, text):
    """Whether a number has just the digits of the text that it was made from."""

    def digits(text):
        return "".join(filter(str.isdigit, text)).strip("0")

    return digits(repr(number).partition("e")[0]) == digits(str(text).lower().partition("e")[0])


def main():
    if sys.argv[1] in ("render", "compare"):
        codes = {name: told["Code"] for name, told in json.load(sys.stdin).items()}
        print(
            json.dumps(
                {name: render(code) if sys.argv[1] == "render" else compare(name, code) for name, code in codes.items()}
            )
        )
        return
    if sys.argv[1] == "make":
        for seed in range(int(sys.argv[2]), int(sys.argv[2]) + int(sys.argv[3])):
            name, content, truth = make(seed)
            with open(name, "wb") as table, open(name + ".truth", "w") as file:
                table.write(content)
                json.dump(truth, file)
        return
    for name, told in json.load(sys.stdin).items():
        with open(name + ".truth") as file:
            truth = json.load(file)
        try:
            wrong = fault(name, told["Code"], told["Notes"], truth)
        except Exception as error:
            wrong = repr(error)
        print(f"{name} {truth['messes']}: {wrong}\n{told['Code']}\n{told['Notes']}" if wrong else "right")


if __name__ == "__main__":
    main()
