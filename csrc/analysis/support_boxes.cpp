#include "support_boxes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ogive {

namespace {

using Rows = std::vector<Index>;

class BoxSearch {
 public:
  BoxSearch(const View<std::uint8_t>& bins, const BoxOptions& options)
      : bins_(bins), options_(options), related_(bins.columns) {
    for (Index j = 0; j < bins.columns; ++j) {
      std::vector<Index>& below = below_.emplace_back(options.n_bins + 1);
      for (Index i = 0; i < bins.rows; ++i) ++below[bin(i, j) + 1];
      std::partial_sum(below.begin(), below.end(), below.begin());
    }
  }

  // The boxes within this one, or just itself if nothing in it is trimmed.
  std::vector<Box> divided(const Rows& rows, const Box& box) {
    // The largest boxes are the best test. If they show nothing, the rest are not tried.
    const bool any_related = std::find(related_.begin(), related_.end(), true) != related_.end();
    const Index n = Index(rows.size());
    if (n < 2 * options_.least_rows || (3 * n < bins_.rows && !any_related)) return {box};
    Split best;
    for (Index j = 0; j < bins_.columns; ++j) {
      if (Split own = split(rows, box, j); own.gain > best.gain) best = std::move(own);
    }
    if (best.gain < 0) return {box};
    for (Index j : best.trimmed) related_[j] = true;
    std::vector<Box> parts = divided(best.rows[0], best.boxes[0]);
    for (Box& part : divided(best.rows[1], best.boxes[1])) parts.push_back(std::move(part));
    return parts.size() > 2 || !best.trimmed.empty() ? parts : std::vector<Box>{box};
  }

 private:
  struct Split {
    double gain = -1;  // which stands for no split
    Rows rows[2];
    Box boxes[2];
    std::vector<Index> trimmed;  // columns
  };

  Index bin(Index i, Index j) const {
    return bins_.data[i * bins_.row_stride + j * bins_.column_stride];
  }

  // How many of all rows have column j within these bins.
  double mass(Index j, Index first, Index last) const {
    return double(std::max<Index>(below_[j][last + 1] - below_[j][first], 0)) + 1e-9;
  }

  // The last bin of the lower half: at a wide gap among these rows, or else at their median.
  Index cut(const Rows& rows, const Box& box, Index j) const {
    const Index n = Index(rows.size()), least = options_.least_rows;
    std::vector<Index> counts(options_.n_bins);
    for (Index i : rows) ++counts[bin(i, j)];
    Index median = -1, gap = -1, previous = 0, ahead = 0;
    double widest = options_.surprise * mass(j, box.first[j], box.last[j]) / double(n);
    for (Index b = 0; b < options_.n_bins; ++b) {
      if (counts[b] == 0) continue;
      const Index through = ahead + counts[b];
      if (median < 0 && through > n / 2) median = b - (ahead > n - through);
      if (ahead >= least && n - ahead >= least && mass(j, previous + 1, b - 1) > widest) {
        widest = mass(j, previous + 1, b - 1);
        gap = previous;
      }
      previous = b;
      ahead = through;
    }
    return gap < 0 ? median : gap;
  }

  Split split(const Rows& rows, const Box& box, Index j) const {
    const Index at = cut(rows, box, j);
    Split out{mass(j, box.first[j], box.last[j]) / double(bins_.rows), {}, {box, box}, {}};
    for (Index i : rows) out.rows[bin(i, j) > at].push_back(i);
    if (Index(std::min(out.rows[0].size(), out.rows[1].size())) < options_.least_rows) return {};
    out.boxes[0].last[j] = at;
    out.boxes[1].first[j] = at + 1;
    for (int half : {0, 1}) {
      for (Index k = 0; k < bins_.columns; ++k) trim(half, k, out);
    }
    return out;
  }

  void trim(int half, Index k, Split& split) const {
    Index least = options_.n_bins, most = 0;
    for (Index i : split.rows[half]) {
      least = std::min(least, bin(i, k));
      most = std::max(most, bin(i, k));
    }
    Index &first = split.boxes[half].first[k], &last = split.boxes[half].last[k];
    const double whole = mass(k, first, last), count = double(split.rows[half].size());
    const auto is_empty = [&](double left) {
      const double surprise = count * std::log(whole / left);
      if (!(surprise > (related_[k] ? options_.lesser_surprise : options_.surprise))) return false;
      split.gain += surprise;
      split.trimmed.push_back(k);
      return true;
    };
    const bool below = is_empty(mass(k, least, last)), above = is_empty(mass(k, first, most));
    if (below) first = least;
    if (above) last = most;
  }

  const View<std::uint8_t> bins_;
  const BoxOptions& options_;
  std::vector<std::vector<Index>> below_;  // for each column and bin: the rows in earlier bins
  std::vector<bool> related_;              // whether each column has been trimmed anywhere
};

}  // namespace

std::vector<Box> find_boxes(const View<std::uint8_t>& bins, const BoxOptions& options) {
  if (bins.columns < 2) return {};
  Rows rows(bins.rows);
  std::iota(rows.begin(), rows.end(), 0);
  const Box whole{Rows(bins.columns, 0), Rows(bins.columns, options.n_bins - 1)};
  std::vector<Box> boxes = BoxSearch(bins, options).divided(rows, whole);
  return boxes.size() > 1 ? boxes : std::vector<Box>{};
}

}  // namespace ogive
