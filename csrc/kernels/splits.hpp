// Filling histograms, and the squared error that a step would remove, with the nodes in the lanes.
//
// A node whose residuals r have the weights w gains cov(r, s)^2 / (var(s) + ridge) from a step s,
// where the covariance and the variance are weighted sums about the node's means.

// Rows whose terms and places are worked out at a time, in vectors, before they are added one by
// one.
constexpr Index kRows = 256;

template <int N>
OGIVE_INLINE void fill_together(const TreeLevel level, const Histogram* histograms) {
  std::uint16_t places[N][kRows];
  Cell* cells[N];
  for (int k = 0; k < N; ++k) {
    cells[k] = histograms[k].cells;
    std::fill_n(cells[k], histograms[k].n_bins * level.stride, Cell(0));
  }
  for (Index first = 0; first < level.n_rows; first += kRows) {
    const Index n = std::min(kRows, level.n_rows - first);
    for (int k = 0; k < N; ++k) {
      const std::uint8_t *codes = histograms[k].codes + first, *slots = level.slots + first;
      // A multiplication and a constant shift, since compilers widen the lanes for any other shift.
      const std::uint16_t offset = histograms[k].offset, factor = 128 >> histograms[k].shift;
      for (Index i = 0; i < n; ++i) {
        const std::uint16_t bin = std::uint16_t((codes[i] + offset) * factor) >> 7;
        places[k][i] = std::uint16_t(bin * std::uint16_t(level.stride) + slots[i]);
      }
    }
    for (Index i = 0; i < n; ++i) {
      const Cell row = level.rows[first + i];
      OGIVE_UNROLL
      for (int k = 0; k < N; ++k) cells[k][places[k][i]] += row;
    }
  }
}

inline void fill_histograms(const TreeLevel& level, const Histogram* histograms, Index n) {
  for (; n >= 4; n -= 4, histograms += 4) fill_together<4>(level, histograms);
  if (n == 3) fill_together<3>(level, histograms);
  if (n == 2) fill_together<2>(level, histograms);
  if (n == 1) fill_together<1>(level, histograms);
}

struct CellSums {
  Vec<double> residual, weight;
};

// A whole number below 2^52 becomes a double by taking the exponent of 2^52.
OGIVE_INLINE CellSums unpack(const TreeLevel& level, Vec<Cell> cells) {
  const Cell exponent = bit_cast<Cell>(0x1p52), sign = Cell(1) << 31;
  const Vec<double> upper = bit_cast<Vec<double>>((cells >> 32) ^ (exponent | sign));
  const Vec<double> lower = bit_cast<Vec<double>>((cells & Cell(0xffffffff)) | exponent);
  return {(upper - (0x1p52 + 0x1p31)) * level.residual_unit, (lower - 0x1p52) * level.weight_unit};
}

// Scores steps for a vector of nodes, given the sums over all of their rows.
struct Scorer {
  OGIVE_INLINE Scorer(const TreeLevel& level, CellSums all)
      : all(all),
        inverse(1. / (all.weight + 1e-9)),
        least(level.least_weight),
        ridge(level.ridge) {}

  // From the sums of w r s, w s and w s^2.
  OGIVE_INLINE Vec<double> gain(Vec<double> rs, Vec<double> ws, Vec<double> wss) const {
    const Vec<double> mean = ws * inverse, covariance = rs - mean * all.residual;
    const Vec<double> rest = all.weight - ws, fewer = ws < rest ? ws : rest;
    return fewer >= least ? covariance * covariance / (wss - mean * ws + ridge) : Vec<double>{};
  }

  CellSums all;
  Vec<double> inverse;
  double least, ridge;
};

// gains[b] = the gain of a jump just above bin b, for all bins but the last. `room` holds a vector
// for each bin.
inline void jump_gains(const TreeLevel& level, const Histogram& histogram, double* room,
                       double* gains) {
  const Index n = histogram.n_bins - 1;
  std::fill_n(room, n * kDoubles, 0.0);
  for (Index slot = 1; slot < level.stride; slot += kDoubles) {
    const Spaced<Cell> cells{histogram.cells + slot, level.stride};
    Vec<Cell> total{}, below{};
    for (Index b = 0; b <= n; ++b) total += load(cells[b]);
    const Scorer scorer(level, unpack(level, total));
    for (Index b = 0; b < n; ++b) {
      const auto [r, w] = unpack(level, below += load(cells[b]));
      store(room + b * kDoubles, load(room + b * kDoubles) + scorer.gain(r, w, w));
    }
  }
  reduce(room, n, gains);
}

