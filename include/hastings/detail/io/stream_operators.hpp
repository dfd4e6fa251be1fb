// Stream output of the public values. Rational, Amount, Measure and Verdict declare theirs beside the type.
//
// The output uses the syntax of model files and has no trailing newline. A long list is truncated, and ends with a
// line that starts with "...".
#pragma once

#include <hastings/chain/finite_chain.hpp>
#include <hastings/check/existence.hpp>
#include <hastings/check/mixing.hpp>
#include <hastings/detail/exact/log_number.hpp>
#include <hastings/io/writers.hpp>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/kernel/moves.hpp>
#include <hastings/measure/derivative.hpp>
#include <hastings/sample/metropolis.hpp>
#include <hastings/sample/sampler.hpp>
#include <iosfwd>
#include <string>

namespace hastings {

// Numbers and formulas. A variable is written as x[index], because a formula has no Space; see `format_in_space`.
std::ostream& operator<<(std::ostream& out, LogNumber number);
std::ostream& operator<<(std::ostream& out, const Value& value);
std::ostream& operator<<(std::ostream& out, const Expression& expression);
std::ostream& operator<<(std::ostream& out, const Condition& condition);
std::ostream& operator<<(std::ostream& out, const Conditions& conditions);
std::ostream& operator<<(std::ostream& out, const Matrix& matrix);

// Geometry. A set has one line for each of its disjoint convex parts.
std::ostream& operator<<(std::ostream& out, const Point& point);
std::ostream& operator<<(std::ostream& out, const Interval& interval);
std::ostream& operator<<(std::ostream& out, const Box& box);
std::ostream& operator<<(std::ostream& out, const Coordinate& coordinate);
std::ostream& operator<<(std::ostream& out, const Space& space);
std::ostream& operator<<(std::ostream& out, const Set& set);

// One line for each piece. A function ends with "0 elsewhere", unless its pieces cover the space.
std::ostream& operator<<(std::ostream& out, const Function& function);
std::ostream& operator<<(std::ostream& out, const ScaledMeasure& measure);
std::ostream& operator<<(std::ostream& out, const LebesgueDecomposition& decomposition);
std::ostream& operator<<(std::ostream& out, const DiagonalSplit& split);
std::ostream& operator<<(std::ostream& out, const CandidateParts& parts);
std::ostream& operator<<(std::ostream& out, const Derivative& derivative);

// Kernels and models.
std::ostream& operator<<(std::ostream& out, const Kernel& kernel);
std::ostream& operator<<(std::ostream& out, const Sweep& sweep);
std::ostream& operator<<(std::ostream& out, const Row& row);
std::ostream& operator<<(std::ostream& out, const HastingsFactor& factor);
std::ostream& operator<<(std::ostream& out, const Rule& rule);
std::ostream& operator<<(std::ostream& out, const MoveDescription& move);
std::ostream& operator<<(std::ostream& out, const Reference& reference);
std::ostream& operator<<(std::ostream& out, const Model& model);
std::ostream& operator<<(std::ostream& out, const FiniteChain& chain);
std::ostream& operator<<(std::ostream& out, const StationaryLaw& law);

// Results.
std::ostream& operator<<(std::ostream& out, Verdict::Outcome outcome);
std::ostream& operator<<(std::ostream& out, Evidence evidence);
std::ostream& operator<<(std::ostream& out, const Witness& witness);
std::ostream& operator<<(std::ostream& out, const Check& check);
std::ostream& operator<<(std::ostream& out, const MixingResult& result);
std::ostream& operator<<(std::ostream& out, const Moments& moments);
std::ostream& operator<<(std::ostream& out, const Summary& summary);
std::ostream& operator<<(std::ostream& out, const RunSummary& summary);
std::ostream& operator<<(std::ostream& out, const Tally& tally);
std::ostream& operator<<(std::ostream& out, const ModelState& state);
std::ostream& operator<<(std::ostream& out, const EstimatedValue& value);

// The text of `write_text`.
std::ostream& operator<<(std::ostream& out, const CheckReport& report);
std::ostream& operator<<(std::ostream& out, const KernelReport& report);
std::ostream& operator<<(std::ostream& out, const RowReport& report);
std::ostream& operator<<(std::ostream& out, const Analysis& analysis);
std::ostream& operator<<(std::ostream& out, const Comparison& comparison);
std::ostream& operator<<(std::ostream& out, const SampleReport& report);
std::ostream& operator<<(std::ostream& out, const AuditReport& report);

// Formats a value that stores no coordinate names with those of `space`. Throws InputError if `point` does not have
// the size of `space`.
std::string format_in_space(const Space& space, const Point& point);
std::string format_in_space(const Space& space, const Expression& expression);
std::string format_in_space(const Space& space, const Conditions& conditions);
std::string format_in_space(const Space& space, const Rule& rule);
std::string format_in_space(const Space& space, const MoveDescription& move);

}  // namespace hastings
