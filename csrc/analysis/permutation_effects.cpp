#include "permutation_effects.hpp"

#include "../util/parallel.hpp"

namespace ogive {

void swap_effects(const Pass<double>& pass, const std::int32_t* labels,
                  const std::vector<std::int32_t>& wanted, double* out) {
  const View<double>& X = pass.X;
  const Index n = X.rows, count = Index(wanted.size());
  const Index n_tasks = std::min<Index>(count, std::max(pass.threads, 1));
  Vector fitted(n);
  pass.predict(fitted.data());
  const double work = double(count * n) * double(pass.graph.cost());
  parallel_for(n_tasks, work, pass.threads, [&](Index task) {
    Vector own(n * X.columns);
    const auto fill = [&](Index j, Index lag) {
      const double* column = X.data + j * X.column_stride;
      own[j * n] = column[(lag ? n - 1 : 0) * X.row_stride];
      for (Index i = 1; i < n; ++i) own[j * n + i] = column[(i - lag) * X.row_stride];
    };
    const auto fill_labelled = [&](Index k, Index lag) {
      for (Index j = 0; j < X.columns; ++j) {
        if (labels[j] == wanted[k]) fill(j, lag);
      }
    };
    for (Index j = 0; j < X.columns; ++j) fill(j, 0);
    for (Index k = task; k < count; k += n_tasks) {
      fill_labelled(k, 1);
      Pass<double>{pass.graph, pass.weights, {own.data(), n, X.columns, 1, n}, 1}.predict(out +
                                                                                          k * n);
      for (Index i = 0; i < n; ++i) out[k * n + i] -= fitted[i];
      fill_labelled(k, 0);
    }
  });
}

}  // namespace ogive
