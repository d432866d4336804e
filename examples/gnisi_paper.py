"""The GNisi paper's experiment: 50 spins, low temperature, a quarter of the pairs coupled, 1,000 samples.

The first run trains the paper's own network, which takes a minute or two. Later runs find it in the folder.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import gnisi
import lazygraph as lg
from gnisi.training.paper import paper_couplings


def spin_glass(size: int, share: float, beta: float) -> lg.Prob[gnisi.IsingModel]:
    coupling = lg.Normal(0, beta / math.sqrt(share * size))
    return gnisi.IsingModel.on_random_graph(lg.ErdosRenyi(share), size, coupling, lg.Normal(0, 0.2 * beta))


@lg.prob
def training_prior() -> gnisi.IsingModel:
    """As in the paper, a range of sizes, sparsities and temperatures around the test model's."""
    size, share = round(lg.sample(lg.Uniform(10, 50))), lg.sample(lg.Uniform(0.1, 0.75))
    return lg.sample(spin_glass(size, share, lg.sample(lg.Uniform(0.5, 1.6))))


def main(out: Path, seed: int = 0, size: int = 50, **training: Any) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    truth = lg.simulate(spin_glass(size, 0.25, 1.5), 1, seed=seed)[0]
    spins, fresh = np.split(truth.sample(6000, seed=seed), [1000])
    pairs = np.triu_indices(size, 1)

    models = {"truth": truth}
    for method in "network", "pseudolikelihood", "likelihood":
        models[method] = gnisi.fit(spins, seed=seed, method=method).model
    weights = gnisi.train(out / "paper-network", training_prior(), seed=seed, preset="paper", **training)
    # This network predicts only couplings, so it is given the true fields.
    models["paper's network"] = gnisi.IsingModel(paper_couplings(weights, spins), truth.fields)
    shuffled = np.zeros((size, size))  # The control: the reconstruction's own couplings, on the wrong pairs.
    shuffled[pairs] = rng.permutation(models["network"].couplings[pairs])
    models["random matrix"] = gnisi.IsingModel(shuffled + shuffled.T, models["network"].fields)

    strings = rng.choice([-1, 1], (2000, size))
    log_probs = {name: model.log_prob(strings) for name, model in models.items()}
    tuples = {k: [rng.choice(size, k, replace=False) for _ in range(500)] for k in (1, 2, 3)}
    moments = {
        name: [gnisi.moments(model, k, connected=True, at=at) for k, at in tuples.items()]
        for name, model in models.items()
    }
    table = pd.DataFrame(
        {
            name: {
                "coupling MSE": np.mean((model.couplings - truth.couplings)[pairs] ** 2),
                "coupling r": np.corrcoef(model.couplings[pairs], truth.couplings[pairs])[0, 1],
                "log p r, random strings": np.corrcoef(log_probs[name], log_probs["truth"])[0, 1],
                "log Z": model.log_partition(),
                "held-out log p": model.log_prob(fresh).mean(),
                **{
                    f"moment {k} MSE": np.mean((moments[name][k - 1] - moments["truth"][k - 1]) ** 2)
                    for k in tuples
                },
            }
            for name, model in models.items()
        }
    ).T
    table.to_csv(out / "comparison.csv")
    print(table.to_string(float_format="{:.3g}".format))

    draw_couplings({name: model.couplings for name, model in models.items()}, out / "couplings.png")
    draw_scatters({"log p of a random string": log_probs}, out / "log_probabilities.png")
    by_order = {f"connected moment {k}": {name: moments[name][k - 1] for name in models} for k in tuples}
    draw_scatters(by_order, out / "moments.png")
    return table


def draw_couplings(matrices: dict[str, np.ndarray], path: Path) -> None:
    figure, limit = Figure((11, 7), layout="constrained"), np.abs(matrices["truth"]).max()
    for ax, (name, matrix) in zip(figure.subplots(2, 3).flat, matrices.items(), strict=True):
        image = ax.imshow(matrix, "RdBu", vmin=-limit, vmax=limit)
        ax.set_title(name)
    figure.colorbar(image, ax=figure.axes, label="coupling J (±1 spins)", shrink=0.6)
    figure.savefig(path)


def draw_scatters(quantities: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    """A row for each quantity, and a column for each model against the truth."""
    figure = Figure((14, 3 * len(quantities)), layout="constrained")
    grid = figure.subplots(len(quantities), 5, squeeze=False)
    for axes, (quantity, values) in zip(grid, quantities.items(), strict=True):
        for ax, name in zip(axes, list(values)[1:], strict=True):
            ax.plot(values["truth"], values[name], ".", markersize=2)
            ax.axline((values["truth"].mean(),) * 2, slope=1, color="grey", linewidth=0.8)
            ax.set(title=name, xlabel=f"true {quantity}")
        axes[0].set_ylabel("reconstructed")
    figure.savefig(path)


if __name__ == "__main__":
    main(Path("out/gnisi-paper"))
