import io
import json
import os
import pickle
import pickletools
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import assert_close, estimators, messy

import ogive
from ogive._io import format

DATA = Path(__file__).with_name("saved")
COLUMNS, y = messy()
FRAME = pd.DataFrame(COLUMNS)
SAVED = ogive.dumps(ogive.load(DATA / "greedy-v1.ogive"))


def answers(model, X):
    return np.array([*model.predict(X, return_std=True), *model.predict_interval(X)])


def with_header(change):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(SAVED)) as old, zipfile.ZipFile(out, "w") as new:
        header = json.loads(old.read("model.json"))
        change(header)
        new.writestr("model.json", json.dumps(header))
        new.writestr("arrays.bin", old.read("arrays.bin"))
    return out.getvalue()


@pytest.mark.parametrize("estimator", [ogive.HierarchicalRegressor(), *estimators()], ids=repr)
@pytest.mark.parametrize("seed", range(2))
def test_a_loaded_model_gives_identical_answers(estimator, seed, tmp_path):
    columns, y = messy(60, seed)
    estimator.fit(pd.DataFrame(columns), np.c_[y, y**2] if seed else y)
    ogive.save(estimator, tmp_path / "m.ogive")
    for copy in ogive.load(tmp_path / "m.ogive"), pickle.loads(pickle.dumps(estimator)):
        np.testing.assert_array_equal(answers(copy, FRAME), answers(estimator, FRAME))
        np.testing.assert_array_equal(copy.gradient(FRAME), estimator.gradient(FRAME))
        assert ogive.dumps(copy) == ogive.dumps(estimator)


@pytest.mark.parametrize("estimator", estimators(), ids=repr)
def test_a_pickle_holds_the_saved_form_and_names_nothing_private(estimator):
    data = pickle.dumps(estimator.fit(FRAME, y))
    assert ogive.dumps(estimator) in data
    assert not [a for _, a, _ in pickletools.genops(data) if str(a).startswith("ogive._")]


@pytest.mark.parametrize("path", sorted(DATA.glob("*.ogive")), ids=lambda path: path.stem)
def test_files_of_every_released_version_still_give_their_answers(path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    actual = answers(ogive.load(path), pd.DataFrame(recorded["X"]))
    assert_close(actual, np.array(recorded["answers"]), 1e-8)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions")
def test_saving_over_a_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "m.ogive").touch()
    path.chmod(0o640)
    ogive.save(ogive.loads(SAVED), path)
    assert (path.stat().st_mode & 0o777, path.read_bytes()) == (0o640, SAVED)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(self, data):
        self.write_text("half")
        raise OSError("no space")

    (path := tmp_path / "m.ogive").write_bytes(SAVED)
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        ogive.save(ogive.load(path), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [SAVED]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "truncated, corrupt"),
        (SAVED[:-30], "truncated, corrupt"),
        (pickle.dumps(1), "another kind of file"),
        (SAVED.replace(b"colour", b"colouR"), "corrupt"),
        (with_header(lambda h: h.update(version=3)), "version 3, which is newer"),
        (with_header(lambda h: h.pop("targets")), "'targets' is missing"),
    ],
    ids=["empty", "truncated", "pickle", "changed", "newer", "incomplete"],
)
def test_a_damaged_file_gets_a_clear_error(data, message):
    with pytest.raises(ValueError, match=message):
        ogive.loads(data)


def test_an_oversized_file_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setitem(format.MAX_BYTES, "arrays.bin", 100)
    with pytest.raises(ValueError, match="the limit is 100"):
        ogive.loads(SAVED)


def test_changed_bytes_give_an_error_or_the_same_model():
    rng = np.random.default_rng(0)
    for place in [*range(60), *range(-140, 0), *rng.integers(len(SAVED), size=200)]:
        data = bytearray(SAVED)
        data[place] ^= 1 << rng.integers(8)
        with suppress(ValueError):
            assert ogive.dumps(ogive.loads(bytes(data))) == SAVED


def test_any_changed_header_gives_an_error_or_a_model_that_runs():
    rng, X, n_loaded = np.random.default_rng(0), ogive.loads(SAVED).encode(FRAME[:9]), 0
    values = [
        None,
        -1,
        0,
        1,
        2,
        7,
        2**31,
        10**30,
        0.5,
        float("nan"),
        "sum",
        "box_cox",
        [],
        [0],
        {},
        True,
    ]

    def change(node):
        while True:
            key = (
                list(node)[rng.integers(len(node))]
                if isinstance(node, dict)
                else rng.integers(len(node))
            )
            if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.9):
                node[key] = values[rng.integers(len(values))]
                return
            node = node[key]

    for _ in range(2000):
        try:
            model = ogive.loads(with_header(lambda header: change(header["targets"][0])))
        except ValueError:
            continue
        with np.errstate(all="ignore"):
            assert answers(model, X).shape == (4, 9)
        n_loaded += 1
    assert 100 < n_loaded < 1500
