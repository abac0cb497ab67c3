"""The numbers of each entry point that `golden.json` pins: measures, not choices."""

from functools import partial

from . import cases

MEASURES = ("payoff", "win_rate", "tie_rate", "ordinary_loss", "bias2", "variance")
PARTS = ("loss", "bias2", "variance", "noise")


def attributes(result, *names):
    return {name: getattr(result, name) for name in names}


def of_search(name, search):
    keys = [f"mean_test_{measure}" for measure in (*MEASURES, "score")]
    keys += ["split0_test_payoff", "payoff_gain", "payoff_gain_se"]
    found = {key: search.cv_results_[key] for key in keys}
    return found | attributes(search, "reward_", "monopoly_index_")


def of_game(name, game):
    found = attributes(game, "payoffs", "opponent_payoffs", "reward", "customer_loss")
    return found | attributes(game.player, "payoff_se", "market_share", "loss")


def of_decomposition(name, result):
    found = attributes(result, *PARTS, "loss_se", "bias2_se", "variance_se")
    return found | {"first_variances": result.points["variance"].to_numpy()[:3]}


def of_curve(name, curve):
    return {part: [getattr(own, part) for own in curve.results] for part in PARTS}


def of_theory_check(name, check):
    return attributes(check, "payoffs", "predicted_payoffs", "reward")


def measure(name, make, read):
    return read(name, make())


#: Trained opponents learn from other rows than in 0.1.0; tests/scorer plays them by hand.
UNTRAINED_SCORERS = {
    name: make
    for name, make in cases.SCORERS.items()
    if name.startswith(("frozen", "logged"))
}

#: For each case, a function that returns its numbers by name.
CASES = {
    f"{entry_point}-{name}": partial(measure, name, make, read)
    for entry_point, makers, read in [
        ("search", cases.SEARCHES, of_search),
        ("game", cases.GAMES, of_game),
        ("decomposition", cases.DECOMPOSITIONS, of_decomposition),
        ("curve", cases.CURVES, of_curve),
        ("theory_check", cases.THEORY_CHECKS, of_theory_check),
        ("scorer", UNTRAINED_SCORERS, cases.scores),
    ]
    for name, make in makers.items()
}
