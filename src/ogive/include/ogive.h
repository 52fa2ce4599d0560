/* The C API of ogive. docs/embedding.md has a guide.
 *
 * Get the table once with ogive_import(), and open handles from Python objects. Those calls need
 * the GIL. Every other call needs no GIL, and many threads may share one handle.
 *
 * Arrays belong to the caller. They hold contiguous doubles, with matrices in row-major order.
 * `threads` is the most that a call may use, and never changes its result.
 */
#ifndef OGIVE_H
#define OGIVE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only add entries at the end of the table. */
#define OGIVE_API_VERSION 3
#define OGIVE_API_CAPSULE "ogive._core._C_API"

typedef enum ogive_status {
  OGIVE_OK = 0,
  OGIVE_BAD_ARGUMENT = 1, /* a null pointer, a size out of range, or the wrong Python type */
  OGIVE_NOT_FINITE = 2,   /* NaN or infinity in the data; a model takes NaN as a missing value */
  OGIVE_NO_MEMORY = 3,
  OGIVE_INTERNAL_ERROR = 4
} ogive_status;

typedef struct ogive_network ogive_network;
typedef struct ogive_model ogive_model;

typedef struct ogive_fit_options {
  double ridge; /* the objective is the mean squared error + ridge * the sum of squared weights */
  double tolerance;
  int64_t max_steps;
} ogive_fit_options;

typedef struct ogive_fit_summary {
  double objective;
  int64_t n_steps;
  int converged;
} ogive_fit_summary;

typedef struct ogive_api {
  int version;
  const char* (*status_message)(ogive_status status);

  /* `object` is a PyObject*: an ogive.Network. A handle outlives it, and is closed once. */
  ogive_status (*network_open)(void* object, ogive_network** network);
  void (*network_close)(ogive_network* network);
  int64_t (*network_n_inputs)(const ogive_network* network);
  int64_t (*network_n_weights)(const ogive_network* network);

  /* out has n_rows entries. */
  ogive_status (*network_predict)(const ogive_network* network, const double* weights,
                                  const double* X, int64_t n_rows, int threads, double* out);
  /* The mean squared error, and its gradient by the weights. */
  ogive_status (*network_loss_and_gradient)(const ogive_network* network, const double* weights,
                                            const double* X, const double* y, int64_t n_rows,
                                            int threads, double* loss, double* gradient);
  /* out = J v. v has an entry for each weight, and out one for each row. */
  ogive_status (*network_jacobian_times)(const ogive_network* network, const double* weights,
                                         const double* X, const double* v, int64_t n_rows,
                                         int threads, double* out);
  /* out = J'u. u has an entry for each row, and out one for each weight. */
  ogive_status (*network_transposed_times)(const ogive_network* network, const double* weights,
                                           const double* X, const double* u, int64_t n_rows,
                                           int threads, double* out);
  /* Levenberg-Marquardt from `weights`, which receive the result. summary may be null. */
  ogive_status (*network_fit)(const ogive_network* network, double* weights, const double* X,
                              const double* y, int64_t n_rows, int threads,
                              const ogive_fit_options* options, ogive_fit_summary* summary);

  /* `object` is a PyObject*: an ogive.Model or a fitted estimator. */
  ogive_status (*model_open)(void* object, ogive_model** model);
  void (*model_close)(ogive_model* model);
  int64_t (*model_n_inputs)(const ogive_model* model);
  /* The number of outputs, such as a curve's points or a classifier's classes. */
  int64_t (*model_n_targets)(const ogive_model* model);

  /* X is as Model.encode gives it. out has n_rows entries. */
  ogive_status (*model_predict)(const ogive_model* model, int64_t target, const double* X,
                                int64_t n_rows, int threads, double* out);
  /* out has the shape of X, with NaN for a missing value or a category. */
  ogive_status (*model_gradient)(const ogive_model* model, int64_t target, const double* X,
                                 int64_t n_rows, int threads, double* out);

  /* Since version 2: the block-diagonal Jacobian. The weights are cut into consecutive blocks, one
   * for each unit and each module's bias, and J_b holds the derivatives by block b's weights. */
  int64_t (*network_n_blocks)(const ogive_network* network);
  /* The number of weights in each block. The array belongs to the handle. */
  const int64_t* (*network_block_sizes)(const ogive_network* network);
  /* out receives the transpose of each J_b in turn, which has a row of n_rows entries for each of
   * the block's weights: n_weights * n_rows entries in all. */
  ogive_status (*network_block_jacobian)(const ogive_network* network, const double* weights,
                                         const double* X, int64_t n_rows, int threads, double* out);
  /* out receives each J_b' diag(row_weights) J_b in turn: the sum of the squared block sizes in
   * all. row_weights has n_rows entries, none negative, or is null for ones. */
  ogive_status (*network_gauss_newton_blocks)(const ogive_network* network, const double* weights,
                                              const double* X, const double* row_weights,
                                              int64_t n_rows, int threads, double* out);

  /* Since version 3: all of a model's outputs at once. A curve's points and a classifier's
   * probabilities share their work, so this takes about as long as a call for one of them. */
  /* out is rows by outputs. */
  ogive_status (*model_predict_all)(const ogive_model* model, const double* X, int64_t n_rows,
                                    int threads, double* out);
  /* out is rows by outputs by inputs. */
  ogive_status (*model_gradient_all)(const ogive_model* model, const double* X, int64_t n_rows,
                                     int threads, double* out);
} ogive_api;

#ifdef Py_PYTHON_H
/* The table, or NULL with a Python exception set. Include Python.h before this header. */
static inline const ogive_api* ogive_import(void) {
  const ogive_api* api = (const ogive_api*)PyCapsule_Import(OGIVE_API_CAPSULE, 0);
  if (api && api->version < OGIVE_API_VERSION) {
    PyErr_Format(PyExc_ImportError,
                 "this was built for version %d of ogive's C API, but version %d is installed",
                 OGIVE_API_VERSION, api->version);
    return NULL;
  }
  return api;
}
#endif

#ifdef __cplusplus
}
#endif

#endif
