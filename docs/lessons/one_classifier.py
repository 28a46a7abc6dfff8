# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One classifier from three problems
#
# DSDA is a regression, FSDA is Fisher's criterion under a constraint, and SOS fits a score to each class.
# In this lesson you state all three in cvxpy, and find that they give one classifier.
# [Side by side](../side-by-side.md) has the notation.
#
# The data are 30 measurements on 569 breast tumours, in two classes of unequal size.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from sparseda import io, reference

data = io.load("breast_cancer")
X, labels = scale(data.X), (data.y == "malignant").astype(int)
n, p = X.shape
priors = np.bincount(labels) / n
means = np.array([X[labels == k].mean(axis=0) for k in (0, 1)])
delta = means[1] - means[0]  # the difference between the classes
W = X - means[labels]  # what is left within them

# %% [markdown]
# ## A regression
#
# DSDA codes the classes as −n/n₁ and n/n₂, and fits a lasso. `reference.run` solves any cvxpy problem
# tightly, and raises an error if it cannot.

# %%
lam = 150.0
y = (np.array([-1, 1]) / priors)[labels]
beta0, beta = cp.Variable(), cp.Variable(p)
reference.run(cp.Problem(cp.Minimize(cp.sum_squares(y - beta0 - X @ beta) + lam * cp.norm1(beta))))
dsda = beta.value
print("DSDA keeps:", ", ".join(data.feature_names[dsda != 0]))

# %% [markdown]
# ## Fisher's criterion
#
# FSDA holds the projected class means one unit apart, and makes the spread within the classes small.
# It has no response at all. Try it at the same λ.


# %%
def solve_fsda(lam):
    beta = cp.Variable(p)
    objective = cp.sum_squares(W @ beta) / n + lam * cp.norm1(beta)
    reference.run(cp.Problem(cp.Minimize(objective), [delta @ beta == 1]))
    return beta.value


print("FSDA keeps:", ", ".join(data.feature_names[solve_fsda(lam) != 0]))

# %% [markdown]
# That is a different model, but only because λ means something else here. Write DSDA's β as c·b, where
# δᵀb = 1. Each projected sample is its class's mean plus a row of Wβ, and the squared error splits likewise:
#
# $$\|y - X\beta\|^2 + \lambda\|\beta\|_1 = f(c) + nc^2\left(\|Wb\|^2/n + \frac{\lambda}{nc}\|b\|_1\right).$$
#
# The bracket is FSDA's objective. So, at DSDA's own c, the best b solves FSDA at λ/(nc).
# That is Theorem 1 of Mai & Zou.

# %%
c = delta @ dsda
fsda = solve_fsda(lam / (n * c))
print(f"FSDA at λ = {lam / (n * c):.4f} differs from DSDA/c by {abs(fsda - dsda / c).max():.0e}")
assert np.allclose(fsda, dsda / c)

# %% [markdown]
# ## Optimal scoring
#
# SOS lets the data choose each class's number, θ. The scored labels must have mean 0 and variance 1. With two
# classes, those two equations leave only a sign to choose: θ is DSDA's coding times √(π₁π₂). A lasso whose
# response and λ are both multiplied by a number has its β multiplied too. That is Theorem 2.

# %%
factor = np.sqrt(priors.prod())
scored = factor * y
assert np.allclose([scored.mean(), scored.var()], [0, 1])

beta = cp.Variable(p)
reference.run(cp.Problem(cp.Minimize(cp.sum_squares(scored - X @ beta) + factor * lam * cp.norm1(beta))))
sos = beta.value
assert np.allclose(sos, factor * dsda)

# `reference.sos` is not told the scores. It alternates between θ and β, and arrives at the same place.
assert np.allclose(reference.sos.solve(X, labels, factor * lam).coef[0], sos)

# %% [markdown]
# ## One classifier
#
# The three vectors differ only in length. To classify, project the samples on one, and apply ordinary
# discriminant analysis to that single number. The length then cancels.

# %%
figure, axes = plt.subplots(1, 3, figsize=(10, 3), sharey=True, layout="constrained")
probabilities = []
for ax, (name, direction) in zip(axes, {"DSDA": dsda, "FSDA": fsda, "SOS": sos}.items(), strict=True):
    projected = (X @ direction)[:, None]
    probabilities.append(LinearDiscriminantAnalysis().fit(projected, labels).predict_proba(projected))
    ax.hist(projected[labels == 0], 20, color="#0072b2", alpha=0.6, label="benign")
    ax.hist(projected[labels == 1], 20, color="#d55e00", histtype="step", lw=2, label="malignant")
    ax.set(title=name, xlabel="projected sample")
axes[0].set_ylabel("samples")
axes[0].legend()
plt.show()

assert np.allclose(probabilities[0], probabilities[1])
assert np.allclose(probabilities[0], probabilities[2])

# %% [markdown]
# ## Exercises
#
# 1. Raise `lam` past `reference.dsda.lambda_max(X, labels)`. Which step fails, and why?
# 2. Code the classes as 0 and 1. Which λ now gives the same features?
# 3. Add a ridge term to the regression. What must FSDA get, for Theorem 1 to hold again?
# 4. On `io.load("wine")`, which has three classes, why does the argument for Theorem 2 break down?
