"""Small regressions, each with a little ridge. All but the last use Newton's method."""

from collections.abc import Sequence

import numpy as np

_STEPS = 30


def choice(groups: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Weights under which each group's softmax falls on its good rows.

    A group is a matrix with a row for each candidate, and how good each one is.
    """
    spread = np.vstack([rows - rows.mean(axis=0) for rows, _ in groups]).std(axis=0)
    weights = np.zeros(len(spread))
    for _ in range(_STEPS):
        gradient, curvature = -weights, np.eye(len(weights))
        for unscaled, goodness in groups:
            rows = unscaled / spread
            odds = np.exp(rows @ weights - max(rows @ weights))
            chances, wanted = odds / odds.sum(), odds * goodness / (odds @ goodness)
            mean = rows.T @ chances
            gradient = gradient + rows.T @ (wanted - chances)
            curvature += (rows.T * chances) @ rows - np.outer(mean, mean)
        weights += np.linalg.solve(curvature, gradient)
    return weights / spread


def logistic(rows: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and the constant of the log odds."""
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    scaled = np.column_stack([(rows - mean) / spread, np.ones(len(rows))])
    weights = np.zeros(scaled.shape[1])
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-scaled @ weights))
        curvature = (scaled.T * chances * (1 - chances)) @ scaled + np.eye(len(weights))
        weights += np.linalg.solve(curvature, scaled.T @ (outcomes - chances) - weights)
    own = weights[:-1] / spread
    return own, float(weights[-1] - own @ mean)


def gate(rows: np.ndarray, first: np.ndarray, second: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """For a mixture of two experts: the weights, and then the constant, of the second's log odds.

    `first` and `second` are the chances that each gave to the right outcome of a row.
    """
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    scaled = np.column_stack([(rows - mean) / spread, np.ones(len(rows))])
    weights = np.zeros(scaled.shape[1])
    for _ in range(5 * _STEPS):
        shares = 1 / (1 + np.exp(-scaled @ weights))
        earned = shares * second / (shares * second + (1 - shares) * first)
        curvature = (scaled.T * worth * shares * (1 - shares)) @ scaled + np.eye(len(weights))
        weights += np.linalg.solve(curvature, scaled.T @ (worth * (earned - shares)) - weights)
    own = weights[:-1] / spread
    return np.array([*own, weights[-1] - own @ mean])


def softmax(rows: np.ndarray, outcomes: np.ndarray, ridge: float = 0.03) -> np.ndarray:
    """For several outcomes and thousands of columns, by gradient descent with momentum."""
    wanted = np.eye(outcomes.max() + 1, dtype=np.float32)[outcomes]
    weights = np.zeros((rows.shape[1], wanted.shape[1]), np.float32)
    speed = np.zeros_like(weights)
    for _ in range(600):
        ahead = weights + 0.98 * speed
        logits = rows @ ahead
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        gradient = rows.T @ (odds / odds.sum(axis=1, keepdims=True) - wanted) + ridge * ahead
        speed = 0.98 * speed - gradient * (1.5 / len(outcomes))
        weights += speed
    return weights
