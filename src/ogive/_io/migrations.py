"""Bringing the header of a model saved by an earlier release up to the present format."""

from typing import Any

Header = dict[str, Any]


def migrate(header: Header) -> None:
    """Change a header in place, one version at a time."""
    for step in STEPS[int(header["version"]) - 1 :]:
        step(header)


def _from_version_1(header: Header) -> None:
    renamed = {"bend": "box_cox", "gap": "is_missing"}
    for target in header["targets"]:
        for graph in target["basis"], *(member["graph"] for member in target["members"]):
            for layer in graph["layers"]:
                layer[0] = renamed.get(layer[0], layer[0])


STEPS = [_from_version_1]