// The gain of each of n ramps. `room` holds a vector for each, and kMoments for each bin.
inline void ramp_gains(const TreeLevel& level, const Histogram& histogram, const float* centres,
                       const Ramp* ramps, Index n, double* room, double* gains) {
  // For each bin and moment: the sum over that bin and the lower ones. x is a bin's centre.
  enum { kR, kRX, kW, kWX, kWXX };
  const auto upto = [moments = room + n * kDoubles](Index bin, int moment) {
    return moments + (bin * kMoments + moment) * kDoubles;
  };
  double* slopes = gains;  // until the end
  for (Index i = 0; i < n; ++i)
    slopes[i] = 1 / (double(centres[ramps[i].high]) - centres[ramps[i].low]);
  std::fill_n(room, n * kDoubles, 0.0);
  for (Index slot = 1; slot < level.stride; slot += kDoubles) {
    Vec<double> sums[kMoments] = {};
    for (Index b = 0; b < histogram.n_bins; ++b) {
      const auto [r, w] = unpack(level, load(histogram.cells + b * level.stride + slot));
      const double x = centres[b];
      const Vec<double> terms[] = {r, r * x, w, w * x, w * (x * x)};
      OGIVE_UNROLL
      for (int m = 0; m < kMoments; ++m) store(upto(b, m), sums[m] += terms[m]);
    }
    const Scorer scorer(level, {sums[kR], sums[kW]});
    for (Index i = 0; i < n; ++i) {
      const Index low = ramps[i].low, last = ramps[i].high - 1;  // of the bins that are below 1
      const double start = centres[low], slope = slopes[i];
      Vec<double> rising[kMoments];
      OGIVE_UNROLL
      for (int m = 0; m < kMoments; ++m) rising[m] = load(upto(last, m)) - load(upto(low, m));
      const Vec<double> r = sums[kR] - load(upto(last, kR)), w = sums[kW] - load(upto(last, kW));
      const Vec<double> rise = rising[kWX] - start * rising[kW];
      const Vec<double> gain =
          scorer.gain(r + slope * (rising[kRX] - start * rising[kR]), w + slope * rise,
                      w + slope * slope * (rising[kWXX] - start * (rising[kWX] + rise)));
      store(room + i * kDoubles, load(room + i * kDoubles) + gain);
    }
  }
  reduce(room, n, gains);
}

// Calls body(first row, count, their steps, their children) over the rows.
template <class Body>
OGIVE_INLINE void over_steps(const TreeLevel& level, const TreeStep step, const Body& body) {
  for (Index first = 0; first < level.n_rows; first += kRows) {
    const Index n = std::min(kRows, level.n_rows - first);
    const float weights[] = {0, step.start, step.steepness};
    float steps[kRows];
    std::uint32_t children[kRows];
    for (Index i = 0; i < n; i += kLanes<float>) {
      store(steps + i, smoothstep<float>(step_share(weights, load(step.values + first + i))));
    }
    for (Index i = 0; i < n; ++i) children[i] = 2 * level.slots[first + i] + (steps[i] > 0.5f);
    body(first, n, steps, children);
  }
}

// Adds each row to its child's sums.
inline void sum_children(const TreeLevel& level, const TreeStep& step, ChildSums& sums) {
  over_steps(
      level, step, [&](Index first, Index n, const float* steps, const std::uint32_t* children) {
        const float *residuals = level.residuals + first, *weights = level.weights + first;
        const Cell* rows = level.rows + first;
        Cell by_step[kRows], rest[kRows];
        for (Index i = 0; i < n; ++i) {
          by_step[i] = cell_of(residuals[i] * steps[i], weights[i] * steps[i]);
          rest[i] = cell_of(0, weights[i] * steps[i] * steps[i]) | Cell(weights[i] > 0) << 32;
        }
        for (Index i = 0; i < n; ++i) {
          const Index child = children[i];
          sums.plain[child] += rows[i], sums.by_step[child] += by_step[i],
              sums.rest[child] += rest[i];
        }
      });
}

// Gives each row the update of its child.
inline void pass_rows_down(const TreeLevel& level, const TreeStep& step,
                           const ChildUpdate* updates) {
  const float units = float(level.weight_unit / level.residual_unit);
  over_steps(level, step,
             [&](Index first, Index n, const float* steps, const std::uint32_t* children) {
               float* residuals = level.residuals + first;
               const float* weights = level.weights + first;
               std::uint8_t* slots = level.slots + first;
               Cell* rows = level.rows + first;
               float lines[kRows][2];
               for (Index i = 0; i < n; ++i) {
                 const ChildUpdate& own = updates[children[i]];
                 std::memcpy(lines[i], &own, sizeof lines[i]);
                 slots[i] = own.slot;
               }
               for (Index i = 0; i < n; ++i) {
                 residuals[i] -= weights[i] * (units * lines[i][1]) * (steps[i] - lines[i][0]);
                 rows[i] = cell_of(residuals[i], weights[i]);
               }
             });
}
