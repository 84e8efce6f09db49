"""Text diagrams from `--draw`."""

import re
from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import assert_refused, get_svg_labels, run_cli
from hypothesis import given, settings
from hypothesis import strategies as st


def count_icons(output, glyphs="●○▲·"):
    """Return the count of each of `glyphs` in the grid rows of `output`, at 40 columns."""
    rows = [row for row in output.splitlines() if row and set(row) <= set(glyphs + " ")]
    return ["".join(rows).count(glyph) for glyph in glyphs]


def test_icons_match_the_frequencies():
    line = "2% 95% 5% --draw grid"
    assert count_icons(run_cli(line, columns=40).stdout) == [19, 49, 1, 931]
    assert count_icons(run_cli(line, columns=40, encoding="ascii").stdout, "#o^.") == [
        19,
        49,
        1,
        931,
    ]
    assert count_icons(run_cli("scenario dui", columns=40).stdout) == [19, 49, 0, 0]


def test_several_results_are_drawn_as_one_piece_of_evidence():
    output = run_cli("50% 80% 40% --results ++ --draw grid --population 100", columns=40).stdout
    assert count_icons(output) == [32, 8, 18, 42]


@settings(max_examples=30)
@given(*[st.fractions(0, 1, max_denominator=50)] * 2, st.integers(1, 1000))
def test_icon_counts_sum_to_population_and_are_within_one(prior, hit_rate, population):
    line = f"{prior} {hit_rate} 0.3 --negative --draw grid --population {population}"
    if prior == hit_rate == 1:
        return
    counts = count_icons(run_cli(line, columns=40).stdout)
    shares = [
        prior * (1 - hit_rate),
        (1 - prior) * F(7, 10),
        prior * hit_rate,
        (1 - prior) * F(3, 10),
    ]
    assert sum(counts) == population
    assert all(
        abs(count - share * population) < 1 for count, share in zip(counts, shares, strict=True)
    )


def test_group_smaller_than_an_icon_is_named_and_magnified():
    output = run_cli("2% 95% 5% --draw grid --population 100", columns=40).text
    assert "condition, negative: fewer than 1 (too few to draw)" in output
    assert "▲" not in output
    result = run_cli("'1 in 5 million' 1 1e-6 --draw grid --population 5e7", columns=40)
    assert "each icon stands for 50,000" in result.text
    assert count_icons(result.stdout) == [10, 50, 0, 1000]


def test_dui_fits_a_screen_with_its_grid():
    assert len(run_cli("scenario dui").stdout.splitlines()) < 24
    assert "●" not in run_cli("scenario dui --draw none").stdout


def test_tree():
    figures = re.findall(r"[0-9,%]+", run_cli("2% 95% 5% --draw tree").stdout.split("\n\n")[-1])
    assert " ".join(figures) == "1,000 2% 20 95% 19 5% 1 98% 980 5% 49 95% 931"


def test_nomogram_marks_the_three_values():
    rows = [row for row in run_cli("1% --lr 99 --draw fagan").stdout.splitlines() if "●" in row]
    assert "1% ●" in rows[0]
    assert "● 99" in rows[1]
    assert rows[2].endswith("● 50%")


@pytest.mark.parametrize("case", ["0 1 0.5", "1 1 0", "50% 90% 0", "1% 99% 1% --repeat 9000"])
def test_diagrams_of_extreme_values(case):
    result = run_cli(f"{case} --explain --draw grid,tree,fagan --plot a.svg", encoding="ascii")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "\\u" not in result.stdout


def test_label_cannot_close_markdown_fence():
    output = run_cli("2% 95% 5% --draw tree --hypothesis '````' --format markdown").stdout
    assert output.endswith("\n`````\n")


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("--tp 41 --fp 17 --fn 9 --tn 133", {200, 50, 150, 41, 9, 17, 133}),
        ("--tp 41 --fp 17 --fn 9 --tn 133 --population 600", {600, 123, 27, 51, 399}),
        ("--tp 40 --fp 15 --fn 10 --tn 135 --prior 30%", {100, 24, 6, 7, 63}),
        ("--tp 0 --fp 17 --fn 0 --tn 133", {150, 17, 133}),
        ("--tp 41 --fp 0 --fn 9 --tn 0", {50, 41, 9}),
    ],
)
def test_table_tree(flags, sizes):
    without_tree = run_cli(f"table {flags.removesuffix(' --population 600')}").stdout
    tree = run_cli(f"table {flags} --draw tree").stdout.removeprefix(without_tree)
    assert sizes <= set(map(int, re.findall(r"(?<![\d.])\d+(?![\d.%])", tree)))


