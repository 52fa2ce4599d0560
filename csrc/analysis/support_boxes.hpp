// Boxes that hold all of a table's rows, but leave out places that are surprisingly empty.
//
// The rows are halved again and again, and each half's box is trimmed to its rows on any side where
// independent columns would have put several. The surprise of an empty place is the number of rows
// that it would hold by chance, in nats.
#pragma once

#include <vector>

#include "../kernels/layer.hpp"

namespace ogive {

struct BoxOptions {
  Index n_bins;
  Index least_rows;        // in a box
  double surprise;         // that a place needs, to be cut
  double lesser_surprise;  // which is enough in a column that has already been cut elsewhere
};

struct Box {
  std::vector<Index> first, last;  // bins, for each column
};

// `bins` is rows by columns. There are no boxes if nothing was cut.
std::vector<Box> find_boxes(const View<std::uint8_t>& bins, const BoxOptions& options);

}  // namespace ogive
