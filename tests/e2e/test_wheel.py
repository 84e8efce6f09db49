import subprocess
import sys
from pathlib import Path

from helpers import ROOT


def test_wheel_runs_a_scenario_outside_the_checkout():
    def run_python(*arguments, **options):
        command = [sys.executable, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    run_python("-m", "build", "--no-isolation", "--outdir", "dist", ROOT)  # built from the sdist
    [wheel] = Path("dist").glob("*.whl")
    run_python("-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", wheel)
    installed = {"env": {"PYTHONPATH": str(Path("site").resolve())}}
    assert (
        "site"
        in Path(run_python("-c", "import bayescli as b; print(b.__file__)", **installed)).parts
    )
    assert (
        run_python("site/bin/bayescli", "scenario", "dui", "-q", "--exact", **installed)
        == "19/68\n"
    )
    assert Path("site/bayescli/py.typed").exists()