@pytest.mark.parametrize("counts", ["--tp 0 --fp 7 --fn 0 --tn 9", "--tp 7 --fp 0 --fn 9 --tn 0"])
def test_table_tree_at_prior_needs_both_rates(counts):
    assert run_cli(f"table {counts} --prior 3% --draw tree").exit_code == 2


@pytest.mark.parametrize("tp", [0, 41])
def test_table_nomogram(tp):
    line = f"table --tp {tp} --fp 17 --fn 9 --tn 133"
    assert len(run_cli(f"{line} --draw fagan").stdout) > len(run_cli(line).stdout)


def test_compare_tree_and_bars():
    output = run_cli("scenario cookies --draw tree --draw bars").text
    assert (
        "50% ─ first │ ├─ 75% ─ vanilla: joint 37.5%, posterior 60% │ └─ 25% ─ anything" in output
    )
    assert "second before ██████████·········· 50% after ████████············ 40%" in output
    assert run_cli("scenario cookies --plot a.svg").exit_code == 0
    assert ">75%<" in Path("a.svg").read_text()
    assert_refused("scenario cookies --draw fagan", "bars or tree")


def test_compare_tree_keeps_observation_label():
    line = "compare --likelihoods 3/4,1/4 --draw tree"
    assert "75% ─ unseen: joint" in run_cli(f"{line} --observation unseen").text
    assert "75% ─ what was seen: joint" in run_cli(line).text


def test_nomogram_has_round_ticks_and_a_line_per_result():
    assert {"2", "5", "10", "0.1", "20%", "5%"} <= get_svg_labels("10% 90% 20% --draw fagan")
    output = run_cli("10% 90% 20% --draw fagan").text
    assert "* positive: 10% becomes 33.3% (likelihood ratio 4.5)" in output
    assert "· negative: 10% becomes 1.37% (likelihood ratio 0.125)" in output
    output = run_cli("10% 90% 20% --results ++ --draw fagan").text
    assert "o Step 2, positive: 33.3% becomes 69.2% (likelihood ratio 4.5)" in output


def test_roc_and_precision_curves():
    rows = run_cli("scenario ct-ratings --draw roc").stdout.partition("(ROC)")[2].splitlines()[1:12]
    [(row, column)] = [(index, row.index("●") - 6) for index, row in enumerate(rows) if "●" in row]
    assert (10 - row, column) == (round(10 * 44 / 51), round(30 * 13 / 58))
    assert "at a prior of 2%" in run_cli("scenario ct-ratings --prior 2% --draw precision").text
    assert run_cli("scenario ct-ratings --plot a.svg").exit_code == 0
    assert {"Precision (PPV)", "best: rating ≥ 4"} <= set(
        re.findall(">([^<]+)<", Path("a.svg").read_text())
    )


def test_draw_none_is_accepted_with_json():
    assert run_cli("scenario dui --draw none --json").exit_code == 0


@settings(max_examples=25)
@given(st.integers(1, 99), st.text("+-", min_size=2, max_size=4), st.integers(1, 5000))
def test_tree_has_a_level_per_result_and_children_sum_to_parents(prior, results, population):
    line = f"{prior}% 80% 30% --results={results} --draw tree --population {population}"
    nodes = re.findall(r"(?m)^([│ ]*)[├└]─ (\S+)% ─ .*: (.*)$", run_cli(line).stdout)
    assert len(nodes) == 2 + 4 * len(results)
    sizes, children, path = {(): F(population)}, {}, ()
    counts = {(): population}
    for index, (indent, percent, count) in enumerate(nodes):
        parent = path[: len(indent) // 3]
        path = (*parent, index)
        sizes[path] = sizes[parent] * F(percent) / 100
        counts[path] = int(count.replace(",", "")) if count[0].isdigit() else 0
        children.setdefault(parent, []).append(counts[path])
        assert abs(counts[path] - sizes[path]) < 2
    assert all(sum(parts) == counts[parent] for parent, parts in children.items())


def test_ticks_in_odds_are_rounded():
    assert " 1:2.33 " in run_cli('rate "17 of 70" --notation odds').stdout  # 30%
