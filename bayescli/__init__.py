"""An exact Bayes calculator, with a function for each command.

>>> import bayescli
>>> bayescli.posterior("2%", "95%", "5%").posterior
Fraction(19, 68)
"""

lazy from bayescli.api import (
    adjust,
    ask,
    batch,
    compare,
    posterior,
    rate,
    roc,
    run,
    scenario,
    solve,
    sweep,
    table,
)
lazy from bayescli.commands.posterior import Posterior
lazy from bayescli.core.probability import Probability
lazy from bayescli.errors import BayesError, BayesWarning

__version__ = "0.2.0"

__all__ = [
    "BayesError",
    "BayesWarning",
    "Posterior",
    "Probability",
    "__version__",
    "adjust",
    "ask",
    "batch",
    "compare",
    "posterior",
    "rate",
    "roc",
    "run",
    "scenario",
    "solve",
    "sweep",
    "table",
]
