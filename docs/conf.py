"""The manual as a site: ``sphinx-build -W docs docs/_build``."""

import re

project = "symgeo"
html_title = "symgeo"
html_theme = "furo"
html_show_copyright = False
exclude_patterns = ["_build"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.mathjax", "sphinx.ext.napoleon"]
# In these forms, the words in an array's shape do not become links.
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_default_options = {
    "members": True,
    "inherited-members": "Manifold,Formula,Distribution,Expr,ValueError,tuple,object",
}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
mathjax4_config = {"output": {"displayOverflow": "linebreak"}}


def escape_mathematics(app, what, name, item, options, lines):
    """In a docstring, | and * are mathematics, except in code."""
    code = False
    for i, line in enumerate(lines):
        code = line.lstrip().startswith(">>>") or (code and bool(line.strip()))
        if not code:
            lines[i] = re.sub(r"(`+[^`]*`+)|([|*])", lambda m: m[1] or "\\" + m[2], line)


def setup(app):
    app.connect("autodoc-process-docstring", escape_mathematics, priority=400)  # Before napoleon.
