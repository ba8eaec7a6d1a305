"""What a head's attention may be aimed at: a token that stands in some relation to its own, or a role."""

import numpy as np

from circuit_core.graph.placed import ROLES, role_positions, token_roles
from circuit_core.schema.pair import Pair

RELATIONS = ("duplicate", "induction", "previous", "self")
TARGETS = (*RELATIONS, *ROLES)
RESTING = ROLES.index("first")  # where a head with nothing to read puts its attention


def target_tokens(pair: Pair) -> np.ndarray:
    """[role of the head's token, target, key]: which tokens are that target. None is, at a role that the pair lacks."""
    ids, roles, keys = np.array(pair.clean), token_roles(pair), np.arange(len(pair.clean))
    own = role_positions(pair)[:, None]
    earlier = keys < own
    read = earlier & (roles != RESTING)
    duplicate = read & (ids == ids[own])
    relations = [duplicate, read & np.roll(duplicate, 1, axis=1), read & (keys == own - 1), keys == own]
    return np.stack([*relations, *(earlier & (roles == role) for role in range(len(ROLES)))], axis=1)


def plainest_target(shares: np.ndarray, least: float) -> str | None:
    """Of the `TARGETS` with these shares of a head's attention, the one that describes it; None if all are small.

    A relation says more than a role, so it wins unless it is clearly the smaller. The first token and the mass of
    tokens with no role describe nothing.
    """
    share = dict(zip(TARGETS, shares.tolist(), strict=True))
    relation = max(RELATIONS, key=share.__getitem__)
    role = max((role for role in ROLES if role not in ("first", "other")), key=share.__getitem__)
    if share[relation] >= max(least, 0.7 * share[role]):
        return relation
    return role if share[role] >= least else None
