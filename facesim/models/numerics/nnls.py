"""Non-negative least squares on the normal equations: Lawson and Hanson's active set."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import kernel


def explained_energy(gram: Array, targets: Array) -> Array:
    """(n,) |Ax|² at the x ≥ 0 that minimises |Ax − b|, from AᵀA (R, R) and each Aᵀb (n, R).

    Each b has length 1 or 0. Columns of A that are next to nothing are left out.
    """
    return nearest_in_cone(gram, targets)[0]


def nearest_in_cone(gram: Array, targets: Array) -> tuple[Array, Array]:
    """As `explained_energy`, and each x as well: (n, R) float32."""
    lengths = np.sqrt(np.diagonal(gram))
    scale = np.where(lengths > 1e-6 * lengths.max(), 1 / np.maximum(lengths, 1e-30), 0)
    tolerance = 1e-6 if targets.dtype == np.float32 else 1e-10  # above the gradient's rounding
    scaled = np.multiply(targets, scale, order="C")
    energy, weights = _active_set(gram * scale * scale[:, None], scaled, tolerance)
    return energy, (weights * scale).astype(np.float32)


@kernel
def _active_set(gram: Array, targets: Array, tolerance: float) -> tuple[Array, Array]:
    size = len(gram)
    energy, solutions = np.zeros(len(targets)), np.zeros(targets.shape)
    # The active columns' Cholesky factor, with reciprocals on its diagonal, and factor⁻¹ · Aᵀb.
    factor, forward = np.zeros((size, size)), np.zeros(size)
    active, weights = np.zeros(size, np.int64), np.zeros(size)
    trial, gradient = np.zeros(size), np.zeros(size)
    for probe in range(len(targets)):
        target = targets[probe]
        count = factored = 0
        for _ in range(3 * size):
            for j in range(size):
                gradient[j] = target[j]
            for k in range(count):
                weight, column = weights[k], gram[active[k]]
                for j in range(size):
                    gradient[j] -= weight * column[j]
            best, steepest = -1, tolerance
            for j in range(size):
                if gradient[j] > steepest:
                    best, steepest = j, gradient[j]
            if best < 0 or count == size:
                break
            active[count], weights[count] = best, 0.0
            count += 1
            while count:
                for i in range(factored, count):
                    pivot, rest = gram[active[i], active[i]], target[active[i]]
                    for j in range(i):
                        entry = gram[active[i], active[j]]
                        for k in range(j):
                            entry -= factor[i, k] * factor[j, k]
                        entry *= factor[j, j]
                        factor[i, j] = entry
                        pivot -= entry * entry
                        rest -= entry * forward[j]
                    factor[i, i] = 1 / np.sqrt(max(pivot, 1e-12))
                    forward[i] = rest * factor[i, i]
                factored = count
                for i in range(count):
                    trial[i] = forward[i]
                for i in range(count - 1, -1, -1):
                    solved = trial[i] = trial[i] * factor[i, i]
                    for k in range(i):
                        trial[k] -= factor[i, k] * solved
                step, blocking = 1.0, -1
                for i in range(count):
                    if trial[i] < 0 and weights[i] < step * (weights[i] - trial[i]):
                        step, blocking = weights[i] / (weights[i] - trial[i]), i
                for i in range(count):
                    weights[i] += step * (trial[i] - weights[i])
                if blocking < 0:
                    break
                count, factored = count - 1, blocking
                for i in range(blocking, count):
                    active[i], weights[i] = active[i + 1], weights[i + 1]
        for k in range(count):
            energy[probe] += weights[k] * target[active[k]]
            solutions[probe, active[k]] = weights[k]
    return energy, solutions
