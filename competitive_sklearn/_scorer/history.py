"""The rows of a scorer's `fit`, and what opponents trained on parts of them predict."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils import _safe_indexing

from .._engine.log import redraw_warnings
from .._engine.market import Market
from .._engine.workers import Task, Workers
from .._inputs.checks import check_target
from .._inputs.folds import number_groups
from .._inputs.market import build_market
from .._inputs.options import MarketOptions
from .._rules.dealing import deal
from .._rules.responses import Floats, Indices, Response
from .._rules.samples import Fold, Sampler
from .._sklearn_private import count_rows
from ..paths.bundle import Bundle
from ..paths.dataset import Dataset
from ..paths.fitting import fit_candidate, respond
from .memo import Memo, digest
from .recognition import KnownRows, Rows
from .splits import Split, Splits
from .structure import Structure

#: How many folds a scorer with no `cv` expects, as scikit-learn's tools make by default.
N_FOLDS = 5


@dataclass(frozen=True)
class Faced:
    """What the rows of one call are up against."""

    #: Each row's position among the known rows, or -1.
    rows: Indices
    #: The trained opponents' (n_opponents, n_resamples, n_rows, width); NaN where none plays.
    predictions: Floats


@dataclass(eq=False)
class History:
    """Trains the opponents for each set of held-out rows, once in each process."""

    #: Its opponents are the trained ones only.
    options: MarketOptions
    data: Dataset
    groups: Any
    response: Response
    n_resamples: int
    n_jobs: int | None
    #: The splits that were trained in `fit`, and whether they are the user's `cv`.
    splits: Sequence[Split] = ()
    told: bool = False
    ready: dict[bytes, Floats] = field(default_factory=dict)
    memo: Memo = field(default_factory=Memo)

    def prepare(self, cv: Sequence[Split] | None) -> Self:
        """Train the opponents on the splits of `cv`, or on those that a tool may make."""
        if not self.options.opponents:
            return self
        if cv is not None:
            self.told = True
            return self._train_ahead(cv)
        known = self._known
        units = known.originals if known.groups is None else known.groups
        if len(known.firsts) < 2 or not units.any():
            raise ValueError(
                "X needs at least 2 distinct rows and groups to train opponents."
            )
        if known.groups is None:
            tests = self._usual_tests()
            trains = [np.flatnonzero(~np.isin(units, units[test])) for test in tests]
            if 2 * min(map(len, trains), default=0) > len(units):
                # An opponent may need rare rows that lie together; a deal spreads them.
                with suppress(ValueError):
                    return self._train_ahead(list(zip(trains, tests, strict=True)))
        _, (whole,) = self._market([(np.arange(len(units)),) * 2], self.data)
        rng = np.random.default_rng(self.options.entropy)
        parts = deal(replace(whole, groups=units), [1] * N_FOLDS, rng)
        tests = [parts == part for part in range(parts.max() + 1)]
        return self._train_ahead(
            [(np.flatnonzero(~t), np.flatnonzero(t)) for t in tests]
        )

    def _usual_tests(self) -> list[Indices]:
        """Return the test rows of scikit-learn's default folds, if each can have some."""
        y = check_target(self.data.y)
        plain = self.response.kind == "value" or y.shape[1] > 1
        labels = np.zeros(len(y), np.intp) if plain else pd.factorize(y[:, 0])[0]
        if np.bincount(labels).min() < N_FOLDS:
            return []
        splitter = (KFold if plain else StratifiedKFold)(N_FOLDS)
        return [test for _, test in splitter.split(y, labels)]

    def _train_ahead(self, splits: Sequence[Split]) -> Self:
        found = self._train(splits)
        self.splits = splits
        self.ready = {
            digest(*split): own for split, own in zip(splits, found, strict=True)
        }
        return self

    @property
    def _known(self) -> KnownRows:
        def make() -> KnownRows:
            n_rows = count_rows(self.data.X)
            groups = None if self.groups is None else number_groups(self.groups, n_rows)
            return KnownRows(self.data.X, self.data.y, groups)

        return self.memo.get("known", None, make)

    @property
    def _splits(self) -> Splits:
        def make() -> Splits:
            structure = Structure(self._known, self.data.X, self.data.y)
            return Splits(self._known, structure, self.splits, self.told)

        return self.memo.get("splits", None, make)

    def _room(self, n_rows: int) -> float:
        """Return the share of the memo that results for so many rows take."""
        return (n_rows + 100) / max(2**20, 20 * len(self._known))

    def face(self, X: Any, y: Any) -> Faced:
        """Recognise the rows, and give each opponents that were kept from it."""
        call = Rows(X, y, self._known.names)
        key = digest(call.keys, call.index)
        return self.memo.get(
            "calls", key, partial(self._face, call, X), self._room(len(call))
        )

    def _face(self, call: Rows, X: Any) -> Faced:
        known, match = self._known, self._known.find(call)
        shape = (
            len(self.options.opponents),
            self.n_resamples,
            len(call),
            self.response.width,
        )
        predictions, rows = np.full(shape, np.nan), match.rows
        if not self.options.opponents:
            return Faced(rows, predictions)
        lineup, waiting = self._splits.lineup(match), rows >= 0
        # Within one split, any copy of a row has its predictions.
        codes = known.records if len(lineup.splits) == 1 else np.arange(len(known))
        for split in lineup.splits:
            position = np.full(len(known), -1)
            position[codes[split[1]]] = np.arange(len(split[1]))
            at = position[codes[rows]]
            if (here := waiting & (at >= 0)).any():
                predictions[:, :, here] = self._held_out(split)[:, :, at[here]]
                waiting &= ~here
        if len(new := np.flatnonzero(rows < 0)):
            predictions[:, :, new] = self._predict(lineup.train, _safe_indexing(X, new))
        return Faced(rows, predictions)

    def _held_out(self, split: Split) -> Floats:
        if (key := digest(*split)) in self.ready:
            return self.ready[key]
        room = self._room(len(split[1]))
        return self.memo.get("held out", key, lambda: self._train([split])[0], room)

    def _market(
        self, splits: Sequence[Split], data: Dataset
    ) -> tuple[Market, list[Fold]]:
        # A split's rows alone decide its samples, however and whenever it became known.
        folds = [Fold(int.from_bytes(digest(*split)[:7]), *split) for split in splits]
        market, _, folds = build_market(
            self.options, data, (), folds, groups=self.groups
        )
        return market, folds

    def _train(self, splits: Sequence[Split], X_test: Any = None) -> list[Floats]:
        """Return each split's predictions (n_opponents, n_resamples, n_test, width)."""
        data = replace(self.data, X_test=X_test)
        market, folds = self._market(splits, data)
        market = replace(market, loss=replace(market.loss, response=self.response))
        distinct = list({fold.number: fold for fold in folds}.values())
        with Workers(data, self.n_jobs) as workers:
            fits = market.train(workers, distinct, self.n_resamples)
        for warning in redraw_warnings(each.player.log for each in market.trained):
            warnings.warn(warning, stacklevel=2)
        return [np.array([each.values(0) for each in fits[f.number]]) for f in folds]

    def _predict(self, train: Indices, X: Any) -> Floats:
        """Predict new rows, with models that are kept for the next ones."""
        n_rows = count_rows(X)
        try:
            kept = self.memo.get(
                "models", digest(train), partial(self._models, train), 0.5
            )
            values = [respond(model, X, n_rows, self.response) for model in kept]
        except Exception:  # this redraws the samples that fail, or names the opponent
            return self._train([(train, np.arange(n_rows))], X)[0]
        return np.reshape(values, (-1, self.n_resamples, n_rows, self.response.width))

    def _models(self, train: Indices) -> list[Any]:
        # With its own rows as the test, a sample keeps every category of a strict encoder.
        market, (fold,) = self._market([(train, train)], self.data)
        tasks = [
            Task(_fit, (each.player.bundles[0], fold, each.player.sampler, resample), 1)
            for each in market.trained
            for resample in range(self.n_resamples)
        ]
        with Workers(self.data, self.n_jobs) as workers:
            return list(workers.map(tasks))


def _fit(
    data: Dataset, bundle: Bundle, fold: Fold, sampler: Sampler, resample: int
) -> Any:
    return fit_candidate(bundle, 0, data, sampler.draw(fold, resample))
