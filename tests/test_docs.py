"""The manual and the `--help` texts say only what the product understands."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import rl_hw_opt
from rl_hw_opt.cli.main import COMMANDS, parser, run
from tests.manual import PAGES, PROGRAMS, ROOT, calls, code_lines

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def parse(words):
    """Fails as the command would on a wrong flag, type or missing argument."""
    program, name, *arguments = words
    if name in ("--help", "--version"):
        return {}
    assert name in PROGRAMS[program], words
    if COMMANDS[name].raw or "--help" in arguments:
        return {}
    return parser(resolve_name(COMMANDS[name].target)).make_context(name, arguments).params


@each_page
def test_each_command_of_the_manual_parses(page):
    for words in calls(code_lines(page), PROGRAMS):
        parse(words)
        if words[1] == "train" and "-f" in words:
            file = words[words.index("-f") + 1]
            if re.fullmatch(r"[a-z0-9-]+|tuned_examples/.*", file):
                assert (ROOT / "tuned_examples" / Path(file).name).with_suffix(".yaml").exists()


@each_page
def test_each_link_and_benchmark_exists(page):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", text):
        assert (page.parent / link).exists(), link
    for script in re.findall(r"\bbenchmarks/\w+\.py", text):
        assert (ROOT / script).exists(), script
    for _, script, *arguments in calls(code_lines(page), ("python", ".venv/bin/python")):
        if script.startswith("benchmarks/"):
            source = (ROOT / script).read_text(encoding="utf-8")
            for flag in re.findall(r"(?<!\S)--([a-z][a-z-]*)", " ".join(arguments)):
                assert flag in source or flag.replace("-", "_") in source, (script, flag)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_that_parses(name, capsys):
    assert run("rl-hw-opt", COMMANDS, [name, "--help"]) == 0
    examples = re.sub(r"\\\n\s*", "", capsys.readouterr().out.partition("Example")[2])
    assert f"rl-hw-opt {name}" in examples or f"rllib {name}" in examples
    for words in calls(map(str.strip, examples.split("\n")), PROGRAMS):
        parse(words)


def test_a_wrong_example_would_be_caught():
    for line in ("design mac --widht 8 --out x", "design mac --width eight --out x", "verify"):
        with pytest.raises(Exception, match=r"No such option|valid integer|Missing"):
            parse(["rl-hw-opt", *line.split()])


def test_the_api_page_lists_exactly_the_public_names():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    listed = [name for cell in cells for name in re.findall(r"(?:^|, )`(\w+)", cell)]
    assert sorted(listed) == rl_hw_opt.__all__
    assert all(callable(getattr(rl_hw_opt, name)) for name in listed)


def test_the_examples_of_the_api_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    assert (tmp_path / "mul6" / "report.html").exists()
