"""The estimators that ogive is compared with, and how both are timed."""

import time

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler


def seconds(call, budget=0.15):
    """The median time of a call, after a pause that lets the other library's threads sleep."""
    call()
    time.sleep(0.03)
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return np.median(times)


def timed(model, X, y, X_test, y_test):
    """The seconds that a fit takes, and its squared error."""
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    return seconds, np.mean((model.predict(X_test) - y_test) ** 2)


def standardised(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def gaussian_process(n_inputs, nu=2.5):
    """Matern, with a length scale per input, fitted with the noise by marginal likelihood."""
    matern = Matern(np.full(n_inputs, 3.0), (1e-2, 1e4), nu=nu)
    kernel = ConstantKernel() * matern + WhiteKernel(0.05, (1e-8, 10))
    return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))


def small_table_peers(n_inputs):
    from catboost import CatBoostRegressor

    def ridge(degree):
        penalties = np.logspace(-6, 3, 19)
        return make_pipeline(StandardScaler(), PolynomialFeatures(degree), RidgeCV(penalties))

    return {
        "linear ridge": ridge(1),
        "quadratic ridge": ridge(2),
        "Matern process": gaussian_process(n_inputs),
        "RBF process": gaussian_process(n_inputs, np.inf),
        "extra trees": ExtraTreesRegressor(random_state=0),
        "CatBoost": CatBoostRegressor(verbose=0, thread_count=1, allow_writing_files=False),
    }
