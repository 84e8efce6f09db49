"""Start-up time, relative to a minimal Typer and Rich program. Needs empiricaldist."""

from measure import BENCHMARK_DIRECTORY, measure_interleaved

EMPIRICALDIST_SCRIPT = (
    "from empiricaldist import Pmf; p = Pmf([0.02, 0.98]) * [0.95, 0.05]; p.normalize(); print(p)"
)
COMMANDS = {
    "Typer and Rich alone": f"python {BENCHMARK_DIRECTORY / 'floor.py'} 2%",
    "empiricaldist": f"python -c '{EMPIRICALDIST_SCRIPT}'",
} | {
    f"`{line}`": line
    for line in (
        "bayescli 2% 95% 5%",
        "bayescli scenario dui",
        "bayescli 2% 95% 5% -q",
        'bayescli 5% --sensitivity "92% (85-96)" --ppv 90% --study-prior 50%',
        "bayescli --lr 2e6",
        "bayescli scenario dui --format toml",
        "bayescli scenario dui --explain --format markdown",
        "bayescli scenario two-dice --explain",
        "bayescli 2% 95% 5% --explain --draw grid --draw tree --draw fagan",
        "bayescli sweep prior=0.1%..50% --accuracy 95%",
        "bayescli compare --names d6,d8,d12 --likelihoods 1/6,1/8,1/12",
        "bayescli solve repeat --posterior 99% --prior 2% --accuracy 95%",
        'bayescli ask "P(a|b,c)" "P(a)=.3" "P(b|a)=.9" "P(c|a)=.8"',
        "bayescli scenario burglary",
        "bayescli scenario burglary --explain",
        "bayescli compare --holds d6=1..6 --holds d8=1..8 --holds d12=1..12 --seen 1,3,5,7",
        "bayescli table --tp 670 --fp 202 --fn 74 --tn 640 --prior 3%",
        "bayescli 1%..3% 80%..95% 5% --results ++- --dependent --miss-cost 9 --false-alarm-cost 1",
        'bayescli "3 of 40" "27 of 30" "2 of 80" --results ++- --threshold 50%',
        "bayescli scenario santa-clara",
        "bayescli 2% 95% 5% --simulate 1000000",
        "bayescli 1% 97% 4% --repeat 100000 -q",
    )
}

measurements = measure_interleaved(list(COMMANDS.values()), rounds=21)
print("| Command | ms | Times the floor |\n|---|---:|---:|")
for name, (seconds, _) in zip(COMMANDS, measurements, strict=True):
    print(f"| {name} | {seconds * 1000:.0f} | {seconds / measurements[0].seconds:.2f} |")
