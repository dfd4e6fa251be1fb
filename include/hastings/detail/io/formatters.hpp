// fmt formatters for the values that have an operator<<. They accept the fill, alignment and width of a string.
#pragma once

#include <fmt/core.h>

#include <hastings/detail/io/stream_operators.hpp>
#include <hastings/exact/error.hpp>
#include <sstream>

namespace hastings::detail {

/// Does not derive from the string formatter, because <fmt/ranges.h> would then quote each element of a range.
class StreamFormatter {
 public:
  template <class Context>
  constexpr auto parse(Context& context) -> decltype(context.begin()) {
    const auto begin = context.begin();
    const auto end = string_formatter_.parse(context);
    // A precision would truncate the text, and turn 1/1000 into 1/10. A period before an alignment is the fill.
    for (auto position = begin; position != end; ++position) {
      if (*position == '.' && position[1] != '<' && position[1] != '>' && position[1] != '^') {
        throw InputError{"format: a precision is not supported; for a number, format its to_double()"};
      }
    }
    return end;
  }

  template <class T, class Context>
  auto format(const T& value, Context& context) const -> decltype(context.out()) {
    std::ostringstream stream;
    stream << value;
    return string_formatter_.format(fmt::string_view{stream.str()}, context);
  }

 private:
  fmt::formatter<fmt::string_view> string_formatter_;
};

}  // namespace hastings::detail

// Full specializations, because a partial one would be ambiguous with that of <fmt/ranges.h> for Point and Box.
// NOLINTBEGIN(cppcoreguidelines-macro-usage,bugprone-macro-parentheses)
#define HASTINGS_DEFINE_FORMATTER(Type) \
  template <>                           \
  struct fmt::formatter<hastings::Type> : hastings::detail::StreamFormatter {}
// NOLINTEND(cppcoreguidelines-macro-usage,bugprone-macro-parentheses)

HASTINGS_DEFINE_FORMATTER(Rational);
HASTINGS_DEFINE_FORMATTER(Amount);
HASTINGS_DEFINE_FORMATTER(RoundedVector);
HASTINGS_DEFINE_FORMATTER(Measure);
HASTINGS_DEFINE_FORMATTER(JointMeasure);
HASTINGS_DEFINE_FORMATTER(Verdict);
HASTINGS_DEFINE_FORMATTER(LogNumber);
HASTINGS_DEFINE_FORMATTER(Value);
HASTINGS_DEFINE_FORMATTER(Expression);
HASTINGS_DEFINE_FORMATTER(Condition);
HASTINGS_DEFINE_FORMATTER(Conditions);
HASTINGS_DEFINE_FORMATTER(Matrix);
HASTINGS_DEFINE_FORMATTER(Point);
HASTINGS_DEFINE_FORMATTER(Interval);
HASTINGS_DEFINE_FORMATTER(Box);
HASTINGS_DEFINE_FORMATTER(Coordinate);
HASTINGS_DEFINE_FORMATTER(Space);
HASTINGS_DEFINE_FORMATTER(Set);
HASTINGS_DEFINE_FORMATTER(Function);
HASTINGS_DEFINE_FORMATTER(ScaledMeasure);
HASTINGS_DEFINE_FORMATTER(LebesgueDecomposition);
HASTINGS_DEFINE_FORMATTER(DiagonalSplit);
HASTINGS_DEFINE_FORMATTER(CandidateParts);
HASTINGS_DEFINE_FORMATTER(Derivative);
HASTINGS_DEFINE_FORMATTER(Kernel);
HASTINGS_DEFINE_FORMATTER(Sweep);
HASTINGS_DEFINE_FORMATTER(Row);
HASTINGS_DEFINE_FORMATTER(HastingsFactor);
HASTINGS_DEFINE_FORMATTER(Rule);
HASTINGS_DEFINE_FORMATTER(MoveDescription);
HASTINGS_DEFINE_FORMATTER(Reference);
HASTINGS_DEFINE_FORMATTER(Model);
HASTINGS_DEFINE_FORMATTER(FiniteChain);
HASTINGS_DEFINE_FORMATTER(StationaryLaw);
HASTINGS_DEFINE_FORMATTER(Verdict::Outcome);
HASTINGS_DEFINE_FORMATTER(Evidence);
HASTINGS_DEFINE_FORMATTER(Witness);
HASTINGS_DEFINE_FORMATTER(Check);
HASTINGS_DEFINE_FORMATTER(MixingResult);
HASTINGS_DEFINE_FORMATTER(Moments);
HASTINGS_DEFINE_FORMATTER(Summary);
HASTINGS_DEFINE_FORMATTER(RunSummary);
HASTINGS_DEFINE_FORMATTER(Tally);
HASTINGS_DEFINE_FORMATTER(ModelState);
HASTINGS_DEFINE_FORMATTER(EstimatedValue);
HASTINGS_DEFINE_FORMATTER(CheckReport);
HASTINGS_DEFINE_FORMATTER(KernelReport);
HASTINGS_DEFINE_FORMATTER(RowReport);
HASTINGS_DEFINE_FORMATTER(Analysis);
HASTINGS_DEFINE_FORMATTER(Comparison);
HASTINGS_DEFINE_FORMATTER(SampleReport);
HASTINGS_DEFINE_FORMATTER(AuditReport);

#undef HASTINGS_DEFINE_FORMATTER
