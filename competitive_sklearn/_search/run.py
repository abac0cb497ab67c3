"""One search from its checked inputs to its choice: ordinary fits, the game, the choice."""

from dataclasses import dataclass
from typing import Any

from .. import _sklearn_private as private
from .._engine.progress import Hooks, Progress
from .._engine.workers import Workers
from .._exceptions import CompetitionWarning, Unplayable
from .game import Outcome, play, second_thoughts
from .inputs import SearchInputs, check_refit, monopoly_metric
from .ordinary import fit_ordinarily
from .table import Results, check_scorer_names, without_game


@dataclass(frozen=True)
class Findings:
    """What a search found. Its warnings have not been given yet."""

    results: Results
    metric: str
    multimetric: bool
    chosen: int
    #: For the "ordinary" and the "resampled" fits, each candidate's paths.
    paths: dict[str, list[set[str]]]
    #: None without opponents.
    outcome: Outcome | None
    #: Why there was no game in spite of opponents.
    unplayable: str | None
    warnings: list[Warning]


def run_search(search: Any, inputs: SearchInputs, hooks: Hooks) -> Findings:
    """Run the search, and leave `search` itself as it is."""
    inputs = inputs.proved()
    candidates, folds, game = inputs.candidates, inputs.folds, inputs.game
    n_fits = len(candidates) * len(folds)
    n_resampled = game.fits_per_fold * len(folds) if game else 0
    if search.verbose:
        more = f", and up to {n_resampled} on resamples" if game else ""
        print(
            f"Fitting {len(folds)} folds for each of {len(candidates)} candidates, "
            f"totalling {n_fits} fits{more}"
        )
    progress = Progress(n_fits + n_resampled, search.verbose)
    options = {"pre_dispatch": search.pre_dispatch, "memory": search.memory}
    outcome, unplayable = None, inputs.unplayable
    with Workers(inputs.data, search.n_jobs, progress=progress, **options) as workers:
        node = hooks.child("search", max_subtasks=n_fits, sequential_subtasks=False)
        with node.task():
            ordinary = fit_ordinarily(workers, search, inputs, node)
        results = private.tabulate_fits(search, candidates, ordinary.records)
        first = ordinary.records[0]["test_scores"]
        names = list(first) if isinstance(first, dict) else ["score"]
        metric, paths = monopoly_metric(search, names), {"ordinary": ordinary.paths}
        if game:
            check_scorer_names(names)
            check_refit(search, names)
            try:
                with progress.reporting_to(hooks, "game"):
                    outcome = play(
                        workers, game, folds, ordinary, results, metric, search
                    )
            except Unplayable as error:
                unplayable = str(error)
            else:
                paths["resampled"] = [
                    game.player.log.paths[i] for i in range(len(candidates))
                ]

    chosen = int(results[f"rank_test_{metric}"].argmin())
    if unplayable:
        warning = CompetitionWarning(
            f"{unplayable} The choice is the ordinary search's."
        )
        added = without_game(len(candidates), len(folds), chosen)
        outcome = Outcome(chosen, chosen, added, warnings=[warning])
    if outcome:
        # With no game, a scorer may be named "loss" or the like, and keeps its key.
        results |= {k: v for k, v in outcome.results.items() if k not in results}
        chosen = outcome.choice
    if callable(search.refit):
        chosen = private.call_refit(search, results)
    warnings = (
        outcome.warnings + second_thoughts(outcome, chosen, search) if outcome else []
    )
    multimetric = isinstance(first, dict)
    return Findings(
        results, metric, multimetric, chosen, paths, outcome, unplayable, warnings
    )
