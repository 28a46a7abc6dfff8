# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Why correlation matters
#
# PAM judges each feature alone. DSDA judges them together. This lesson compares the two on simulated data,
# where the best possible rule is known.
#
# ## The Bayes rule
#
# Take two equally likely normal classes, with means ±δ/2 and covariance Σ. The best direction is β = Σ⁻¹δ.
# Here only the first feature differs between the classes, and neighbouring features have correlation ρ.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

from sparseda import DSDA, PAM

p = 100
delta = 1.5 * np.eye(p)[0]


def covariance(rho):
    return rho ** abs(np.subtract.outer(range(p), range(p)))


def error(direction, intercept, Sigma):
    """The exact error rate of the rule that picks the second class if direction·x + intercept > 0."""
    if not direction.any():
        return 0.5
    margins = direction @ delta / 2 + np.array([intercept, -intercept])
    return norm.cdf(-margins / np.sqrt(direction @ Sigma @ direction)).mean()


Sigma = covariance(0.9)
bayes = np.linalg.solve(Sigma, delta)
print("The Bayes direction starts", bayes[:4].round(2) + 0)
print(f"Its error is {error(bayes, 0, Sigma):.1%}; the first feature alone has {error(delta, 0, Sigma):.1%}.")

# %% [markdown]
# The second feature has the same distribution in both classes, yet the Bayes rule gives it a large weight.
# It shares the first feature's noise, so subtracting it cancels that noise.

# %%
rng = np.random.default_rng(0)


def draw(n, Sigma):
    y = np.arange(n) % 2
    return rng.standard_normal((n, p)) @ np.linalg.cholesky(Sigma).T + np.outer(y - 0.5, delta), y


X, y = draw(200, Sigma)
figure, ax = plt.subplots(figsize=(5.5, 4.5), layout="constrained")
ax.plot(*X[y == 0, :2].T, "o", color="#0072b2", mfc="none", label="first class")
ax.plot(*X[y == 1, :2].T, "+", color="#d55e00", label="second class")
ax.axline((0, 0), slope=-bayes[0] / bayes[1], color="black", label="Bayes boundary")
ax.axvline(0, color="black", ls="--", label="first feature alone")
ax.set(xlabel="first feature", ylabel="second feature")
figure.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# ## What each method finds
#
# Both classifiers choose their λ by cross-validation. Both rules are linear, so we can read off the direction
# and work out the true error, with no test set.


# %%
def true_error(model, Sigma):
    intercept = model.decision_function(np.zeros((1, p)))[0]
    return error(model.decision_function(np.eye(p)) - intercept, intercept, Sigma)


pam, dsda = PAM().fit(X, y), DSDA().fit(X, y)
for name, model in {"PAM": pam, "DSDA": dsda}.items():
    print(f"{name}: error {true_error(model, Sigma):.1%}, leading features {model.ranking()[:5]}")

assert set(dsda.ranking()[:2]) == {0, 1}
assert true_error(dsda, Sigma) < true_error(pam, Sigma) / 2

# %% [markdown]
# PAM sees only differences in the mean, and the second feature has none. More data will not help: with δ
# known exactly, PAM's rule is the first feature alone.
#
# ## As the correlation grows

# %%
rhos = [0, 0.3, 0.6, 0.8, 0.9, 0.95]
errors = {"Bayes": [], "PAM": [], "DSDA": []}
for Sigma in map(covariance, rhos):
    samples = [draw(200, Sigma) for _ in range(3)]
    errors["Bayes"].append(error(np.linalg.solve(Sigma, delta), 0, Sigma))
    for method in PAM, DSDA:
        fits = [method(cv=5, n_lams=30).fit(X, y) for X, y in samples]
        errors[method.__name__].append(np.mean([true_error(model, Sigma) for model in fits]))

figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
ax.plot(rhos, errors["PAM"], "s-", color="#d55e00", label="PAM")
ax.plot(rhos, errors["DSDA"], "o-", color="#0072b2", label="DSDA")
ax.plot(rhos, errors["Bayes"], "k--", label="Bayes")
ax.set(xlabel="correlation of neighbouring features", ylabel="true error, mean of 3 samples", ylim=0)
ax.legend()
plt.show()

assert min(errors["PAM"]) > 0.22
assert errors["DSDA"][-1] < 0.03

# %% [markdown]
# With independent features PAM's model is right, and the two do about as well. Correlation makes the problem
# easier, but only for a method that uses it.
#
# ## Exercises
#
# 1. Lower the number of samples to 30. From what correlation does DSDA still win?
# 2. Set δ = Σβ for a β with two non-zero entries. Now many features differ in the mean, and few matter.
#    Which does each method select?
# 3. Try `ALP`, `AHP`, `ROAD` and `LPD`. Predict first which of the two curves each will follow.
