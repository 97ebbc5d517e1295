"""A linear layer by ridge regression, which needs no steps and gives leave-one-out answers for free."""

from dataclasses import dataclass

import numpy as np

_PENALTIES = np.logspace(-1, 2, 7)  # times the sum of a feature's squares in 100 rows, on average
_SHARPNESSES = np.geomspace(1, 30, 30)
_UNTESTED_LEAD = 8  # of a row's own logit, when every class has one row


@dataclass(frozen=True)
class Linear:
    kernel: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray  # each row's outputs, had that row been left out of the fit

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.kernel + self.bias


def regress(features: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None) -> Linear:
    """Least squares, with the penalty that gives the least leave-one-out error. `weights` are the rows'."""
    shares = np.ones(len(features)) if weights is None else weights
    shares = shares / shares.sum()
    centre, mean = shares @ features, shares @ targets
    root = np.sqrt(shares * len(shares))[:, None]
    x, y = root * (features - centre), root * (targets - mean)
    _, lengths, axes = np.linalg.svd(x, full_matrices=False)
    x, powers = x @ axes.T, lengths**2
    along, squares = x.T @ y, x**2

    def left_out_errors(penalty: float) -> np.ndarray:
        leverage = shares + squares @ (1 / (powers + penalty))
        return (y - x @ (along / (powers + penalty)[:, None])) / (1 - leverage).clip(1e-9)[:, None]

    penalties = _PENALTIES * (100 * powers.sum() / features.size or 1)
    penalty = min(penalties, key=lambda penalty: np.square(left_out_errors(penalty)).sum())
    kernel = axes.T @ (along / (powers + penalty)[:, None])
    return Linear(kernel, mean - centre @ kernel, targets - left_out_errors(penalty) / root)


def classifier(features: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None) -> Linear:
    """`regress` on shares of the classes, scaled to logits that are about as sure as they are right."""
    fit, likeliest = regress(features, targets, weights), targets.argmax(axis=1)
    # Left out, the only row of its class is always wrong, which says nothing of the next sample.
    counted = (np.bincount(likeliest)[likeliest] > 1) * (1 if weights is None else weights)

    def loss(sharpness: float) -> float:
        surprise = -(targets * np.log(softmax(sharpness * fit.held_out) + 1e-12)).sum(axis=1)
        return float(np.average(surprise, weights=counted))

    if counted.any():
        sharpness = min(_SHARPNESSES, key=loss)
    else:
        sharpness = _UNTESTED_LEAD / (np.ptp(fit(features), axis=1).mean() or 1)
    return Linear(sharpness * fit.kernel, sharpness * fit.bias, sharpness * fit.held_out)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
