"""James–Stein against maximum likelihood, for one sample of a normal vector.

Run ``python -m examples.james_stein FOLDER`` to print the risks and save the picture
as ``FOLDER/james_stein.png``.
"""

import argparse
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from competitive_sklearn import theory

D = 10
ESTIMATORS = {
    "Maximum likelihood": (
        theory.maximum_likelihood,
        theory.maximum_likelihood_bias_variance,
    ),
    "James–Stein": (theory.james_stein, theory.james_stein_bias_variance),
    "Positive part": (
        partial(theory.james_stein, positive_part=True),
        partial(theory.james_stein_bias_variance, positive_part=True),
    ),
}


def main(folder):
    norms = np.linspace(0, 10, 101)
    means = np.outer(norms, np.ones(D) / np.sqrt(D))  # only the norm matters
    dots = slice(None, None, 10)
    samples = np.random.default_rng(0).normal(means[dots], size=(10_000, 11, D))

    figure, (left, right) = plt.subplots(
        1, 2, figsize=(9, 3.8), sharey=True, layout="constrained"
    )
    print(f"{'Risk, exact (simulated)':24}{'norm 0':>16}{'norm 3':>16}{'norm 10':>16}")
    for name, (estimate, bias_variance) in ESTIMATORS.items():
        exact = bias_variance(means)
        simulated = np.sum((estimate(samples) - means[dots]) ** 2, axis=2).mean(axis=0)
        cells = [f"{exact.risk[dots][i]:.2f} ({simulated[i]:.2f})" for i in (0, 3, 10)]
        print(f"{name:24}" + "".join(f"{cell:>16}" for cell in cells))
        width = 4 if name == "James–Stein" else 1.5  # the next line lies on it
        colour = left.plot(norms, exact.risk, lw=width, label=name)[0].get_color()
        left.plot(norms[dots], simulated, "o", color=colour, markersize=4)
        style = {"color": colour, "lw": width}
        right.plot(norms, exact.variance, label=f"{name}: variance", **style)
        right.plot(norms, exact.bias2, "--", label=f"{name}: bias²", **style)

    oracle = theory.scaled_bias_variance(means, theory.optimal_factor(means))
    left.plot(norms, oracle.risk, ":", color="grey", label="Best factor (needs μ)")
    left.set(title="Risk: exact lines, simulated dots", ylabel="Squared error")
    left.legend(loc="lower right")
    right.set(title="Variance and squared bias")
    right.legend(fontsize="small", loc="center right", bbox_to_anchor=(1, 0.42))
    figure.supxlabel(f"Norm of the true mean μ (d = {D}, σ = 1)", fontsize="medium")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "james_stein.png", dpi=150)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to save the picture")
    main(parser.parse_args().folder)
