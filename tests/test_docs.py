import re
import runpy

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from run_pages import DOCS, PAGES, agrees, run

import ogive

ROOT, EXAMPLES = DOCS.parent, DOCS / "examples"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def output_of(folder, capfd):
    def output(script):
        plt.switch_backend("Agg")
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        plt.close("all")
        return capfd.readouterr().out

    return output


@each_page
def test_a_pages_examples_give_the_output_and_the_pictures_that_it_shows(page, folder):
    for example, printed in run(page):
        shown = example["shown"]
        assert shown is None or agrees(shown, printed), (
            f"The page shows\n{shown}but its code prints\n{printed}"
            f"If that is right, run: python docs/run_pages.py {page.relative_to(ROOT)}"
        )
    pictures = {path.rpartition("/")[2] for path, _ in links(page) if "figures/" in path}
    assert pictures == {picture.name for picture in folder.glob("*.png")}


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("row 5: 0.52 and  81.0\n", True),
        ("row 5: 0.53 and 80.0\n", False),
        ("row 5: 0.50 and 83.0\n", False),
        ("row 5: -0.50 and 80.0\n", False),
        ("row 6: 0.50 and 80.0\n", False),
        ("row 5: 0.50 or 80.0\n", False),
        ("row 5: 0.50 and nan\n", False),
        ("", False),
    ],
)
def test_shown_output_may_differ_only_by_a_fits_rounding(printed, expected):
    assert agrees("row 5: 0.50 and 80.0\n", printed) == expected


@each_page
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_and_the_site_list_every_page():
    in_readme = {ROOT / path for path, _ in links(ROOT / "README.md")}
    trees = "".join(blocks(DOCS / "index.md", "{toctree}"))
    in_site = {DOCS / f"{name}.md" for name in re.findall(r"([\w/-]+)>?$", trees, re.M)}
    assert set(DOCS.glob("*.md")) - in_readme == {DOCS / "index.md"}
    assert set(PAGES) - in_site == {ROOT / "README.md", DOCS / "index.md"}


def test_ci_runs_the_readmes_test_command_in_a_virtual_environment():
    (block,) = (block for block in blocks(ROOT / "README.md", "sh") if "pytest" in block)
    environment, commands = block.splitlines()
    script = ROOT / ".ci/run"
    assert environment == "python3 -m venv .venv && . .venv/bin/activate"
    if not script.exists():
        pytest.skip("a source distribution has no .ci")
    assert set(commands.split(" && ")) <= set(script.read_text("utf-8").splitlines())


def test_every_public_name_has_its_docstring_and_an_example_in_the_reference():
    pages = list(DOCS.glob("reference/*.md"))
    directives = "".join(block for page in pages for block in blocks(page, "{eval-rst}"))
    code = "".join(block for page in pages for block in blocks(page, "python"))
    modules = ("datasets", "greedy", "plots", "__version__")
    names = [*ogive.__all__, "OptunaSampler", *ogive.plots.__all__]
    for module in ogive.datasets, ogive.greedy:
        own = vars(module).items()
        names += [k for k, v in own if getattr(v, "__module__", "") == module.__name__]
    names = [name for name in names if name not in modules and not name.startswith("_")]
    assert [
        name for name in names if not re.search(rf":: [\w.]*\b{name}\b", directives, re.M)
    ] == []
    assert [name for name in names if not re.search(rf"\b{name}\b", code)] == []


def test_the_example_table_is_the_generated_one():
    pd.testing.assert_frame_equal(
        pd.read_csv(EXAMPLES / "pump.csv"), pd.DataFrame(ogive.datasets.make_pump())
    )


def test_the_surrogate_example(output_of):
    found = re.search(r"efficiency ([\d.]+)%", output_of("optimise_surrogate.py"))
    assert 75 < float(found[1]) < 80


def test_the_messy_table_example(output_of, folder):
    assert "lines left out: [44]" in output_of("messy_table.py")
    assert (folder / "report.html").exists()


def test_the_many_fits_example(output_of):
    assert "49 fitted, with median noise 0.2" in output_of("many_fits.py")


def test_the_calibration_example(output_of):
    found = re.findall(r"= (\S+) \+- (\S+), and truly (\S+)", output_of("calibration.py"))
    assert len(found) == 3
    for value, std, truth in (map(float, own) for own in found):
        assert abs(value - truth) < 3 * std < 0.05
