"""The game in plain loops, one customer and one line-up of fits at a time.

It shares no code with the library, and learns the samples from the recorded fits.
"""

import math
from collections import Counter
from itertools import product
from statistics import fmean

import numpy as np


def squared(truth, guess):
    return fmean(
        (t - g) ** 2 for t, g in zip(*map(np.ravel, (truth, guess)), strict=True)
    )


def absolute(truth, guess):
    return fmean(
        abs(t - g) for t, g in zip(*map(np.ravel, (truth, guess)), strict=True)
    )


def zero_one(truth, guess):
    return fmean(np.ravel(truth != guess).tolist())


def brier(truth, guess):
    return fmean((p - (label == truth)) ** 2 for label, p in enumerate(guess))


def bias2(loss, truth, guesses):
    """Return the loss of the mean prediction or, for labels, of the commonest one."""
    if loss in (squared, brier):
        return loss(truth, sum(guesses) / len(guesses))
    if loss is not zero_one:
        return math.nan
    by_output = []
    for output, right in enumerate(np.ravel(truth)):
        votes = Counter(np.ravel(guess)[output] for guess in guesses)
        modes = [label for label in votes if votes[label] == max(votes.values())]
        by_output.append(fmean(mode != right for mode in modes))
    return fmean(by_output)


def contest(ours, theirs, loss, reward, scale):
    """Settle one customer, given our loss and that of each opponent who bids."""
    tied = [other for other in theirs if abs(other - ours) < 1e-9]
    beaten = any(other <= ours - 1e-9 for other in theirs)
    share = 0 if beaten else 1 / (1 + len(tied))
    if scale:
        power = 0.5 if loss in (squared, brier) else 1
        pulls = [math.exp(-(each**power) / scale) for each in [ours, *theirs]]
        share = pulls[0] / sum(pulls)
    return {
        "payoff": share * (reward - ours),
        "market_share": share,
        "win_rate": not beaten and not tied,
        "tie_rate": not beaten and bool(tied),
        "loss": ours,
    }


def resampled_fits(fits, name, k, train, test, method):
    """Return (sample, predictions) for one player's fits on resamples of one fold."""
    key = (method, tuple(test))
    found = [
        (fit.rows, fit.answers[key])
        for fit in fits
        if (fit.name, fit.k) == (name, k) and key in fit.answers
    ]
    if name == "ours":  # one of a candidate's fits is the ordinary one
        del found[[rows for rows, _ in found].index(tuple(train))]
    return found


def play_fold(ours, opponents, truths, weights, loss, reward, scale=0):
    """Return one candidate's measures on one fold.

    Each player is a list of (sample, predictions); a prediction of None is no bid.
    """
    totals = Counter()
    for row, truth in enumerate(truths):
        weight = weights[row] / sum(weights)
        scored = [
            [(s, None if p[row] is None else loss(truth, p[row])) for s, p in fits]
            for fits in opponents
        ]
        for sample, guesses in ours:
            admissible = [[v for s, v in fits if s != sample] for fits in scored]
            lineups = list(product(*admissible))
            own = loss(truth, guesses[row])
            for lineup in lineups:
                bids = [value for value in lineup if value is not None]
                for key, value in contest(own, bids, loss, reward, scale).items():
                    totals[key] += weight * value / len(lineups) / len(ours)
        totals["bias2"] += weight * bias2(loss, truth, [p[row] for _, p in ours])
    return {**totals, "variance": totals["loss"] - totals["bias2"]}
