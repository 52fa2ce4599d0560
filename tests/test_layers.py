import ast
import re
from pathlib import Path

import ogive

PACKAGE = Path(ogive.__file__).parent
PAGE = Path(__file__).parents[1] / "docs/architecture.md"


def depths():
    """For each module, the line of its layer in the architecture page's diagram."""
    diagram = re.search(r"```text\n(.*?)```", PAGE.read_text("utf-8"), re.S)[1]
    layers = re.split(r"\n(?=\w)", diagram)
    return {name: k for k, layer in enumerate(layers) for name in re.findall(r"\w+", layer[12:])}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield from [node.module] if node.module else (alias.name for alias in node.names)


def test_each_module_is_in_the_diagram_and_imports_nothing_above_it():
    depth = depths()
    modules = [path for path in PACKAGE.glob("*.py") if not path.stem.startswith("__")]
    assert [path.stem for path in modules if path.stem not in depth] == []
    pairs = [(path.stem, other) for path in modules for other in imported(path)]
    assert [(own, other) for own, other in pairs if depth[other] < depth[own]] == []
