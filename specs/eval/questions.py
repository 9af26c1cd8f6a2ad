"""Writes the evaluation's files, and questions.json. It runs in the data profile.

Each answer comes from the clean records, before they are written in the untidy way of real files.
"""

from __future__ import annotations

import calendar
import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import openpyxl

Question = dict[str, object]


def number(file: str, prompt: str, answer: float) -> Question:
    """A question whose answer is a number."""
    return {"file": file, "prompt": f"{prompt} Give only the number.", "number": round(answer, 2)}


def winner(file: str, prompt: str, scores: Counter[str]) -> Question:
    """A question whose answer is the name with the highest score."""
    (best, most), (_, second) = scores.most_common(2)
    if most == second:
        raise ValueError(f"two answers tie in {file}")
    return {
        "file": file,
        "prompt": f"{prompt} Give only that one.",
        "word": best,
        "rivals": sorted(set(scores) - {best}),
    }


def export(pick: random.Random) -> Question:
    """A title, semicolons, decimal commas, a row of totals and Windows-1252."""
    sales = [(pick.choice(["Köln", "Zürich", "Malmö"]), pick.randrange(500, 250_000)) for _ in range(120)]

    def money(cents: int) -> str:
        return f"{cents // 100:,}".replace(",", ".") + f",{cents % 100:02}"

    rows = [f"R-{100 + i};{branch};{money(cents)}" for i, (branch, cents) in enumerate(sales)]
    total = sum(cents for _, cents in sales)
    lines = ["Invoices, first half", "", "Invoice;Branch;Amount", *rows, f"Total;;{money(total)}"]
    Path("invoices.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    return number("invoices.csv", "What is the sum of all invoices, to two decimals?", total / 100)


def spellings(pick: random.Random) -> Question:
    """One value in several spellings, of which the first rows show only one."""
    cities = [pick.choice(["Leeds", "York", "Hull", "Bath"]) for _ in range(300)]
    forms = [str, str.upper, str.lower, " {} ".format]
    rows = [f"{i},{pick.choice(forms)(city) if i > 60 else city}" for i, city in enumerate(cities)]
    Path("members.csv").write_text("\n".join(["member,city", *rows]))
    return number("members.csv", "The cities were typed by hand. How many members live in York?", cities.count("York"))


def dates(pick: random.Random) -> Question:
    """Dates with the day first, and readings that are missing."""
    days = [date(2023, 1, 1) + timedelta(days=i) for i in range(365)]
    rain = {day: pick.randrange(0, 200) for day in days if pick.random() > 0.05}
    rows = [f"{day:%d/%m/%Y},{rain[day] / 10 if day in rain else 'n/a'}" for day in days]
    Path("rain.csv").write_text("\n".join(["Date,Rain (mm)", *rows]))
    months = Counter[str]()
    for day, tenths in rain.items():
        months[calendar.month_name[day.month]] += tenths
    return winner("rain.csv", "Which month, by its English name, had the most rain in total?", months)


def join(pick: random.Random) -> Question:
    """Three tables to join."""
    artists = ["Alder", "Birch", "Cedar", "Hazel", "Larch", "Rowan"]
    albums = [pick.randrange(len(artists)) for _ in range(25)]
    sales = [(pick.randrange(len(albums)), pick.choice([1, 1, 2, 40])) for _ in range(400)]
    with closing(sqlite3.connect("music.db")) as db, db:
        db.execute("CREATE TABLE artist (id INTEGER PRIMARY KEY, name TEXT)")
        db.execute("CREATE TABLE album (id INTEGER PRIMARY KEY, artist_id INTEGER REFERENCES artist)")
        db.execute("CREATE TABLE sale (album_id INTEGER REFERENCES album, copies INTEGER)")
        db.executemany("INSERT INTO artist VALUES (?, ?)", enumerate(artists))
        db.executemany("INSERT INTO album VALUES (?, ?)", enumerate(albums))
        db.executemany("INSERT INTO sale VALUES (?, ?)", sales)
    sold = Counter[str]()
    for album, copies in sales:
        sold[artists[albums[album]]] += copies
    return winner("music.db", "Which artist sold the most copies?", sold)


def codes(pick: random.Random) -> Question:
    """A code whose meaning has to be looked up."""
    labels = ["new", "paid", "packed", "shipped", "delivered", "lost in transit", "RETURNED_BY_BUYER"]
    orders = [pick.randrange(len(labels)) for _ in range(500)]
    with closing(sqlite3.connect("shop.db")) as db, db:
        db.execute("CREATE TABLE state (code INTEGER PRIMARY KEY, label TEXT)")
        db.execute("CREATE TABLE purchase (id INTEGER PRIMARY KEY, state INTEGER REFERENCES state)")
        db.executemany("INSERT INTO state VALUES (?, ?)", enumerate(labels))
        db.executemany("INSERT INTO purchase VALUES (?, ?)", enumerate(orders))
    return number("shop.db", "How many purchases were sent back?", orders.count(len(labels) - 1))


def workbook(pick: random.Random) -> Question:
    """Two sheets, one with a title and a row of totals."""
    prices = {item: pick.randrange(2, 60) for item in ["Bolt", "Hinge", "Latch", "Screw", "Washer"]}
    orders = [(pick.choice(list(prices)), pick.randrange(1, 30)) for _ in range(80)]
    sheets: dict[str, list[tuple[object, ...]]] = {
        "Orders": [("Orders for March",), (), ("Item", "Units"), *orders, ("Total", sum(n for _, n in orders))],
        "Prices": [("Item", "Price"), *prices.items()],
    }
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("orders.xlsx")
    return number("orders.xlsx", "What are all the orders worth?", sum(prices[item] * n for item, n in orders))


def nested(pick: random.Random) -> Question:
    """JSON lines with nested lists, which some records lack."""
    carts = [[pick.randrange(1, 9) for _ in range(pick.randrange(4))] for _ in range(150)]
    records = [{"cart": i, **({"items": [{"qty": n} for n in cart]} if cart else {})} for i, cart in enumerate(carts)]
    Path("carts.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return number("carts.jsonl", "What is the total quantity over all carts?", sum(map(sum, carts)))


def log(pick: random.Random) -> Question:
    """Lines of a log, with others between them."""
    paths = ["/basket", "/login", "/search", "/profile"]
    requests = [(pick.choice(paths), pick.choice([200] * 6 + [404, 500, 503])) for _ in range(600)]
    lines = [
        f'10:{i // 60:02}:{i % 60:02} "GET {path}" status={status} bytes={pick.choice([500, 503, 2048])}'
        + "\n  retrying the cache" * (i % 50 == 49)
        for i, (path, status) in enumerate(requests)
    ]
    Path("server.log").write_text("\n".join(lines))
    return number("server.log", "How many requests had a 5xx status?", sum(status >= 500 for _, status in requests))


MAKERS = [export, spellings, dates, join, codes, workbook, nested, log]
Path("questions.json").write_text(json.dumps([{"name": f.__name__, **f(random.Random(f.__name__))} for f in MAKERS]))
