"""Time the slowest known inputs within the documented limits."""

import random
import shlex
import tempfile
from pathlib import Path

from measure import measure_command


def build_ask_statements(generator: random.Random) -> list[str]:
    """Return 40 conditional facts and 60 questions about six events."""

    def join_events(names: list[str]) -> str:
        operator = generator.choice([" and ", " or "])
        return operator.join(generator.choice(["", "not "]) + name for name in names)

    orders = [generator.sample("abcdef", 6) for _ in range(100)]
    facts = [
        f"P({names[0]} | {join_events(names[1:4])})=0.{generator.randint(490, 510)}"
        for names in orders[:40]
    ]
    return facts + [
        f"P({join_events(names[:3])} | {join_events(names[3:])})" for names in orders[40:]
    ]


def build_dependent_tests(count: int) -> list[str]:
    tests = (
        f"--then=sens=0.{random.randint(600, 999)} fpr=0.{random.randint(100, 599)}"
        for _ in range(count)
    )
    return ["1%", "--dependent", *tests]


with tempfile.TemporaryDirectory() as directory:
    labels = Path(directory, "labels.csv")
    labels.write_text(
        "id,sick\n" + "".join(f"lung {index},{index % 2}\n" for index in range(10**6))
    )
    dice = (f"--holds=d{sides}=1..{sides}" for sides in range(6, 601))
    urns = (
        f"--holds=h{index}={100_000 + index} red,{200_000 - index} blue" for index in range(1000)
    )
    CASES = {
        "`compare`, dice d6 to d600": ["compare", *dice, "--seen=1,2,3,4,5"],
        "`compare`, 1,000 urns and 1,000 draws without replacement": [
            "compare",
            *urns,
            "--seen=500 red,500 blue",
            "--without-replacement",
        ],
        "`table`, a label among a million": [
            "table",
            str(labels),
            "--truth=sick",
            "--test=id=lung 1,lung 2",
        ],
        "`ask`, 40 conditional facts and 60 questions": [
            "ask",
            *build_ask_statements(random.Random(8)),
        ],
        "2,000 `--then` under `--dependent`": build_dependent_tests(2000),
        "20,000 of them": build_dependent_tests(20_000),
    }
    print("| Question | `-q`, seconds | Report, seconds | Peak MB |\n|---|---:|---:|---:|")
    for name, arguments in CASES.items():
        script = Path(directory, "question.sh")
        script.write_text(f'bayescli {shlex.join(arguments)} "$@"')
        quiet, report = (measure_command(f"bash {script} {flag}") for flag in ("-q", ""))
        print(f"| {name} | {quiet.seconds:.1f} | {report.seconds:.1f} | {report.megabytes:.0f} |")
