import tomllib
from fractions import Fraction as F

import pytest
from helpers import (
    DUI_TOML,
    ROOT,
    assert_matches,
    assert_refused,
    run_cli,
    run_csv,
    run_json,
    write_file,
)

from bayescli.rendering.cells import FORMATS

PUBLISHED_ANSWERS = {
    "dui": "19/68",
    "carbon-monoxide": "9989001/9990400",
    "covid": "11/12",
    "covid-retest": "1089/1189",
    "taxi": "12/29",
    "librarian": "1/6",
    "accurate-test": "99/100",
    "thousand-coins": "1024/2023",
    "mammography": "10/109",
    "intrusion-alerts": "70000/119999",
    "monty-hall": "1/3 2/3 0",
    "dice": "4/9 1/3 2/9",
    "market-maker": "7/10 3/10",
    "extravert": "12/17 1",
    "garden-party": "3/10",
    "cookies": "3/5 2/5",
    "burglary": "592242590/2084100239",
    "euro-coin": "47/84",
    "ct-ratings": "4",
    "coffee": "0..1",
    "two-children": "1/3 1/2",
    "two-dice": "7/10 true",
    "rare-illness": "9/19",
    "common-illness": "21/22",
    "kidney-stones": "634983/762700 6231/8000",
}
BUNDLED_NAMES = {path.stem for path in (ROOT / "scenarios").glob("*.toml")}


@pytest.mark.parametrize(("name", "answer"), PUBLISHED_ANSWERS.items())
def test_textbook_answers(name, answer):
    assert run_cli(f"scenario {name} -q --exact").stdout.split() == answer.split()


def test_every_bundled_scenario_is_listed_and_checks():
    assert {*PUBLISHED_ANSWERS, "santa-clara", "differential", "dna-match"} <= BUNDLED_NAMES
    assert {row["name"] for row in run_cli("scenario --json").json["scenarios"]} == BUNDLED_NAMES
    checked = run_cli("scenario --check --json")
    assert checked.exit_code == 0
    assert {row["scenario"] for row in checked.json["checks"]} == BUNDLED_NAMES


def test_shown_scenario_runs_from_file_and_stdin():
    toml = run_cli("scenario dui --show").stdout
    assert run_cli(f"scenario {write_file('mine.toml', toml)} -q --exact").stdout == "19/68\n"
    assert run_cli("scenario - -q --exact", stdin=toml).stdout == "19/68\n"


@pytest.mark.parametrize(
    ("stated", "exit_code"),
    [
        *((text, 0) for text in ['"19/68"', "0.28", "0.279", '"27.9%"', '"28%"', '"19:49"']),
        *((text, 1) for text in ['"7/25"', "0.280", "0.27", '"27.8%"', "0"]),
    ],
)
def test_check_rounds_decimals_and_compares_fractions_exactly(stated, exit_code):
    write_file("s.toml", f"{DUI_TOML}[answer]\nposterior = {stated}\n")
    assert run_cli("scenario s.toml --check").exit_code == exit_code


def test_invalid_options_are_refused():
    assert_refused("scenario dwi", "dui")
    assert_refused("scenario no/such.toml", "no/such.toml")
    assert_refused("scenario dui --show --prior 5%", "--prior", "--show")
    assert_refused("scenario dui --check --prior 5%", "--prior", "--check")
    assert_refused("scenario --prior 5%", "needs a scenario")
    assert_refused("scenario - --prior -", "standard input")
    assert_refused(f"scenario {write_file('s.toml', DUI_TOML)} --check", "[answer]")
    assert_refused(f"scenario {write_file('s.toml', DUI_TOML + '[answer]')} --check", "[answer]")
    write_file("s.toml", DUI_TOML + "[answer]\npostrior = 1")
    assert_refused("scenario s.toml --check", "postrior", "posterior")


@pytest.mark.parametrize("name", PUBLISHED_ANSWERS)
def test_key_added_to_a_shown_file_is_at_the_top_level(name):
    assert tomllib.loads(run_cli(f"scenario {name} --show").stdout + "added = 1\n")["added"] == 1


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/fixtures/format_1").iterdir()), ids=lambda path: path.stem
)
def test_file_of_format_1_keeps_its_answer(path):
    """The fixtures are the scenarios as first released. Do not edit them."""
    assert (
        run_cli(["scenario", str(path), "-q", "--exact"]).stdout.split()
        == PUBLISHED_ANSWERS[path.stem].split()
    )
    assert (
        run_cli(["scenario", str(path), "--check"]).exit_code
        == run_cli(["scenario", str(path)]).exit_code
        == 0
    )


