"""What holds for every command."""

import os
import shlex
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest
from support.bags import texture, write_rosbag2
from support.capped import with_files_up_to
from support.models import write_spot_model

from rumex_perception.cli.main import build_command
from rumex_perception.console import console

# Stops at the first frame, when the drafts and the unpacked bag exist.
PAUSING = """
import os, time
from rumex_perception.cli.main import main
from rumex_perception.detector import Detector
looks = Detector.both_looks
Detector.both_looks = lambda *given: (os.write(1, b"working\\n"), time.sleep(1), looks(*given))[-1]
main()
"""


def leaf_commands(group, words=("rumex",)):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaf_commands(command, (*words, name))
        else:
            yield [*words, name], command


def test_every_command_has_an_example_that_parses():
    commands = list(leaf_commands(build_command()))
    assert len(commands) >= 16
    for words, command in commands:
        example = shlex.split(command.epilog.removeprefix("Example: "))
        assert example[: len(words)] == words
        command.make_context(words[-1], example[len(words) :])


def test_version_and_short_help(rumex):
    assert rumex("--version").stdout == f"rumex {version('rumex_perception')}\n"
    text = rumex("-h").stdout
    places = [text.index(word) for word in ("In the field", " detect ", "Research", " compare ")]
    assert places == sorted(places)
    assert "Example: rumex fetch weights" in rumex("fetch", "weights", "-h").stdout


def test_the_list_of_commands_loads_no_heavy_library(rumex):
    imports = rumex("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    packages = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in packages
    assert not packages & {"numpy", "pydantic", "rich.console", "rumex_training"}
    assert "No such command 'detcet'" in rumex("detcet", "drive", status=2).stderr


def test_messages_spell_out_escape_codes():
    with console.capture() as captured:
        console.print("é\x1b]0;title\x07\x9b2J")
    assert captured.get() == "é\\x1b]0;title\\x07\\x9b2J\n"


@pytest.fixture
def folder(tmp_path):
    write_spot_model(tmp_path / "model")
    write_rosbag2(tmp_path / "bag", {"/camera": ("rgb8", [texture(0)] * 9)}, compression="file")
    (tmp_path / "tmp").mkdir()
    return tmp_path


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_stays_after_termination_or_after_the_next_run(rumex, folder, number):
    words = "detect", "bag", "--model", "model", "--json", "out/a.jsonl", "--draw", "out/drawn"
    options = {"cwd": folder, "env": os.environ | {"TMPDIR": str(folder / "tmp")}}
    resume_state = folder / "out" / ".meadow.unfinished"
    resume_state.mkdir(parents=True)

    def leftovers():
        return [*folder.glob("tmp/rumex-*"), *folder.glob("out/.unfinished-*")]

    command = [sys.executable, "-c", PAUSING, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        assert process.stdout.readline() == b"working\n"
        count = len(leftovers())
        process.send_signal(number)
    assert count == 3
    if number == signal.SIGKILL:
        assert len(leftovers()) == 3
        rumex(*words, **options)
    assert not leftovers()
    assert resume_state.is_dir()


def test_a_full_disk_is_named(rumex, folder):
    words = "detect", "bag", "--model", "model", "--json", "found.jsonl"
    error = rumex(*words, cwd=folder, preexec_fn=with_files_up_to(9000), status=2).stderr
    assert "no room for bag/bag.mcap.zstd, unpacked as" in error
    write_rosbag2(folder / "plain", {"/camera": ("rgb8", [texture(0)] * 99)})
    words = "detect", "plain", *words[2:], "--draw", "drawn"
    error = rumex(*words, cwd=folder, preexec_fn=with_files_up_to(20_000), status=2).stderr
    assert "found.jsonl: File too large" in error
    assert not (folder / "found.jsonl").exists()
