import json
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from ogive._cli import main
from ogive._cli.arguments import parser
from ogive._cli.column_roles import read_data
from ogive._cli.table import Table


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Returns its output, or its error if it should fail."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert bool(status) == fails, err
        assert not fails or err.count("\n") == 1
        return err if fails else out

    return run


@pytest.fixture
def table(tmp_path):
    """Reads text, bytes or a path as `ogive fit` would. Returns the Table and the arguments."""

    def table(content, *flags):
        path = tmp_path / "t.csv" if isinstance(content, str | bytes) else content
        if path is not content:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        target = ["--target", "y"] * ("--target" not in flags)
        args = parser().parse_args(["fit", str(path), *flags, *target])
        return Table(args, args.target), args

    return table


@pytest.fixture
def read(table):
    """The inputs and target that would be fitted, as size, kind and y unless they are `named`."""

    def read(content, *flags, named=False):
        data = read_data(*table(content, *flags))[0]
        frame = pd.DataFrame({field.column.name: field.values for field in data.X.fields})
        frame["y"] = data.Y[:, 0]
        return frame if named else frame.set_axis(["size", "kind", "y"], axis=1)

    return read


@pytest.fixture
def fit_columns(run):
    """Writes columns to t.csv and fits y quickly. Returns the JSON, or the error."""

    def fit(columns, *flags, folds=3, command="fit", fails=False):
        pd.DataFrame(columns).to_csv("t.csv", index=False)
        target = ["--target", "y"] * ("--target" not in flags)
        effort = ["--effort", "fast"] * ("--estimator" not in flags)
        out = run(
            command, "t.csv", *flags, *target, *effort, "--folds", folds, "--json", fails=fails
        )
        return out if fails else json.loads(out)

    return fit


@pytest.fixture
def page():
    """Reads an HTML file. Returns its text, and the description of each image."""

    def page(path="t.html"):
        texts, attributes, parser = [], [], HTMLParser()
        parser.handle_starttag = lambda _, own: attributes.extend(own)
        parser.handle_data = texts.append
        parser.feed(Path(path).read_text("utf-8").partition("</style>")[2])
        return " ".join(texts).strip(), [value for name, value in attributes if name == "alt"]

    return page
