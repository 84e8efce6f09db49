"""Evidence as papers publish it: intervals, any two figures, matches, and no prior."""

import re
from fractions import Fraction as F
from itertools import combinations, product
from math import comb

import pytest
from helpers import (
    RATES,
    assert_matches,
    assert_refused,
    compute_posterior,
    find_extremes,
    from_odds,
    from_percents,
    is_close,
    run_cli,
    run_json,
    to_odds,
    write_file,
)
from hypothesis import assume, given
from hypothesis import strategies as st

import bayescli
from bayescli.errors import BayesError
from bayescli.parsing.numbers import parse_proportion, parse_published

SENSITIVITY, SPECIFICITY = "'92% (85-96)'", "'88% (95% CI 80% to 93%)'"
PUBLISHED = f"5% --sensitivity {SENSITIVITY} --specificity {SPECIFICITY}"


def get_exact(line):
    return run_cli(f"{line} -q --exact").value


@given(
    st.lists(st.integers(0, 1000), min_size=3, max_size=3).map(sorted),
    st.sampled_from(
        ["{} ({})", "{}({})", "{} [{}]", "{} (95% CI {})", "{} (95%CI, {})", "{}; 90% CI {}"]
    ),
    st.sampled_from(["-", "–", " – ", " to ", ", ", "; ", ".."]),
    st.sampled_from([".", "·"]),
    st.sampled_from([(1000, "", ""), (10, "%", "%"), (10, "%", "")]),
)
def test_printed_interval_reads_back(thousandths, form, separator, point, units):
    scale, unit, limit_unit = units
    low, estimate, high = (str(count / scale).replace(".", point) for count in thousandths)
    text = form.format(estimate + unit, f"{low}{limit_unit}{separator}{high}{limit_unit}")
    value = parse_published(text, parse_proportion)
    assert [value.limits.low, value.estimate, value.limits.high] == [
        F(n, 1000) for n in thousandths
    ]


@given(st.text("0123456789.,·%()[]-–<>=± toCI;e/", max_size=24))
def test_any_text_gives_ordered_bounds_or_an_error(text):
    try:
        result = bayescli.posterior("5%", text, "10%")
    except BayesError:
        return
    low, high = result.bounds or (result.posterior, result.posterior)
    assert low <= (low if result.posterior is None else result.posterior) <= high


@pytest.mark.parametrize("results", ["+", "-", "++"])
def test_bounds_take_each_limit_at_its_worst(results):
    corners = product(from_percents(85, 96), from_percents(7, 20))
    expected = {
        "posterior": compute_posterior(*from_percents(5, 92, 12), results),
        "bounds": find_extremes(compute_posterior(F(1, 20), *rates, results) for rates in corners),
    }
    assert_matches(run_json(f"{PUBLISHED} --results={results}"), expected)
    assert get_exact(f"{PUBLISHED} --results={results}") == expected["posterior"]


def test_report_says_what_the_bounds_are():
    text = run_cli(f"{PUBLISHED} --threshold 25%").text
    assert "Bounds: 18.3% to 41.9%." in text
    assert "at their worst, and are not a 95% interval" in text
    assert "It depends" in text
    assert run_cli(f"{PUBLISHED} --above 25%").exit_code == 1
    assert run_cli(f"{PUBLISHED} --above 18%").exit_code == 0


@pytest.mark.parametrize(("flag", "limits"), [("", ("4.2", "12")), ("--negative", ("0.1", "0.3"))])
def test_bounds_of_a_ratio_pair_follow_the_ratio_that_was_seen(flag, limits):
    result = run_json(f"15% --lr-positive '7.1 [4.2, 12]' --lr-negative '0.2 (0.1-0.3)' {flag}")
    assert_matches(result["bounds"], [from_odds(F(3, 17) * F(limit)) for limit in limits])


def test_interval_works_in_a_further_test_a_scenario_and_python():
    expected = [from_odds(F(1, 19) * 2 * ratio) for ratio in (F(21, 5), 12)]
    write_file("a.toml", 'prior = "5%"\nlr = 2\nthen = [{ lr = "7.1 (4.2-12)" }]\n')
    assert_matches(run_json("5% --lr 2 --then 'lr=7.1 (4.2-12)'")["bounds"], expected)
    assert_matches(run_json("scenario a.toml")["bounds"], expected)
    assert list(bayescli.posterior("5%", lr={"a": 2, "b": "7.1 (4.2-12)"}).bounds) == expected


def test_piped_answer_keeps_its_bounds():
    piped = run_json("- 90% 10%", stdin=run_cli(f"{PUBLISHED} --json").stdout)
    direct = run_json(f"{PUBLISHED} --then accuracy=90%")
    assert_matches(piped, {key: direct[key] for key in ("posterior", "bounds")})


