"""Sphinx's settings, for `make docs`."""

project = html_title = "facesim"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "tools.build_site"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "examples/*.ipynb"]
exclude_patterns = [".*", "build", "outputs", "facesim"]
myst_heading_anchors = 3
nb_execution_mode = "off"
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
html_theme = "furo"
html_show_search_summary = False  # a browser will not fetch them from disk
html_show_copyright = html_copy_source = smartquotes = False
html_static_path = html_css_files = ["site.css"]
