"""Any input gives either an answer or a `BayesError`.

For a long search: pytest tests/e2e/test_fuzz.py --hypothesis-profile long
"""

from contextlib import suppress
from functools import partial

import pytest
from helpers import run_cli, write_file
from hypothesis import given
from hypothesis import strategies as st

from bayescli import BayesError
from bayescli.commands import COMMANDS
from bayescli.options.pairs import parse_pairs
from bayescli.options.specs import OPTIONS
from bayescli.parsing import numbers
from bayescli.parsing.events import SymbolTable
from bayescli.parsing.observations import parse_results
from bayescli.parsing.piped import parse_piped_prior, parse_piped_priors
from bayescli.parsing.statements import parse_statement
from bayescli.rendering.cells import FORMATS

# Mostly valid values, so that inputs get past the parsers to the computations.
PROBABILITY = st.sampled_from(
    ["0", "1", "2%", "1/2", "0.95", "1e-300", "1-1e-60", "0..1", "1%..3%", "0 of 9", "2 of 3"]
)
COMMAND_PREFIXES = [
    "posterior {} {} {}",
    "posterior {}",
    "scenario dui",
    "scenario carbon-monoxide",
    "sweep --prior {} --hit-rate {} false-alarm={}",
    "sweep --scenario dui",
    "solve prior --posterior {} --hit-rate {} --false-alarm {}",
    "solve --posterior {} --scenario dui",
    "solve accuracy --posterior {} --prior {}",
    "solve repeat --posterior {} --prior {} --accuracy {}",
    "compare --likelihoods {},{}",
    "ask P(a|b)={} P(b)={}",
    "table --tp 0 --fp 1 --fn 0 --tn 0",
    "table --tp 3 --fp 0 --fn 0 --tn 5",
    "batch",
    "compare --holds a=x,y --holds b=1..3,x --seen x",
    "rate 3/10",
    "rate 0/5 --sensitivity {} --false-alarm {}",
    "scenario ct-ratings",
    "posterior {} --lr-positive 9 --lr-negative 0",
]
TOML_VALUE = st.sampled_from(
    [
        "0",
        "1",
        "0.5",
        '"2%"',
        "true",
        "[]",
        "[0.5, 0.5]",
        "[[1]]",
        "{}",
        "{ a = 1 }",
        "[{ lr = 2 }]",
        "[{ a = [] }]",
        '"a"',
        '""',
        "07:32:00",
        '"P(a)=1"',
        '"prior"',
        '"prior=0..1"',
        "inf",
        '"\\u0000"',
        "{ posterior = 1 }",
        "{ steps = [1] }",
    ]
)


def generate_text(pieces, max_size=9):
    piece = st.sampled_from(pieces.split("§"))
    return st.lists(
        st.one_of(piece, piece, piece, piece, st.text(max_size=2)), max_size=max_size
    ).map("".join)


NUMBER = generate_text(
    "0§1§5§000§99999§.§,§e§-§+§%§/§:§*§ §x10^§..§ in § to § against§ million§⁻²"
    "§_§'§a §(§)§^§·§ of §two §half"
)


THEN = generate_text(
    "hit-rate§false alarm§lr§test§results§negative§repeat§=§=§ § §,§'§\"§-§+§0.5§2"
)


EVENT = generate_text("a§b§c§not §~§ & § or §,§(§)§'§^c§|§ given § ")


STATEMENT = st.builds("P({}){}".format, EVENT, st.sampled_from(["", "=0", "=1", "=.5", "=1/3"]))


CELL = generate_text(
    'prior§Prior (%)§lr§t§,§,§;§\t§"§\n§\n§\r§0.5§1§0,5§%§{§}§:§ §\ufeff§\0', max_size=30
)


VALUES = {
    "P": PROBABILITY,
    "N": st.sampled_from(["0", "1", "3", "40"]),
    "RATIO": st.sampled_from(["0", "1", "19", "1e400", "0..2"]),
    "COST": st.sampled_from(["0", "1", "9"]),
    "LIST": st.sampled_from(["+", "-", "++-", "0,1", "1,1", "1/2,1/2", "1e-300,1"]),
    "KEY=VALUE": st.sampled_from(["", "-", "lr=0", "accuracy=1", "hit-rate=0..1 specificity=1"]),
    "PICTURE": st.sampled_from(["grid", "tree", "fagan", "roc", "bars"]),
    "INPUT": st.sampled_from(["prior", "hit-rate", "specificity", "accuracy", "lr", "repeat"]),
    "INPUT=VALUES": st.sampled_from(["prior=0..1", "lr=0,1,9", "repeat=0..3", "evidence=0..1"]),
    "TEXT": STATEMENT,
}


def assert_handled(result, is_stream=False):
    assert result.exit_code in (0, 1, 2)
    if result.exit_code == 2:
        assert "Error: " in result.stderr
        assert is_stream or not result.stdout
    assert "NaN" not in result.stdout


EQUATION_SIDE = generate_text("P(a)§P(b|a)§P(a & c)§Pr[c]§2§1/2§*§/§ §0§-")


ENGLISH_STATEMENT = generate_text(
    "a§b§c§, § and § are§ independent§ independent of § given §whether §not § exclusive§ ⊥ §either "
    "§ or §both § but not §neither § nor §(§)"
)


CONTENTS = generate_text("red§blue§reds§ §,§,§;§0§2§6§..§ to §x§%§50§ and §{§}§=§-§H§1/2")


