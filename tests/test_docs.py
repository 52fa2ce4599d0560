import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ogive
from ogive._cli import main

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs/examples"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run(script, folder):
    return subprocess.check_output([sys.executable, script], cwd=folder, text=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs(page, folder):
    (folder / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    assert subprocess.run([sys.executable, "page.py"], check=False).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_run_and_its_links_lead_somewhere(page, folder):
    for line in "".join(blocks(page, "sh")).splitlines():
        assert not line.startswith("ogive ") or main(shlex.split(line, comments=True)[1:]) == 0
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists()


def test_every_public_name_is_in_the_api_page():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in ogive.__all__ if getattr(ogive, name) and name not in text] == []


def test_the_example_table_is_the_generated_one():
    pd.testing.assert_frame_equal(
        pd.read_csv(EXAMPLES / "pump.csv"), pd.DataFrame(ogive.datasets.make_pump())
    )


def test_the_surrogate_example(folder):
    assert (
        75
        < float(
            re.search(r"efficiency ([\d.]+)%", run(EXAMPLES / "optimise_surrogate.py", folder))[1]
        )
        < 80
    )


def test_the_messy_table_example(folder):
    assert re.search(r'"outlier_lines": \[\s*44\s*\]', run(EXAMPLES / "messy_table.py", folder))
    assert (folder / "report.html").exists()


def test_the_many_fits_example(folder):
    assert "199 fitted, with median noise 0.2" in run(EXAMPLES / "many_fits.py", folder)


def test_the_calibration_example(folder):
    found = re.findall(
        r"= (\S+) \+- (\S+), and truly (\S+)", run(EXAMPLES / "calibration.py", folder)
    )
    assert len(found) == 3
    for value, std, truth in (map(float, own) for own in found):
        assert abs(value - truth) < 3 * std < 0.05
