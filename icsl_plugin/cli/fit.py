"""``icsl fit``: from files to a folder of results."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from ..widgets.flags import in_flags
from . import fit_options
from .messages import in_command_words, warnings_afterwards

if TYPE_CHECKING:
    from ..estimator import ICSL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    fit_options.add_arguments(parser)
    parser.add_argument(
        "--reference",
        nargs="+",
        metavar="CONDITION",
        help="what shifts are measured from (default: the conditions without targets)",
    )


def run(args: argparse.Namespace) -> int:
    from ..widgets.folder import check_folder, write_folder
    from .fit_input import describe_input

    folder = args.out.expanduser()
    check_folder(folder, args.overwrite)
    with warnings_afterwards():
        model, draws = _fit(args), None
        if args.bootstrap:
            draws = model.bootstrap(n_sampling=args.bootstrap, block_length=args.block_length)
        labels = {str(label): label for label in model.individuals_}
        reference = args.reference and [labels.get(name, name) for name in args.reference]
        notes = list(map(in_command_words, model._fitted.population.notes))
        about = {"source": describe_input(args), "notes": notes}
        *most, last = write_folder(
            model, folder, args.overwrite, args.threshold, draws, reference, **about
        )
    if not args.quiet:
        print(
            f"{_summary(model, notes, reference)}\n\nWrote {', '.join(most)} and {last} to {folder}"
        )
    return 0


def _summary(model: ICSL, notes: list[str], reference: object) -> str:
    from ..results.statements import on_faults, on_the_data, on_the_graphs

    fit = model._fitted
    own = map(in_flags, (*on_the_data(fit), *on_the_graphs(fit, reference), *on_faults(fit)))
    text = str(replace(model.summary(), _statements=(*own, *notes)))
    return text.replace("consensus().edges()", "consensus.csv").replace("edges()", "edges.csv")


def _fit(args: argparse.Namespace) -> ICSL:
    from .. import ICSL, Knowledge
    from ..data.periods import parse_seasons
    from .fit_input import read_input

    rules = {
        "exogenous": args.exogenous,
        "forbidden": args.forbid,
        "required": args.require,
        "tiers": args.tier,
        "tiers_at_all_lags": args.tiers_at_all_lags,
    }
    model = ICSL(
        method=args.method,
        prior_knowledge=Knowledge(**rules) if any(rules.values()) else None,
        aligned=fit_options.ALIGNED[args.aligned],
        lags=args.lags,
        missing=args.missing,
        random_state=args.random_state,
        n_jobs=args.n_jobs,
        sparsity=args.sparsity,
        progress=not args.quiet,
        artefacts=args.artefacts,
        detrend="auto" if args.detrend is None else args.detrend,
        constant=args.constant,
        skew=args.skew,
        regimes=args.regimes,
        feedback=args.feedback,
        seasons=parse_seasons(args.seasons),
        curves="auto" if args.curves == "auto" else False,
    )
    return model.fit(**read_input(args))
