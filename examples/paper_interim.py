"""Examples 3.1 and 3.2 and Figures 2 to 5 of "Bias-Variance Games"; then more firms.

Run as ``python examples/paper_interim.py FOLDER``, which receives the figures.
docs/explanation/paper.md says which settings are assumed.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from competitive_sklearn import PayoffCurveDisplay, interim

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where to save the figures")
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)


def panels(n_rows):
    size = 10, 3.2 * n_rows
    return pyplot.subplots(n_rows, 2, figsize=size, layout="constrained")[1]


def save(name):
    pyplot.savefig(folder / f"paper_{name}.png", dpi=150)
    pyplot.close()


def uniform(low, high):
    return interim.Strategy((low + high) / 2, (high - low) / 12**0.5, "uniform")


left, right = panels(1)

# Example 3.1: against a nearly perfect opponent, only noise lets a biased player win.
stds = np.linspace(0, 0.85, 86)
curves = {
    f"unbiased, std {eps}": interim.expected_payoff(0.5, stds, [(0, eps)])
    for eps in (0.01, 0.05)
}
PayoffCurveDisplay(stds, curves, xlabel="Standard deviation").plot(left)
left.set_title("Example 3.1: normal, bias 0.5")
before, after = interim.expected_payoff(0.5, [0.5, 0], [(0, 0.01)])
print(f"Example 3.1: removing the variance takes {before:.4f} to {after:.4f}")

# Example 3.2: removing the bias adds only wins that cost more than the reward.
opponent = uniform(-1.4, 1.4)
biased = uniform(-1, 1.8)
biases = np.linspace(0, biased.bias, 41)
curve = interim.expected_payoff(biases, biased.std, [opponent], family="uniform")
PayoffCurveDisplay(biases, {"uniform on [−1.4, 1.4]": curve}, xlabel="Bias").plot(right)
right.set_title("Example 3.2: uniform, width 2.8")
print(f"Example 3.2: removing the bias takes {curve[-1]:.4f} to {curve[0]:.4f}")
save("examples")

# Figures 2 to 5. Each row of panels is a (family, reward, total error).
FIGURES = {
    "figure_2": [("normal", 1, 1), ("laplace", 1, 1)],
    "figure_3": [("logistic", 1, 1), ("uniform", 1, 1)],
    "figure_4": [("normal", 0.5, 1), ("normal", 5, 1)],
    "figure_5": [("normal", 1, 0.5), ("normal", 1, 2)],
}
for name, games in FIGURES.items():
    for (left, right), (family, reward, total) in zip(panels(2), games, strict=True):
        own = interim.StrategyClass.constant_error(
            total, n_strategies=201, family=family
        )
        some = [0, 160, 190, 200]
        few = interim.StrategyClass(own.bias[some], own.std[some], family)
        errors = [0.3, 0.8, 1.1 if reward == 5 else 1.3, 2.5]
        PayoffCurveDisplay.from_ex_post(own, errors, reward=reward, ax=left)
        PayoffCurveDisplay.from_expected(own, few, reward=reward, ax=right)
        left.set_ylabel("Payoff against a known error")
        for ax in left, right:
            ax.set_title(f"{family.title()}, reward {reward}, total error {total}")
            ax.get_legend().set(loc="upper left", bbox_to_anchor=(1, 1))
    save(name)

# Firms enter a market in which the least total error needs a bias of 0.7.
tradeoff = interim.StrategyClass.from_tradeoff(
    lambda bias2: 1 + (bias2 - 0.49) ** 2, np.linspace(0, 1, 101)
)
alone = interim.best_response(tradeoff, [])
firms, stable = range(1, 9), [alone]
for n_opponents in firms[:-1]:
    found = interim.equilibrium(tradeoff, n_opponents=n_opponents)
    stable.append(tradeoff[found.strategies[0].argmax()])
left, right = panels(1)
for label, choices, style in [
    ("All play the equilibrium", stable, "o-"),
    ("All keep the monopoly choice", [alone] * len(firms), "s--"),
]:
    losses = [interim.customer_loss([choices[n - 1]] * n) for n in firms]
    left.plot(firms, [choice.bias for choice in choices], style, label=label)
    right.semilogy(firms, losses, style, label=label)
    print(f"{label}: bias", *(f"{choice.bias:.2f}" for choice in choices))
    print(f"{label}: customers' loss", *(f"{loss:.3f}" for loss in losses))
left.set(xlabel="Firms", ylabel="Each firm's bias", ylim=(0, 0.8))
right.set(xlabel="Firms", ylabel="Customers' squared error")
right.legend()
save("entry")


def dominant(verdict):
    return "strictly" if verdict.strict else "weakly" if verdict else "no"


def report(name, strategies, reward):
    pairs = interim.pure_equilibria(strategies, reward=reward)
    cells = [
        name,
        dominant(interim.ex_post_dominance(strategies, reward=reward, index=0)),
        dominant(interim.dominance(strategies, reward=reward, index=0)),
        ", ".join(f"{one.bias:g}" for one, two in pairs if one == two),
    ]
    print("|", " | ".join(cells), "|")


print(
    "\n| Errors, reward, total error | Zero bias is ex post dominant "
    "| Is dominant | Equilibrium bias |\n|---|---|---|---|"
)
drawn = [game for games in FIGURES.values() for game in games]
for family, reward, total in [*drawn, ("triangular", 1, 1)]:
    strategies = interim.StrategyClass.constant_error(total, family=family)
    report(f"{family}, {reward}, {total}", strategies, reward)

# A logistic whose scale parameter is σ has the standard deviation σ·π/√3.
frontier = interim.StrategyClass.constant_error()
wide = interim.StrategyClass(frontier.bias, frontier.std * np.pi / 3**0.5, "logistic")
report("logistic with scale σ, 1, 1", wide, 1)