@pytest.mark.parametrize(
    ("inputs", "answer", "exit_code"),
    [
        ("lr = 3", 'evidence = "null"', 0),
        ("lr = 3", 'evidence = "inf"', 1),
        ("lr = 3", 'evidence = "1/2"', 1),
        ("lr = 3", 'odds = "null"', 1),
        ("lr = 3", 'odds = "inf"', 1),
        ("sens = 1\nfpr = 0", 'odds = "inf"', 0),
        ("sens = 1\nfpr = 0", 'odds = "null"', 1),
        ("sens = 1\nfpr = 0", "odds = 5", 1),
        ("lr = 3", 'exact = "3/7"', 0),
        ("lr = 3", 'exact = "3/8"', 1),
        ("lr = 3", 'odds = "0.7"', 0),  # 0.75 may be rounded either way
        ("lr = 3", 'odds = "0.8"', 0),
        ("lr = 3", 'odds = "0.74"', 1),
        ("lr = 3", 'odds = "0.76"', 1),
        ("lr = 3", "log10_odds = -0.125", 0),
        ("lr = 3", "log10_odds = -0.124", 1),
        ("lr = 0.4", "log10_odds = -1", 0),
        ("lr = 0.4001", "log10_odds = -1", 1),
        ("lr = 3", 'steps = [{ result = "ratio" }]', 0),
        ("lr = 3", 'steps = [{ result = "positive" }]', 1),
        ("lr = 3", "steps = [{ step = 1 }, { step = 2 }]", 2),
        ("lr = 3", "steps = 1", 2),
        ("lr = 3", "odds = [1]", 2),
        ("lr = 3", "odds = { value = 1 }", 2),
        ('lr = "1..4"', 'bounds = ["1/5", "1/2"]', 0),
        ('lr = "1..4"', 'bounds = ["1/5", "1/3"]', 1),
    ],
)
def test_check_by_value_type(inputs, answer, exit_code):
    write_file("a.toml", f'prior = "1/5"\n{inputs}\n[answer]\n{answer}\n')
    assert run_cli("scenario a.toml --check").exit_code == exit_code


def test_check_gives_a_verdict_for_each_value():
    write_file("a.toml", 'prior = "1/5"\nlr = 3\nanswer.odds = "3/4"\nanswer.posterior = "3/4"\n')
    assert run_cli("scenario a.toml --check -q").stdout.split() == ["ok", "WRONG"]


def test_check_tells_apart_names_that_differ_in_case():
    inputs = 'command = "compare"\nnames = ["a", "A"]\nlikelihoods = ["1/2", "1/4"]\n'
    write_file("a.toml", f'{inputs}answer.posterior = {{ a = "2/3", A = "1/3" }}\n')
    assert run_cli("scenario a.toml --check").exit_code == 0


def test_list_json_and_csv_output():
    paths = sorted((ROOT / "scenarios").glob("*.toml"), key=lambda path: path.stem)
    files = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}
    expected = [
        {"name": name, "command": file.get("command", "posterior"), "title": file["title"]}
        for name, file in files.items()
    ]
    assert_matches(run_json("scenario"), {"scenarios": expected})
    assert_matches(run_csv("scenario"), expected)


def test_scenario_has_the_keys_of_its_command():
    assert_matches(run_json("scenario taxi"), {"posterior": F(12, 12 + 17), "evidence": F(29, 100)})


@pytest.mark.parametrize(("stated", "ok"), [("13.07%", True), ("13.08%", False)])
def test_check_json_and_csv_output(stated, ok):
    inputs = 'prior = "3%"\nhit-rate = "80%"\nfalse-alarm = "11%"\n'
    write_file("a.toml", f'{inputs}answer.odds = "240/1067"\nanswer.evidence = "{stated}"\n')
    rows = [
        {"scenario": "a.toml", "key": "odds", "computed": F(240, 1067), "ok": True},
        {"scenario": "a.toml", "key": "evidence", "computed": F(1307, 10_000), "ok": ok},
    ]
    result = run_cli("scenario a.toml --check --json")
    assert result.exit_code == (0 if ok else 1)
    assert_matches(result.json, {"ok": ok, "checks": rows})
    assert_matches(result.json["checks"], [{"stated": "240/1067"}, {"stated": stated}])
    assert_matches(run_csv("scenario a.toml --check"), [rows[0], rows[1] | {"stated": stated}])


@pytest.mark.parametrize("name", run_cli("scenario -q").stdout.split())
def test_every_scenario_in_every_format(name):
    assert_refused(f"scenario {name} --format toml --exact", "--exact")
    for output_format in (name for name in FORMATS if name != "toml"):
        rounded, exact = (
            run_cli(f"scenario {name} --format {output_format} {flag}") for flag in ("", "--exact")
        )
        is_too_long = name == "santa-clara"
        assert (rounded.exit_code, exact.exit_code, rounded.stderr) == (0, 2 * is_too_long, "")
        assert "/" in exact.stdout or name in ("coffee", "ct-ratings") or is_too_long  # 0..1, and 4
