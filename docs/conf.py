"""Sphinx's settings. The source folder is the repository, so that links work both on GitHub and in the site."""

project = "geomops"
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "docs/*.rst"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 4
default_role = "literal"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
