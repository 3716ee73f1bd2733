"""Rewrite api.md from the docstrings: python docs/api.py"""

import inspect
import re
from pathlib import Path

import steadfit
from steadfit.api import fit_columns
from steadfit.datasets import diamonds_path

PAGE = Path(__file__).with_name("api.md")
HEAD = """# API reference

Every name is in `steadfit`. `python docs/api.py` writes this page from the docstrings."""
FIRST = [
    "SpectralRegressor",
    "MMRegressor",
    "SpectralRegressorCV",
    "MetricMOMRegressor",
    "fit",
    "Result",
    "load",
]


def signature(function):
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(bare))


def markdown(docstring):
    """Prose stays prose; numpydoc's sections keep their layout, in a block."""
    prose, *sections = re.split(r"\n(?=\w[\w ]*\n-{3,}\n)", inspect.cleandoc(docstring), maxsplit=1)
    return "\n".join([prose.replace("``", "`"), *(f"```text\n{text}\n```" for text in sections)]).strip()


def entry(name, thing, level="##"):
    parts = [f"{level} {name}"]
    if inspect.isfunction(thing) or hasattr(thing, "fit"):
        parts.append(f"`{name}{signature(thing)}`")
    parts.append(markdown(thing.__doc__))
    if inspect.isclass(thing):
        # The regressors share their methods, which stand once, under the first.
        members = inspect.getmembers(thing, inspect.isfunction) if name == FIRST[0] else vars(thing).items()
        parts += [
            entry(f"{name}.{key}", member, "###")
            for key, member in members
            if key[0] != "_" and member.__doc__ and getattr(member, "__module__", "").startswith("steadfit")
        ]
    return "\n\n".join(parts)


def render():
    names = FIRST + sorted(set(steadfit.__all__) - set(FIRST), key=lambda name: (name[0].isupper(), name))
    things = {name: getattr(steadfit, name) for name in names}
    things |= {"api.fit_columns": fit_columns, "datasets.diamonds_path": diamonds_path}
    return "\n\n".join([HEAD, *(entry(name, thing) for name, thing in things.items())]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
