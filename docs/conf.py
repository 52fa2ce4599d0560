"""The manual as a site: sphinx-build -W docs build/site. It needs the docs extra."""

import re
import shutil
import tempfile
from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

import ogive

project, release = "ogive", ogive.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["examples"]

html_theme = "furo"
html_title = f"ogive {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = html_copy_source = False
html_math_renderer = "mathml"

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 3

smartquotes = False  # in a docstring, "auto" is code
default_role = "py:obj"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries = False

# An example runs in its own folder and may write files there, so the gallery reads a copy.
_copy = tempfile.TemporaryDirectory()
shutil.copytree(Path(__file__).parent / "examples", _copy.name, dirs_exist_ok=True)
sphinx_gallery_conf = {
    "examples_dirs": _copy.name,
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
}


def link_examples(app, name, source):
    """A link to an example's script leads to its page in the gallery."""
    source[0] = re.sub(r"\(((?:\.\./)?)examples/(\w+)\.py\)", r"(\1gallery/\2.rst)", source[0])


def link_pages(app, what, name, obj, options, lines):
    """A docstring names a page by its file."""
    lines[:] = [re.sub(r"docs/([\w-]+)\.md", r":doc:`/\1`", line) for line in lines]


def write_mathml(writer, node):
    """Browsers draw MathML themselves, whereas Sphinx's default needs the network."""
    is_block = isinstance(node, nodes.math_block)
    mathml = tex2mathml(node.astext(), as_block=is_block)
    writer.body.append(f'<div class="math">{mathml}</div>' if is_block else mathml)
    raise nodes.SkipNode


def setup(app):
    app.connect("source-read", link_examples)
    app.connect("autodoc-process-docstring", link_pages)
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
