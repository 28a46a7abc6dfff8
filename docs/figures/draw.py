"""Draw the manual's figures: `python docs/figures/draw.py [NAME ...]`.

The two-class paths are on scikit-learn's breast cancer data. The other data are generated, and seeded.
"""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.lines import Line2D
from sklearn.preprocessing import scale

from sparseda import DSDA, PAM, SOS, fast, io, plots, reference
from sparseda.validation import theorems

# Okabe and Ito's colours, which colour-blind readers can tell apart. Nothing is told by colour alone.
BLUE, RED, GREEN, PINK, ORANGE, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#999999"
STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 12,
    "figure.constrained_layout.use": True,
    "font.size": 11,
    "legend.frameon": False,
    "savefig.facecolor": "white",
    "svg.hashsalt": "sparseda",
}


def sample(counts, shifts, p, rho, seed):
    """Standardised AR(rho) columns, of which the first few move by a row of `shifts` in each class."""
    y = np.repeat(np.arange(len(counts)), counts)
    root = np.linalg.cholesky(rho ** abs(np.subtract.outer(range(p), range(p))))
    X = np.random.default_rng(seed).standard_normal((len(y), p)) @ root.T
    X[:, : len(shifts[0])] += np.array(shifts)[y]
    return scale(X), y


def two_classes():
    data = io.load("breast_cancer")
    return scale(data.X), (data.y == "malignant").astype(int)


def one_gene():
    return sample([12, 12, 12, 12], [[2.6], [1.3], [-0.5], [-1.5]], p=1, rho=0.0, seed=0)


def geometry():
    X, y = sample([30, 50], [[0, 0], [1.5, -0.1]], p=2, rho=0.7, seed=0)
    n, priors = len(y), np.bincount(y) / len(y)
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    W, delta, balance = X - means[y], means[1] - means[0], np.sqrt(priors.prod())
    lam = 0.27 * reference.dsda.lambda_max(X, y)
    dsda = reference.dsda.solve(X, y, lam).coef
    fsda = reference.fsda.solve(X, y, theorems.dsda_to_fsda(X, y, lam, dsda).lam)
    sos = reference.sos.solve(X, y, balance * lam)

    def squares(A, b, target=0):
        return ((target - b @ A.T) ** 2).sum(axis=-1)

    def dsda_loss(b):
        return squares(X, b, ([-1, 1] / priors)[y])

    def fsda_objective(b):
        return squares(W, b) / n + fsda.lam * abs(b).sum(axis=-1)

    def sos_loss(b):
        return np.minimum(*(squares(X, b, sign * sos.theta[0, y]) for sign in (1, -1)))

    panels = [
        ("DSDA: the squared error\nmeets the $\\ell_1$ ball", dsda, dsda_loss),
        ("FSDA: variance plus penalty\nmeets $\\delta^T\\beta = 1$", fsda.coef, fsda_objective),
        ("SOS: as DSDA, smaller,\nand once for each sign of $\\theta$", sos.coef[0], sos_loss),
    ]
    figure, axes = plt.subplots(1, 3, figsize=(10, 4.3))
    for ax, (title, beta, loss) in zip(axes, panels, strict=True):
        reach = (1.5 if beta is fsda.coef else 2.3) * abs(beta).sum()
        ticks = np.linspace(-reach, reach, 121)
        values = loss(np.stack(np.meshgrid(ticks, ticks), axis=-1))
        levels = values.min() + (loss(beta) - values.min()) * np.array([0.3, 1, 2.2])
        ax.contour(ticks, ticks, values, levels, colors=BLUE, linewidths=[0.6, 2, 0.6])
        if beta is fsda.coef:
            ax.axline(beta, slope=-delta[0] / delta[1], color=RED, lw=2)
        else:
            ax.fill(*abs(beta).sum() * np.array([[1, 0, -1, 0], [0, 1, 0, -1]]), fc=(RED, 0.12), ec=RED, lw=2)
        ax.axline((0, 0), dsda, color="black", ls="--", lw=1)
        ax.plot(*np.outer(beta, [1, -1] if loss is sos_loss else [1]), "ko")
        ax.set(title=title, xlabel=r"$\beta_1$", ylabel=r"$\beta_2$", aspect=1)
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
    keys = {
        "contours": {"color": BLUE},
        "ball or constraint": {"color": RED},
        "optimum": {"color": "black", "marker": "o", "ls": ""},
        "DSDA's direction": {"color": "black", "ls": "--", "lw": 1},
    }
    figure.legend([Line2D([], [], **key) for key in keys.values()], keys, loc="outside lower center", ncols=4)
    return figure