def test_piped_zero_count_is_no_certainty():
    first = run_cli("1% '10 of 10' '0 of 5' --json").stdout
    assert run_cli("- 90% 9% --negative --above 99.9%", stdin=first).exit_code == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--lr '>10'", [F(10, 29), 1]),
        ("--lr '<0.1'", [0, F(1, 191)]),
        ("'≥90%' '<10%'", [F(9, 28), 1]),
    ],
)
def test_one_sided_bound_is_a_range(text, expected):
    assert_matches(run_json(f"5% {text}")["bounds"], expected)


def list_figures(hit_rate, false_alarm, study_prior):
    negative_ratio = (1 - hit_rate) / (1 - false_alarm)
    return {
        "sensitivity": hit_rate,
        "specificity": 1 - false_alarm,
        "lr_positive": hit_rate / false_alarm,
        "lr_negative": negative_ratio,
        "ppv": compute_posterior(study_prior, hit_rate, false_alarm),
        "npv": 1 - from_odds(to_odds(study_prior) * negative_ratio),
    }


@given(RATES, RATES, RATES, st.sampled_from(["+", "-", "+--"]))
def test_any_two_figures_fix_the_test(hit_rate, false_alarm, study_prior, results):
    assume(hit_rate != false_alarm)
    figures = list_figures(hit_rate, false_alarm, study_prior)
    expected = compute_posterior(F(3, 100), hit_rate, false_alarm, results)
    for keys in [*combinations(figures, 2), tuple(figures)]:
        if keys not in (("lr_positive", "ppv"), ("lr_negative", "npv")):
            options = {key: figures[key] for key in keys}
            options["study_prior"] = study_prior if {"ppv", "npv"} & set(keys) else None
            assert bayescli.posterior("3%", results=results, **options).posterior == expected


@pytest.mark.parametrize("results", ["+", "-", "--"])
@pytest.mark.parametrize("keys", [("sensitivity", "ppv"), ("specificity", "npv"), ("ppv", "npv")])
def test_bounds_of_two_figures_match_a_search_of_the_rates(keys, results):
    limits = {"sensitivity": (70, 90), "specificity": (80, 90), "ppv": (80, 90), "npv": (75, 90)}
    posteriors = []
    for rates in product((F(n, 100) for n in range(55, 100)), (F(n, 200) for n in range(8, 50))):
        figures = list_figures(*rates, F(1, 2))
        if all(limits[key][0] <= 100 * figures[key] <= limits[key][1] for key in keys):
            posteriors.append(compute_posterior(F(1, 5), *rates, results))
    options = {key: "{}%..{}%".format(*limits[key]) for key in keys}
    low, high = bayescli.posterior("20%", results=results, study_prior="50%", **options).bounds
    assert low <= min(posteriors) < low * F(12, 10)
    assert high / F(12, 10) < max(posteriors) <= high


@pytest.mark.parametrize("results", ["+", "-"])
def test_bounds_of_a_match_agree_with_a_search_of_the_limits(results):
    points = product((F(n, 100) for n in range(1, 41)), (F(n, 100) for n in range(1, 11)))
    expected = find_extremes(
        compute_posterior(F(1, 100), 1 - error, match * (1 - error) + (1 - match) * error, results)
        for match, error in points
    )
    line = f"1% --match-probability 1%..40% --error-rate 1%..10% --results={results}"
    assert_matches(run_json(line)["bounds"], expected)


@pytest.mark.parametrize("text", ["92 (85–96)%", "92% (95% confidence interval [CI], 85 to 96)"])
def test_further_journal_styles_are_read(text):
    estimate, limits = parse_published(text, parse_proportion)
    assert [estimate, *limits] == list(from_percents(92, 85, 96))


def test_ratio_may_have_an_infinite_upper_limit():
    assert_matches(run_json("5% --lr '12 (4-∞)'")["bounds"], [F(4, 23), 1])


def test_refused_figures_work_as_the_error_suggests():
    line = "5% --ppv '100% (90-100)' --sens 80% --study-prior 50%"
    assert_matches(run_json(line)["bounds"], [F(9, 28), 1])
    assert get_exact("solve lr --posterior 50% --prior 1% --then lr-positive=9") == 11


def test_absent_negative_finding_is_named_once():
    result = bayescli.compare(likelihoods={"no fever": "10%,20%"}, absent="no fever")
    assert result.posterior["H1"] == F(9, 17)
    assert result.steps[0].seen == "fever"


