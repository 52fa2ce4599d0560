// Polynomial members: their terms, the choice of a few among many, and their layers.
//
// A term is a product of polynomials in single inputs, each orthonormal on the data.
#pragma once

#include "../util/buffer.hpp"
#include "graph_draft.hpp"

namespace ogive {

using Term = std::vector<std::uint8_t>;  // its degree in each input

// One input's polynomials of degree 0, 1, ..., as far as its values tell them apart.
struct Orthonormal {
  Orthonormal(const double* x, Index n, Index degree);

  double bias, slope;                // that give t, in [-1, 1]
  std::vector<Vector> coefficients;  // polynomials by powers of t
  std::vector<Vector> values;        // polynomials by rows
};

using Bases = std::vector<Orthonormal>;

// Those up to a total degree that the inputs' levels allow, from the lowest.
std::vector<Term> all_terms(const Bases& bases, Index degree);

struct SelectionOptions {
  Index first_degree;  // the pool starts with all terms up to this total degree
  Index most_pool, most_terms;
  double price;    // of a term, in units of the logarithm of the pool's size
  Index patience;  // terms that are tried past the best so far
  double least_noise;
};

struct Selection {
  std::vector<Term> terms;  // with the constant first
  double noise;             // the variance that they leave
};

// Forward selection, up to the least extended Bayesian information criterion. Each step adds the
// best term in a pool, and that term's neighbours then join the pool.
Selection select_terms(const Bases& bases, const double* y, const double* weights,
                       const SelectionOptions& options);

// Layers whose last values are the terms after the first, and their weights.
std::pair<GraphDraft, Vector> term_layers(const Bases& bases, const std::vector<Term>& terms);

}  // namespace ogive
