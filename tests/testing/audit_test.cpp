#include <fmt/format.h>

#include <cmath>

#include "support.hpp"

namespace hastings {
namespace {

using namespace matchers;
using Values = std::span<const double>;

/// Returns the first letter of each outcome, for the checks of support, distribution and factor.
std::string encode_outcomes(const AuditReport& report) {
  std::string letters;
  for (const Check& check : report.checks) {
    letters += format_outcome(check.verdict.outcome()).front();
  }
  return letters;
}

std::string encode_outcomes(const std::string& model, const Propose& propose) {
  return encode_outcomes(audit(parse_model(model), propose, {.proposals = 5'000}));
}

const std::string birth_death_model = R"(
  target = [{ on = "x = 0", mass = 1 }, { on = "0 < x < 2", density = 1 }]
  move = [{ name = "birth", from = "x = 0", to = "0 < x' < 2" },
          { name = "death", from = "x > 0", to = "x' = 0", probability = "1/4" },
          { name = "walk", from = "x > 0", to = "abs(x' - x) < 1", probability = "3/4" }]
)";

Propose make_birth_death_proposer(double death_probability, double birth_factor, bool has_names) {
  return [=](Values x, Random& random) {
    Proposal proposal = x[0] == 0 ? Proposal{{random.uniform(0, 2)}, std::log(birth_factor), "birth"}
                        : random.uniform() < death_probability ? Proposal{{0}, std::log(2.0), "death"}
                                                               : Proposal{{x[0] + random.uniform(-1, 1)}, 0, "walk"};
    proposal.move = has_names ? proposal.move : "";
    return proposal;
  };
}

TEST(Audit, ChecksTransdimensionalMoves) {
  for (const bool has_names : {false, true}) {
    EXPECT_EQ(encode_outcomes(birth_death_model, make_birth_death_proposer(0.25, 0.5, has_names)), "hhh");
    EXPECT_EQ(encode_outcomes(birth_death_model, make_birth_death_proposer(0.35, 0.5, has_names)), "hfh");
    EXPECT_EQ(encode_outcomes(birth_death_model, make_birth_death_proposer(0.25, 0.5 + 1e-8, has_names)), "hhf");
  }
}

TEST(Audit, FailsIfLogAndModelHaveSameIncorrectFactor) {
  const Model model = parse_model(R"(target = [{ on = "1 < x < 2", density = 1 }]
                                     move = [{ to = "x/2 < x' < 2*x", factor = 1 }])");
  const AuditReport report = audit(model,
                                   [](Values x, Random& random) {
                                     return Proposal{{x[0] * random.uniform(0.5, 2)}, 0};
                                   },
                                   {.proposals = 100});
  EXPECT_THAT(report["factor"], Fails());
  EXPECT_EQ(report.outcome(), Verdict::Outcome::fails);
}

TEST(Audit, DistinguishesRejectionFromRedrawAtDeclaredRange) {
  const std::string model = R"(coordinates = ["k in 0..3"]
                               target = [1, 1, 1, 1]
                               move = [{ to = "abs(k' - k) <= 1" }])";
  const auto make_redrawing_proposer = [](const std::function<bool(double, double)>& is_accepted) -> Propose {
    return [=](Values k, Random& random) {
      double proposed = 0;
      do {
        proposed = k[0] + static_cast<double>(random.draw_index(3)) - 1;
      } while (!is_accepted(k[0], proposed));
      return Proposal{{proposed}, 0};
    };
  };
  EXPECT_EQ(encode_outcomes(model, make_redrawing_proposer([](double /*k*/, double /*next*/) { return true; })), "hhh");
  EXPECT_EQ(encode_outcomes(model, make_redrawing_proposer(
                                       [](double /*k*/, double proposed) { return 0 <= proposed && proposed <= 3; })),
            "hfh");
  EXPECT_EQ(encode_outcomes(model, make_redrawing_proposer([](double k, double proposed) { return proposed != k; })),
            "hfh");
}

TEST(Audit, DetectsDependenceAndCancellingBiases) {
  const std::string model = R"(coordinates = ["a", "b"]
                               target = [{ on = "-1 < a < 1, -1 < b < 1", density = 1 }]
                               move = [{ to = "abs(a' - a) < 1, abs(b' - b) < 1" }])";
  const auto make_shift_proposer =
      [](const std::function<std::pair<double, double>(Values, double, double)>& shift) -> Propose {
    return [=](Values x, Random& random) {
      const double u = random.uniform(-1, 1);
      const auto [da, db] = shift(x, u, random.uniform(-1, 1));
      return Proposal{{x[0] + da, x[1] + db}, 0};
    };
  };
  EXPECT_EQ(encode_outcomes(model, make_shift_proposer([](Values /*x*/, double u, double v) {
                              return std::pair{u, v};
                            })),
            "hhh");
  EXPECT_EQ(encode_outcomes(model, make_shift_proposer([](Values /*x*/, double u, double /*v*/) {
                              return std::pair{u, u};
                            })),
            "hfh");
  EXPECT_EQ(encode_outcomes(model, make_shift_proposer([](Values x, double u, double v) {
                              return std::pair{std::copysign(u, -x[0]), v};
                            })),
            "hfh");
  EXPECT_EQ(encode_outcomes(model, make_shift_proposer([](Values /*x*/, double u, double v) {
                              return std::pair{u, 1.01 * v};
                            })),
            "fhh");
}

TEST(Audit, DetectsBiasRepeatedInEveryPiece) {
  const std::string model = R"(coordinates = ["k in 0..63", "x"]
                               target = [{ on = "0 < x < 1", density = 1 }]
                               move = [{ from = "k = 0", to = "0 <= k' <= 63, 0 < x' < 1" }])";
  const auto audit_distribution = [&](std::size_t stride, double width) {
    Random random{1};
    ProposalLog log;
    while (log.entries.size() < 5'000) {
      log.entries.push_back(
          {{0, 0.5}, {{static_cast<double>(stride * random.draw_index(64 / stride)), width * random.uniform()}}});
    }
    return audit(parse_model(model), log, {.checks_factor = false})["distribution"];
  };
  EXPECT_THAT(audit_distribution(1, 1), Holds());
  EXPECT_THAT(audit_distribution(2, 1), Fails());
  EXPECT_THAT(audit_distribution(1, 0.9), Fails());
}

TEST(Audit, DetectsRedrawAtSupportBoundaryAndUnusedMove) {
  const Propose propose_truncated = [](Values x, Random& random) {
    return Proposal{{random.uniform(std::max(x[0] - 0.02, 0.0), std::min(x[0] + 0.02, 1.0))}, 0};
  };
  EXPECT_EQ(encode_outcomes("target = [{ on = \"0 < x < 1\", mass = 1 }]\nmove = [{ to = \"abs(x' - x) < 0.02\" }]",
                            propose_truncated),
            "hfh");
  const Model model = parse_model(birth_death_model);
  EXPECT_EQ(encode_outcomes(audit(model, make_birth_death_proposer(0, 0.5, true), {.proposals = 1'000})), "hfh");
  EXPECT_EQ(
      encode_outcomes(audit(model, make_birth_death_proposer(0, 0.5, true), {.is_partial = true, .proposals = 1'000})),
      "hhh");
}

TEST(Audit, AllowsRoundingErrorOfSixDigitLog) {
  const Model model = parse_model(R"(target = [{ on = "100 < x < 101", mass = 1 }]
                                     move = [{ to = "abs(x' - x) < 0.02", probability = "1/2" }, { to = "x' = x", probability = "1/2" }])");
  Random random{1};
  std::string text = "x,x',log_factor\n";
  for (int i = 0; i < 20'000; ++i) {
    const double x = random.uniform(100, 101);
    text += fmt::format("{:g},{:g},0\n", x, x + (i % 2 == 0 ? 0 : random.uniform(-0.02, 0.02)));
  }
  EXPECT_EQ(encode_outcomes(audit(model, parse_log(text, "log.csv", model.space))), "hhh");
}

TEST(Audit, ChecksFactorOfEachSweepMoveSeparately) {
  const std::string model = R"(sweep = ["flat", "tilted"]
    target = [{ on = "0 < x < 1", density = 1 }]
    move = [{ name = "flat", to = "0 < x' < 1" }, { name = "tilted", to = "0 < x' < 1", weight = "x'" }])";
  const auto make_alternating_proposer = [](double exponent) -> Propose {
    return [exponent, is_flat = false](Values x, Random& random) mutable {
      const double proposed = std::sqrt(random.uniform());
      is_flat = !is_flat;
      return is_flat ? Proposal{{random.uniform()}, 0, "flat"}
                     : Proposal{{proposed}, exponent * std::log(x[0] / proposed), "tilted"};
    };
  };
  EXPECT_EQ(encode_outcomes(model, make_alternating_proposer(1)), "hhh");
  EXPECT_EQ(encode_outcomes(model, make_alternating_proposer(0)), "hhf");
  EXPECT_THAT(get_input_error([&] {
                encode_outcomes(model, [](Values /*x*/, Random& random) { return Proposal{{random.uniform()}, 0}; });
              }),
              HasSubstr("needs the column"));
}

TEST(Audit, ChecksConditionalLawOfJointAndMatrixRow) {
  // Given x, the proposal stays with probability 1/4, and otherwise has the density 2 x'.
  const std::string joint = R"(target = [{ on = "0 < x < 1", density = 1 }]
    joint = [{ on = "0 < x < 1, x' = x", mass = 1 }, { on = "0 < x < 1, 0 < x' < 1", density = "6*x'" }])";
  const auto make_lazy_proposer = [](double probability) -> Propose {
    return [=](Values x, Random& random) {
      const double proposed = random.uniform() < probability ? x[0] : std::sqrt(random.uniform());
      return Proposal{{proposed}, std::log(x[0] / proposed)};
    };
  };
  EXPECT_EQ(encode_outcomes(joint, make_lazy_proposer(0.25)), "hhh");
  EXPECT_EQ(encode_outcomes(joint, make_lazy_proposer(0.35)), "hfh");

  const auto make_two_state_proposer = [](double probability) -> Propose {
    return [=](Values k, Random& random) {
      const bool is_switching = random.uniform() < (k[0] == 0 ? 0.5 : probability);
      return Proposal{{is_switching ? 1 - k[0] : k[0]}, std::log(k[0] == 0 ? 0.5 : 2)};
    };
  };
  const std::string matrix = "target = [1, 1]\nproposal = [[0.5, 0.5], [0.25, 0.75]]";
  EXPECT_EQ(encode_outcomes(matrix, make_two_state_proposer(0.25)), "hhh");
  EXPECT_EQ(encode_outcomes(matrix, make_two_state_proposer(0.4)), "hfh");
}

TEST(Audit, SupportsFoldsWeightsAndNonAxisAlignedFlats) {
  EXPECT_EQ(encode_outcomes(R"(target = [{ on = "0 < x < 1", density = 1 }]
                        move = [{ to = "abs(x' - x) < 1/2", reflect = "0 < x' < 1" }])",
                            [](Values x, Random& random) {
                              return Proposal{{1 - std::abs(1 - std::abs(x[0] + random.uniform(-0.5, 0.5)))}, 0};
                            }),
            "hhh");
  const std::string line_model = R"(coordinates = ["a", "b"]
                                   target = [{ on = "3*a + b = 1, 0 < a < 1", density = 1 }]
                                   move = [{ to = "3*a' + b' = 3*a + b, 0 < a' < 1", weight = "a'" }])";
  const auto make_line_proposer = [](double slope) -> Propose {
    return [=](Values x, Random& random) {
      const double a = std::sqrt(random.uniform());
      return Proposal{{a, x[1] - slope * (a - x[0])}, std::log(x[0] / a)};
    };
  };
  EXPECT_EQ(encode_outcomes(line_model, make_line_proposer(3)), "hhh");
  EXPECT_EQ(encode_outcomes(line_model, make_line_proposer(3.001)), "fuu");
}

const std::string scale_model = R"(target = [{ on = "x > 0", density = 1 }]
  move = [{ from = "x > 0", to = "x/2 < x' < 2*x" }])";
const std::string overlap_model = R"(target = [{ on = "x > 0", density = 1 }]
  move = [{ name = "walk", probability = 0.5, to = "x - 1 < x' < x + 1" },
          { name = "scale", probability = 0.5, from = "x > 0", to = "x/2 < x' < 2*x" }])";

/// Returns the log factor of the sum of the two moves of `overlap_model`.
double compute_summed_factor(double current, double proposed) {
  const auto compute_density = [](double from, double to) {
    return (std::abs(to - from) < 1 ? 0.5 : 0) + (from / 2 < to && to < 2 * from ? 1 / (1.5 * from) : 0);
  };
  return proposed > 0 ? std::log(compute_density(proposed, current) / compute_density(current, proposed)) : 0;
}

using FactorFunction = std::function<double(double, double)>;
double get_zero_factor(double /*current*/, double /*proposed*/) { return 0; }
double compute_scale_factor(double current, double proposed) { return std::log(current / proposed); }

/// Audits 1,000 proposals of `overlap_model`. `row_format` takes x, x', the log factor and the move's name.
std::string audit_overlap(const FactorFunction& walk_factor, const FactorFunction& scale_factor, bool has_names,
                          const std::string& row_format = "{},{},{},{}\n") {
  Random random{1};
  std::string text = has_names ? "x,x',log_factor,move\n" : "x,x',log_factor,unused\n";
  for (int i = 0; i < 1'000; ++i) {
    const double current = random.uniform(0, 3);
    const bool is_walk = random.uniform() < 0.5;
    const double proposed = is_walk ? current + random.uniform(-1, 1) : current * random.uniform(0.5, 2);
    text += fmt::format(fmt::runtime(row_format), current, proposed,
                        (is_walk ? walk_factor : scale_factor)(current, proposed), is_walk ? "walk" : "scale");
  }
  const Model model = parse_model(overlap_model);
  return encode_outcomes(audit(model, parse_log(text, "log.csv", model.space)));
}

TEST(Audit, AcceptsEitherFactorConventionButNoMix) {
  const FactorFunction compute_overlap_factor = [](double current, double proposed) {
    return std::abs(proposed - current) < 1 ? 0 : compute_scale_factor(current, proposed);
  };
  for (const bool has_names : {false, true}) {
    EXPECT_EQ(audit_overlap(get_zero_factor, compute_scale_factor, has_names), "hhh");
    EXPECT_EQ(audit_overlap(compute_summed_factor, compute_summed_factor, has_names), "hhh");
    EXPECT_EQ(audit_overlap(get_zero_factor, compute_summed_factor, has_names), "hhf");
    EXPECT_EQ(audit_overlap(compute_summed_factor, compute_scale_factor, has_names), "hhf");
    EXPECT_EQ(audit_overlap(get_zero_factor, compute_overlap_factor, has_names), "hhf");
  }
}

TEST(Audit, NeverReturnsOppositeVerdictOnRoundedLog) {
  const FactorFunction compute_biased_factor = [](double current, double proposed) {
    return 1.05 * compute_scale_factor(current, proposed);
  };
  for (const auto& [row_format, is_precise] :
       {std::pair{"{:f},{:f},{},{}\n", true}, std::pair{"{:g},{},{:g},{}\n", true},
        std::pair{"{:.4f},{:.4f},{},{}\n", false}, std::pair{"{:.2f},{:.2f},{:.2f},{}\n", false}}) {
    for (const std::string& result : {audit_overlap(get_zero_factor, compute_scale_factor, false, row_format),
                                      audit_overlap(compute_summed_factor, compute_summed_factor, true, row_format)}) {
      EXPECT_EQ(result.find('f'), std::string::npos) << row_format;
      EXPECT_EQ(result == "hhh", is_precise) << row_format;
    }
    EXPECT_EQ(audit_overlap(get_zero_factor, compute_biased_factor, true, row_format).back(), 'f') << row_format;
  }
}

TEST(Audit, AllowsForRoundingAtAKinkOfTheFactor) {
  const Model model = parse_model(R"(target = [{ on = "0 < x < 1", density = 1 }]
                                     move = [{ to = "x - 0.1 < x' < x + 0.1, 0 < x' < 1" }])");
  const auto get_width = [](double state) { return std::min(state, 0.1) + 0.1; };
  for (const int decimal_places : {2, 3, 4}) {
    for (const double exponent : {1.0, 0.0}) {
      Random random{1};
      std::string text = "x,x',log_factor\n";
      for (int i = 0; i < 300; ++i) {
        const double current = random.uniform(0.02, 0.09);
        const double proposed = 0.1 + random.uniform(-1, 1) * std::pow(10, -decimal_places);
        text += fmt::format("{1:.{0}f},{2:.{0}f},{3:.{0}f}\n", decimal_places, current, proposed,
                            exponent * std::log(get_width(current) / get_width(proposed)));
      }
      EXPECT_EQ(audit(model, parse_log(text, "log.csv", model.space))["factor"].fails(), exponent == 0)
          << decimal_places;
    }
  }
}

TEST(Audit, IsUndecidedIfStatesRoundToFewGridValues) {
  const Model model = parse_model(R"(target = [{ density = 1 }]
                                     move = [{ to = "x - 0.01 < x' < x + 0.01" }])");
  for (const auto& [center, row_format] :
       {std::pair{1e4, "{:.3g},{:.3g},0\n"}, std::pair{100.0, "{:.3g},{:.3g},0\n"}, std::pair{3.0, "{:.0f},{:.0f},0\n"},
        std::pair{1e9, "{:.12g},{:.12g},0\n"}}) {
    Random random{1};
    std::string text = "x,x',log_factor\n";
    for (int i = 0; i < 500; ++i) {
      const double current = center + random.uniform(0.1, 0.4);
      text += fmt::format(fmt::runtime(row_format), current, current + random.uniform(-0.01, 0.01));
    }
    EXPECT_THAT(audit(model, parse_log(text, "log.csv", model.space))["distribution"], IsUndecided()) << center;
  }
}

TEST(Audit, AllowsForFixedDecimalPlacesInAColumnOfWideRange) {
  const Model model = parse_model(scale_model);
  for (const double max_ratio : {2.0, 1.2}) {
    Random random{1};
    std::string text = "x,x',log_factor\n";
    for (int i = 0; i < 1'000; ++i) {
      const double current = std::pow(10, random.uniform(-8, 8));
      const double ratio = random.uniform(0.5, max_ratio);
      text += fmt::format("{:f},{:f},{:f}\n", current, current * ratio, -std::log(ratio));
    }
    const AuditReport report = audit(model, parse_log(text, "log.csv", model.space));
    EXPECT_EQ(report["distribution"].fails(), max_ratio != 2) << report["distribution"];
    EXPECT_THAT(report.warnings, ::testing::Contains(HasSubstr("x, x', log_factor (6 decimal places)")));
  }
}

TEST(Audit, OmitsAnInfiniteProposalFromTheWitness) {
  const Model model = parse_model(scale_model);
  const AuditReport report = audit(model, parse_log("x,x',log_factor\n1.5,inf,0\n", "log.csv", model.space));
  EXPECT_THAT(explain_verdict(report["support"]),
              ::testing::AllOf(HasSubstr("x = 3/2\n"), HasSubstr("proposes (inf)")));
}

TEST(Audit, AcceptsSinglePrecisionArithmetic) {
  const Model model = parse_model(scale_model);
  for (const std::string row_format : {"{},{},{}\n", "{:.18e},{:.18e},{:.18e}\n"}) {
    for (const float bias : {0.0F, 1e-4F}) {
      Random random{1};
      std::string text = "x,x',log_factor\n";
      for (int i = 0; i < 300; ++i) {
        const auto current = static_cast<float>(random.uniform(0, 3));
        const auto ratio = static_cast<float>(random.uniform(0.5, 2));
        text += fmt::format(fmt::runtime(row_format), current, current * ratio, bias - std::log(ratio));
      }
      EXPECT_EQ(encode_outcomes(audit(model, parse_log(text, "log.csv", model.space))), bias == 0 ? "hhh" : "hhf");
    }
  }
}

TEST(Audit, AcceptsRareStatesRoundedOntoAnAtom) {
  const Model model = parse_model(birth_death_model);
  const auto audit_with_rows = [&](const std::string& rows, int repeat_count) {
    Random random{1};
    std::string text = "x,x',log_factor\n";
    for (int i = 0; i < 1'000; ++i) {
      const double current = i % 3 == 0 ? 0 : random.uniform(0, 2);
      const Proposal proposal = make_birth_death_proposer(0.25, 0.5, false)({&current, 1}, random);
      text += fmt::format("{:f},{:f},{}\n", current, proposal.to[0], proposal.log_factor.value());
      text += i < repeat_count ? rows : "";
    }
    return encode_outcomes(audit(model, parse_log(text, "log.csv", model.space)));
  };
  // These rows are "walk" proposals from and to 3e-7.
  EXPECT_EQ(audit_with_rows("0.000000,-0.412345,0\n0.000000,0.412345,0\n0.412345,0.000000,0\n", 1), "hhh");
  EXPECT_EQ(audit_with_rows("0.000000,0.412345,0\n", 40).back(), 'f');
}

TEST(Audit, ReturnsUndecidedIfSweepMoveIsMissing) {
  const Model model = parse_model(R"(sweep = ["a", "b"]
    target = [{ on = "0 < x < 1", density = 1 }]
    move = [{ name = "a", to = "0 < x' < 1" }, { name = "b", to = "0 < x' < 1", weight = "x'" }])");
  const Propose propose_first_move = [](Values /*current*/, Random& random) {
    return Proposal{{random.uniform()}, 0, "a"};
  };
  EXPECT_EQ(encode_outcomes(audit(model, propose_first_move, {.proposals = 100})), "huh");
  EXPECT_EQ(encode_outcomes(audit(model, propose_first_move, {.is_partial = true, .proposals = 100})), "hhh");
}

/// Returns the values of x and x' in each row of the log `text`.
std::vector<double> parse_states(const std::string& text, const std::string& model = scale_model) {
  std::vector<double> states;
  for (const ProposalLog::Entry& entry : parse_log(text, "log.csv", parse_model(model).space).entries) {
    states.insert(states.end(), {entry.from[0], entry.proposal.to[0]});
  }
  return states;
}

TEST(LogReader, PreservesRowsAndColumnAssignment) {
  for (const std::string text :
       {"# x,x'\n1,2\n3,4\n", "# x,x'\n1 2\n3 4\n", "x,x'\n1,2\n# a 5\" step\n3,4\n", "x,x'\n1,2\nx',x\n4,3\n",
        "# x,x'\n1,2\n# x',x\n4,3\n", "# x,x'\n1,2\nx,x'\n3,4\n", "# x',x\nx,x'\n1,2\n3,4\n",
        "x,x'\n1,2\n# x and x'\n3,4\n", "x x.\n\"7\" 1 2\n\"8\" 3 4\n", "run 7\nx,x'\n1,2,\n3,4,\n"}) {
    EXPECT_THAT(parse_states(text), ::testing::ElementsAre(1, 2, 3, 4)) << text;
  }
}

TEST(LogReader, RejectsInputThatWouldDropOrShiftCells) {
  for (const auto& [text, expected_message] : std::vector<std::pair<std::string, std::string>>{
           {"x,x'\n1,\n3,4\n", "log.csv:2: x': the cell is empty"},
           {"x,x'\n1,2,5\n3,4\n", "log.csv:2: this row has 3 fields"},
           {"x,x'\n1.5,2,0\n3.5,4,0\n", "log.csv:2: this row has 3 fields"},
           {"1,2\nx,x'\n3,4\n", "log.csv:1: this row of data precedes the header"},
           {"x,x',note\n1,2,\"a\n3,4,b\n5,6,c\"\n7,8,d\n", "log.csv:2: a quoted field"}}) {
    const std::string& input = text;
    EXPECT_THAT(get_input_error([&] { parse_states(input); }), HasSubstr(expected_message));
  }
}

class AuditCommand : public ::testing::Test {
 protected:
  AuditCommand() {
    directory.write_file(
        "model.toml",
        "target = [{ on = \"x > 0\", density = 1 }]\nmove = [{ from = \"x > 0\", to = \"x/2 < x' < 2*x\" }]");
  }

  /// Audits a log of 200 proposals. `row_format` takes x, x' and the log factor.
  [[nodiscard]] ProgramResult run_audit_command(const std::string& header, const std::string& row_format,
                                                const std::string& options = "") const {
    Random random{1};
    std::string text = header;
    for (int i = 0; i < 200; ++i) {
      const double x = std::exp(2 * random.normal());
      const double proposed = x * random.uniform(0.5, 2);
      text += fmt::format(fmt::runtime(row_format), x, proposed, std::log(x / proposed));
    }
    directory.write_file("log.csv", text);
    return run_program(split_command_line("audit model.toml log.csv " + options), directory.get_path());
  }

  TemporaryDirectory directory;
};

TEST_F(AuditCommand, ParsesCommonLogFormats) {
  EXPECT_EQ(
      run_audit_command("\xEF\xBB\xBFmy run\r\n\"\",\"x\",\"x.\",\"log_factor\"\r\n", "\"7\",{},{},{}\r\n").exit_code,
      0);
  EXPECT_EQ(run_audit_command("log_factor\tx'\tx\n", "{2:.17e}\t{1:.17e}\t{0:.17e}\n").exit_code, 0);
  EXPECT_EQ(run_audit_command("x,x'\n", "{},{}\n", "--no-factor").exit_code, 0);
  for (const std::string row_format : {"{:g} {:g} {:g}\n", "{:f} {:f} {:f}\n", "{:f} {:f} {}\n", "{} {} {:f}\n"}) {
    const ProgramResult result = run_audit_command("x x' log_factor\n", row_format);
    EXPECT_EQ(result.exit_code, 0) << result.out;
    EXPECT_THAT(result.out, HasSubstr("judged only within that rounding"));
  }
}

TEST_F(AuditCommand, ReturnsUndecidedOnCoarseLogUnlessToleranceCoversIt) {
  for (const std::string row_format : {"{:.4g} {:.4g} {:.4g}\n", "{} {} {:.4f}\n"}) {
    const ProgramResult result = run_audit_command("x x' log_factor\n", row_format);
    EXPECT_EQ(result.exit_code, 3) << result.out;
    EXPECT_THAT(result.out, HasSubstr("--tolerance"));
    EXPECT_EQ(run_audit_command("x x' log_factor\n", row_format, "--tolerance 1e-3").exit_code, 0);
  }
}

TEST_F(AuditCommand, ReportsErrorLocation) {
  EXPECT_THAT(run_audit_command("x,x',log_factor\n1,1.5,0.4054651081081644\n", "{},{},{}\n").out,
              ::testing::AllOf(HasSubstr("inverted"), HasSubstr("log.csv:2"), HasSubstr("1 of 201")));
  EXPECT_THAT(run_audit_command("x,x',log_factor\n1,nan,0\n", "{},{},{}\n").out, HasSubstr("FAILS   support"));
  EXPECT_THAT(run_audit_command("x,y,log_factor\n", "{},{},{}\n").err,
              HasSubstr("log.csv:1: the header has no column \"x'\""));
  EXPECT_THAT(run_audit_command("x,x',log_factor\n1,oops,0\n", "{},{},{}\n").err,
              HasSubstr("log.csv:2: x': \"oops\" is not a number"));
  EXPECT_THAT(run_audit_command("x,x',log_factor\n1,1.5,NA\n", "{},{},{}\n").err,
              HasSubstr("log.csv:2: this row: log_factor is missing"));
  EXPECT_THAT(run_audit_command("x,x',log_factor\n", "").err, HasSubstr("no proposals"));
  EXPECT_EQ(run_audit_command("x,x',log_factor\n1,1.5,-0.4054651081081644\n", "").exit_code, 3);
}

}  // namespace
}  // namespace hastings
