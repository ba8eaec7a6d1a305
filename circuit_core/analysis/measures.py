"""How faithful circuits are. Arrays hold one value per example in their last axis; NaN means undefined."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from circuit_core.schema.results import Interval

RESAMPLES = 1000
FEWEST_EXAMPLES = 5  # below this a bootstrap interval is not to be trusted
CLOSE = 0.1  # of an example's own gap
SMALLEST_GAP = 0.05  # of the median gap, below which an example's own faithfulness means nothing
SMALLEST_EFFECT = 0.1  # of the clean metric: a corruption that takes away less has left the answer as it was


def why_no_faithfulness(clean: np.ndarray, corrupted: np.ndarray, edges: ArrayLike | None = None) -> str | None:
    """Why these examples support no faithfulness, as a clause; None if they support one.

    `edges` counts the edges of the circuit that is measured, or of each circuit that shares the examples.
    """
    if len(clean) < FEWEST_EXAMPLES:
        return f"there are too few examples to measure on ({len(clean)}, where it takes {FEWEST_EXAMPLES})"
    if reason := why_no_gap(clean, corrupted):
        return reason
    if edges is not None and not np.any(edges):
        empty = "the circuit is empty" if np.size(edges) == 1 else "the circuits are empty"
        return f"{empty} at this size, since no path of kept edges joins the input to the logits"
    return None


def why_no_gap(clean: np.ndarray, corrupted: np.ndarray) -> str | None:
    """Why the mean gap is not clearly positive; None if it is, or if the examples are too few to tell."""
    from scipy.special import stdtrit  # slow to import, so only pages that judge a gap wait for it

    if len(clean) < FEWEST_EXAMPLES:
        return None
    gap = np.asarray(clean - corrupted, dtype=np.float64)
    # A ratio has a bounded 95% interval only if that of its denominator excludes zero (Fieller's theorem).
    margin = stdtrit(len(gap) - 1, 0.975) * gap.std(ddof=1) / np.sqrt(len(gap))
    found = f"the metric is {np.mean(clean):z.3g} on clean prompts, and the gap {gap.mean():z.2g} ± {margin:.2g}"
    slight = SMALLEST_EFFECT * max(float(np.mean(clean)), 0)
    if gap.mean() < -max(margin, slight):
        return f"the corruption favours the answer, so the answer and the wrong answer may be exchanged ({found})"
    if gap.mean() <= max(margin, slight):
        return f"the corruption does not change the answer clearly ({found})"
    return None


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def ratio_of_means(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Undefined where there is no example, or the mean of `bottom` is not positive."""
    return _ratio(*(np.asarray(np.sum(values, axis=-1, dtype=np.float64)) for values in (top, bottom)))


def faithfulness(patched: np.ndarray, clean: np.ndarray, corrupted: np.ndarray) -> np.ndarray:
    """The share of the mean gap between the corrupted and the clean metric that a circuit recovers.

    Undefined wherever `why_no_faithfulness` gives a reason.
    """
    if why_no_faithfulness(clean, corrupted):
        return np.full(patched.shape[:-1], np.nan)
    return ratio_of_means(patched - corrupted, clean - corrupted)


def per_example_faithfulness(
    patched: np.ndarray, clean: np.ndarray, corrupted: np.ndarray, usual_gap: float | None = None
) -> np.ndarray:
    """Undefined where an example's own gap is negative, or tiny beside its clean metric or the usual (median) gap."""
    gap = np.asarray(clean - corrupted)
    usual = np.median(gap) if usual_gap is None else usual_gap
    is_clear = (gap >= SMALLEST_GAP * usual) & (gap >= SMALLEST_EFFECT * clean)
    return _ratio(patched - corrupted, np.where(is_clear, gap, 0))


def share_within(per_example: np.ndarray) -> float | None:
    """The share of the examples with a faithfulness of their own that are within `CLOSE` of the full model."""
    known = per_example[np.isfinite(per_example)]
    return float(np.mean(np.abs(known - 1) <= CLOSE)) if len(known) else None


def error_terms(patched: np.ndarray, clean: np.ndarray, corrupted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their ratio of means is the error: the distance from the full model's metric, over the empty circuit's."""
    return np.abs(patched - clean), np.abs(clean - corrupted)


def resampled_ratio(top: np.ndarray, bottom: np.ndarray, seed: int = 0) -> np.ndarray:
    """[..., resample]: the ratio of means on bootstrap resamples. Equal counts of examples get the same resamples."""
    n = top.shape[-1]
    if n < FEWEST_EXAMPLES:
        return np.full((*top.shape[:-1], RESAMPLES), np.nan)
    counts = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), RESAMPLES).T
    return _ratio(top.astype(np.float64) @ counts, bottom.astype(np.float64) @ counts)


def interval(resamples: np.ndarray) -> Interval | None:
    """The central 95%; none if the value is undefined in more resamples than one tail holds."""
    if np.isnan(resamples).mean() > 0.025:
        return None
    low, high = np.nanquantile(resamples, [0.025, 0.975])
    return float(low), float(high)


def defined(value: float | np.ndarray) -> float | None:
    return float(value) if np.isfinite(value) else None


def estimate(top: np.ndarray, bottom: np.ndarray) -> tuple[float | None, Interval | None]:
    """A ratio of means over examples, and its interval."""
    return defined(ratio_of_means(top, bottom)), interval(resampled_ratio(top, bottom))


def areas(curve: np.ndarray, sizes: Sequence[float]) -> dict[str, np.ndarray]:
    """CPR, CMD and CMD′ of faithfulness `curve` [size, ...]: trapezoid sums on a linear axis."""
    heights = {"cpr": curve, "cmd": np.abs(1 - curve), "cmd_prime": np.maximum(0, 1 - curve)}
    return {name: np.asarray(np.trapezoid(height, sizes, axis=0)) for name, height in heights.items()}


def integration_error(input_total: np.ndarray, clean: np.ndarray, corrupted: np.ndarray) -> np.ndarray:
    """The share of the gap by which the scores of the edges that leave `input` miss it."""
    return _ratio(np.abs(input_total - (clean - corrupted)), np.abs(clean - corrupted))
