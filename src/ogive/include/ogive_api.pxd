# Cython declarations of ogive.h, which documents them. Add ogive.get_include() to both
# cythonize's include_path and the extension's include_dirs.
from libc.stdint cimport int64_t


cdef extern from "ogive.h" nogil:
    enum: OGIVE_API_VERSION

    ctypedef enum ogive_status:
        OGIVE_OK
        OGIVE_BAD_ARGUMENT
        OGIVE_NOT_FINITE
        OGIVE_NO_MEMORY
        OGIVE_INTERNAL_ERROR

    ctypedef struct ogive_network:
        pass

    ctypedef struct ogive_model:
        pass

    ctypedef struct ogive_fit_options:
        double ridge
        double tolerance
        int64_t max_steps

    ctypedef struct ogive_fit_summary:
        double objective
        int64_t n_steps
        int converged

    ctypedef struct ogive_api:
        int version
        const char* (*status_message)(ogive_status status) noexcept nogil

        ogive_status (*network_open)(void* object, ogive_network** network) noexcept
        void (*network_close)(ogive_network* network) noexcept nogil
        int64_t (*network_n_inputs)(const ogive_network* network) noexcept nogil
        int64_t (*network_n_weights)(const ogive_network* network) noexcept nogil
        ogive_status (*network_predict)(
            const ogive_network* network, const double* weights, const double* X,
            int64_t n_rows, int threads, double* out) noexcept nogil
        ogive_status (*network_loss_and_gradient)(
            const ogive_network* network, const double* weights, const double* X, const double* y,
            int64_t n_rows, int threads, double* loss, double* gradient) noexcept nogil
        ogive_status (*network_jacobian_times)(
            const ogive_network* network, const double* weights, const double* X, const double* v,
            int64_t n_rows, int threads, double* out) noexcept nogil
        ogive_status (*network_transposed_times)(
            const ogive_network* network, const double* weights, const double* X, const double* u,
            int64_t n_rows, int threads, double* out) noexcept nogil
        ogive_status (*network_fit)(
            const ogive_network* network, double* weights, const double* X, const double* y,
            int64_t n_rows, int threads, const ogive_fit_options* options,
            ogive_fit_summary* summary) noexcept nogil

        ogive_status (*model_open)(void* object, ogive_model** model) noexcept
        void (*model_close)(ogive_model* model) noexcept nogil
        int64_t (*model_n_inputs)(const ogive_model* model) noexcept nogil
        int64_t (*model_n_targets)(const ogive_model* model) noexcept nogil
        ogive_status (*model_predict)(
            const ogive_model* model, int64_t target, const double* X, int64_t n_rows,
            int threads, double* out) noexcept nogil
        ogive_status (*model_gradient)(
            const ogive_model* model, int64_t target, const double* X, int64_t n_rows,
            int threads, double* out) noexcept nogil

        int64_t (*network_n_blocks)(const ogive_network* network) noexcept nogil
        const int64_t* (*network_block_sizes)(const ogive_network* network) noexcept nogil
        ogive_status (*network_block_jacobian)(
            const ogive_network* network, const double* weights, const double* X,
            int64_t n_rows, int threads, double* out) noexcept nogil
        ogive_status (*network_gauss_newton_blocks)(
            const ogive_network* network, const double* weights, const double* X,
            const double* row_weights, int64_t n_rows, int threads, double* out) noexcept nogil

        ogive_status (*model_predict_all)(
            const ogive_model* model, const double* X, int64_t n_rows, int threads,
            double* out) noexcept nogil
        ogive_status (*model_gradient_all)(
            const ogive_model* model, const double* X, int64_t n_rows, int threads,
            double* out) noexcept nogil


cdef extern from "ogive.h":
    const ogive_api* ogive_import() except NULL