@given(NUMBER)
def test_numbers(text):
    for parse in (
        numbers.parse_ratio,
        numbers.parse_count,
        numbers.split_numbers,
        numbers.parse_binomial_count,
        partial(parse_piped_prior, must_be_exact=False),
        partial(parse_piped_prior, must_be_exact=True),
        partial(parse_piped_priors, must_be_exact=False),
    ):
        with suppress(BayesError):
            parse(text)
    with suppress(BayesError):
        assert 0 <= numbers.parse_probability(text).value <= 1
        assert numbers.compute_last_digit_unit(text) >= 0


@given(generate_text("+§-§−§pos§NEG§,§;§ §1§0§ of §false§s"))
def test_results(text):
    with suppress(BayesError):
        assert set(parse_results(text).signs) <= {"+", "-"}


@given(THEN)
def test_then(text):
    with suppress(BayesError):
        assert all(key for key, _ in parse_pairs(text))
    assert_handled(run_cli(["50%", "75%", "25%", f"--then={text}", "-q"]))


@given(st.lists(STATEMENT | EVENT, min_size=1, max_size=4))
def test_statements(statements):
    with suppress(BayesError):
        assert parse_statement(statements[0], SymbolTable({})).text
    assert_handled(
        run_cli(["ask", "P(a or b)=.9", *(f"--statements={text}" for text in statements)])
    )


@given(
    st.lists(
        ENGLISH_STATEMENT | st.builds("{}={}".format, EQUATION_SIDE, EQUATION_SIDE), max_size=3
    ),
    st.booleans(),
)
def test_relational_facts(facts, is_explained):
    known = ["P(a|b)", "P(a)=.5", "P(b|c)=.25", *["--explain"] * is_explained]
    assert_handled(run_cli(["ask", *known, *(f"--facts={text}" for text in facts)]))


@given(CONTENTS, CONTENTS, st.sampled_from(["--explain", "--without-replacement", "--draw=tree"]))
def test_contents(holds, seen, flag):
    others = ["--holds=a=2 red,blue,6", f"--holds=b={holds}", f"--seen={seen or 'red'}", flag]
    assert_handled(run_cli(["compare", *others]))


@given(
    st.lists(
        generate_text("0§1§5§.§,§e§-§<§>§=§%§ §inf§NA§ in §99999", max_size=5),
        min_size=3,
        max_size=4,
    ),
    NUMBER,
)
def test_scores(scores, cuts):
    rows = "".join(f'{index % 2},"{score}"\n' for index, score in enumerate(scores))
    assert_handled(
        run_cli(["roc", "--truth=t", "--score=s", *[f"--cuts={cuts}"] * bool(cuts)], f"t,s\n{rows}")
    )


# santa-clara is excluded because its quadrature is slow. euro-coin covers `rate`.
@given(
    st.sampled_from(sorted({*run_cli("scenario -q").stdout.split()} - {"santa-clara"})), st.data()
)
def test_scenario_files(name, data):
    lines = run_cli(f"scenario {name} --show").stdout.splitlines()
    keys = st.sampled_from(
        sorted({"title", "command", "answer"}.union(*(spec.options for spec in COMMANDS.values())))
    )
    changes = data.draw(st.dictionaries(keys, TOML_VALUE, max_size=2))
    kept = [line for line in lines if line.partition(" =")[0] not in changes]
    write_file(
        "s.toml", "\n".join([*(f"{key} = {value}" for key, value in changes.items()), *kept])
    )
    assert_handled(
        run_cli(f"scenario s.toml {data.draw(st.sampled_from(['', '--json', '--check']))}")
    )


@pytest.mark.parametrize(
    "line",
    [
        "batch --accuracy 0.9 --keep-going",
        "batch --json",
        "table --truth t --test prior>0",
        "roc --truth t --score prior",
    ],
)
@given(st.sampled_from(["", "prior,t\n", "t;prior;lr\n", '{"prior": 1, "t": ']), CELL)
def test_data_files(line, prefix, text):
    assert_handled(run_cli(line, stdin=prefix + text), is_stream=True)


@given(st.sampled_from(COMMAND_PREFIXES), st.sampled_from(FORMATS), st.data())
def test_option_combinations(prefix, output_format, data):
    arguments = prefix.format(*(data.draw(PROBABILITY).replace(" ", "-") for _ in range(3))).split()
    assert arguments[0] in COMMANDS
    names = COMMANDS[
        "roc" if "ct-ratings" in arguments else arguments[0].replace("scenario", "posterior")
    ].flags
    options = [
        OPTIONS[name]
        for name in names
        if name in OPTIONS and OPTIONS[name].metavar in ("", *VALUES)
    ]
    for option in data.draw(st.lists(st.sampled_from(options), max_size=3, unique=True)):
        arguments.append(
            f"--{option.name}" + (option.metavar and f"={data.draw(VALUES[option.metavar])}")
        )
    stdin = "+\n-\n" if "--follow" in arguments else "prior,accuracy\n0,1\n.5,.9\n"
    result = run_cli(
        [*arguments, "--format", output_format],
        stdin=stdin,
        columns=data.draw(st.sampled_from([9, 80])),
    )
    assert_handled(result, is_stream=arguments[0] == "batch" or "--follow" in arguments)
    if (
        output_format == "json"
        and result.exit_code == 0
        and arguments[0] != "batch"
        and "--follow" not in arguments
    ):
        assert result.json
