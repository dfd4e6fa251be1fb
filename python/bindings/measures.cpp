// Exact measures and densities. One class serves S and S x S; JointMeasure's constructor validates the space.
#include <hastings/io/readers.hpp>

#include "interruption.hpp"
#include "io/listing.hpp"
#include "library.hpp"

namespace hastings::python {
namespace {

Space parse_space(const std::vector<std::string>& declarations, bool is_joint) {
  std::vector<Coordinate> coordinates;
  coordinates.reserve(declarations.size());
  for (const std::string& declaration : declarations) {
    coordinates.push_back(Coordinate::parse(declaration));
  }
  const Space space{std::move(coordinates)};
  return is_joint ? space.pairs() : space;
}

Set parse_set(const Space& space, const std::optional<std::string>& condition) {
  return condition ? Set::parse(space, *condition) : Set{space};
}

/// The region, the dimension and the value of each piece, and whether the list is truncated.
using PieceRows = std::pair<std::vector<std::tuple<std::string, std::size_t, std::string>>, bool>;

PieceRows list_measure_pieces(const Measure& measure, std::size_t max_count) {
  const Listing listing = Lister{max_count, RegionSyntax::general}(ScaledMeasure{measure});
  PieceRows rows{{}, listing.is_truncated};
  for (const Listing::Entry& entry : listing.entries) {
    rows.first.emplace_back(entry.region_text, entry.dimension, entry.value);
  }
  return rows;
}

Measure make_atomic_measure(const Space& space, const std::vector<std::pair<Point, Rational>>& atoms) {
  MeasureBuilder builder{space};
  for (const auto& [point, mass] : atoms) {
    builder.add_atom(point, mass);
  }
  return std::move(builder).build();
}

void bind_coordinates(nb::module_& module) {
  nb::class_<Space>(module, "Coordinates", "The named coordinates of S or S x S.")
      .def_static("parse", parse_space, "declarations"_a, "is_joint"_a)
      .def_prop_ro("is_joint", &Space::is_pair_space)
      .def_prop_ro("names",
                   [](const Space& space) {
                     return std::vector<std::string>(space.get_names().begin(),
                                                     space.get_names().begin() + std::ssize(space));
                   })
      .def_prop_ro("finite_indices", &Space::get_finite_coordinates)
      .def(
          "has_labels",
          [](const Space& space, std::size_t index) { return !space.get_coordinate(index).labels.empty(); }, "index"_a)
      .def("get_label_index", &Space::get_label_index, "name"_a, "label"_a);
}

void bind_density(nb::module_& module) {
  nb::class_<Function>(module, "Density", "A function that is defined at every point.")
      .def_prop_ro("coordinates", &Function::space, nb::rv_policy::copy)
      .def(
          "evaluate_at",
          [](const Function& function, const Point& point) {
            validate_state(function.space(), point);
            return function(point);
          },
          "point"_a)
      .def("__str__", format_streamed<Function>);
}

void bind_joint_methods(nb::class_<Measure>& measure_class) {
  measure_class
      .def("compute_product", make_interruptible(+[](const Measure& first, const Measure& second) -> Measure {
             return product(first, second);
           }),
           "second"_a)
      .def("embed_on_diagonal",
           make_interruptible(+[](const Measure& measure) -> Measure { return on_diagonal(measure); }))
      .def("compute_transpose",
           make_interruptible(+[](const Measure& joint) -> Measure { return transpose(JointMeasure{joint}); }))
      .def("compute_first_marginal",
           make_interruptible(+[](const Measure& joint) { return first_marginal(JointMeasure{joint}); }))
      .def("split_diagonal", make_interruptible(+[](const Measure& joint) -> std::pair<Measure, Measure> {
             const DiagonalSplit parts = split_diagonal(JointMeasure{joint});
             return {parts.diagonal, parts.off_diagonal};
           }))
      .def("is_symmetric", make_interruptible(+[](const Measure& joint) { return is_symmetric(JointMeasure{joint}); }))
      .def("is_candidate", make_interruptible(+[](const Measure& joint) { return is_candidate(JointMeasure{joint}); }))
      .def("compute_candidate_parts", make_interruptible(+[](const Measure& joint) {
             const CandidateParts parts = candidate_parts(JointMeasure{joint});
             return std::tuple{parts.marginal, parts.staying_probability, parts.proposal_density};
           }))
      .def("has_reference",
           make_interruptible(+[](const Measure& joint) { return reference_exists(JointMeasure{joint}); }))
      .def("find_reference",
           make_interruptible(+[](const Measure& joint) { return find_reference(JointMeasure{joint}); }));
}

}  // namespace

void bind_measures(nb::module_& module) {
  bind_coordinates(module);
  bind_density(module);
  nb::class_<Measure> measure_class{module, "Measure", "An exact measure on S or S x S."};
  measure_class.def_static("from_atoms", make_atomic_measure, "coordinates"_a, "atoms"_a, ReleaseGil{})
      .def_static("make_uniform",
                  make_interruptible(+[](const Space& space, const std::optional<std::string>& condition) {
                    return uniform(parse_set(space, condition));
                  }),
                  "coordinates"_a, "condition"_a)
      .def_static("from_density",
                  make_interruptible(
                      +[](const Space& space, const std::optional<std::string>& condition, const std::string& density) {
                        MeasureBuilder builder{space};
                        builder.add_density(parse_set(space, condition),
                                            parse_expression(density, space.make_symbol_table()));
                        return std::move(builder).build();
                      }),
                  "coordinates"_a, "condition"_a, "density"_a)
      .def_prop_ro("coordinates", &Measure::space, nb::rv_policy::copy)
      .def("add_measure", make_interruptible(+[](const Measure& a, const Measure& b) { return a + b; }), "other"_a)
      .def(
          "scale_by", [](const Measure& measure, const Rational& scale) { return scale * measure; }, "scale"_a,
          ReleaseGil{})
      .def("normalise_mass", make_interruptible(+[](const Measure& measure) { return normalised(measure); }))
      .def("restrict_to", make_interruptible(+[](const Measure& measure, const std::string& condition) {
             return restrict(measure, Set::parse(measure.space(), condition));
           }),
           "condition"_a)
      .def("compute_total_mass", make_interruptible(+[](const Measure& measure) { return measure.total_mass(); }))
      .def("compute_integral", make_interruptible(+[](const Measure& measure, const std::string& function) {
             return compute_integral(parse_function(measure.space(), function), measure);
           }),
           "function"_a)
      .def("is_equal", make_interruptible(+[](const Measure& a, const Measure& b) { return a == b; }), "other"_a)
      .def("compute_total_variation", make_interruptible(total_variation), "other"_a)
      .def("is_absolutely_continuous", make_interruptible(is_absolutely_continuous), "base"_a)
      .def("compute_derivative", make_interruptible(radon_nikodym), "base"_a)
      .def("compute_decomposition", make_interruptible(+[](const Measure& measure, const Measure& base) {
             const LebesgueDecomposition parts = decompose(measure, base);
             return std::tuple{parts.density, parts.continuous, parts.singular};
           }),
           "base"_a)
      .def("list_pieces", list_measure_pieces, "max_count"_a, ReleaseGil{},
           "The region, dimension and value of each piece, and whether the list is truncated.")
      .def("__str__", format_streamed<Measure>);
  bind_joint_methods(measure_class);
}

}  // namespace hastings::python
