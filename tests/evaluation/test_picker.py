import asyncio
import contextlib
import io
import json
import os
import pty
import subprocess
import sys

import pytest

from discovery import CapabilityDescriptor
from discovery.cli.picker import Choices, Picker


def drive(engine, *keys):
    """The choice, with the list and the preview as they stood before the last key."""

    async def run():
        app = Picker(Choices(engine))
        async with app.run_test() as pilot:
            await pilot.press(*keys[:-1])
            await pilot.pause()
            listed = [str(option.prompt).split() for option in app.query_one("OptionList").options]
            preview = str(app.query_one("#preview").content)
            await pilot.press(keys[-1])
        return app.return_value, listed, preview

    return asyncio.run(run())


def test_typing_filters_and_enter_chooses(engine):
    chosen, listed, preview = drive(engine, *"weat", "enter")

    assert chosen.id == "tool:sky/get_weather"
    assert listed == [["get_weather", "sky"]]
    assert "Forecast rain" in preview


def test_the_arrows_move_the_preview_and_escape_chooses_nothing(engine):
    chosen, listed, preview = drive(engine, "down", "escape")

    assert (chosen, len(listed)) == (None, 6)
    assert "Pack light." in preview


def test_enter_chooses_nothing_from_an_empty_list(engine):
    assert drive(engine, *"zzq", "enter") == (None, [], "Nothing matches.")


def test_markup_in_a_skill_stays_text(make_engine):
    skill = CapabilityDescriptor(kind="skill", name="[red]x[/]", description="[/nope]", content="\x1b[2J[@click=quit]")

    _, listed, preview = drive(make_engine([skill]), "enter")

    assert listed[0][0] == "[red]x[/]"
    assert preview.endswith("[/nope]\n\n [2J[@click=quit]")


def test_a_person_can_pick_a_skill_that_is_hidden_from_the_model(make_engine, write_skill, tmp_path):
    write_skill(tmp_path, "deploy", "Ship it.", "Push the button.", **{"disable-model-invocation": True})
    write_skill(tmp_path, "deploy-mac", "Ship it.", metadata={"openclaw": {"requires": {"bins": ["no-such-program"]}}})
    choices = Choices(make_engine([tmp_path]))

    (found,) = choices.matching("dep")

    assert "Push the button." in choices.text(found)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_without_a_terminal_it_lists_the_matches(cli, example, options):
    out = cli("pick", "flaky", "--from", example, *options).out

    assert (json.loads(out)[0]["id"] if options else out.split("\t")[0]) == "skill:fix-flaky-test"


def test_on_a_terminal_a_quick_choice_goes_alone_down_the_pipe(example):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "discovery", "pick", "--from", example]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True) as process:
        os.close(terminal)
        with io.FileIO(screen, "r+") as user, contextlib.suppress(OSError):  # Raised when the command ends.
            drawn = b""
            while b"found" not in drawn:
                drawn += user.read(4096)
            user.write(b"flaky\r")
            user.readall()

        assert process.stdout.read().startswith('<skill_content name="fix-flaky-test">')
