"""Sample counts such as "27 of 30" as inputs, including zero counts."""

from fractions import Fraction as F

import pytest
from helpers import STUDY_COUNTS, assert_refused, get_interval, is_close, run_cli


def test_zero_count_is_not_reported_as_certainty():
    line = "5% '27 of 30' '0 of 80'"
    assert "A count of 0 is no proof: the answer may be as low as" in run_cli(line).text
    assert "no proof" in run_cli(f"{line} -q").stderr
    assert "may be as high as" in run_cli("'0 of 50' 90% 5%").text
    assert "negative result instead: 0.0% (0.0% to " in run_cli("5% '30 of 30' '2 of 80'").text
    assert "was never seen" in run_cli("5% '30 of 30' '80 of 80'").text


def test_counts_treated_as_exact_are_reported():
    assert "take the counts as exact" in run_cli(f"5% {STUDY_COUNTS} --repeat 2 --dependent").text
    assert_refused("5% '30 of 30' '0 of 80' --results +-", "if the counts are taken as exact")


def test_only_counts_are_samples():
    for rate in ("27/30", "'27 in 30'", "'27 of every 30'"):
        assert "interval" not in run_cli(f"5% {rate} 2.5% --json").json
    assert "taken as exact" in run_cli("5% '27 of 30' --evidence 10%").text
    assert (
        run_cli(f"5% {STUDY_COUNTS} --format csv")
        .stdout.split()[0]
        .endswith("answer_low,answer_high")
    )
    assert "90% confidence interval" in run_cli(f"5% {STUDY_COUNTS} --confidence 90%").text


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("sweep prior=1%,2% --hit-rate '{} of 30' --false-alarm 5% --negative -q", ""),
        ("sweep 'sens=1 of 30;{} of 30' --prior 2% --false-alarm 5% --negative -q", ""),
        ("solve prior --evidence 20% --hit-rate '{} of 30' --false-alarm 5% --negative -q", ""),
        ("solve repeat --posterior 1% --prior 9% --sens '{} of 30' --spec 80% --negative -q", ""),
        ("5% '{} of 30' 5% --follow", "-\n"),
        ("5% '{} of 30' --evidence 9% --negative", ""),
        ("batch --prior 5% --hit-rate '{} of 30' --negative -q", "spec\n0.9\n"),
        ("batch --prior 5% --spec 90% --negative -q", "sens\n1\n{0} of 30\n{0} of 30\n"),
    ],
)
def test_certainty_from_zero_count_is_refused_without_interval(line, rows):
    perfect, fallible = (
        run_cli(line.format(hit_rates), rows.format(hit_rates)) for hit_rates in (30, 29)
    )
    assert (perfect.exit_code, perfect.stdout) == (2, "")
    assert '"30 of 30" would make the answer certain' in perfect.stderr
    assert 'write "100%"' in perfect.stderr
    suggested = run_cli(line.replace("{} of 30", "100%"), rows.replace("{0} of 30", "100%"))
    assert "would make the answer certain" not in suggested.stderr
    assert (fallible.exit_code, fallible.stderr) == (0, "")


def test_zero_count_is_accepted_if_answer_is_uncertain():
    sweep = run_cli("sweep prior=10%,50% --sens '30 of 30' --spec 90% --json")
    assert sweep.stderr == ""
    assert is_close(sweep.json["rows"][0]["posterior"], F(10, 19))
    assert sweep.json["rows"][0]["other_result"] is None
    batch = run_cli(
        "batch --sens '30 of 30' --spec 90% --keep-going -q", "prior,result\n.1,+\n.1,-\n0,-\n"
    )
    positive, negative, ruled_out = batch.stdout.split()
    assert is_close(positive, F(10, 19), 1e-9)
    assert (negative, F(ruled_out)) == ("undefined", 0)


def test_above_uses_lower_limit():
    assert run_cli(f"5% {STUDY_COUNTS} --above 35%").exit_code == 0
    result = run_cli(f"5% {STUDY_COUNTS} --above 36%")
    assert result.exit_code == 1
    assert "The lower limit of the posterior, 35.2%, is not above 36%." in result.text
    assert run_cli("1% '10 of 10' '0 of 5' --above 99.9% -q").exit_code == 1
    assert_refused("5% '27 of 30' --evidence 9% --above 10%", "needs the interval")


def test_fraction_mixed_with_counts_is_refused():
    for flags in ("--specificity 78/80", "5% --then 'sens=9/10 spec=90%'"):
        assert_refused(f"5% '27 of 30' {flags}", "for counts", "for an exact rate")
    exact, counted = (
        get_interval(f"5% '27 of 30' --spec '{rate}'") for rate in ("(78/80)", "78 of 80")
    )
    assert counted[0] < exact[0] < exact[1] < counted[1]


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        ("5% '27 of 30' 3%", "samples. Taken as exact: the prior and the false-alarm rate."),
        ("'1 of 20' 90% --spec '78 of 80'", "Taken as exact: the hit rate."),
        (
            "1%..2% '27 of 30' '2 of 80' --lr 3",
            "Taken as exact: the likelihood ratio of evidence 2.",
        ),
        ("'1 of 20' '27 of 30' '2 of 80'", "as the counts are samples. Test:"),
        ("1% '30 of 30' --spec 100%", "cannot move this answer. Taken as exact: the prior and"),
    ],
)
def test_interval_names_the_exact_inputs(line, sentence):
    assert sentence in run_cli(line).text
