"""What commands return."""

from __future__ import annotations

import functools
import html
import json
from typing import TYPE_CHECKING, Any

from ._command import Invocation
from .inputs import Document, FilePath, write_whole

if TYPE_CHECKING:
    import pandas


def _data_frame(rows: list[dict[str, Any]]) -> pandas.DataFrame:
    import pandas  # It takes longer to import than most commands take to run.

    return pandas.DataFrame(rows)


class Result:
    """Has every figure of its command's `--json` as an attribute. A list of records is a DataFrame."""

    def __init__(self, figures: dict[str, Any]) -> None:
        self.figures = figures
        """The same as plain dicts and lists."""

    def __getattr__(self, name: str) -> Any:
        figures = vars(self).get("figures", {})
        if name not in figures:
            raise AttributeError(f"this result has no figure {name!r}; it has {', '.join(figures)}")
        value = figures[name]
        is_table = isinstance(value, list) and value and isinstance(value[0], dict)
        return _data_frame(value) if is_table else value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.figures]

    def __repr__(self) -> str:
        plain = [f"{name}={value!r}" for name, value in self.figures.items() if not isinstance(value, (list, dict))]
        return f"<{type(self).__name__} {', '.join(plain)}>"


class Report(Result):
    """A result with a page, which a notebook shows."""

    def __init__(self, figures: dict[str, Any], page: str | None) -> None:
        super().__init__(figures)
        self._page = page

    def page(self) -> str:
        """The HTML that `--report` writes."""
        return self._page or ""

    def save_page(self, path: FilePath, *, force: bool = False) -> None:
        """Only `force` replaces a file with other content."""
        write_whole(path, self.page().encode(), force)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 640px; border: 0"
        return f'<iframe title="Dovetail\'s report" style="{style}" srcdoc="{html.escape(self.page())}"></iframe>'


class Run(Report, Document):
    """A predicted or measured timeline. It also stands in for its own workload or machine."""

    def __init__(self, figures: dict[str, Any], content: bytes) -> None:
        super().__init__(figures, None)
        self.content = content

    @functools.cached_property
    def commands(self) -> pandas.DataFrame:
        """A row for each command, with the columns of a saved run."""
        return _data_frame(json.loads(self.content)["commands"])

    def page(self) -> str:
        if self._page is None:
            with Invocation("explain", {}) as call:
                page = call.add_output("report", "page.html")
                call.run([call.argument_for(self, "run")], may_fail=True)
                self._page = page.read_text(encoding="utf-8")
        return self._page
