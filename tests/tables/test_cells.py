import numpy as np
import pytest

from ogive._tables import numerals
from ogive._tables.cells import Cells

DAY = 19753  # 31 January 2024


def infer(*cells, **options):
    return Cells({0: cells}, **options).infer(0, "t")


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "1.25D+02": 125,
        "1.25d2": 125,
        "-.1250-100": -1.25e-101,
        "(2.5)": -2.5,
        "2.5-": -2.5,
        "1 234,5": 1234.5,
        "\uff11\uff12.\uff15": 12.5,
        "12%": 0.12,
        "TRUE": 1,
    }.items(),
)
def test_numbers(text, value):
    assert infer(text).values.tolist() == [value]


@pytest.mark.parametrize(
    ("text", "days"),
    {
        **dict.fromkeys(["2024-01-31", "2024/1/31", "2024.01.31", "2024-W05-3"], DAY),
        **dict.fromkeys(["31/01/2024", "1/31/2024", "31.1.2024", "31.01.24", "31/01/24"], DAY),
        **dict.fromkeys(["31 Jan 2024", "31-Jan-24", "31JAN2024", "Wed, January 31st, 2024"], DAY),
        **dict.fromkeys(["2024-01", "01/2024", "Jan 2024", "2024Q1", "Q1 2024"], DAY - 30),
        **dict.fromkeys(["2024-01-31T18:00Z", "2024-01-31 20:00+02:00"], DAY + 0.75),
        **dict.fromkeys(["2024-01-31 18:00:00 UTC", "2024-01-31 6:00 PM"], DAY + 0.75),
        **dict.fromkeys(["1/31/2024 6:00:00 pm", "31.01.2024 13:00 -0500"], DAY + 0.75),
        **dict.fromkeys(["Jan-24", "2024 Jan", "2024-01-01/2024-01-07"], DAY - 30),
        "Wed Jan 31 18:00:00 2024": DAY + 0.75,
        "1970-01-01": 0,
        "01.02.2024": DAY + 1,
    }.items(),
)
def test_dates(text, days):
    field = infer(text)
    assert (field.column.dated, field.values.tolist()) == (True, [days])


@pytest.mark.parametrize(
    ("text", "hours"),
    {
        **dict.fromkeys(["1:30", "01:30:00", "1:30 AM", "90:00.0", "PT1H30M"], 1.5),
        **dict.fromkeys(["1h 30m", "90 min", "1.5 hours", "5400 s"], 1.5),
        **dict.fromkeys(["36:00:00", "1 day, 12:00:00", "1 days 12:00:00", "P1DT12H"], 36),
        **dict.fromkeys(["-1 days +23:00:00", "-1:00", "-1h"], -1),
        "12:00 am": 0,
        "12:00 PM": 12,
    }.items(),
)
def test_durations_and_times_of_day(text, hours):
    field = infer(text)
    assert field.column.duration
    assert field.values == pytest.approx([hours / 24])


@pytest.mark.parametrize(
    "text", ["007", "1D2", "0.5-100", "1.2.10", "May", "5 m", "3D", "P", "10²"]
)
def test_what_only_looks_like_a_value_is_text(text):
    assert infer(text).column.categories == ()


def test_day_and_month_are_never_guessed():
    cells = "01/02/2024", "03/02/2024"
    with pytest.raises(ValueError, match="row 0, could be 2024-02-01 or 2024-01-02"):
        infer(*cells)
    assert infer(*cells, date_order="mdy").values[0] == DAY - 29
    settled = infer(*cells, "13/02/2024")
    assert settled.values[0] == Cells({0: cells}).read(0, settled.column).values[0] == DAY + 1


@pytest.mark.parametrize(
    "cells",
    [
        ("13/01/2024", "14/01/2024", "01/15/2024"),
        ("2024-02-27", "2024-02-28", "2024-02-30"),
        ("1:02:10", "1:01:00", "59:30"),
        ("1.5", "2.5", "3,5"),
    ],
)
def test_a_column_keeps_to_one_notation(cells):
    with pytest.raises(ValueError, match=f"all written alike, but row 2 has '{cells[2]}'"):
        infer(*cells)


@pytest.mark.parametrize("mark", numerals.MARKS)
def test_the_quick_reading_of_plain_numbers_agrees_with_the_full_one(mark):
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("0123456789.,-+eE "), k % 7)) for k in range(5000)]
    quick = {cell: numerals.plain_numbers([cell], mark) for cell in cells}
    read = {cell: values[0] for cell, values in quick.items() if values is not None}
    assert len(read) > 500
    assert read == {cell: numerals.number(cell, mark) for cell in read}
