import pickle
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from ogive import InfeasibleError, Space

UNIT = dict.fromkeys("abc", (0, 1))


def design(columns, constraints=(), n=20):
    return pd.DataFrame(Space(columns, constraints).design(n))


def test_a_design_is_a_latin_hypercube_in_each_kind_of_column():
    runs = design(
        {
            "speed": (1000, 3000),
            "rate": (1e-4, 1, "log"),
            "stages": range(2, 12, 2),
            "seal": ["lip", "gland"],
            "bore": [1.5, 4, 2.5, 10],
            "on": [False, True],
            "day": (date(2024, 1, 1), date(2024, 2, 1)),
            "age": 28,
        }
    )
    assert sorted((runs.speed - 1000) // 100) == list(range(20))
    assert sorted((np.log10(runs.rate) + 4) // 0.2) == list(range(20))
    assert runs.stages.value_counts().to_dict() == dict.fromkeys([2, 4, 6, 8, 10], 4)
    assert runs.seal.value_counts().to_dict() == {"lip": 10, "gland": 10}
    assert runs.bore.value_counts().to_dict() == dict.fromkeys([1.5, 2.5, 4, 10], 5)
    assert runs.day.between(datetime(2024, 1, 1), datetime(2024, 2, 1)).all()
    assert (runs.stages.dtype, runs.on.dtype, set(runs.age)) == (np.int64, bool, {28})


def test_a_mixture_adds_up_and_is_spread_out():
    runs = design(UNIT, ["a + b + c == 1", "a <= 2 * b"])
    assert np.allclose(runs.sum(axis=1), 1, atol=1e-12)
    assert (runs.a <= 2 * runs.b + 1e-9).all()
    assert pdist(runs).min() > 0.1


@pytest.mark.parametrize("constraint", ["0.999 <= a + b + c <= 1", "a + b + c <= 0.01"])
def test_a_thin_or_tiny_part_of_the_ranges_is_filled(constraint):
    runs = design(UNIT, constraint)
    assert runs.eval(constraint).all()
    assert (runs.max() > 0.7 * runs.sum(axis=1).max()).all()


def test_whole_numbers_can_add_up():
    runs = design({name: range(101) for name in "abcd"}, "a + b + c + d == 100")
    assert set(runs.sum(axis=1)) == {100}
    assert not runs.duplicated().any()


def test_general_constraints_hold():
    columns = {"flow rate": (0, 2), "b": (0, 2), "seal": ["lip", "gland"], "k": range(4)}
    constraints = ["`flow rate` * b <= 1", "seal == 'lip' or b < 1", "k > 0", lambda r: r["k"] != 2]
    runs = design(columns, constraints)
    assert (runs["flow rate"] * runs.b <= 1).all()
    assert runs.b[runs.seal == "gland"].max() < 1 < runs.b.max()
    assert set(runs.k) == {1, 3}


def test_runs_repeat_only_once_the_space_is_used_up():
    columns = {"a": range(3), "b": ["x", "y"]}
    assert not design(columns, n=6).duplicated().any()
    assert set(design(columns, n=12).value_counts()) == {2}


def test_a_seed_fixes_the_design_and_a_space_pickles():
    space = Space(UNIT, "a + b <= 1")
    assert space.design(5) == pickle.loads(pickle.dumps(space)).design(5) != space.design(5, 1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((3, 1), "runs from 3 down to 1"),
        ((0, 1, "log"), "is logarithmic"),
        ((0, np.inf), "finite"),
        (("lip", "gland"), "list of choices"),
        ((1, 2, 3), "list of choices"),
        ([], "no values"),
        (range(3, 1), "no values"),
        (["a", "a"], "twice"),
        (np.nan, "finite"),
        (None, "must be a range"),
    ],
)
def test_a_wrong_column_is_named(given, message):
    with pytest.raises((ValueError, TypeError), match=f"column 'x' .*{message}"):
        Space({"x": given})


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("a + d <= 1", "names 'd'"),
        ("a + b = 1", "cannot be read"),
        ("a + b", "compares nothing"),
        ("a * b == 0.5", "not linear"),
        ("seal == 'lipp'", "'lipp', which is not a category of 'seal'"),
        ("seal + 1 <= 2", "cannot be computed"),
        ("a.real <= 1", "may have only"),
        ("print(a) <= 1", "may have only"),
        ("sqrt(a, b) <= 1", "may have only"),
        ("a + b >= 3", "where a is 0 to 1, b is 0 to 1"),
    ],
)
def test_a_wrong_constraint_is_quoted(constraint, message):
    with pytest.raises(ValueError, match=message) as error:
        Space(UNIT | {"seal": ["lip", "gland"]}, [constraint])
    assert repr(constraint) in str(error.value)


def test_a_contradiction_names_only_the_constraints_at_fault():
    with pytest.raises(
        InfeasibleError, match=r"'a \+ b <= 0.5' together with .*'a >= 0.6'"
    ) as error:
        Space(UNIT, ["c <= 0.9", "a + b <= 0.5", "a >= 0.6"])
    assert "c <=" not in str(error.value)
    with pytest.raises(InfeasibleError, match=r"'a \* b > 2'"):
        design(UNIT, ["c * c <= 0.9", "a * b > 2"])
    with pytest.raises(InfeasibleError, match=r"'2 \* k == 3'"):
        design({"k": range(4)}, "2 * k == 3")
    with pytest.raises(TypeError, match="True or False"):
        design(UNIT, lambda run: run["a"] - 1)


def test_constraints_joined_by_and_are_taken_one_by_one():
    runs = design(UNIT | {"s": ["p", "q"]}, "a + b + c == 1 and a > b and s == 'q'")
    assert np.allclose(runs.a + runs.b + runs.c, 1)
    assert ((runs.a > runs.b) & (runs.s == "q")).all()


@pytest.mark.parametrize("more", [[], ["a + b + c == 1"]])
def test_either_side_of_an_or_may_set_a_range_to_a_value(more):
    runs = design(UNIT | {"s": ["p", "q"]}, ["s == 'p' or a == 0.1", *more])
    assert (runs.s == "q").sum() > 4
    assert set(runs.a[runs.s == "q"]) == {0.1}
    runs = design(UNIT, ["a == 0 or b == 0", *more])
    assert min((runs.a > 0).sum(), (runs.b > 0).sum()) > 4
    assert not (runs.a * runs.b).any()
    with pytest.raises(ValueError, match="equality of ranges inside"):
        Space(UNIT, ["a == b or c > 0.5", *more])


def test_a_category_that_looks_like_a_number_may_be_written_as_one():
    assert set(design({"grade": ["-1", "2", "3"]}, "grade != -1 and 2 != grade").grade) == {"3"}
    with pytest.raises(ValueError, match="'4', which is not a category of 'grade'"):
        Space({"grade": ["2", "3"]}, "grade != 4")


def test_a_range_of_dates_gives_whole_days():
    days = design({"day": (date(2024, 1, 1), date(2024, 2, 1))}).day
    assert (days == days.dt.normalize()).all()


def test_a_formula_may_name_a_column_that_is_one_of_pythons_keywords():
    space = Space({"yield": (0, 1), "lambda": (0, 1)}, constraints=["yield + lambda <= 0.5"])
    assert all(run["yield"] + run["lambda"] <= 0.5 + 1e-9 for run in space.design(5))
