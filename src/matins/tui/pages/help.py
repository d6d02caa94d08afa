"""The keys of the page that it was opened from, in groups."""

from rich.columns import Columns
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from matins.tui import marks
from matins.tui.actions import ACTIONS, JobPage
from matins.tui.header import TABS
from matins.tui.page import Page, Sheet
from matins.tui.text import put

_GROUPS = ("This page", "The job", "Moving", "Everywhere")
_MOVES = ("back", "close", "step_tab", "turn_page")


class Help(Sheet):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._groups: dict[str, dict[str, list[str]]] = {name: {} for name in _GROUPS}
        self._groups["Everywhere"]["go to a page"] = [f"1-{len(TABS)}"]
        for node, binding, _, _ in page.active_bindings.values():
            if node is page.app:
                group = "Everywhere"
            elif node is not page or binding.action.startswith(_MOVES):
                group = "Moving"
            else:
                group = "The job" if isinstance(page, JobPage) and binding.action in ACTIONS else "This page"
            if binding.description not in TABS:
                self._groups[group].setdefault(binding.description, []).append(
                    page.app.get_key_display(binding)
                )

    def heading(self) -> Text:
        return put("Keys", "bold") + put("  ^ is Ctrl", "dim")

    def text(self) -> list[RenderableType]:
        statuses = ("ok", "failed", "skipped", "running", "waiting")
        legend = put("  ").join(marks.outcomes([status]) + put(f" {status}") for status in statuses)
        return [Columns([_listed(*group) for group in self._groups.items() if group[1]], (1, 3)), "", legend]


def _listed(title: str, keys: dict[str, list[str]]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", style="bold cyan")
    table.add_row("", put(title, "bold underline"))
    for label, names in keys.items():
        table.add_row(put(" ".join(names)), put(label))
    return table
