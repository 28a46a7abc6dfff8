"""adelie's lasso path, as a program for `timing.program`. It needs NumPy 1, and so its own environment."""

import os
import sys
import time
from pathlib import Path

import adelie
import numpy as np

solver, folder, budget = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])
y, alphas = np.fromfile(folder / "y"), np.fromfile(folder / "lams")
X = np.fromfile(folder / "X").reshape(-1, len(y)).T
settings = {"tol": 1e-19, "max_iters": 10**8} if solver.endswith("tight") else {}
settings |= {"lmda_path": alphas, "intercept": False, "early_exit": False, "progress_bar": False}
threads = os.cpu_count() if X.size > 5e6 else 1  # on small data, threads only slow it

adelie.grpnet(X[:, :5], adelie.glm.gaussian(y), **settings)
print("warm", flush=True)
times: list[float] = []
while len(times) < 2 or sum(times) < budget:
    start = time.perf_counter()
    state = adelie.grpnet(X, adelie.glm.gaussian(y), n_threads=threads, **settings)
    times.append(time.perf_counter() - start)
    print("ran", flush=True)
np.append(min(times), state.betas.toarray()).tofile(folder / "answer")
