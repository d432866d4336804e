"""Self-contained HTML pages, rendered from templates that extend base.html."""

import math
from functools import cache
from typing import Any

import jinja2

from lazygraph.support.wording import counted


def render(package: str, template: str, /, **context: Any) -> str:
    """Render `template`, an .html file beside the modules of `package`. Every value is escaped."""
    return _environment(package).get_template(template).render(context)


def number(value: float | None, digits: int = 3) -> str:
    """`value` for a reader, to `digits` significant figures; whole parts are never rounded away.

    >>> number(-0.012345), number(12345.6), number(float("nan"))
    ('−0.0123', '12,346', '–')
    """
    if value is None or math.isnan(value):
        return "–"
    large = 10 ** (digits - 1) <= abs(value) < 1e15
    return (f"{value:,.0f}" if large else f"{value + 0:.{digits}g}").replace("-", "−")


def fixed(value: float | None, places: int = 0) -> str:
    """`value` with `places` decimals, for a column whose digits line up.

    >>> fixed(-1234.56, 1), fixed(-0.001, 1), fixed(None)
    ('−1,234.6', '0.0', '–')
    """
    return "–" if value is None or math.isnan(value) else f"{value:z,.{places}f}".replace("-", "−")


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(name, ".") for name in (package, "lazygraph.plots")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, fixed=fixed, counted=counted)
    return environment