def test_figures_work_in_other_commands():
    figures = "--precision 90% --recall 80% --study-prior 50%"  # a likelihood ratio of 9
    assert get_exact(f"solve prior --posterior 50% {figures}") == F(1, 10)
    assert get_exact(f"sweep prior=10% {figures}") == F(1, 2)
    assert get_exact("10% --lr 1 --then 'ppv=90% recall=80% study-prior=50%'") == F(1, 2)
    assert is_close(run_cli(f"10% {figures} --follow -q", stdin="+\n").value, F(1, 2))
    assert "As given: hit-rate 80%, ppv 90% and study-prior 50%." in run_cli(f"1% {figures}").text


def test_one_ratio_serves_its_own_result():
    assert get_exact("5% --lr-positive 4 --results ++") == F(16, 35)
    assert get_exact("5% --lr-negative 0.1") == F(1, 191)
    assert get_exact("scenario dui --lr-positive 49") == F(1, 2)


@pytest.mark.parametrize(
    ("figure", "agrees"), [("7", True), ("6.9", True), ("7.0", False), ("8", False)]
)
def test_third_figure_must_agree_to_its_printed_digits(figure, agrees):
    result = run_cli(f"5% --sens 90% --spec 87% --lr-positive {figure} -q --exact")
    if agrees:
        assert result.value == compute_posterior(*from_percents(5, 90, 13))
    else:
        assert "it would be 6.923" in result.stderr


@given(RATES, RATES, RATES)
def test_lab_errors_come_on_top_of_chance_matches(match, hit_rate, false_alarm):
    joints = [
        F(1, 10) * hit_rate,
        F(9, 10) * match * hit_rate,
        F(9, 10) * (1 - match) * false_alarm,
    ]
    result = bayescli.posterior("10%", hit_rate, false_alarm, match_probability=match)
    assert result.posterior == joints[0] / sum(joints)


def test_explanation_names_the_prosecutors_fallacy():
    line = "1/100000 --match-probability '1 in 2 million' --alternative innocent"
    assert get_exact(line) == F(2_000_000, 2_099_999)
    assert (
        "fallacy is to take the match probability, 1 in 2,000,000, for P(innocent | match), "
        "which is 4.76%"
    ) in run_cli(f"{line} --explain").text


def test_lab_error_rate_can_be_solved_for():
    case = "--prior 1/1000 --match-probability 1e-9"
    rate = get_exact(f"solve error-rate --posterior 99% {case}")
    assert get_exact(f"{case} --error-rate {rate}") == F(99, 100)


@pytest.mark.parametrize("ratio", [F(2_000_000), F(1, 20)])
def test_no_prior_gives_posteriors_on_both_sides_of_even(ratio):
    result = run_json(f"--lr {ratio}")
    rows = result["posteriors_by_prior"]
    assert (result["posterior"], result["likelihood_ratio"]) == (None, ratio)
    assert all(is_close(row["posterior"], from_odds(to_odds(row["prior"]) * ratio)) for row in rows)
    assert rows[0]["posterior"] < F(1, 2) < rows[-1]["posterior"]


def test_no_prior_states_the_ratio_in_its_direction():
    assert (
        '20 times as likely if "guilty" is false as if'
        in run_cli("--lr 0.05 --hypothesis guilty").text
    )
    interval = bayescli.table(tp=27, fn=3, fp=2, tn=78).lr_positive
    bounds = run_json("--sens '27 of 30' --spec '78 of 80'")["likelihood_ratio_bounds"]
    assert_matches(bounds, [F(interval.low), F(interval.high)], 1e-9)


def test_named_ratios_keep_their_names():
    line = "5% --lr 'age>=65=2' --lr 'S3 (new)=3 (95% CI=2-4)'"
    assert [step["test"] for step in run_json(line)["steps"]] == ["age>=65", "S3 (new)"]
    assert "P(condition | age>=65, S3 (new)) = 24.0%" in run_cli(line).text


def sum_binomial(rate, counts, total=10):
    return sum(comb(total, k) * rate**k * (1 - rate) ** (total - k) for k in counts)


@pytest.mark.parametrize(
    ("results", "counts"),
    [
        ("at least 8 of 10", range(8, 11)),
        ("at most 2 of 10", range(3)),
        ("more than 8 of 10", range(9, 11)),
        ("fewer than 2 of 10", range(2)),
        ("at least 8 negatives of 10", range(3)),
    ],
)
def test_limit_on_a_count_sums_the_binomial_tail(results, counts):
    expected = compute_posterior(F(1, 4), *(sum_binomial(F(n, 10), counts) for n in (8, 5)))
    assert get_exact(f"25% 80% 50% --results '{results}'") == expected
    compared = bayescli.compare(priors="25%,rest", likelihoods="80%,50%", results=results)
    assert compared.posterior["H1"] == expected


