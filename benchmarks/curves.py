"""Curves and fields: shared components beside principal components with Gaussian processes."""

import warnings

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.preprocessing import StandardScaler

N_PROBES = 8  # outputs that are also fitted apart


def peer(X, Y, new, truth, most=20):
    """The error of a Gaussian process for each principal component, with the best count of them."""
    scaler, pca = StandardScaler().fit(X), PCA(min(most, *Y.shape), svd_solver="full").fit(Y)
    scales = np.full(X.shape[1], X.shape[1] ** 0.5)
    kernel = kernels.ConstantKernel(1, (1e-3, 1e6)) * kernels.RBF(scales, (0.05, 1e4))
    process = GaussianProcessRegressor(kernel + kernels.WhiteKernel(1e-2, (1e-9, 2)))
    process.set_params(normalize_y=True)
    misses, errors = truth - pca.mean_, []
    for scores, loadings in zip(pca.transform(Y).T, pca.components_, strict=True):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            process.fit(scaler.transform(X), scores)
        misses -= np.outer(process.predict(scaler.transform(new)), loadings)
        errors.append(rms(misses))
    return min(errors)


def rms(values):
    return float(np.sqrt(np.mean(values**2)))
