"""How Sphinx builds the manual as a site. It needs no network.

uv run --group docs sphinx-build --fail-on-warning docs build/site
"""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

from mtportfolio.version import VERSION

project = "mtportfolio"
release = VERSION
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 4  # Links to headings are spelt as GitHub spells them.
myst_enable_extensions = ["dollarmath"]  # Formulas are written as GitHub takes them too.
myst_fence_as_directive = ["math"]
smartquotes = False  # It would turn the two hyphens of a flag into a dash.

default_role = "code"  # Docstrings put code in single backticks, as Markdown does.
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["formulas.css"]


def _write_formula(writer: HTML5Translator, formula: nodes.math | nodes.math_block) -> None:
    display = "block" if isinstance(formula, nodes.math_block) else "inline"
    mathml = convert(formula.astext(), display=display)
    # As an operator, the logarithm gets some space on each side.
    writer.body.append(mathml.replace("<mi>ln</mi>", "<mo>ln</mo>"))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    """Typeset formulas as MathML, which browsers show without fetching a script."""
    app.add_html_math_renderer("mathml", (_write_formula, None), (_write_formula, None))
