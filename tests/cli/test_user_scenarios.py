"""The user's scenario directories, and `--check` of several scenarios."""

import os
import sys
from pathlib import Path

import pytest
from helpers import assert_refused, run_cli, run_json

import bayescli

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs XDG directories")


def write_scenario(path, prior="20%", answer="9/13"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f'prior = "{prior}"\naccuracy = "90%"\nanswer.posterior = "{answer}"\n')


def get_answer(name):
    return run_cli(f"scenario {name} -q --exact").stdout.strip()


@pytest.fixture(autouse=True)
def set_directories(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    directories = ["first", "", "absent", "~no-such-user", "second"]
    monkeypatch.setenv("BAYESCLI_SCENARIO_PATH", os.pathsep.join(directories))


@linux_only
def test_search_order():
    for directory, prior, expected in (
        ("config/bayescli/scenarios", "10%", "1/2"),
        ("second", "50%", "9/10"),
        ("first", "20%", "9/13"),
    ):
        write_scenario(f"{directory}/spam.toml", prior)
        write_scenario(f"{directory}/dui.toml", prior)
        assert (get_answer("spam"), get_answer("dui")) == (expected, "19/68")
    assert str(bayescli.scenario("spam")["posterior"]) == "9/13"
    assert run_cli("sweep prior=50%,10% --scenario spam -q").stdout.split() == ["0.9", "0.5"]


@linux_only
@pytest.mark.parametrize("value", ["", "."])
def test_empty_or_relative_configuration_directory_is_ignored(value, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", value)
    write_scenario("home/.config/bayescli/scenarios/spam.toml")
    write_scenario("bayescli/scenarios/spam.toml", "50%")
    assert get_answer("spam") == "9/13"


def test_broken_file_affects_only_itself():
    write_scenario("first/spam.toml")
    Path("first/broken.toml").write_bytes(b"\xff\x00 = [")
    Path("first/directory.toml").mkdir()
    titles = {row["name"]: row["title"] for row in run_json("scenario")["scenarios"]}
    assert {"spam", "dui"} <= titles.keys()
    assert "broken" in titles["broken"]
    assert "directory" not in titles
    assert get_answer("spam") == "9/13"
    assert_refused("scenario broken", "broken")
    assert run_cli("scenario --check -q").exit_code == 0


def test_name_without_the_command_gets_a_suggestion_that_runs():
    write_scenario("first/spam.toml")
    suggestion = run_cli("spam -q --exact").stderr.splitlines()[-1]
    assert run_cli(suggestion.removeprefix("Try: bayescli ")).stdout == "9/13\n"


def test_check_takes_files_and_directories():
    write_scenario("course/a.toml")
    write_scenario("b.toml")
    assert_refused("scenario course", "is a directory", "add --check")
    assert run_cli("scenario course b.toml dui --check").exit_code == 0
    write_scenario("course/wrong.toml", answer="1/2")
    Path("course/broken.toml").write_text("prior = ")
    result = run_cli("scenario course b.toml --check --json")
    actual = {Path(row["scenario"]).stem: row["ok"] for row in result.json["checks"]}
    assert actual == {"a": True, "broken": False, "wrong": False, "b": True}
    assert result.exit_code == 1


def test_several_scenarios_or_an_empty_directory_are_refused():
    assert_refused("scenario dui taxi", "add --check")
    assert run_cli("scenario dui taxi --check").exit_code == 0
    Path("empty").mkdir()
    assert_refused("scenario dui empty --check", "holds no .toml file")
