"""The report's templates. Everything put into them is escaped."""

from functools import cache

import jinja2

from wellscreen.dose_response.rows import counted
from wellscreen.report import labels


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wellscreen.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": labels.number, "counted": counted}
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "ensure_ascii": False,
        "allow_nan": False,
    }
    return environment


def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)
