"""What some of optax's optimizers ask of the loop that runs them, and the point at which each is to be measured.

An optimizer is recognised by the classes in its state, so it is also found inside a chain or a wrapper.
"""

import logging
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from optax import contrib

from foundations.errors import InputError
from foundations.optim.guarding import parts
from foundations.trees import Tree

_LINE_SEARCH = "a line search needs the loss of all the parameters, so it cannot be inside masked, partition or flatten"

# What may explain a step that fails, by a class in the optimizer's state.
_LIMITS: dict[type, str] = {
    optax.LookaheadState: (
        "lookahead must be outermost, or last in a chain whose other links do not read the parameters, "
        "and it does not pass the loss to the optimizer inside it"
    ),
    contrib.SAMState: "sam cannot be combined with a transformation that needs the loss or keeps a random key",
    optax.MultiStepsState: "MultiSteps passes the loss to the optimizer inside it only when it is outermost",
    contrib.SplitRealAndImaginaryState: "split_real_and_imaginary does not pass the loss to the optimizer inside it",
    contrib.GaLoreState: "galore passes neither the parameters nor the loss to its base optimizer",
    contrib.SophiaState: "sophia needs the loss as a function of the parameters, so it cannot be inside flatten",
    optax.ScaleByZoomLinesearchState: _LINE_SEARCH,
    optax.ScaleByBacktrackingLinesearchState: _LINE_SEARCH,
}


class WithSlowWeights(NamedTuple):
    """The state of `optax.lookahead`, beside its slow weights. The parameters of the run are its fast weights."""

    slow: Tree
    inner: Any


def start(optimizer: optax.GradientTransformation, params: Tree) -> Any:
    """The optimizer's first state. An optimizer that would not do on `params` what its name says is refused."""
    state = _init_quietly(optimizer, params)
    _require_matrices(state)
    _require_privacy_first(state)
    if parts(state, contrib.ScheduleFreeState):
        _require_interpolation(optimizer, params)
    if isinstance(_link(state, -1), optax.LookaheadState):
        state = WithSlowWeights(params, state)
    _require_one_measured_point(state, params)
    return state


def wants_each_example(state: Any) -> bool:
    """Whether the optimizer takes a stack of gradients, one for each example, in place of their mean."""
    return bool(parts(state, contrib.DifferentiallyPrivateAggregateState))


def require_fixed_structure(state: Any) -> None:
    """Refuses a state that gains entries as it runs, which a compiled loop cannot carry."""
    if any(part.measure_states and not part.measurements for part in parts(state, optax.MonitorState)):
        raise InputError(
            "optax.monitor adds entries to its state at the first step, which a compiled loop cannot carry; "
            "use optax.snapshot, or pass a measure"
        )


def limits(state: Any) -> list[str]:
    """The known limits on how the transformations with this state can be combined."""
    return [limit for kind, limit in _LIMITS.items() if parts(state, kind)]


def measured_point(params: Tree, state: Any) -> Tree:
    """The point at which optax says to evaluate, when the next gradient will be taken at `params`."""
    for part in parts(state, WithSlowWeights):
        return part.slow
    point = params
    for part in parts(state, contrib.ScheduleFreeState):
        evaluated = contrib.schedule_free_eval_params(part, _masked_like(part.z, params))
        point = filled(evaluated, point)
    for part in _transparent_sams(state):
        point = filled(_outer_parameters(part, params), point)
    return point


def shown_state(state: Any) -> Any:
    """The state with b1 = 1 in its schedule-free parts, so that `schedule_free_eval_params` changes nothing."""

    def is_schedule_free(node: Any) -> bool:
        return isinstance(node, contrib.ScheduleFreeState)

    def show(node: Any) -> Any:
        return node._replace(b1=jnp.ones_like(node.b1)) if is_schedule_free(node) else node

    if not parts(state, contrib.ScheduleFreeState):
        return state
    return jax.tree.map(show, state, is_leaf=is_schedule_free)


def filled(part: Tree, whole: Tree) -> Tree:
    """The tree `part`, with the leaves of `whole` in the places that `masked` or `partition` has hidden."""
    return jax.tree.map(lambda own, other: other if _is_masked(own) else own, part, whole, is_leaf=_is_masked)


def _masked_like(part: Tree, whole: Tree) -> Tree:
    return jax.tree.map(lambda own, other: own if _is_masked(own) else other, part, whole, is_leaf=_is_masked)


