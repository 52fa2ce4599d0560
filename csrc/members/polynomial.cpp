#include "polynomial.hpp"

#include <cmath>
#include <set>

#include "../linalg/matrix.hpp"

namespace ogive {

namespace {

// A power of t adds a polynomial if the lower powers leave this much of it, as a root mean square.
constexpr double kLeastNorm = 1e-6;
// A term may be chosen if the chosen ones leave this share of its square. Each degree costs it a
// little of its gain, so that the lower of two that tie is taken.
constexpr double kLeastLeft = 1e-9, kPerDegree = 0.98;
constexpr int kPureDegree = 6;  // up to which powers of single inputs are in the first pool

// Adds to `terms` each way to share `degree` among the inputs from `input` on.
void add_terms(const Bases& bases, Term& term, std::size_t input, Index degree,
               std::vector<Term>& terms) {
  if (degree == 0) return terms.push_back(term);
  for (std::size_t j = input; j < bases.size(); ++j) {
    if (std::size_t(term[j]) + 1 >= bases[j].values.size()) continue;
    ++term[j];
    add_terms(bases, term, j, degree - 1, terms);
    --term[j];
  }
}

// Terms that may be chosen, with the part of each that the chosen ones do not span.
class Pool {
 public:
  Pool(const Bases& bases, const Vector& roots, Index capacity, Index most_taken)
      : bases_(bases),
        roots_(roots),
        values_(memory_[0].matrix(capacity, Index(roots.size()))),
        spanned_(memory_[1].matrix(most_taken, Index(roots.size()))) {}

  Index size() const { return Index(terms.size()); }

  void add(const std::vector<Term>& offered) {
    const Index first = size(), n = values_.columns;
    for (const Term& term : offered) {
      if (size() == values_.rows || !exists(term) || !seen_.insert(term).second) continue;
      double* values = values_[size()];
      std::copy(roots_.begin(), roots_.end(), values);
      for (std::size_t j = 0; j < term.size(); ++j) {
        const double* factors = bases_[j].values[term[j]].data();
        for (Index i = 0; i < n && term[j]; ++i) values[i] *= factors[i];
      }
      const Dense row = values_.block(size(), 0, 1, n);
      squares_.push_back(dots(row, row)[0][0]);
      discounts_.push_back(std::pow(kPerDegree, std::accumulate(term.begin(), term.end(), 0)));
      terms.push_back(term);
    }
    const Dense overlaps = dots(values_.block(first, 0, size() - first, n), spanned());
    for (Index k = 0; k < overlaps.rows; ++k) {
      left_.push_back(squares_[first + k] - dot(overlaps[k], overlaps[k], n_taken_));
    }
  }

  // The term that would lower the squared residual most, or -1 if none would.
  Index best(const Dense& residual) {
    const double* along = dots(residual, in_pool()).data;
    Index best = -1;
    double most = 0;
    for (Index k = 0; k < size(); ++k) {
      const double gain = discounts_[k] * along[k] * along[k] / left_[k];
      if (left_[k] > kLeastLeft * squares_[k] && gain > most) best = k, most = gain;
    }
    return best;
  }

  // Adds a term to the span, and takes the direction that it adds from the residual.
  void take(Index index, const Dense& residual) {
    const Index n = values_.columns;
    const Dense direction = spanned_.block(n_taken_, 0, 1, n);
    std::copy_n(values_[index], n, direction.data);
    for (int pass = 0; pass < 2 && n_taken_; ++pass) {  // the second removes what rounding left
      kernels().dense.multiply(dots(direction, spanned()).view(), spanned(), direction,
                               Write::subtract);
    }
    const double norm = std::sqrt(dot(direction.data, direction.data, n));
    for (Index i = 0; i < n; ++i) direction.data[i] /= norm;
    ++n_taken_;
    const double* overlaps = dots(direction, in_pool()).data;
    for (Index k = 0; k < size(); ++k) left_[k] -= overlaps[k] * overlaps[k];
    const double along = dot(direction.data, residual.data, n);
    for (Index i = 0; i < n; ++i) residual.data[i] -= along * direction.data[i];
  }

  std::vector<Term> terms;

 private:
  bool exists(const Term& term) const {
    const auto allowed = [](int degree, const Orthonormal& basis) {
      return std::size_t(degree) < basis.values.size();
    };
    return std::equal(term.begin(), term.end(), bases_.begin(), allowed);
  }
  Dense spanned() const { return spanned_.block(0, 0, n_taken_, spanned_.columns); }
  Dense in_pool() const { return values_.block(0, 0, size(), values_.columns); }

  // A B', until the next call.
  Dense dots(const Dense& A, const Dense& B) {
    const Dense out = memory_[2].zeros(A.rows, B.rows);
    if (A.rows && B.rows) kernels().dense.add_dots(A, B, out);
    return out;
  }

