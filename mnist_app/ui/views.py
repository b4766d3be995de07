"""HTML from the templates in `web/`. Every value is escaped, so a person's text stays text."""

import jinja2

from mnist_app.paths import PACKAGE

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PACKAGE / "web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, /, **values: object) -> str:
    return TEMPLATES.get_template(template).render(values)
