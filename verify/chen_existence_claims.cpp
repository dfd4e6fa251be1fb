// Chen (1997), section 3: when a reference measure exists.
#include <hastings/hastings.hpp>

#include "claim.hpp"
#include "geometry/notation.hpp"

namespace hastings::program {
namespace {

JointMeasure load_normalised_joint(ClaimContext& context, const std::string& name) {
  return normalised(context.load_model(name).joint.value());
}

/// Whether `joint` equals mu1(dx) (q(x, x') mu1(dx') + rho(x) delta_x(dx')) for its parts (mu1, rho, q).
std::string format_rebuild_verdict(const JointMeasure& joint) {
  return format_yes_no(are_equal(rebuild(candidate_parts(joint)), joint));
}

/// Records the condition of Theorems 3.1 and 3.2 for `joint`, and expects the reconstruction to agree with it.
void compare_condition_with_reconstruction(ClaimContext& context, const std::string& label, const JointMeasure& joint) {
  const std::string condition = format_yes_no(is_candidate(joint));
  context.record_value(label + ": off-diagonal part << mu1 x mu1", condition);
  context.expect_value(label + ": the joint equals its reconstruction from (mu1, rho, q)", condition,
                       format_rebuild_verdict(joint));
}

void verify_shift_example(ClaimContext& context) {
  context.expect_paper_value("shift: a reference measure exists", "no",
                             format_yes_no(reference_exists(context.load_model("shift").proposal.value())));
  const JointMeasure joint = load_normalised_joint(context, "shift-joint");
  context.expect_value("shift-joint: mass that is singular to mu x mu for every mu",
                       (1 - Amount{joint.get_pieces().atoms.compute_total()}).to_string(),
                       reference_exists(joint).mass().to_string());
}

void verify_independent_mixture(ClaimContext& context) {
  const Model model = context.load_model("independent");
  // The model has no atoms, so the off-diagonal part of every row is proportional to the common law.
  const Row proposal_row = row(*model.proposal, {Rational{1, 2}});
  const Measure mixture =
      Rational{1, 2} * normalised(*model.target) + (1 / (2 * (1 - proposal_row.stay.exact()))) * proposal_row.moves;
  context.record_value("mu", format_measure_line(mixture));
  context.expect_value("mu is available for Q and the target", "yes",
                       format_yes_no(is_available(mixture, *model.proposal, *model.target)));
}

void verify_independent_staying_probability(ClaimContext& context) {
  const Model model = context.load_model("independent-with-atoms");
  const Rational& rho = model.parameters.at("rho");
  const auto compute_common_law_mass = [&](const Point& x) {
    return (1 - rho) * normalised(model.get_reference("common_law")).get_density()(x);
  };
  const std::string staying_probabilities =
      format_by_state(model.space, [&](const Point& x) { return row(*model.proposal, x).stay; });
  context.compare_uncorrected_value("independent-with-atoms: Q(x, {x})",
                                    format_by_state(model.space, [&](const Point& /*unused*/) { return rho; }),
                                    staying_probabilities);
  context.expect_corrected_value(
      "independent-with-atoms: Q(x, {x})",
      format_by_state(model.space, [&](const Point& x) { return rho + compute_common_law_mass(x); }),
      staying_probabilities);
  const Model atomless_model = context.load_model("independent");
  context.expect_value("independent, whose common law has no atoms: Q(0, {0})",
                       atomless_model.parameters.at("rho").to_string(),
                       row(*atomless_model.proposal, {0}).stay.to_string());
}

void verify_diagonal_decomposition(ClaimContext& context) {
  const JointMeasure joint = load_normalised_joint(context, "closing-example");
  const auto [diagonal, off_diagonal] = split_diagonal(joint);
  const auto [marginal, rho, q] = candidate_parts(joint);
  const Measure staying_measure = with_density(marginal, rho);
  const Measure incoming_measure = second_marginal(JointMeasure{with_density(product(marginal, marginal), q)});
  context.expect_value("the diagonal and off-diagonal parts sum to the joint", "yes",
                       format_yes_no(are_equal(diagonal + off_diagonal, joint)));
  context.expect_value("the diagonal part is rho(x) mu1(dx)", "yes",
                       format_yes_no(are_equal(diagonal, on_diagonal(staying_measure))));
  context.expect_value("second marginal mu2", format_measure_line(incoming_measure + staying_measure),
                       format_measure_line(second_marginal(joint)));
}

void verify_symmetric_candidates(ClaimContext& context) {
  for (const std::string name : {"symmetric-two-states", "random-walk-band", "mirror"}) {
    const JointMeasure joint = load_normalised_joint(context, name);
    context.expect_value(name + ": the joint is symmetric", "yes", format_yes_no(is_symmetric(joint)));
    compare_condition_with_reconstruction(context, name, joint);
  }
}

void verify_candidate_condition(ClaimContext& context) {
  const JointMeasure joint = load_normalised_joint(context, "closing-example");
  const CandidateParts parts = candidate_parts(joint);
  const Rational quarter{1, 4};
  context.record_value("rho(1/4), q(1/8, 1/4), q(3/4, 1/4)",
                       parts.staying_probability(quarter).to_string() + ", " +
                           parts.proposal_density(quarter / 2, quarter).to_string() + ", " +
                           parts.proposal_density(3 * quarter, quarter).to_string());
  compare_condition_with_reconstruction(context, "closing-example", joint);
  compare_condition_with_reconstruction(context, "transpose", transpose(joint));
}

void verify_abstract_condition(ClaimContext& context) {
  for (const std::string name : {"one-jump", "closing-example-transposed"}) {
    const JointMeasure joint = load_normalised_joint(context, name);
    const std::optional<Measure> reference = find_reference(joint);
    const JointMeasure off_diagonal = split_diagonal(joint).off_diagonal;
    const bool is_dominated =
        reference && is_absolutely_continuous(off_diagonal, product(*reference, *reference)).holds();
    context.compare_uncorrected_value(name + ": a reference measure exists", format_yes_no(is_candidate(joint)),
                                      format_yes_no(is_dominated));
    context.record_value(name + ": one reference measure", reference ? format_measure_line(*reference) : "none");
    context.expect_corrected_value(name + ": the first marginal is a reference measure",
                                   format_yes_no(is_candidate(joint)), format_rebuild_verdict(joint));
  }
}

void verify_closing_example(ClaimContext& context) {
  const JointMeasure joint = load_normalised_joint(context, "closing-example");
  const Measure mu1 = first_marginal(joint);
  const Measure mu2 = second_marginal(joint);
  const Measure lower_half = lebesgue(Set{mu1.space(), {0 < mu1.space()["x"], mu1.space()["x"] <= Rational{1, 2}}});
  const Measure upper_half = lebesgue(Set{mu1.space(), {Rational{1, 2} < mu1.space()["x"], mu1.space()["x"] <= 1}});
  context.expect_paper_value("first marginal mu1",
                             format_measure_line(Rational{3, 2} * lower_half + Rational{1, 2} * upper_half),
                             format_measure_line(mu1));
  context.expect_paper_value("second marginal mu2", format_measure_line(2 * lower_half), format_measure_line(mu2));
  context.expect_paper_value("mu2 << mu1", "yes", format_yes_no(is_absolutely_continuous(mu2, mu1)));
  context.expect_paper_value("mu1 << mu2", "no", format_yes_no(is_absolutely_continuous(mu1, mu2)));
  context.expect_paper_value("the joint is a candidate", "yes", format_yes_no(is_candidate(joint)));
  const Verdict transpose_verdict = is_candidate(transpose(joint));
  context.expect_paper_value("the transpose is a candidate", "no", format_yes_no(transpose_verdict));
  context.record_value("mass of the transpose that is singular to the square of its first marginal",
                       transpose_verdict.fails()
                           ? transpose_verdict.mass().to_string() + " on " +
                                 describe_region(joint.space(), transpose_verdict.witness().get_region())
                           : "0");
}

/// A statistical pass is not a proof, so it is "undecided".
std::string format_proved_check(const CheckReport& report, std::string_view check_name) {
  const Check* entry = report.find(check_name);
  return entry == nullptr || !entry->verdict.is_exact() ? "undecided" : format_yes_no(entry->verdict);
}

void verify_random_walk(ClaimContext& context) {
  for (const std::string name : {"gaussian-random-walk", "lazy-planar-walk", "off-centre-walk"}) {
    const CheckReport report = check(context.load_model_with_rule(name));
    const bool is_symmetric = name != "off-centre-walk";
    context.expect_value(name + ": a reference measure exists", "yes", format_proved_check(report, "reference_exists"));
    const std::string factor = report.factor_formulas.size() == 1 ? report.factor_formulas[0].value : "piecewise";
    if (is_symmetric) {
      context.expect_value(name + ": q(x', x)/q(x, x')", "1", factor);
    } else {
      context.record_value(name + ": q(x', x)/q(x, x')", factor);
    }
    context.expect_value(name + ": min(1, target ratio) is correct for every positive target",
                         format_yes_no(is_symmetric), format_proved_check(report, "factor"));
    context.expect_value(name + ": detailed balance", format_yes_no(is_symmetric),
                         format_proved_check(report, "reversible"));
    if (is_symmetric) {
      context.expect_value(name + ": invariance", "yes", format_proved_check(report, "invariant"));
    }
  }
}

}  // namespace

std::vector<Claim> make_chen_existence_claims() {
  constexpr const char* reconstruction_note =
      "A candidate equals its reconstruction: q(x, x') mu1(dx) mu1(dx') off the diagonal, plus rho(x) mu1(dx) on it.";
  return {
      {.id = "example-3.1",
       .source = "Chen (1997), Example 3.1",
       .statement = "The deterministic proposal x' = x + 1 has no reference measure.",
       .note = "For a joint measure with this proposal, the atoms have a reference measure, and the atomless part has "
               "none.",
       .compute = verify_shift_example},
      {.id = "independent-mixture",
       .source = "Chen (1997), section 3, independent case",
       .statement = "If Q stays with probability rho < 1 and otherwise follows a common law of mass 1 - rho, then mu = "
                    "target/2 + (common law)/(2 (1 - rho)) is available.",
       .compute = verify_independent_mixture},
      {.id = "independent-staying",
       .source = "Chen (1997), section 3, independent case",
       .statement = "The common staying probability rho equals Q(x, {x}).",
       .note = "The measure \"common_law\" below is proportional to the common law, whose total mass is 1 - rho.",
       .correction =
           "Q(x, {x}) is rho plus the mass of the common law at x, so the claim requires a common law without atoms.",
       .compute = verify_independent_staying_probability},
      {.id = "random-walk",
       .source = "Chen (1997), section 3, symmetric case",
       .statement = "On R^k, a proposal whose increment has a symmetric density, of total mass at most 1, has a "
                    "reference measure and gives the classical Metropolis algorithm: formula (1) reduces to "
                    "min(1, target ratio).",
       .note = "The Gaussian increments are our instances, and each verdict covers every value of the symbols. The "
               "off-centre increment is a negative control.",
       .compute = verify_random_walk},
      {.id = "diagonal",
       .source = "Chen (1997), section 3",
       .statement =
           "A joint measure is the sum of its off-diagonal part and its diagonal part rho(x) mu1(dx), where mu1 is its "
           "first marginal. For a candidate, d mu2 / d mu1 (y) = rho(y) + the integral of q(x, y) mu1(dx).",
       .note = "The paper prints beta for rho in the last formula; we read it as a misprint.",
       .compute = verify_diagonal_decomposition},
      {.id = "theorem-3.1",
       .source = "Chen (1997), Theorem 3.1",
       .statement = "A symmetric joint measure with marginal mu1 is a Metropolis candidate if and only if its "
                    "off-diagonal part << mu1 x mu1.",
       .note = reconstruction_note,
       .compute = verify_symmetric_candidates},
      {.id = "theorem-3.2",
       .source = "Chen (1997), Theorem 3.2",
       .statement = "A joint measure with first marginal mu1 is a Hastings candidate if and only if its off-diagonal "
                    "part << mu1 x mu1.",
       .note = reconstruction_note,
       .compute = verify_candidate_condition},
      {.id = "abstract",
       .source = "Chen (1997), abstract",
       .statement = "The condition of Theorem 3.2 is necessary and sufficient for a reference measure to exist.",
       .note = "The abstract does not name its condition; Theorem 3.2 is the one that the paper proves. Both instances "
               "violate it.",
       .correction =
           "The condition is sufficient. It is necessary only if the reference measure must be the first marginal.",
       .compute = verify_abstract_condition},
      {.id = "closing-example",
       .source = "Chen (1997), section 3, closing example",
       .statement = "The first marginal of a candidate need not be dominated by the second, and its transpose need not "
                    "be a candidate.",
       .compute = verify_closing_example},
  };
}

}  // namespace hastings::program