def _is_masked(node: Any) -> bool:
    return isinstance(node, optax.MaskedNode)


def _transparent_sams(state: Any) -> list[Any]:
    return [part for part in parts(state, contrib.SAMState) if part.cache is not None]


def _outer_parameters(sam: Any, params: Tree) -> Tree:
    """SAM's true parameters, which wait in its cache while it takes adversarial steps."""
    in_step = sam.steps_since_sync == 0
    own = _masked_like(sam.cache, params)
    return jax.tree.map(lambda now, cached: jnp.where(in_step, now, cached), own, sam.cache)


def _points_kept(state: Any) -> list[Tree]:
    """For each part of the state that has a measured point of its own, the copy of the parameters that it keeps."""
    slow = [part.slow for part in parts(state, WithSlowWeights)]
    iterates = [part.z for part in parts(state, contrib.ScheduleFreeState)]
    caches = [part.cache for part in _transparent_sams(state)]
    return slow + iterates + caches


def _init_quietly(optimizer: optax.GradientTransformation, params: Tree) -> Any:
    """Calls `init`, without lookahead's warning that it was given the fast weights alone, which is intended."""

    def is_news(record: logging.LogRecord) -> bool:
        return "has no attribute `fast`" not in str(record.msg)

    logger = logging.getLogger("absl")
    logger.addFilter(is_news)
    try:
        return optimizer.init(params)
    finally:
        logger.removeFilter(is_news)


def _link(state: Any, place: int) -> Any:
    """The state of the first (0) or last (−1) transformation, looking through chains and `inject_hyperparams`."""
    if isinstance(state, optax.InjectStatefulHyperparamsState):
        return _link(state.inner_state, place)
    if isinstance(state, dict) and state:
        return _link(list(state.values())[place], place)
    if type(state) is tuple and state:
        return _link(state[place], place)
    return state


def _require_matrices(state: Any) -> None:
    advice = "give the problem a matrix among its parameters, or choose another optimizer"
    momenta = [part.mu for part in parts(state, contrib.MuonState)]
    if momenta and not any(jnp.ndim(leaf) > 1 for leaf in jax.tree.leaves(momenta)):
        raise InputError(
            "muon orthogonalises only matrices, and it was given none; "
            f"optax.contrib.muon would run NAdam in its place: {advice}"
        )
    projectors = [part.projector for part in parts(state, contrib.GaLoreState)]
    if projectors and not any(jnp.size(leaf) for leaf in jax.tree.leaves(projectors)):
        raise InputError(
            "galore projects only matrices, and it was given none; "
            f"its base optimizer, Adam by default, would run in its place: {advice}"
        )


def _require_interpolation(optimizer: optax.GradientTransformation, params: Tree) -> None:
    with jax.ensure_compile_time_eval():  # so that b1 is a number, unless it is swept
        shares = [part.b1 for part in parts(_init_quietly(optimizer, params), contrib.ScheduleFreeState)]
        is_zero = any(not isinstance(b1, jax.core.Tracer) and b1 == 0 for b1 in shares)
    if is_zero:
        raise InputError(
            "optax's schedule_free divides by b1, so b1 = 0 gives NaN; that method is the base optimizer with its "
            "iterates averaged, as by measures.average_gap"
        )


def _require_privacy_first(state: Any) -> None:
    for part in parts(state, contrib.DifferentiallyPrivateAggregateState):
        if part is not _link(state, 0):
            raise InputError(
                "dpsgd and differentially_private_aggregate take a gradient for each example, so they must come "
                "first in a chain, and cannot be inside a wrapper such as MultiSteps or partition"
            )


def _require_one_measured_point(state: Any, params: Tree) -> None:
    kept = _points_kept(state)
    if not kept:
        return
    shapes = jax.tree.map(jnp.shape, params)
    for point in kept:
        try:
            fits = jax.tree.map(jnp.shape, filled(point, params)) == shapes
        except ValueError:
            fits = False
        if not fits:
            raise InputError(
                "schedule_free and sam are measured at a point that they keep, which must have the shape of the "
                "parameters; take them out of flatten, or of any other wrapper that reshapes the parameters"
            )
    if len(jax.tree.leaves(kept)) > len(jax.tree.leaves(params)):
        raise InputError(
            "lookahead, schedule_free and sam are each measured at a point of their own, and optax names no point "
            "for two of them on the same parameters; use one, or give sam opaque_mode=True"
        )
