# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Write a solver, and let the oracle find its bug
#
# [DSDA](../../sparseda/pages/dsda.md) minimises ‖y − β₀ − Xβ‖² + λ‖β‖₁, with y = −n/n₁ or n/n₂.
# Coordinate descent solves it in a dozen lines: centre X, which disposes of β₀, and then minimise over one
# coefficient at a time. Each such step is a soft threshold.
#
# The solver below has two bugs. Look for them before you read on.

# %%
import numpy as np

from sparseda import fast, validation


def soft(value, threshold):
    return np.sign(value) * max(abs(value) - threshold, 0)


def descend(X, labels, lam, step):
    """Sweep over the features until the fit stops changing."""
    second = labels == labels.max()
    residual = np.where(second, 1 / second.mean(), -1 / (1 - second.mean()))
    X, beta = X - X.mean(axis=0), np.zeros(X.shape[1])
    for _ in range(100_000):
        before = residual.copy()
        for j, column in enumerate(X.T):
            residual += column * beta[j]
            beta[j] = step(column, residual, lam)
            residual -= column * beta[j]
        if not abs(residual - before).max() > 1e-12:
            break
    return beta


def first_try(X, labels, lam):
    def step(column, residual, lam):
        return soft(column @ residual, lam) / (column @ column)

    return descend(X, labels, lam, step)


rng = np.random.default_rng(0)
labels = np.repeat([0, 1], [15, 25])
X = rng.standard_normal((40, 10)) + np.outer(labels, [1.5, -1, 1, 0, 0, 0, 0, 0, 0, 0])
lam = 0.2 * fast.dsda.lambda_max(X, labels)
print(first_try(X, labels, lam).round(2) + 0)

# %% [markdown]
# ## Certify one answer
#
# That looks right: it is sparse, and it finds the features that differ. A certificate does not go by looks.
# It builds a lower bound on the objective from the answer itself, and measures the gap to that bound.

# %%
certificate = validation.certify("dsda", X, labels, lam, first_try(X, labels, lam))
print(certificate)
assert certificate.verdict == "wrong"
assert certificate.diagnosis

# %% [markdown]
# The diagnosis says that the answer is exactly right for twice the λ. The textbook step is for half the
# squared error, and this objective has no half. The threshold must be λ/2.


# %%
def second_try(X, labels, lam):
    def step(column, residual, lam):
        return soft(column @ residual, lam / 2) / (column @ column)

    return descend(X, labels, lam, step)


print(validation.assert_optimal("dsda", X, labels, lam, second_try(X, labels, lam)))

# %% [markdown]
# ## Audit the solver
#
# One right answer does not make a right solver. An audit generates awkward inputs, certifies each answer, and
# shrinks a failure to a case small enough to read. Plain Python is slow, so this one is kept short.

# %%
settings = {"families": ["unequal", "ties", "constant"], "cases": 5}
report = validation.audit("dsda", second_try, **settings)
print(report)
assert report.families["constant"].status == "failed"

# %% [markdown]
# A constant column is 0 once it is centred, so its step is 0/0. Such a feature says nothing about the
# classes, and its coefficient should be 0.


# %%
def third_try(X, labels, lam):
    def step(column, residual, lam):
        excess = soft(column @ residual, lam / 2)
        return excess / (column @ column) if excess else 0.0

    return descend(X, labels, lam, step)


report = validation.audit("dsda", third_try, **settings)
print(report)
report.assert_ok()

# %% [markdown]
# That last line is all that a test suite needs. [Audits](../audit.md) has the rest.
#
# ## Exercises
#
# 1. Leave out the centring, or code the classes as ±1, or stop after three sweeps. What is each diagnosis?
# 2. Audit `third_try` on the `"correlated"` family. Why is coordinate descent slow there?
# 3. Once the signs have settled, the optimality conditions are linear equations. Solve them to finish
#    exactly, as `fast` does, and audit every family.
