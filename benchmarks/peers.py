"""The estimators that ogive is compared with."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def standardised(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def gaussian_process(n_inputs):
    """Matern 5/2 with a length scale per input, fitted with the noise by marginal likelihood."""
    matern = Matern(np.full(n_inputs, 3.0), (1e-2, 1e4), nu=2.5)
    kernel = ConstantKernel() * matern + WhiteKernel(0.05, (1e-8, 10))
    return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
