"""The full-screen picker."""

import os
import sys
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Footer, Input, OptionList, Static

from discovery.capability import CapabilityDescriptor, name_key
from discovery.cli.catalog import printable
from discovery.engine import Engine
from discovery.skills.prompts import skill_content

_LISTED = 200
_PREVIEW_CHARACTERS = 8000


class Choices:
    """What a person may pick. That includes a skill that is only hidden from the model."""

    def __init__(self, engine: Engine, kind: str | None = None) -> None:
        self._engine, self._kind = engine, kind
        engine.catalog.mask(kind, None)  # Refuses an unknown kind.
        usable = [
            each
            for each in engine.capabilities.values()
            if kind in (None, each.kind)
            and (each.id in engine.catalog or (each.kind == "skill" and not engine.scope.unmet(each)))
        ]
        usable.sort(key=lambda each: (each.kind != "skill", each.name.casefold()))
        self._rows = [
            (each, name_key(each.name), " ".join((each.id, badge(each), each.description, *each.tags)).casefold())
            for each in usable
        ]

    def matching(self, text: str) -> list[CapabilityDescriptor]:
        """Those whose name has the text, then those described with all its words, then those that it means."""
        key, words = name_key(text), text.casefold().split()
        named = sorted((row for row in self._rows if key in row[1]), key=lambda row: not row[1].startswith(key))
        described = [row for row in self._rows if all(word in row[2] for word in words)]
        found = [row[0] for row in named + described]
        if words[1:] or not found:  # Half a word has no meaning to search by.
            found += [hit.capability for hit in self._engine.ranker.rank(text, 0, kind=self._kind).needed]
        return list({each.id: each for each in found}.values())

    def text(self, chosen: CapabilityDescriptor) -> str:
        """A skill's instructions, with its folder and files, or a tool's schema."""
        return skill_content(chosen) if chosen.kind == "skill" else self._engine.load(chosen.id).rstrip()


def badge(capability: CapabilityDescriptor) -> str:
    """Where a capability comes from, in a word."""
    return capability.server or capability.source or capability.kind


def choose(choices: Choices, text: str) -> CapabilityDescriptor | None:
    """Run the picker on stderr's terminal, so that stdout may be a pipe."""
    out = sys.stdout.fileno()
    saved = os.dup(out)
    os.dup2(sys.stderr.fileno(), out)  # Textual draws on stderr, but asks stdout for the size.
    try:
        return Picker(choices, text).run()
    finally:
        os.dup2(saved, out)
        os.close(saved)


class Picker(App[CapabilityDescriptor]):
    """A filter, a list and a preview. `run` gives the choice, or None if the user leaves."""

    ENABLE_COMMAND_PALETTE = False
    CSS = """
    OptionList { width: 2fr; height: 100%; text-wrap: nowrap; text-overflow: ellipsis; }
    VerticalScroll { width: 3fr; padding: 1 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,ctrl+p", "move(-1)", "Up", priority=True),
        Binding("down,ctrl+n", "move(1)", "Down", priority=True),
        Binding("pageup", "scroll(-1)", show=False, priority=True),
        Binding("pagedown", "scroll(1)", "Scroll the preview", priority=True),
        Binding("escape", "quit", "Leave", priority=True),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, choices: Choices, text: str = "") -> None:
        super().__init__()
        self._choices = choices
        self._listed: list[CapabilityDescriptor] = []
        self._input = Input(text, placeholder="Type a name or what you need. Enter prints it.", select_on_focus=False)
        self._list = OptionList()
        self._preview = Static(id="preview")
        self._pane = VerticalScroll(self._preview)
        self._list.can_focus = self._pane.can_focus = False

    def compose(self) -> ComposeResult:
        yield self._input
        yield Horizontal(self._list, self._pane)
        yield Footer()

    def on_mount(self) -> None:
        self._filter()

    def on_input_changed(self) -> None:
        self._filter()

    def on_option_list_option_highlighted(self) -> None:
        if chosen := self._current():
            skill = chosen.kind == "skill"
            body = f"{chosen.description}\n\n{chosen.content or ''}" if skill else self._choices.text(chosen)
            lines = body[:_PREVIEW_CHARACTERS].expandtabs(4).splitlines()
            self._preview.update(
                Text.assemble((printable(chosen.id), "bold"), "\n\n", "\n".join(map(printable, lines)))
            )
            self._pane.scroll_home(animate=False)

    def action_move(self, step: int) -> None:
        if self._listed:
            self._list.highlighted = ((self._list.highlighted or 0) + step) % len(self._listed)

    def action_scroll(self, pages: int) -> None:
        self._pane.scroll_relative(y=pages * (self._pane.size.height - 2), animate=False)

    def on_input_submitted(self) -> None:
        if chosen := self._current():
            self.exit(chosen)

    def _current(self) -> CapabilityDescriptor | None:
        return self._listed[self._list.highlighted or 0] if self._listed else None

    def _filter(self) -> None:
        found = self._choices.matching(self._input.value)
        self._listed = found[:_LISTED]
        self._list.set_options(
            Text.assemble(printable(each.name), " ", (f" {printable(badge(each))} ", "reverse dim"))
            for each in self._listed
        )
        self._list.border_title = f"{len(self._listed)} of {len(found):,}" if found[_LISTED:] else f"{len(found)} found"
        self._list.highlighted = 0 if found else None
        if not found:
            self._preview.update("Nothing matches.")
