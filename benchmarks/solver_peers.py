"""Other solvers for the penalized problems that msfeat's sparse estimators solve.

A peer takes the matrix, the target, a list of jobs and a tolerance. It returns its seconds per job and, for
the first job, the (levels, columns) coefficients with their intercepts.
"""

import shutil
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

GLMNET = """
suppressMessages(library(glmnet))
a <- commandArgs(TRUE); setwd(a[1]); n <- as.integer(a[2]); d <- as.integer(a[3]); whole <- a[6] == "True"
x <- readBin("x", "double", n * d, size = as.integer(a[7])); dim(x) <- c(n, d); y <- scan("y", quiet = TRUE)
numbers <- function(file) lapply(strsplit(readLines(file), " "), as.numeric)
rows <- numbers("rows"); penalties <- numbers("penalties")
fit <- function(i) glmnet(if (whole) x else x[rows[[i]], ], y[rows[[i]]], family = a[4],
                          lambda = penalties[[i]], thresh = as.numeric(a[5]), standardize = !whole)
first <- as.matrix(coef(fit(1)))
writeBin(as.vector(first), "coefficients")
used <- system.time(for (i in seq_along(rows)) fit(i))
cat((used[["user.self"]] + used[["sys.self"]]) / length(rows))
"""


@dataclass(frozen=True)
class Job:
    """A path over `penalties` on some `rows`, standardized first; without rows, on the matrix as given."""

    rows: np.ndarray | None
    penalties: np.ndarray


def standardized(x, rows):
    """The rows as a column-major float64 matrix, which the peers want, with its means and deviations.

    Rows are taken fastest from a column-major `x`; making it so is not charged to the peers.
    """
    if rows is None:
        return x, np.zeros(x.shape[1]), np.ones(x.shape[1])
    z = x.T.take(rows, axis=1).astype(np.float64).T
    mean = z.mean(axis=0)
    z -= mean
    sd = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
    z /= sd
    return z, mean, sd


def _looped(solve, x, y, loss, jobs, tolerance):
    x = np.asfortranarray(x)
    start, answers = time.process_time(), []
    for job in jobs:
        z, mean, sd = standardized(x, job.rows)
        with warnings.catch_warnings(action="ignore"):
            answers.append((*solve(z, y if job.rows is None else y[job.rows], loss, job, tolerance), mean, sd))
    seconds = (time.process_time() - start) / len(jobs)
    beta, intercepts, mean, sd = answers[0]
    return seconds, beta / sd, intercepts - (beta / sd) @ mean


def _celer(z, y, loss, job, tolerance):
    from celer import celer_path

    beta = celer_path(z, y - y.mean(), "lasso", alphas=job.penalties, tol=tolerance, prune=True)[1]
    return beta.T, np.full(len(job.penalties), y.mean())


def _adelie(z, y, loss, job, tolerance):
    import adelie

    glm = adelie.glm.gaussian(y) if loss == "square" else adelie.glm.binomial((y + 1) / 2)
    options = {"tol": tolerance, "irls_tol": tolerance, "early_exit": False, "progress_bar": False}
    state = adelie.grpnet(z, glm, lmda_path=job.penalties, **options)
    return state.betas.toarray(), state.intercepts


def _glmnet(x, y, loss, jobs, tolerance):
    """Timed inside R, after one untimed fit, so that neither its start nor the transfer counts."""
    whole = jobs[0].rows is None
    lists = {
        "rows": [1 + (np.arange(len(x)) if whole else job.rows) for job in jobs],
        "penalties": [job.penalties for job in jobs],
        "y": [y],
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.ascontiguousarray(x.T).tofile(folder / "x")
        for file, lines in lists.items():
            (folder / file).write_text("".join(" ".join(map(str, line.tolist())) + "\n" for line in lines))
        (folder / "peer.R").write_text(GLMNET)
        family = "gaussian" if loss == "square" else "binomial"
        arguments = [folder / "peer.R", folder, *x.shape, family, tolerance, whole, x.itemsize]
        done = subprocess.run(["Rscript", *map(str, arguments)], capture_output=True, text=True, check=True)
        table = np.fromfile(folder / "coefficients").reshape(-1, x.shape[1] + 1)
    return float(done.stdout), table[:, 1:], table[:, 0]


def installed_peers(loss):
    """By name: the peer, and its tolerances from loose to tight. celer's logistic model has no intercept."""
    peers = {}
    if find_spec("adelie"):
        peers["adelie"] = partial(_looped, _adelie), (1e-6, 1e-7, 1e-8, 1e-9, 1e-10)
    if find_spec("celer") and loss == "square":
        peers["celer"] = partial(_looped, _celer), (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
    probe = ["Rscript", "-e", "quit(status = system.file(package = 'glmnet') == '')"]
    if shutil.which("Rscript") and subprocess.run(probe, capture_output=True, check=False).returncode == 0:
        peers["glmnet"] = _glmnet, (1e-6, 1e-7, 1e-8, 1e-9, 1e-10)
    return peers