def lambda_map():
    X, y = two_classes()
    top = fast.dsda.lambda_max(X, y)
    path = fast.dsda.path(X, y, top * np.linspace(0.002, 0.995, 200))
    mapped = np.array([theorems.dsda_to_fsda(X, y, s.lam, s.coef).lam for s in path])
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharex=True)
    left.plot(path.lams, path.lams / (len(y) * mapped), color=BLUE)
    left.set(
        title=r"The separation falls to 0, ...",
        ylabel=r"$c_1 = \delta^T\beta_\mathrm{DSDA}(\lambda)$",
        ylim=0,
    )
    right.semilogy(path.lams, mapped, color=BLUE)
    right.set(
        title=r"... so $\tilde\lambda$ grows without bound",
        ylabel=r"FSDA's $\tilde\lambda = \lambda/(n c_1)$",
    )
    right.axhline(sparsest := fast.fsda.lambda_max(X, y), color=RED, ls="--", lw=1)
    right.text(
        0, 1.3 * sparsest, "FSDA's $\\lambda_\\max$: one feature\nfrom here up", color=RED, va="bottom"
    )
    for ax in (left, right):
        ax.axvline(top, color="black", ls=":", lw=1)
        ax.set_xlabel(r"DSDA's $\lambda$ (dotted: its $\lambda_\max$)")
    return figure


def one_path():
    X, y = two_classes()
    delta = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    shares = np.geomspace(0.9, 0.04, 141)
    dsda = fast.dsda.path(X, y, shares * fast.dsda.lambda_max(X, y))
    lams = {"dsda": dsda.lams}
    for name in ("fsda", "sos", "msda", "road"):
        lams[name] = [getattr(theorems, f"dsda_to_{name}")(X, y, s.lam, s.coef).lam for s in dsda]
    lams["lpd"] = lams["msda"]

    def directions(solutions):
        return np.array([s.coef.ravel() / (s.coef.ravel() @ delta) for s in solutions])

    shared = directions(dsda)
    shown = np.argsort(-abs(shared).sum(axis=0))[:5]
    figure, axes = plt.subplots(2, 3, figsize=(10, 5.6), sharex=True, sharey=True)
    for ax, (name, own) in zip(axes.flat, lams.items(), strict=True):
        lines = directions(getattr(fast, name).path(X, y, own))
        points = directions(getattr(reference, name).solve(X, y, lam) for lam in own[::20])
        ax.plot(shares, shared[:, shown], color="#dddddd", lw=5)
        for j, color, marker in zip(shown, [BLUE, RED, GREEN, PINK, ORANGE], "os^Dv", strict=True):
            ax.plot(shares, lines[:, j], color=color)
            ax.plot(shares[::20], points[:, j], marker, color=color, ms=4.5, mfc="white")
        same = np.allclose(points, shared[::20], rtol=0, atol=1e-8)
        ax.set(xscale="log", title=name.upper() if same else f"{name.upper()} departs")
    axes[0, 0].set_xticks([0.05, 0.1, 0.2, 0.5, 1], ["0.05", "0.1", "0.2", "0.5", "1"])
    axes[1, 1].set_xlabel(r"the matching $\lambda$ of DSDA, over its $\lambda_\max$")
    figure.supylabel(r"five coefficients, scaled to $\delta^T\beta = 1$", size=11)
    keys = {
        "DSDA's path": {"color": "#dddddd", "lw": 5},
        "each problem's own fast path": {"color": "black"},
        "each problem solved in cvxpy": {"color": "black", "marker": "o", "mfc": "white", "ls": ""},
    }
    figure.legend([Line2D([], [], **key) for key in keys.values()], keys, loc="outside upper center", ncols=3)
    return figure


