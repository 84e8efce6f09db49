"""Image files from `--plot`, and matplotlib figures."""

import re
import struct
import sys
from math import log10
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import assert_refused, get_svg_labels, render_svg, run_cli, run_shell, write_file
from matplotlib.figure import Figure

import bayescli

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def test_sweep_axes_fit_the_data():
    labels = get_svg_labels("sweep prior=0.1%..2% --log --accuracy 95%")
    assert {"0.2%", "0.5%", "30%"} <= labels
    assert "100%" not in labels
    assert "sans-serif" in render_svg("scenario dui")


@pytest.mark.parametrize("line", ["scenario dui --draw fagan", "scenario cookies"])
def test_slide_has_16_by_9_aspect_ratio(line):
    assert run_cli(f"{line} --plot a.png --slide").exit_code == 0
    width, height = struct.unpack(">II", Path("a.png").read_bytes()[16:24])
    assert width / height == pytest.approx(16 / 9, abs=0.01)


def test_slide_requires_plot_of_one_diagram():
    assert_refused("scenario dui --slide", "--plot")
    assert_refused("scenario dui --draw grid --draw tree --plot a.png --slide", "one picture")


@pytest.mark.parametrize(
    ("vary", "ticks"),
    [
        ("repeat=1..3", {"1", "2", "3"}),
        ("lr=1..1000", {"0", "200", "1,000"}),
        ("specificity=80%,95%,99%", {"85%", "90%", "95%"}),
        ("prior=1e-400..0.5 --log", {"1e-400", "1e-200", "100%"}),
        ("prior=1%", {"1%"}),
    ],
)
def test_sweep_has_round_ticks(vary, ticks):
    labels = get_svg_labels(f"sweep {vary} --scenario dui")
    assert ticks <= labels
    assert "1.5" not in labels


def test_svg_keeps_labels_as_text_and_has_the_icons():
    run_cli(
        ["2%", "95%", "5%", "--hypothesis", "$a_$ <&>", "--draw", "grid", "--plot", "a.svg", "-q"]
    )
    root = ElementTree.parse("a.svg").getroot()
    assert "P($a_$ <&> | positive) = 27.9%" in [
        text.text for text in root.iter(f"{SVG_NAMESPACE}text")
    ]
    for kind, count in (("true_seen", 19), ("false_seen", 49), ("false_unseen", 931)):
        grid = next(group for group in root.iter() if group.get("id", "").startswith(kind))
        assert len(list(grid.iter(f"{SVG_NAMESPACE}use"))) == count


