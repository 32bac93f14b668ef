"""Parses every `rumex` command line in the docs with the real parser, without running it."""

import re
import shlex
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from markdown_it import MarkdownIt

from rumex_perception.cli.main import build_command
from rumex_perception.errors import RumexError

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "models/starter/README.md"]

SHELL_LANGUAGES = ("", "sh", "bash", "shell", "console")
# The pattern skips comments, and follows a line that ends in a backslash into the next.
COMMAND = re.compile(r"^[^#\n]*?(?<!\S)(?:\S*bin/)?(rumex +(?:\\\n|.)+)", re.MULTILINE)
SHELL_OPERATOR = re.compile(r"[();<>|&]+")
PLACEHOLDER = re.compile(r"[A-Z][A-Z_,]*")


class DocumentedCommand(NamedTuple):
    line: int
    text: str
    inline: bool  # a mention in a sentence, which may leave out required arguments and a last value


def commands_in(markdown):
    for block in MarkdownIt().enable("table").parse(markdown):
        if block.type in ("fence", "code_block") and block.info in SHELL_LANGUAGES:
            first_line = block.map[0] + (2 if block.type == "fence" else 1)
            for match in COMMAND.finditer(block.content):
                line = first_line + block.content.count("\n", 0, match.start())
                yield DocumentedCommand(line, match[1].replace("\\\n", " "), inline=False)
        for span in block.children or ():
            if span.type == "code_inline" and (match := COMMAND.match(span.content)):
                start = block.content.replace("\n", " ").index(span.content)
                line = block.map[0] + 1 + block.content.count("\n", 0, start)
                yield DocumentedCommand(line, match[1], inline=True)


def invocations(text):
    """The arguments of each `rumex` in a shell line, without a synopsis's brackets and dots."""
    lexer = shlex.shlex(re.sub(r"[\[\]]|\.\.\.", "", text), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    for index in (index for index, word in enumerate(words) if word == "rumex"):
        yield list(takewhile(lambda word: not SHELL_OPERATOR.fullmatch(word), words[index + 1 :]))


def parse(command, words, inline):
    while words and not words[0].startswith("-") and hasattr(command, "commands"):
        if words[0] not in command.commands:
            raise typer.BadParameter(f"there is no command '{words[0]}'")
        command, words = command.commands[words[0]], words[1:]
    options = [param for param in command.params if param.param_type_name == "option"]
    takes_value = {name: option for option in options if not option.is_flag for name in option.opts}
    if inline and words and words[-1] in takes_value:
        words = [*words, "VALUE"]
    # A placeholder, as in `--threads N`, is not a value to check. A required option needs one.
    for index in reversed(range(len(words) - 1)):
        option = takes_value.get(words[index])
        if option and not option.required and PLACEHOLDER.fullmatch(words[index + 1]):
            words = words[:index] + words[index + 2 :]
    try:
        command.make_context("rumex", words)
    except typer.Exit:  # --help and --version
        pass
    except typer.BadParameter as error:
        if not (inline and type(error).__name__ == "MissingParameter"):
            raise


def mistakes_in(page, markdown, rumex):
    mistakes = []
    for line, text, inline in commands_in(markdown):
        try:
            for words in invocations(text):
                parse(rumex, words, inline)
        except typer.TyperException as error:
            mistakes.append(f"{page}:{line}: {text}: {error.format_message()}")
        except (RumexError, ValueError) as error:  # a bad --roi, or an unclosed quote
            mistakes.append(f"{page}:{line}: {text}: {error}")
    return mistakes


@pytest.fixture(scope="module")
def rumex():
    return build_command()


@pytest.mark.parametrize("page", [str(page.relative_to(ROOT)) for page in PAGES])
def test_every_documented_command_parses(page, rumex):
    mistakes = mistakes_in(page, (ROOT / page).read_text(), rumex)
    assert not mistakes, "\n".join(mistakes)


def test_many_commands_are_found():
    found = [command for page in PAGES for command in commands_in(page.read_text())]
    assert sum(command.inline for command in found) >= 40
    assert sum(not command.inline for command in found) >= 30


@pytest.mark.parametrize(
    ("markdown", "line", "cause"),
    [
        ("```sh\ncd field\nrumex adopt north --out model\n```", 3, "adopt"),
        ("```sh\nrumex adapt north \\\n  --outt model\n```", 2, "--outt"),
        ("```sh\nrumex models && rumex activate --previus\n```", 2, "--previus"),
        ("```sh\nssh robot rumex doctor --skip kamera  # robot\n```", 2, "kamera"),
        ("Then:\n\n    rumex adapt north\n", 3, "--out"),
        ("    .venv/bin/rumex fetch wieghts\n", 1, "wieghts"),
        ("    rumex benchmark [FIELD...] [--thread N]\n", 1, "--thread"),
        ("    rumex extract north --out frames --count 0\n", 1, "--count"),
        ("    rumex detect north --roi 0,0,2,1\n", 1, "0,0,2,1"),
        ("    rumex activate one two\n", 1, "two"),
        ("First\nrun `rumex doctor\n--backend gpu`.", 2, "gpu"),
        ("| A |\n|---|\n| `rumex train --teachr` |", 3, "--teachr"),
        ("`rumex adapt --steps many` needs no labels.", 1, "--steps"),
        ("See `rumex adopt`.", 1, "adopt"),
    ],
)
def test_a_wrong_command_is_reported_with_its_page_and_line(markdown, line, cause, rumex):
    [mistake] = mistakes_in("page.md", markdown, rumex)
    assert mistake.startswith(f"page.md:{line}: ")
    assert cause in mistake.split(": ", 2)[2]
