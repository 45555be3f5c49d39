"""`bridgecontract lab`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bridgecontract.cli.console import emit, note


def lab(
    optimizer: Annotated[
        str, Option("--optimizer", "--optimiser", metavar="gd|momentum|adam", help="What to run.")
    ] = "gd",
    kappa: Annotated[float, Option(help="The condition number, at least 1.")] = 20.0,
    learning_rate: Annotated[float, Option(help="The step size, above 0.")] = 0.05,
    steps: Annotated[int, Option(help="The number of updates, at least 1.")] = 80,
    noise_sd: Annotated[float, Option(help="Gaussian noise on each gradient coordinate.")] = 0.0,
    beta: Annotated[float, Option(help="Momentum, or the decay of Adam's mean.")] = 0.9,
    seed: Annotated[int, Option(help="The seed of the noise.")] = 7,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the run, as .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Watch an optimizer beside its proven bounds.

    Minimizes (x^2 + kappa y^2)/2 from (4, 4) and prints each step as CSV.
    """
    from bridgecontract.lab import run

    result = run(
        optimizer=optimizer,
        kappa=kappa,
        learning_rate=learning_rate,
        steps=steps,
        noise_sd=noise_sd,
        beta=beta,
        seed=seed,
    )
    if plot:
        result.plot(plot)
    emit(result.csv())
    for line in result.notes:
        note(line)