@pytest.mark.parametrize(("name", "signature"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_extension_selects_image_format(name, signature):
    assert run_cli(f"scenario taxi --draw fagan --plot {name}").exit_code == 0
    assert Path(name).read_bytes().startswith(signature)


def test_invalid_xml_character_is_escaped():
    run_cli(["2%", "95%", "5%", "--hypothesis", "a\uffffb", "--plot", "a.svg", "-q"])
    assert "P(a\\uffffb | positive)" in "".join(ElementTree.parse("a.svg").getroot().itertext())


def test_invalid_plot_options_are_refused(monkeypatch):
    assert_refused("2% 95% 5% --plot missing/a.png", "missing/a.png", "cannot be written")
    assert_refused("2% 95% 5% --plot a.gif", ".svg")
    assert_refused("scenario --plot a.png", "no picture")
    assert_refused("2% --lr 5 --draw grid", "rates", "fagan")
    assert_refused("2% 95% 5% --draw gird", "grid")
    assert_refused("2% 95% 5% --draw grid -q", "--draw", "no room")
    write_file("old.png", "old")
    assert_refused("2% 95 5% --plot old.png", "95%")
    assert Path("old.png").read_text() == "old"
    monkeypatch.delitem(sys.modules, "bayescli.rendering.plots", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert_refused("2% 95% 5% --plot a.png", '".[plot]"')


def test_plot_never_replaces_its_input():
    rows, scenario = "sick,test\n1,1\n0,1\n1,0\n0,0\n", "prior = 0.1\naccuracy = 0.9\n"
    for line, content in (
        ("table a.svg --truth sick --test test", rows),
        ("table --truth sick --test test", rows),
        ("scenario ./a.svg", scenario),
    ):
        assert_refused(
            f"{line} --plot {write_file('a.svg', content)}", "may be the input", stdin=content
        )
        assert Path("a.svg").read_text() == content
    assert [run_cli("scenario dui --plot b.svg --draw tree").exit_code for _ in range(2)] == [0, 0]


def test_plot_ignores_a_backend_that_is_not_installed():
    assert run_shell("MPLBACKEND=inline bayescli 2% 95% 5% --draw tree --plot p.png").exit_code == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "compute_posterior"),
    [
        ({"vary": "prior=1%,50%"}, lambda x: 19 * x / 10 / (18 * x / 10 + 1)),
        ({"vary": "prior=0.01%..90%", "log": True, "points": 2}, lambda x: 19 / (18 + 10**-x)),
        ({"vary": "repeat=1,6", "prior": "1e-4"}, lambda x: 1 / (1 + 9999 / 19 ** x.round())),
    ],
)
def test_sweep_plots_the_true_curve(options, compute_posterior):
    [axes] = bayescli.sweep(**options, accuracy="95%").figure().axes[0].child_axes
    [line] = [line for line in axes.lines if line.get_label().startswith("After positive")]
    xs, ys = line.get_data()
    probes = np.linspace(xs[0], xs[-1], 6 if "prior" in options else 999)
    assert np.interp(probes, xs, ys) == pytest.approx(compute_posterior(probes), abs=0.002)
    assert [xs[index] for index in line.get_markevery()] == [xs[0], xs[-1]]


def test_precision_plot_is_headed_by_average_precision():
    result = bayescli.roc(truth=[1, 1, 0, 0, 1, 0], score=[9, 6, 5, 2, 4, 1], draw="precision")
    texts = [text.get_text() for text in result.figure().axes[0].texts]
    assert texts[0] == "Average precision: 0.9167"
    assert not any("AUC" in text for text in texts)


@pytest.mark.parametrize(
    "vary", ["prior=1e-400..0.5 --log", "repeat=1..9", "lr=1..1e400", "prior=1%"]
)
def test_sweep_plot(vary):
    assert run_cli(f"sweep {vary} --scenario dui --plot a.svg").exit_code == 0
    assert "Posterior" in Path("a.svg").read_text()


TWO_TESTS = "0.5% 97% 3% --test breath --then 'test=walk sens=79% spec=68% results=-'"


def test_svg_ids_are_unique():
    root = ElementTree.fromstring(render_svg(TWO_TESTS))
    ids = [element.get("id") for element in root.iter() if element.get("id")]
    assert len(ids) == len(set(ids)) > 100


def find_label_heights(axes, x):
    """Return the height on the page of each label within 0.2 inches of `x`."""
    texts = (text for text in axes.texts if 0 < abs(text.get_position()[0] - x) < 0.2)
    return {text.get_text(): axes.transData.transform(text.get_position())[1] for text in texts}


def test_nomogram_line_meets_each_scale_at_its_value():
    [axes] = bayescli.posterior("10%", "90%", "18%", draw="fagan").figure().axes
    line = next(line for line in axes.lines if len(line.get_xdata()) == 3)
    priors, ratios, posteriors = (find_label_heights(axes, x) for x in line.get_xdata())
    assert priors["1%"] > priors["50%"] > priors["99%"]
    assert ratios["10"] > ratios["1"] > ratios["0.1"]
    assert posteriors["99%"] > posteriors["50%"] > posteriors["1%"]
    per_decade = (posteriors["90%"] - posteriors["50%"]) / log10(9)
    expected = [priors["10%"], ratios["5"], posteriors["50%"] + log10(5 / 9) * per_decade]
    assert axes.transData.transform(line.get_xydata())[:, 1] == pytest.approx(expected)


def test_tree_levels_run_from_left_to_right_with_each_parent_between_its_children():
    walk = "test=walk sens=79% spec=68% results=-"
    options = {"test": "breath", "then": [walk], "draw": "tree", "population": 100_000}
    [axes] = bayescli.posterior("0.5%", "97%", "3%", **options).figure().axes
    points = {text.get_text(): axes.transData.transform(text.get_position()) for text in axes.texts}
    for labels in (
        ("condition: 500", "breath positive: 485", "breath negative: 15"),
        ("breath positive: 485", "walk negative: 102", "walk positive: 383"),
        ("breath positive: 2,985", "walk negative: 2,030", "walk positive: 955"),
    ):
        (x, y), (upper_x, upper_y), (lower_x, lower_y) = map(points.get, labels)
        assert x < min(upper_x, lower_x)
        assert upper_y > y > lower_y


def test_bars_are_proportional_to_the_probabilities():
    [axes] = bayescli.compare(weights="1,3", likelihoods="90%,20%", draw="bars").figure().axes
    widths = np.array([bar.get_width() for bar in axes.patches])
    assert 2 * widths / widths.sum() == pytest.approx([0.25, 0.6, 0.75, 0.4])


@pytest.fixture
def render_pages(monkeypatch):
    """Return a function that gives the text of each page of a command's PDF."""
    pages, save_figure = [], Figure.savefig

    def record_page(figure, *arguments, **options):
        texts = figure.axes[0].texts
        assert all(figure.bbox.contains(*text.get_window_extent().p0) for text in texts)
        assert all(figure.bbox.contains(*text.get_window_extent().p1) for text in texts)
        pages.append(" ".join(text.get_text() for text in texts))
        save_figure(figure, *arguments, **options)

    def render(line):
        assert run_cli(f"{line} --plot a.pdf").exit_code == 0
        sizes = re.findall(rb"/MediaBox \[ 0 0 (\d+)\S* (\d+)", Path("a.pdf").read_bytes())
        assert sizes == [(b"595", b"841")] * len(pages)  # A4, in points
        return pages

    monkeypatch.setattr(Figure, "savefig", record_page)
    return render


def test_pdf_stands_alone(render_pages):
    first, second = render_pages(f"{TWO_TESTS} --title 'State v. Doe'")
    for fragment in (
        "State v. Doe Input As given Prior 0.5%",
        "Test 2 (walk): hit rate (sensitivity) 79%, false-alarm rate 32% (specificity 68%).",
        "P(condition | breath positive, walk negative) = 4.78%",
        "conditionally independent",
        "Page 1 of 2",
    ):
        assert fragment in first
    assert "Step 2, walk negative: 14% becomes 4.78%" in second


def test_pdf_keeps_the_source_and_all_of_a_long_story(render_pages):
    story = "The driver was stopped at a checkpoint at night. " * 110
    write_file("a.toml", f'source = "Exhibit 4"\nstory = "{story}"\nprior = "2%"\nlr = 19\n')
    pages = render_pages("scenario ./a.toml")
    assert "(Exhibit 4)" in pages[0]
    assert " ".join(pages).count("checkpoint") == 110


def test_pdf_has_one_density_chart_and_no_hint(render_pages):
    [page] = render_pages("rate '7 of 10'")
    assert page.count("Posterior density") == 1
    assert "add its sensitivity" not in page


def test_title_heads_a_plot_and_an_empty_one_removes_the_heading():
    assert "Exhibit 4" in get_svg_labels("scenario taxi --draw tree --title 'Exhibit 4'")
    assert "P(blue" not in render_svg("scenario taxi --draw tree --title ''")
