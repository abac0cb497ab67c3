"""Reducing one fold's predictions to payoffs, a cache-sized block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._rules.decomposition import decomposes, squared_bias, tally
from .._rules.losses import Loss, Rules
from .._rules.responses import Floats, Indices
from .._rules.shares import Field, Opposition
from ..paths.dataset import Dataset
from ..paths.predictions import Predictions

#: One candidate's part of a block has at least this many numbers, if there are so many.
ROW_SPAN = 2**13
#: A block has about this many numbers.
BLOCK = 2**17

#: What is averaged over the test rows for each fit. "cost" is the money lost on wins
#: whose loss exceeds the reward; the payoff includes it.
MEASURES = ("payoff", "win_rate", "tie_rate", "loss", "cost", "market_share")


@dataclass(frozen=True)
class Customers:
    """Rows to compete for: their encoded targets (n_rows, width) and weights (n_rows,)."""

    truth: Floats
    weights: Floats
    #: Whether each class gets the same total weight in any set of test rows.
    balanced: bool = False

    def at(self, rows: Indices) -> "Customers":
        """Return the customers at `rows`, with weights that sum to 1."""
        truth, weights = self.truth[rows], self.weights[rows]
        if self.balanced:
            classes = truth[:, 0].astype(np.intp)
            totals = np.bincount(classes, weights)
            weights = weights / np.where(totals > 0, totals, 1)[classes]
        if not weights.sum() > 0:
            raise ValueError(
                "A test fold has no rows, or sample_weight is zero on all of them."
            )
        return Customers(truth, weights / weights.sum())


def row_blocks(n_rows: int, n_samples: int) -> Iterator[slice]:
    """Cut the test rows into blocks of near-equal size."""
    n_blocks = max(n_rows // -(-ROW_SPAN // n_samples), 1)
    for block in range(n_blocks):
        yield slice(n_rows * block // n_blocks, n_rows * (block + 1) // n_blocks)


def read_errors(
    predictions: Predictions,
    position: int,
    data: Dataset,
    test: Indices,
    loss: Loss,
    truth: Floats,
) -> Floats:
    """Return one candidate's errors (n_samples, n_rows) on the test rows."""
    errors = np.empty((predictions.n_samples, len(test)))
    for rows in row_blocks(len(test), predictions.n_samples):
        values = predictions.block(data, test, rows)[position : position + 1]
        errors[:, rows] = loss.errors(values[0], truth[rows])
    return errors


def measure(field: Field, errors: Floats, weights: Floats, rules: Rules) -> Floats:
    """Sum the `MEASURES` of `errors` (n_players, n_samples, n_rows) over the rows."""
    shares = field.shares(errors)
    losses = rules.loss.from_errors(errors)
    sums = np.zeros((len(MEASURES), *errors.shape[:2]))
    sums[1] = shares.win @ weights
    sums[5] = (
        sums[1] if shares.tie is None and not field.scale else shares.share @ weights
    )
    if shares.tie is not None:
        sums[2] = shares.tie @ weights
    sums[3] = losses @ weights
    if losses.max() > rules.reward:
        rows = np.flatnonzero(losses.max(axis=(0, 1)) > rules.reward)
        excess = np.maximum(losses[..., rows] - rules.reward, 0)
        sums[4] = excess * shares.share[..., rows] @ weights[rows]
    sums[0] = rules.reward * sums[5] - (losses * shares.share) @ weights
    return sums


def measure_fits(
    errors: Floats, opponents: Sequence[Floats], customers: Customers, rules: Rules
) -> Floats:
    """Return the `MEASURES` (n_measures, n_players) of single fits.

    `errors` is (n_players, n_rows), and each of `opponents` is (n_fits, n_rows).
    """
    sums = np.zeros((len(MEASURES), len(errors)))
    for rows in row_blocks(errors.shape[1], 1):
        here = [Opposition(each[:, rows]) for each in opponents]
        field = Field(here, np.arange(1), rules.tolerance, rules.choice_scale)
        block = errors[:, None, rows]
        sums += measure(field, block, customers.weights[rows], rules)[..., 0]
    return sums


def contest(
    predictions: Predictions,
    resamples: Indices,
    opponents: Sequence[Opposition],
    data: Dataset,
    test: Indices,
    customers: Customers,
    rules: Rules,
    tallies: Sequence[Floats] | None = None,
) -> tuple[Floats, Floats]:
    """Play a group's fits on `resamples` against the opponents.

    Returns the `MEASURES` (n_measures, n_candidates, n_samples) and the mean squared
    bias (n_candidates,). The resamples count from 0, unless `tallies` holds each
    candidate's tally of the earlier ones; it is brought up to date.
    """
    loss, n_candidates = rules.loss, predictions.n_candidates
    sums = np.zeros((len(MEASURES), n_candidates, len(resamples)))
    bias2 = np.full(n_candidates, 0 if decomposes(loss) else np.nan, dtype=float)
    for rows in row_blocks(len(test), len(resamples)):
        truth, weights = customers.truth[rows], customers.weights[rows]
        here = [Opposition(each.errors[:, rows], each.mirrored) for each in opponents]
        field = Field(here, resamples, rules.tolerance, rules.choice_scale)
        block = predictions.block(data, test, rows)
        step = max(BLOCK // (len(resamples) * truth.size), 1)
        for start in range(0, n_candidates, step):
            some = slice(start, start + step)
            values = block[some]
            sums[:, some] += measure(field, loss.errors(values, truth), weights, rules)
            if decomposes(loss):
                tallied = tally(loss, values, truth)
                if tallies is not None:
                    for running, own in zip(tallies[some], tallied, strict=True):
                        running[rows] += own
                        own[:] = running[rows]
                bias2[some] += (
                    squared_bias(loss, tallied, resamples[-1] + 1, truth) @ weights
                )
    return sums, bias2
