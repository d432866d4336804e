"""A small magnet is seen in 200 states. How warm is it?"""

from pathlib import Path

import numpy as np

import gnisi
import lazygraph as lg
from lazygraph import plots

MAGNET = gnisi.IsingModel.lattice((3, 3), coupling=1.0, fields=0.1)
TRUE_TEMPERATURE = 3.0


@lg.model
def temperature_given(spins: np.ndarray) -> float:
    temperature = lg.sample(lg.Uniform(0.5, 8))
    lg.observe(MAGNET.at_temperature(temperature), spins)
    return temperature


def main(out: Path, seed: int = 0) -> None:
    spins = MAGNET.at_temperature(TRUE_TEMPERATURE).sample(200, seed=seed)
    draws = lg.mh(temperature_given(spins), draws=2000, seed=seed).draws
    print(f"The temperature is {draws.mean():.2f} ± {draws.std():.2f}. The truth is {TRUE_TEMPERATURE}.")
    plots.save(plots.histogram(draws, "temperature"), out / "ising-temperature.png")


if __name__ == "__main__":
    main(Path("out/examples"))
