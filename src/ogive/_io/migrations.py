"""Bringing the header of a model saved by an earlier release up to the present format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive._analysis.support import Support
from ogive._util.typing import Array

Header = dict[str, Any]
ReadArray = Callable[[Header, int], Array]  # from its entry and number of dimensions


def migrate(header: Header, read: ReadArray) -> None:
    """Change a header in place, one version at a time. Changed arrays replace their entries."""
    for step in STEPS[int(header["version"]) - 1 :]:
        step(header, read)


def _from_version_1(header: Header, read: ReadArray) -> None:
    renamed = {"bend": "box_cox", "gap": "is_missing"}
    header |= {"reading": [], "reached": [], "support": vars(Support.everywhere())}
    for column in header["columns"]:
        column.update(duration=False, notation=None, pooled=True, missing_codes=[], whole=False)
    for target in header["targets"]:
        for graph in target["basis"], *(member["graph"] for member in target["members"]):
            for layer in graph["layers"]:
                layer[0] = renamed.get(layer[0], layer[0])
        # It keeps its limits, wherever the inputs are: the distance beyond the data is always zero.
        basis = target["basis"]
        basis["outputs"].append(1 + basis["n_inputs"] + sum(layer[2] for layer in basis["layers"]))
        basis["layers"].append(["identity", [0], 1, 0.0])
        basis["weights"] = np.append(read(basis["weights"], 1), 0.0)
        target["limits"] = [*target["limits"], target.pop("margin"), 0.0]
        target |= {"disagreement": 1.0, "misfit": 0.0, "tail": None, "suspects": np.empty(0)}
        target |= {"effect_shifts": [], "link": None, "bounds": [None, None]}
        target |= {"monotone": None, "interpolant": None, "explained": None}
        target["noise"] |= {"rare": None, "variation": None, "family": None}
        for member in target["members"]:
            # Its stored draws from the posterior serve as a factor of low rank.
            draws = read(member.pop("directions"), 2).astype(float)
            member["factor"] = draws / max(len(draws), 1) ** 0.5
            member["evidence"] = member["evidence"] or None  # version 1 wrote 0 for no evidence


STEPS = [_from_version_1]
