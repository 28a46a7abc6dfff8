"""adelie's paths, as a program for `timing.program`. It needs NumPy 1, and so its own environment."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import adelie
import numpy as np

solver, folder, budget, long = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]), float(sys.argv[4])
y, alphas = np.fromfile(folder / "y"), np.fromfile(folder / "lams")
if grouped := (folder / "classes").exists():
    y = np.ascontiguousarray(y.reshape(-1, len(np.fromfile(folder / "classes"))).T)
X = np.fromfile(folder / "X").reshape(-1, len(y)).T
settings = {"tol": 1e-19, "max_iters": 10**8} if solver.endswith("tight") else {}
settings |= {"lmda_path": alphas, "intercept": False, "early_exit": False, "progress_bar": False}
glm = adelie.glm.multigaussian(y) if grouped else adelie.glm.gaussian(y)
threads = os.cpu_count() if X.size > 5e6 else 1  # on small data, threads only slow it


def fit(X: np.ndarray, **more: Any) -> Any:
    if grouped:  # its loss is a mean over the responses too
        more["penalty"] = np.full(X.shape[1], 1 / y.shape[1])
    return adelie.grpnet(X, glm, **settings, **more)


fit(X[:, :5])
print("warm", flush=True)
times: list[float] = []
while sum(times) < (budget if len(times) > 1 else long):
    start = time.perf_counter()
    state = fit(X, n_threads=threads)
    times.append(time.perf_counter() - start)
    print("ran", flush=True)
coefs = state.betas.toarray().reshape(state.betas.shape[0], X.shape[1], -1).transpose(0, 2, 1)
np.append(min(times), coefs).tofile(folder / "answer")