  const Bases& bases_;
  const Vector& roots_;
  Buffer memory_[3];
  Dense values_, spanned_;  // terms by rows; the latter are orthonormal
  Index n_taken_ = 0;
  Vector squares_, left_, discounts_;
  std::set<Term> seen_;
};

// The term with each input's degree changed by each step in turn. Going below zero wraps round to
// a degree that no input has.
std::vector<Term> neighbours(const Term& term, const std::vector<int>& steps) {
  std::vector<Term> out;
  for (int step : steps) {
    for (std::size_t j = 0; j < term.size(); ++j) {
      out.push_back(term);
      out.back()[j] = std::uint8_t(term[j] + step);
    }
  }
  return out;
}

}  // namespace

// Each polynomial is t times the one before, made orthogonal to all earlier ones.
Orthonormal::Orthonormal(const double* x, Index n, Index degree)
    : coefficients{{1}}, values{Vector(n, 1.0)} {
  const auto [low, high] = std::minmax_element(x, x + n);
  slope = *high > *low ? 2 / (*high - *low) : 2;
  bias = -0.5 * slope * (*high + *low);
  for (double left = 1; Index(values.size()) <= degree;) {
    Vector next = values.back(), powers = coefficients.back();
    for (Index i = 0; i < n; ++i) next[i] *= bias + slope * x[i];
    powers.insert(powers.begin(), 0);
    for (std::size_t k = values.size(); k-- > 0;) {
      const double overlap = dot(next.data(), values[k].data(), n) / double(n);
      for (Index i = 0; i < n; ++i) next[i] -= overlap * values[k][i];
      for (std::size_t j = 0; j <= k; ++j) powers[j] -= overlap * coefficients[k][j];
    }
    const double norm = std::sqrt(dot(next.data(), next.data(), n) / double(n));
    if (!((left *= norm) > kLeastNorm)) break;
    for (double& value : next) value /= norm;
    for (double& power : powers) power /= norm;
    values.push_back(std::move(next));
    coefficients.push_back(std::move(powers));
  }
}

std::vector<Term> all_terms(const Bases& bases, Index degree) {
  std::vector<Term> terms;
  Term term(bases.size());
  for (Index total = 0; total <= degree; ++total) add_terms(bases, term, 0, total, terms);
  return terms;
}

Selection select_terms(const Bases& bases, const double* y, const double* weights,
                       const SelectionOptions& options) {
  const Index n = Index(bases[0].values[0].size());
  const Index most = std::min(options.most_terms, Index(0.8 * double(n)));
  Buffer memory;
  const Dense residual = memory.matrix(1, n);
  Vector roots(n);
  for (Index i = 0; i < n; ++i) residual.data[i] = (roots[i] = std::sqrt(weights[i])) * y[i];
  Pool pool(bases, roots, options.most_pool, most);
  pool.add(all_terms(bases, options.first_degree));
  for (int degree = 3; degree <= kPureDegree; ++degree) {
    pool.add(neighbours(pool.terms[0], {degree}));
  }

  Selection selection{{}, 0};
  Index n_kept = 0;
  double lowest = INFINITY;
  for (Index k = 0; k < most; ++k) {
    const Index best = k ? pool.best(residual) : 0;
    if (best < 0) break;
    pool.take(best, residual);
    selection.terms.push_back(pool.terms[best]);
    const double noise =
        std::max(dot(residual.data, residual.data, n) / double(n - k - 1), options.least_noise);
    const double criterion =
        0.5 * double(n) * std::log(noise) + options.price * double(k) * std::log(pool.size());
    if (criterion < lowest) lowest = criterion, n_kept = k + 1, selection.noise = noise;
    if (k + 1 - n_kept >= options.patience + k / 4 || noise == options.least_noise) break;
    pool.add(neighbours(selection.terms.back(), {1, 2, -1}));
  }
  selection.terms.resize(n_kept);
  return selection;
}

std::pair<GraphDraft, Vector> term_layers(const Bases& bases, const std::vector<Term>& terms) {
  GraphDraft graph(Index(bases.size()));
  Vector weights;
  std::vector<Values> factors(bases.size());
  for (std::size_t j = 0; j < bases.size(); ++j) {
    int top = 0;
    for (const Term& term : terms) top = std::max<int>(top, term[j]);
    Values powers{kOne};
    for (int k = 1; k <= top; ++k) {
      powers.push_back(graph.add(Activation::power, {kOne, std::int32_t(j + 1)}, 1, k)[0]);
      weights.insert(weights.end(), {bases[j].bias, bases[j].slope});
    }
    for (int k = 1; k <= top; ++k) {
      weights.insert(weights.end(), bases[j].coefficients[k].begin(),
                     bases[j].coefficients[k].end());
      weights.resize(weights.size() + top - k);
    }
    if (top) factors[j] = graph.add(Activation::identity, powers, top);
  }
  for (std::size_t k = 1; k < terms.size(); ++k) {
    Values own;
    for (std::size_t j = 0; j < bases.size(); ++j) {
      if (terms[k][j]) own.push_back(factors[j][terms[k][j] - 1]);
    }
    graph.add(Activation::product, own, 1);
  }
  return {std::move(graph), std::move(weights)};
}

}  // namespace ogive