def shrinkage():
    X, y = one_gene()
    titles = {
        "pam": "PAM: the same off each",
        "alp": "ALP: a falling ceiling",
        "ahp": "AHP: the weak first, then a jump",
    }
    shares = np.linspace(0, 1.1, 441)
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.7), sharey=True)
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        module = getattr(fast, name)
        curves = module.path(X, y, shares * module.lambda_max(X, y)).coefs([0])[..., 0]
        for k, (color, style) in enumerate(
            zip([BLUE, RED, GREEN, "black"], ["-", "--", "-.", ":"], strict=True)
        ):
            ax.plot(shares, curves[:, k], color=color, ls=style, lw=2, label=f"class {k + 1}")
        ax.set(title=title, xlabel=r"$\lambda$, over the $\lambda$ that drops the gene")
    axes[0].set_ylabel(r"shrunken contrast $\hat d_k$")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def sos_circle():
    X, y = sample([12, 15, 18], [[2.4, 0, 0], [0, 2, 0], [0, 0, 1.7]], p=20, rho=0.0, seed=1)
    root = np.sqrt(np.bincount(y) / len(y))
    basis = np.linalg.qr(root[:, None], mode="complete")[0][:, 1:].T / root  # the feasible scores' plane
    angles = np.arange(0, 180, 2.0)
    scores = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))]) @ basis
    figure, ax = plt.subplots(figsize=(8, 4.2))
    for share, color in [(0.85, GREEN), (0.55, RED), (0.3, BLUE)]:
        lam = share * fast.sos.lambda_max(X, y)
        half = np.array([reference.run(reference.sos.beta_step(X, y, lam, theta)).value for theta in scores])
        values, around = np.tile(half, 2), np.append(angles, angles + 180)  # −θ is as good as θ
        ax.plot([*around, 360], [*values, values[0]], color=color)
        ax.text(364, values[0], rf"$\lambda = {share}\,\lambda_\max$", color=color, va="center")
        low = values < np.minimum(np.roll(values, 1), np.roll(values, -1)) - 1e-9
        (minima,) = ax.plot(around[low], values[low], "ko", mfc="white", ms=5)
        best = fast.sos.solve(X, y, lam)
        cos, sin = basis @ (root**2 * best.theta[0])
        (found,) = ax.plot(np.degrees(np.arctan2(sin, cos)) % 360, best.objectives[0], "k*", ms=13)
    ax.set(
        xlabel=r"angle of the score $\theta$ on its circle, in degrees",
        xticks=range(0, 361, 90),
        xlim=(0, 360),
    )
    ax.set(
        ylabel=r"objective at the best $\beta$",
        title=r"SOS with three classes (flat where $\beta = 0$; $-\theta$ is as good as $\theta$)",
    )
    figure.legend(
        [minima, found],
        ["local minimum", "the first direction that solve returns"],
        loc="outside lower center",
        ncols=2,
    )
    return figure


def ahp_gamma():
    X, y = one_gene()
    d = fast.pam.solve(X, y, 0).coef
    rounds = np.unique(np.geomspace(1, 10_000, 40).astype(int)).tolist()
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharex=True)
    for lam_gamma, color, style in [(0, RED, "-"), (1, BLUE, "--")]:
        steps = [fast.ahp.solve(X, y, 3, lam_gamma=lam_gamma, weights="unit", rounds=r) for r in rounds]
        line = {"color": color, "ls": style, "lw": 2, "label": rf"$\lambda_\gamma = {lam_gamma}$"}
        left.loglog(rounds, [s.gamma[0] for s in steps], **line)
        right.plot(rounds, [abs(d - s.coef).max() for s in steps], **line)
    left.set(title=r"Unpenalised, $\gamma$ runs away, ...", xlabel="round", ylabel=r"$\gamma$")
    right.set(
        title="... and the shrinkage fades", xlabel="round", ylabel=r"$\max_k\,|d_k - \hat d_k|$", ylim=0
    )
    left.legend()
    return figure


def first():
    data = io.load("breast_cancer")
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), width_ratios=[3, 2])
    model = DSDA(n_features=5).fit(data.X, data.y)
    plots.coefficient_paths(model, left, names=data.feature_names, top=5)
    scores = model.transform(data.X)[:, 0]
    for label, color, hatch in zip(model.classes_, (BLUE, RED), ("", "//"), strict=True):
        bins = np.linspace(scores.min(), scores.max(), 35)
        right.hist(scores[data.y == label], bins, color=color, alpha=0.6, hatch=hatch, label=label)
    right.set(xlabel="the weighted sum of five features", ylabel="tumours")
    right.legend()
    return figure


def four_plots():
    wine = io.load("wine")
    sos = SOS(cv=5).fit(wine.X, wine.y)
    figure, axes = plt.subplots(2, 2, figsize=(14, 9))
    plots.coefficient_paths(sos, axes[0, 0], names=wine.feature_names)
    plots.cv_curve(sos, axes[0, 1])
    plots.centroids(PAM(lam=2, standardize=True).fit(wine.X, wine.y), axes[1, 0], names=wine.feature_names)
    plots.samples(sos, wine.X, wine.y, axes[1, 1])
    return figure


FIGURES = {
    f.__name__.replace("_", "-"): f
    for f in (first, four_plots, geometry, lambda_map, one_path, shrinkage, sos_circle, ahp_gamma)
}


def draw(name, path):
    with plt.style.context(["default", STYLE]):
        figure = FIGURES[name]()
        figure.savefig(path, metadata={"Date": None, "Creator": None})
        plt.close(figure)
    if path.suffix == ".svg":  # a hundredth of a point is enough, and line breaks are not needed
        text = re.sub(r'(?<=\d\.\d\d)\d{3,}(?=[ "])', "", path.read_text(encoding="utf-8"))
        path.write_text(re.sub(r" *\n *", " ", text).replace("> <", ">\n<") + "\n", encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] or FIGURES:
        draw(name, Path(__file__).with_name(f"{name}.svg"))
