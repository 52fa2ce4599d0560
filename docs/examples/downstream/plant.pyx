# cython: boundscheck=False, wraparound=False
"""Loops that call ogive once per step, without the GIL."""

import numpy as np

from libc.stdint cimport int64_t
from ogive_api cimport (
    OGIVE_OK,
    ogive_api,
    ogive_fit_options,
    ogive_fit_summary,
    ogive_import,
    ogive_model,
    ogive_network,
    ogive_status,
)

cdef const ogive_api* api = ogive_import()


cdef int check(ogive_status status) except -1 nogil:
    if status != OGIVE_OK:
        with gil:
            raise ValueError(api.status_message(status).decode())
    return 0


cdef class Surrogate:
    """A fitted model inside a simulation."""

    cdef ogive_model* model

    def __cinit__(self, model):
        check(api.model_open(<void*> model, &self.model))

    def __dealloc__(self):
        api.model_close(self.model)

    def linearise(self, const double[:, ::1] X):
        """Every output at each row, and its derivatives."""
        cdef Py_ssize_t n = X.shape[0], m = api.model_n_targets(self.model)
        if X.shape[1] != api.model_n_inputs(self.model):
            raise ValueError("X has the wrong number of columns")
        cdef double[:, ::1] values = np.empty((n, m))
        cdef double[:, :, ::1] slopes = np.empty((n, m, X.shape[1]))
        with nogil:
            check(api.model_predict_all(self.model, &X[0, 0], n, 1, &values[0, 0]))
            check(api.model_gradient_all(self.model, &X[0, 0], n, 1, &slopes[0, 0, 0]))
        return np.asarray(values), np.asarray(slopes)

    def climb(self, start, double rate, Py_ssize_t n_steps):
        """Follow the gradient from `start`. Returns the end point and the prediction at each step."""
        cdef double[::1] x = np.array(start, float), slope = np.empty(len(start))
        cdef double[::1] heights = np.empty(n_steps)
        cdef Py_ssize_t step, j
        if len(start) != api.model_n_inputs(self.model):
            raise ValueError("start must have one value for each input")
        with nogil:
            for step in range(n_steps):
                check(api.model_predict(self.model, 0, &x[0], 1, 1, &heights[step]))
                check(api.model_gradient(self.model, 0, &x[0], 1, 1, &slope[0]))
                for j in range(x.shape[0]):
                    x[j] += rate * slope[j]
        return np.asarray(x), np.asarray(heights)


cdef class Calibration:
    """A network whose weights this package owns."""

    cdef ogive_network* network
    cdef readonly double[::1] weights

    def __cinit__(self, network):
        check(api.network_open(<void*> network, &self.network))
        self.weights = network.initial_weights(0)

    def __dealloc__(self):
        api.network_close(self.network)

    cdef int check_shape(self, const double[:, ::1] X, Py_ssize_t n_rows) except -1:
        if X.shape[0] != n_rows or X.shape[1] != api.network_n_inputs(self.network):
            raise ValueError("X has the wrong shape")
        return 0

    def fit(self, const double[:, ::1] X, const double[::1] y, double ridge, int max_steps):
        """Fit by Levenberg-Marquardt, and return the objective."""
        cdef ogive_fit_options options = ogive_fit_options(ridge, 1e-10, max_steps)
        cdef ogive_fit_summary summary
        self.check_shape(X, len(y))
        with nogil:
            check(api.network_fit(
                self.network, &self.weights[0], &X[0, 0], &y[0], X.shape[0], 1, &options, &summary))
        return summary.objective

    def stream(self, const double[:, ::1] X):
        """Predict one row at a time, as a controller would."""
        cdef double[::1] out = np.empty(X.shape[0])
        cdef Py_ssize_t i
        self.check_shape(X, X.shape[0])
        with nogil:
            for i in range(X.shape[0]):
                check(api.network_predict(self.network, &self.weights[0], &X[i, 0], 1, 1, &out[i]))
        return np.asarray(out)

    def newton_parts(self, const double[:, ::1] X, const double[::1] y):
        """What a solver of one's own needs: the loss, its gradient g, and J'J g."""
        cdef Py_ssize_t n = X.shape[0], p = api.network_n_weights(self.network)
        cdef double[::1] g = np.empty(p), change = np.empty(n), curved = np.empty(p)
        cdef const double* w = &self.weights[0]
        cdef double loss
        self.check_shape(X, len(y))
        with nogil:
            check(api.network_loss_and_gradient(self.network, w, &X[0, 0], &y[0], n, 1, &loss, &g[0]))
            check(api.network_jacobian_times(self.network, w, &X[0, 0], &g[0], n, 1, &change[0]))
            check(api.network_transposed_times(self.network, w, &X[0, 0], &change[0], n, 1, &curved[0]))
        return loss, np.asarray(g), np.asarray(curved)

    def block_sizes(self):
        """The number of weights in each unit, and 1 for each module's bias."""
        cdef const int64_t* sizes = api.network_block_sizes(self.network)
        return [sizes[b] for b in range(api.network_n_blocks(self.network))]

    def jacobian_blocks(self, const double[:, ::1] X):
        """Each block's derivatives, as rows by weights."""
        cdef double[:, ::1] out = np.empty((api.network_n_weights(self.network), X.shape[0]))
        self.check_shape(X, X.shape[0])
        with nogil:
            check(api.network_block_jacobian(
                self.network, &self.weights[0], &X[0, 0], X.shape[0], 1, &out[0, 0]))
        ends = np.cumsum(self.block_sizes())
        return np.split(np.asarray(out).T, ends[:len(ends) - 1], axis=1)

    def curvature_blocks(self, const double[:, ::1] X, const double[::1] row_weights):
        """The diagonal blocks of J' diag(row_weights) J, as a preconditioner needs them."""
        sizes = self.block_sizes()
        cdef double[::1] out = np.empty(np.dot(sizes, sizes))
        self.check_shape(X, len(row_weights))
        with nogil:
            check(api.network_gauss_newton_blocks(
                self.network, &self.weights[0], &X[0, 0], &row_weights[0], X.shape[0], 1, &out[0]))
        parts = np.split(np.asarray(out), np.cumsum(np.square(sizes)))
        return [part.reshape(size, size) for part, size in zip(parts, sizes)]
