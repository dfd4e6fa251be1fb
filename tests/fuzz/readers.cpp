#include "readers.hpp"

#include <hastings/hastings.hpp>
#include <sstream>

#include "check/step_checker.hpp"
#include "exact/formula_format.hpp"
#include "expression/transforms.hpp"
#include "geometry/notation.hpp"
#include "io/matrix_reader.hpp"
#include "model/step_model.hpp"

namespace hastings::fuzz {
namespace {

void require_property(bool is_satisfied, const std::string& message) {
  if (!is_satisfied) {
    throw std::logic_error{message};
  }
}

const Model& get_mixed_model() {
  static const Model model = parse_model(R"(
    coordinates = ["x", "k in 0..2", "s in {a, b}"]
    target = [{ on = "x > 0", density = 1 }]
    move = [{ name = "scale", from = "x > 0", to = "x/2 < x' < 2*x", probability = "1/2" },
            { name = "hop", to = "abs(k' - k) = 1, s' != s", probability = "1/2" }])");
  return model;
}

/// It has the coordinates and the move names of `get_mixed_model`.
const Model& get_model_with_draws() {
  static const Model model = parse_model(R"x(
    coordinates = ["x", "k in 0..2", "s in {a, b}"]
    target = [{ on = "x > 0", log_density = "k*log(x) - x" }]
    move = [{ name = "scale", draw = { z = "normal(0, 1)" }, to = "x' = x*exp(z)", probability = "1/2" },
            { name = "hop", to = "abs(k' - k) = 1, s' != s", probability = "1/2" }])x");
  return model;
}

/// Records whether x^2 differed from x*x, which CompiledExpression may compute instead.
struct SquareTrackingArithmetic : detail::NativeArithmetic<double> {
  void apply_binary(detail::Operation operation, double& left, const double& right) const {
    const double square = left * left;
    const bool is_square = operation == detail::Operation::power && right == 2;
    NativeArithmetic::apply_binary(operation, left, right);
    has_inexact_square = has_inexact_square || (is_square && left != square);
  }

  mutable bool has_inexact_square = false;
};

void test_compiled_expression(const Expression& expression) {
  const std::vector<double> values{0.5, 3, -2, 0};
  const SquareTrackingArithmetic arithmetic{};
  const double expected = expression.evaluate([&](std::size_t index) { return values.at(index); }, arithmetic);
  const double actual = CompiledExpression{expression}.evaluate(values);
  require_property(actual == expected || (std::isnan(actual) && std::isnan(expected)) || arithmetic.has_inexact_square,
                   fmt::format("the compiled expression gives {}, expected {}", actual, expected));
}

/// A compiled expression must have the value of its graph. A formatted set or value must parse back to an equal one.
void test_expression_parser(std::string_view bytes) {
  const Space space = Space::make_real(2).pairs();
  const Conditions conditions = has_comparison(bytes)
                                    ? parse_conditions(bytes, space.make_symbol_table())
                                    : Conditions{{parse_expression(bytes, space.make_symbol_table())}};
  bool is_rational = true;
  for (const Condition& condition : conditions) {
    test_compiled_expression(condition.difference);
    is_rational = is_rational && classify_rationality(condition.difference, [](std::size_t /*index*/) {
                                   return false;
                                 }) == Rationality::rational;
  }
  if (!is_rational) {
    return;
  }
  if (has_comparison(bytes)) {
    const Set set = Set::parse(space, bytes);
    for (const Region& region : set.get_regions()) {
      require_property(Set::parse(space, format_region(space, region)).get_regions() == std::vector{region},
                       format_region(space, region));
    }
  } else if (const Value value = conditions[0].difference.to_value(); !value.is_branch() && !value.is_undefined()) {
    const std::string formatted = format_formula(value, space.get_names());
    require_property(parse_expression(formatted, space.make_symbol_table()).to_value() == value, formatted);
  }
}

void test_factor_formulas(const StepModel& model, const std::vector<FactorFormula>& formulas) {
  SymbolTable table = model.space.pairs().make_symbol_table();
  for (const Symbol& symbol : model.symbols) {
    table.variables.push_back({symbol.name, {}});
  }
  for (const FactorFormula& formula : formulas) {
    try {
      std::ignore = parse_conditions(formula.on, table);
      std::ignore = parse_expression(formula.value, table);
    } catch (const InputError& error) {
      // A formula may exceed a limit of the parser.
      require_property(error.get_cause().find("too large") != std::string::npos,
                       fmt::format("the factor {} on {} does not parse: {}", formula.value, formula.on, error.what()));
    }
  }
}

/// Detailed balance implies invariance, and a kernel with the derived factor satisfies both.
void test_model_parser(std::string_view bytes) {
  const Model model = parse_model(bytes);
  // The statistical tests would take most of the time.
  const CheckReport report = model.step_model ? check_step_model(model, {}, {}) : check(model);
  std::ostringstream out;
  write_text(out, report);
  write_json(out, report);
  if (const Check* reversible = report.find("reversible")) {
    require_property(!reversible->verdict.holds() || !report.find("invariant")->verdict.fails(),
                     "reversible, but not invariant");
    require_property(!model.proposal || model.rule.kind != Rule::Kind::metropolis ||
                         has_coded_factors(*model.proposal) || !reversible->verdict.fails(),
                     "the derived factor is wrong");
  }
  if (model.step_model) {
    test_factor_formulas(*model.step_model, report.factor_formulas);
  }
}

void test_matrix_parser(std::string_view bytes) {
  // A leading line break, which the parsers skip, selects `Shape::vector`.
  const MatrixFile file =
      parse_matrix(bytes, "input", bytes.starts_with('\n') ? MatrixShape::vector : MatrixShape::square);
  for (const Atom& entry : file.values.entries) {
    require_property(entry.from < file.values.row_count && entry.to < file.values.column_count && entry.value >= 0,
                     "a stray entry");
  }
  require_property(file.labels.empty() || file.labels.size() == file.values.row_count,
                   "the labels do not match the rows");
}

void test_log_parser(std::string_view bytes) {
  std::ostringstream out;
  const auto log = parse_log(bytes, "input", get_mixed_model().space);
  write_json(out, audit(get_mixed_model(), log));
  write_json(out, audit(get_model_with_draws(), log));
}

}  // namespace

bool run_fuzz_target(std::string_view reader_name, std::string_view bytes) {
  static const std::map<std::string_view, void (*)(std::string_view)> readers{{"expression", test_expression_parser},
                                                                              {"model", test_model_parser},
                                                                              {"matrix", test_matrix_parser},
                                                                              {"log", test_log_parser}};
  try {
    readers.at(reader_name)(bytes);
    return true;
  } catch (const InputError&) {
    return false;
  } catch (const Undecidable&) {
    return false;
  }
}

}  // namespace hastings::fuzz
