"""The `--live` view, run headless."""

import asyncio
import shlex
from fractions import Fraction as F

import pytest
from helpers import assert_refused, run_cli

from bayescli.case import Variable
from bayescli.cli.live import LiveView
from bayescli.cli.live_session import LiveSession, SliderValue
from bayescli.commands import scenario_files as scenarios
from bayescli.core.probability import EVEN_ODDS
from bayescli.options.values import Inputs, RawInput
from bayescli.rendering.cells import Style


def create_session(name=None, **flags):
    inputs = Inputs(
        {key: RawInput(f"--{key}", value) for key, value in {"live": True, **flags}.items()}
    )
    return LiveSession(scenarios.read_scenario(name).apply_flags(inputs) if name else inputs)


def render_after_actions(session, *actions, size=(80, 24)):
    """Return the screen text after `actions`: key names, or (slider ID, column) clicks."""

    async def run_actions():
        view = LiveView(session, Style())
        async with view.run_test(size=size) as pilot:
            for action in actions:
                if isinstance(action, str):
                    await pilot.press(action)
                else:
                    await pilot.click(f"#{action[0]}", (action[1], 0))
            await pilot.pause()
            await pilot.pause()
            lines = view.screen._compositor.render_strips()
            return "\n".join(line.text for line in lines)

    return asyncio.run(run_actions())


def run_session_command(session):
    return run_cli([*shlex.split(session.to_command_line())[1:], "-q", "--exact"]).value


def test_default_view_fits_small_screen():
    screen = render_after_actions(create_session())
    for fragments in (
        "> Prior",
        "= 27.9%",
        "P(B) = P(positive)",
        "no condition, negative",
        "q quit",
    ):
        assert fragments in screen


def test_keyboard_input():
    session = create_session()
    screen = render_after_actions(
        session,
        "right",
        "down",
        "left",
        "tab",
        *"1 in 10",
        "enter",
        "down",
        "right",
        "down",
        "space",
        "p",
    )
    assert session.to_command_line() == 'bayescli 3% 94% "1 in 10" --results=- --repeat 2'
    assert run_session_command(session) == F(3 * 36, 3 * 36 + 97 * 8100)
    assert "P(condition | 2 negatives) = 0.0137%" in screen
    assert "├─ 3% ─ condition" in screen


def test_mouse_input_and_impossible_values():
    session = create_session()
    assert "is impossible" in render_after_actions(session, ("hit-rate", 28), ("false-alarm", 28))
    assert "= 2%" in render_after_actions(session, ("result", 16))
    assert "Did you mean 95%?" in render_after_actions(session, *"95", "enter")
    assert session.to_command_line() == "bayescli 2% 0% 0% --results=-"


def test_large_window_uses_side_by_side_layout():
    rows = render_after_actions(create_session(draw="fagan"), size=(160, 40)).splitlines()
    assert "> Prior" in rows[0]
    assert rows[0].split()[-3:] == ["Prior", "LR", "Posterior"]
    assert sum("│" in row or "┼" in row for row in rows) >= 24


def test_slider_steps_are_round_at_every_scale():
    def move_slider(text, direction):
        return (
            SliderValue.from_value(Variable.PRIOR, EVEN_ODDS)
            .parse_text(text)
            .move_one_tick(direction)
            .text
        )

    actual = [
        move_slider(*arguments)
        for arguments in (("50%", 1), ("1e-6", 1), ("1/3", -1), ("99.9%", 1), ("1", 1))
    ]
    assert actual == ["55%", "0.0002%", "30%", "99.95%", "1"]


@pytest.mark.parametrize(
    "name", ["carbon-monoxide", "accurate-test", "thousand-coins", "taxi", "librarian"]
)
def test_printed_command_reproduces_scenario(name):
    command = shlex.split(create_session(name).to_command_line())[1:]
    assert (
        run_cli([*command, "--json"]).json["exact"]
        == run_cli(f"scenario {name} --json").json["exact"]
    )


@pytest.mark.parametrize(
    ("flags", "ratio"),
    [
        ({"then": "accuracy=95%"}, F(19)),
        ({"then": ["accuracy=90% results=- test=swab lr=2", "accuracy=80%"]}, F(8, 9)),
        ({"then": ["accuracy=90%", "accuracy=80%"], "rule": "both", "results": "-"}, F(28, 98)),
    ],
)
def test_first_test_from_then_is_applied_once(flags, ratio):
    session, odds = create_session(prior="2%", **flags), ratio / 49
    assert run_session_command(session) == odds / (1 + odds)
    assert f"= {float(100 * odds / (1 + odds)):.3g}%" in render_after_actions(session)


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("--live", ["terminal"]),
        ("scenario dui --live --json", ["json"]),
        ("scenario dice --live", ["compare"]),
        ("2% --lr 3 --live", ["two rates"]),
        ("1%..2% 90% 5% --live", ["range"]),
        ("--live --explain", ["--explain"]),
        ("--live --plot a.png", ["--plot"]),
    ],
)
def test_incompatible_options_are_refused(line, fragments):
    assert_refused(line, *fragments)


def test_command_keeps_the_result_that_a_test_name_needs():
    session = create_session(test="Gram-negative stain", results="+")
    assert run_session_command(session) == F(19, 68)


def test_printed_command_keeps_named_ratios():
    further = [{"lr": {"c": 5}}, {"accuracy": "80%", "negative": True}]
    session = create_session(prior="1/2", accuracy="1/2", lr={"a": 2, "b": 3}, then=further)
    result = run_cli([*shlex.split(session.to_command_line())[1:], "--json"]).json
    assert [step["test"] for step in result["steps"]] == ["", "a", "b", "c", ""]
    assert result["likelihood_ratio"] == 2 * 3 * 5 / 4
