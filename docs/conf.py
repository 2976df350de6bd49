"""How Sphinx builds the manual as a site. It needs no network.

uv run --group docs sphinx-build --fail-on-warning docs build/site
"""

from mtportfolio.version import VERSION

project = "mtportfolio"
release = VERSION
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 4  # Links to headings are spelt as GitHub spells them.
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