def test_absent_finding_takes_the_complements():
    joints = [F(2, 10) * F(8, 10) * F(2, 10), F(8, 10) * F(2, 10) * F(4, 10)]
    findings = {"fever": "80%,20%", "cough": [0.8, 0.6]}
    result = bayescli.compare(
        priors={"flu": 0.2, "cold": "rest"}, likelihoods=findings, absent="Cough"
    )
    assert result.posterior == {"flu": joints[0] / sum(joints), "cold": joints[1] / sum(joints)}
    assert "Seen: fever, no cough." in str(result)
    assert re.search("no cough +20% +40%", str(result))


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        ("5% '92% (93-96)' 5%", "is not within its own limits, 93% to 96%"),
        ("5% '92% (0.85-0.96)' 5%", "0.85% to 0.96%"),
        ("5% '92% ± 3%' 5%", "a standard error, or an interval"),
        (
            f"sweep prior=1% --sens {SENSITIVITY} --spec 90%",
            "Try: bayescli sweep prior=1% --sens 92% ",
        ),
        ("solve prior --posterior 50% --accuracy '>90%'", "is a range"),
        ("5% --ppv 93% --npv 96%", "study-prior is missing"),
        ("5% 90% 5% --study-prior 50%", "is for ppv and npv"),
        ("5% --ppv '27 of 29' --sens 90% --study-prior 30%", "interval would be lost"),
        ("5% --sens 90% --lr-positive 0.5", "no test has"),
        ("5% --spec 100% --lr-positive 5 --negative", "no test has"),
        ("5% --lr-positive 4 --results +-", "serves only its own result"),
        ("sweep specificity=90% --prior 5% --ppv 90% --study-prior 50%", "varies or is unknown"),
        ("1% --match-probability 1e-6 --repeat 2", "cannot be repeated"),
        ("1% --match-probability 1e-6 --then +", "cannot be repeated"),
        ("1% --match-probability 1e-6 --error-rate '1 of 900'", "cannot be counts"),
        ("1% --match-probability '0 of 1000'", "interval would be lost"),
        ("1% --match-probability 1e-3 --sens 50%..100%", "cannot be a range"),
        ("1% --match-probability 1", "1%, or certainty"),
        ("--prevalence '1.0 (0.5-1.0)' --sens 90% --spec 90%", "1%, or certainty"),
        ("5% 90% '<1'", "1%, or certainty"),
        ("'1 (0.5-1)' 90% 5%", "1%, or certainty"),
        ("5% --ppv 100% --study-prior 30%", "certain at any prior"),
        ("5% --npv 0 --study-prior 30%", "certain at any prior"),
        ("5% 90% 13% --lr-positive '50 (40-60)'", "is a third figure"),
        ("5% 90% 13% --lr-positive 40..60", "is a third figure"),
        ("5% 80% 10% --ppv 1 --study-prior 30%", "it would be 77.4%"),
        ("5% --sens '90% (80-95)' --lr-positive 9 --ppv 20% --study-prior 50%", "would be 90%"),
        ("5% --sens '90% (80-95)' --lr-positive 0.5", "no test has"),
        ("5% --lr-positive 2..4 --lr-negative 3..5", "no test has"),
        ("5% --sens 80%..95% --lr-positive 4..12 --results +-", "both results at once"),
        ("5% --lr-positive 4 --test 'PCR negative'", "seems to give its result"),
        ("5% --lr a=2 --test b", "has nothing to name"),
        ("solve lr --posterior 90% --prior 1% --lr-positive 4", "Move it to --then"),
        ("--lr 2 -q", "without a prior"),
        ("--lr 2 --threshold 5%", "needs a prior"),
        ("5% 80% 50% --results 'at least 8 of 10' --then +", "Pipe this answer"),
        (
            "solve prior --posterior 50% --accuracy 80% --results 'at most 2 of 9'",
            "cannot be used here",
        ),
        ("compare --likelihoods a=1,1 --likelihoods b=1,1 --absent c", "is not a finding"),
        ("compare --likelihoods a=1,1 --likelihoods A=1,1", "the same name"),
        ("compare --likelihoods 1,1 --absent a", "needs named findings"),
        ("compare --priors rest,rest --likelihoods 1,1", "rest more than once"),
    ],
)
def test_unusable_input_is_refused(line, fragment):
    assert_refused(line, fragment)


def test_estimate_without_its_percent_sign_is_corrected_whole():
    error = run_cli('5% "96.4 (91.2-98.8)" 5%').stderr
    assert error.endswith('Try: bayescli 5% "96.4% (91.2-98.8)" 5%\n')
    assert_matches(run_json('5% "96.4% (91.2-98.8)" 5%')["posterior"], F(964, 964 + 950))


def test_percentage_with_its_counts_is_refused():
    assert_refused('5% "96.4% (107/111)" 5%', '"107 of 111"')


def test_next_result_is_said_to_take_the_estimates():
    report = run_cli('5% "92% (85-96)" 5% --next', columns=200).stdout
    assert "if the estimates are exact" in report
