"""The constants that decide the default method's graphs and marks, each with its reason.

They were chosen on simulations. Costs are in units of -2 log likelihood.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tuning:
    # The price of an edge.
    edges_per_variable: float = 1.5  # the density assumed until some graphs are known
    largest_gain: float = 10.0  # so that one near-exact relation does not set the price of all
    # No model is exact, so more rows must not buy ever weaker edges: each must explain this share.
    least_effect: float = 0.008
    # Noise in a mediator or common cause leaves part of a pair's correlation unexplained. This is
    # the share assumed until the graphs show it, and half the most that is believed.
    noisiness: float = 0.13
    noisiness_margin: float = (
        3.0  # from the mean of that share to the largest, which pass for edges
    )
    noisiness_pairs: float = 0.1  # what the guess counts for, in Σ r⁴: about two pairs at r = 0.5
    # Of that floor, on a hidden cause's loading. With none, such causes are a cheap stand-in for
    # edges; with all of it, faint real ones are missed.
    loading_floor: float = 0.5
    own_floor: float = 1.6  # on the floor of an edge outside the group, since one estimate varies
    form_rate: float = 0.1  # the probability that an edge has a further form, such as a bend
    form_floor: float = 0.5  # as `loading_floor`: noise in a non-Gaussian cause bends a line too

    # How a group bears on its members.
    held_by_all: float = 0.6  # the prior chance that all have an edge that most were found to have
    held_by_subgroup: float = 0.97  # the same in a subgroup, whose members were chosen as alike
    member_odds: float = 4.0  # log odds that a member has an edge, if all are sure to
    odd_sign: float = 0.1  # a sign that fewer holders have gets no help from the others
    hint_of_edge: float = 6.6  # a t² that chance gives once in a hundred
    fewest_holders: int = 3  # of a minority's edge: two agree by chance among so many pairs
    rarest: float = 0.05  # and their least share, for the same reason in a large population
    least_bar: float = 1.7  # the t that a minority's edge needs: one in twenty others has it
    founding: float = 5.0  # for each of a group's first edges; with 2, unrelated graphs pair up
    surcharge: float = 5.0  # at most this on an edge that the group lacks, so that one can depart
    reversal: float = 8.0  # on turning the group's edge round: the pair is already paid for
    further_slope: float = 1.5  # what a member pays for each slope of an edge after the first
    likeness: float = 0.4  # at which individuals form a subgroup, or share a stimulus

    # The non-Gaussian term.
    shape_odds: float = 100.0  # it is left out unless the residuals favour it by these odds
    made_up_residuals: float = 20.0  # spread over the densities, to steady a small population

    # Conditions that share their mechanisms.
    least_shift: float = 0.02  # as `least_effect`, for each number: a mean by 0.14 deviations
    off_target: float = 3.0  # a shift that nobody aimed for costs this many edges
    # The share of a cause's unexplained variance that may be noise of measurement. With more,
    # several true edges lose their verdict for each false one.
    noise_share: float = 0.7

    # The schedule.
    lenient: float = 0.4  # the share of the price that lets in parents which pay only together
    # Per variable, over all individuals. With fewer, lenient prices and pooling fill the graphs
    # with parents, so that rounding decides the result.
    spare_rows: float = 4.0
    faint: float = 25.0  # the typical t² below which individuals need their group to find a graph
    sliding_rows: float = 2.0  # per variable: with these, even faint edges may defy a group's order
    unmixing_rows: float = 4.0  # per variable: with fewer, unmixing is a slow start and no better
    agreement: float = 0.8  # the F1 with where it began, from which a start needs no second
    at_rest: float = 0.98  # the F1 with the last round's graphs, from which pooling stops
    setbacks: int = 4  # places that each cost more, after which a variable slides no further
    many_variables: int = 50  # with fewer, every search is cheap, and gains F1 on few rows
    few: int = 5  # so few individuals trap each other easily, and get one more start
    catching_up: float = 30.0  # per individual: a proposal further behind is not worth settling
    most_rounds: int = 8  # of one move; sweeps that still gain after these have not converged
    least_gain: float = 0.1  # per individual and variable: a round that gains less is the last
    most_groups: int = 12  # that search together at first; more only merge again
    most_members: int = 16  # of a subgroup that search together: more add little but time

    # Hidden causes and loops.
    most_hidden: int = 4  # each costs a search, and beyond a few they stand in for edges
    hint: float = 0.05  # a smaller eigenvalue left in the residuals is no reason to look for one
    first_share: float = 0.15  # of all variance, from which a cause needs a search of its own
    first_known: float = 0.7  # the share of a first cause's variance that its guess is trusted for
    loop_rounds: int = 6  # sweeps that the two ends of a loop take to come to rest
    patience: int = 3  # proposed loops that may fail in a row; fresh starts for a hidden cause

    # Curves.
    least_bend: float = 0.01  # the share of a residual's variance, from which a bend is offered
    false_traces: float = 0.02  # the share of straight studies that spend time on looking for one

    # Regimes.
    false_changes: float = 0.004  # the share of steady studies that pass each of the four tests
    least_change: float = 0.015  # the share of a residual's variance, from which one is offered
    own_change: float = 15.0  # what a moment of one's own must gain: by chance, once in a hundred
    further_change: float = 18.0  # and each after the first
    most_changes: int = 4  # of one edge; more would describe a strength that never settles
    shortest_regime: int = 10  # rows

    # Delays.
    most_lags: int = 8  # that lags="auto" considers: a week of days, and one more
    least_delay: float = 0.015  # the share of a variable's variance, from which a lag is worth it
    false_delays: float = 0.01  # the share of studies without a delay in which one is seen
    rows_kept: float = 0.5  # lags="auto" gives up no more of the rows than it keeps

    # When a direction is decided.
    decisive: float = 6.0  # odds of 20 to 1
    stretches: int = 16  # of the recording: enough for a variance, and longer than the memory
    false_discoveries: float = 0.1  # among the directions that hold up, the share due to chance
    clear: float = 3.0  # a t statistic that needs no second look
    # No model is exact: the residuals of a cause and its effect may depend on each other this much,
    # in squared correlations, however many rows show it.
    least_dependence: float = 0.002
    failing: float = 2.0  # the z statistic of that dependence, from which the model fails
    own_check: float = 0.25  # an edge's own part in that statistic; the rest is the study's
    # Where it fails: the log odds that a unit of each witness's strength is worth, rounded from
    # two logistic regressions, on separate draws of rough simulations such as the benchmark's.
    weights: Mapping[str, float] = field(
        default_factory=lambda: {
            "environment": 0.2,
            "collider": 0.35,
            "shape": 0.7,
            "skew": 0.6,
            "memory": 0.85,
            "variance": 0.65,
            "curve": 0.3,
        }
    )
    as_found: float = 0.3  # likewise, for the search's own choice where the edge has neighbours
    strongest: float = 4.0  # a greater strength is right no more often
    speaking: float = 2.0  # the strength from which a witness is named
    # The summed log odds that decide if two witnesses each give the second number, and otherwise.
    # In the rough simulations, about one in ten of the edges that are decided so is reversed.
    sure: float = 1.2
    seconding: float = 0.3
    sure_alone: float = 1.6
    # A collider counts for the t² that the missing edge could have shown, or for as little as this
    # share of it where edges are faint; and at most as the odds against paths that cancel.
    faint_collider: float = 0.4
    cancelling: float = 9.0
    hearings: int = 2  # the second is on better parents, and gains 0.03 in the best guess
    near_copy: float = 0.9999  # from this correlation, what tells two columns apart is rounding

    # Experiments that nobody declared.
    chance_change: float = 7.0  # a mean or variance changes more once in a hundred
    plain_change: float = 4.0  # times the limit of agreement; at 1, people pass for experiments
    least_agreeing: float = 0.4  # of all marginals: with fewer, a search would be wasted
    propagating: float = 0.2  # of the conditions that differ: among many, two do so by chance
    few_shifts: float = 0.25  # of the mechanisms: people's offsets can imitate more


TUNING = Tuning()
