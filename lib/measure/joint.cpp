#include <fmt/format.h>

#include <hastings/exact/error.hpp>
#include <hastings/measure/joint.hpp>

#include "geometry/notation.hpp"
#include "geometry/projection.hpp"

namespace hastings {
namespace {

Measure project_support(const JointMeasure& joint, PointId Atom::*component,
                        Region (*apply_projection)(const Region&)) {
  const AtomTable& pairs = joint.get_pieces().atoms;
  std::vector<bool> has_mass(pairs.get_points()->size());
  for (const Atom& atom : pairs.get_atoms()) {
    has_mass[atom.*component] = has_mass[atom.*component] || !atom.value.is_zero();
  }
  std::vector<Atom> atoms;
  for (PointId id = 0; id < has_mass.size(); ++id) {
    if (has_mass[id]) {
      atoms.push_back({id, 0, 1});
    }
  }
  PiecesBuilder result{joint.space().get_state_space()};
  result.add_atoms(AtomTable{pairs.get_points(), false, std::move(atoms)});
  for (const Cell& cell : joint.get_pieces().cells) {
    if (!cell.value.is_zero()) {
      result.add_cell(Cell{apply_projection(cell.region), 1});
    }
  }
  return {joint.space().get_state_space(), std::move(result).build_pieces()};
}

}  // namespace

JointMeasure::JointMeasure(const Measure& measure) : Measure{measure} {
  if (!space().is_pair_space()) {
    throw InputError{
        fmt::format("JointMeasure: measure must be on S x S, got a measure on ({}); build it on space.pairs()",
                    fmt::join(get_coordinate_names(space()).first(space().size()), ", "))};
  }
}

JointMeasure product(const Measure& first, const Measure& second) { return {first, second}; }

Region make_diagonal_region(const Space& pairs) {
  std::vector<Constraint> equations;
  equations.reserve(pairs.get_state_size());
  for (std::size_t i = 0; i < pairs.get_state_size(); ++i) {
    equations.push_back(
        Constraint::make_equality(Affine::make_variable(i + pairs.get_state_size()) - Affine::make_variable(i)));
  }
  return Region::make_whole_space(pairs.size()).intersect_with(equations).value();
}

JointMeasure on_diagonal(const Measure& measure) {
  const Space pairs = measure.space().pairs();
  std::vector<Atom> atoms = measure.get_pieces().atoms.copy_atoms();
  for (Atom& atom : atoms) {
    atom.to = atom.from;
  }
  Pieces pieces{AtomTable{measure.get_pieces().atoms.get_points(), true, std::move(atoms)}, {}};
  const Region diagonal = make_diagonal_region(pairs);
  for (const Cell& cell : measure.get_pieces().cells) {
    pieces.cells.push_back({diagonal.intersect_with(cell.region).value(), cell.value});
  }
  return {pairs, std::move(pieces)};
}

JointMeasure transpose(const JointMeasure& joint) { return {joint.space(), transpose_pieces(joint.get_pieces())}; }

JointMeasure operator+(const JointMeasure& a, const JointMeasure& b) { return JointMeasure{Measure{a} + Measure{b}}; }
JointMeasure operator*(const Rational& scale, const JointMeasure& joint) {
  return JointMeasure{scale * Measure{joint}};
}
JointMeasure operator/(const JointMeasure& joint, const Rational& divisor) {
  return JointMeasure{Measure{joint} / divisor};
}
JointMeasure normalised(const JointMeasure& joint) { return JointMeasure{normalised(Measure{joint})}; }
JointMeasure restrict(const JointMeasure& joint, const Set& set) { return JointMeasure{restrict(Measure{joint}, set)}; }

Measure first_marginal(const JointMeasure& joint) {
  const Space states = joint.space().get_state_space();
  PartialIntegral integral;
  for (const Cell& cell : joint.get_pieces().cells) {
    integrate_out(cell, states.size(), integral);
  }
  if (!integral.divergent_regions.empty()) {
    throw InputError{"the marginal is not sigma-finite: its density is infinite on " +
                     describe_region(states, integral.divergent_regions[0])};
  }
  if (!integral.non_rational_summands.empty()) {
    throw Undecidable{"the marginal's density is not a rational function"};
  }
  PiecesBuilder result{states};
  result.add_pieces(Pieces{joint.get_pieces().atoms.compute_first_marginal(), std::move(integral.exact_summands)});
  return {states, std::move(result).build_pieces()};
}

Measure second_marginal(const JointMeasure& joint) { return first_marginal(transpose(joint)); }

Measure project_first(const JointMeasure& joint) {
  return project_support(joint, &Atom::from,
                         [](const Region& pairs) { return project_region(pairs, pairs.size() / 2); });
}

Measure project_second(const JointMeasure& joint) { return project_support(joint, &Atom::to, project_onto_proposed); }

DiagonalSplit split_diagonal(const JointMeasure& joint) {
  const auto select_part = [&](bool is_diagonal) {
    Pieces pieces{joint.get_pieces().atoms.map_values(
                      [&](const Atom& atom) { return (atom.from == atom.to) == is_diagonal ? atom.value : 0; }),
                  {}};
    for (const Cell& cell : joint.get_pieces().cells) {
      if (is_on_diagonal(cell.region.get_flat()) == is_diagonal) {
        pieces.cells.push_back(cell);
      }
    }
    return JointMeasure{joint.space(), std::move(pieces)};
  };
  return {select_part(true), select_part(false)};
}

Verdict is_symmetric(const JointMeasure& joint) {
  Verdict verdict = are_equal(joint, transpose(joint));
  return verdict.fails() ? verdict.set_reason("the joint measure differs from its transpose") : verdict;
}

}  // namespace hastings
