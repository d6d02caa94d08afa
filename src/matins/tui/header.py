"""What stands above and below a page: the tabs, its title, the timer's health, and messages."""

from rich.console import Group, RenderableType
from rich.style import Style
from rich.text import Text
from textual import events
from textual.widget import Widget
from textual.widgets import Static

from matins import clock
from matins.tui import marks
from matins.tui.status import Status
from matins.tui.text import Prose, apart, clipped, put

TABS = ("Jobs", "Runs", "Inbox", "Timeline", "Usage", "Profiles", "Settings", "Review", "Queue")
_ROOMY_COLUMNS = 112


class Header(Widget):
    _shown: tuple[str, Text, Status, int] | None = None

    def show(self, tab: str, title: Text, status: Status, now: int) -> None:
        if (tab, title, status, now) != self._shown:
            self._shown = tab, title, status, now
            self.refresh()

    async def on_click(self, event: events.Click) -> None:
        if tab := event.style.meta.get("tab"):
            await self.run_action(f"app.show_tab('{tab}')")

    def render(self) -> RenderableType:
        if not self._shown:
            return ""
        (tab, title, status, now), width = self._shown, self.size.width
        return Group(
            clipped(_tabs(tab, status, width >= _ROOMY_COLUMNS)), apart(title, _timer(status, now), width - 1)
        )


class Messages(Static):
    _said: tuple[str, str, str] = ("", "", "")

    def show(self, error: str, doing: str, note: str) -> None:
        if (error, doing, note) == self._said:
            return
        self._said = error, doing, note
        parts = [(error, "bold red"), (f"{doing}…", "yellow") if doing else (note, "green")]
        self.update(Group(*(Prose(text[:600], style) for text, style in parts if text)))
        self.display = any(self._said)


def _tabs(current: str, status: Status, is_roomy: bool) -> Text:
    counts = {
        "Inbox": (status.unread.total, "bold red" if status.unread.attention else "bold"),
        "Review": (status.proposals, "bold yellow"),
        "Queue": (sum(status.owing.values()) if is_roomy else 0, "dim"),
    }
    gap, most = (" ", 999) if is_roomy else ("", 99)
    labels = []
    for number, tab in enumerate(TABS, 1):
        label = put(f"{gap}{number}{gap}", "cyan") + put(tab)
        count, style = counts.get(tab, (0, ""))
        if count:
            label += put(f"{gap}({min(count, most)})", style)
        label = put(label.plain + gap, "bold reverse") if tab == current else label + gap
        label.stylize(Style(meta={"tab": tab}))
        labels.append(label)
    return Text("" if is_roomy else " ").join(labels)


def _timer(status: Status, now: int) -> Text:
    health, line = status.health, put(f"▸ {len(status.running)} running  " if status.running else "", "cyan")
    if status.paused_until > now:
        end = f" to {marks.moment(status.paused_until, now)}" if status.paused_until < clock.NEVER else ""
        line += put(f"all paused{end}  ", "yellow")
    if health.problem:
        return line + put("✗ timer: not ticking", "bold red")
    if health.serving or health.kind:
        return line + put(f"✓ timer: {'matins serve' if health.serving else health.kind}", "green")
    return line + put("timer: none" if status.timer_setting == "none" else "timer: idle", "dim")
