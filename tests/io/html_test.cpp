#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "support.hpp"

namespace hastings {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Not;

/// Returns the substring between each occurrence of `opening` and the next occurrence of `closing`.
std::vector<std::string> extract_delimited(const std::string& text, const std::string& opening,
                                           const std::string& closing) {
  std::vector<std::string> substrings;
  for (std::size_t offset = text.find(opening); offset != std::string::npos; offset = text.find(opening, offset)) {
    offset += opening.size();
    substrings.push_back(text.substr(offset, text.find(closing, offset) - offset));
  }
  return substrings;
}

/// Returns "" if the tags of `page` nest, none can execute or load content, every length is finite, and the text is
/// UTF-8 without control characters.
std::string find_html_error(const std::string& page) {
  static const std::set<std::string> allowed_tags{
      "html",   "head", "meta",     "title",   "style",  "body",       "h1",  "h2", "h3",   "p",
      "pre",    "b",    "details",  "summary", "figure", "figcaption", "svg", "g",  "rect", "path",
      "circle", "text", "polyline", "polygon", "table",  "tr",         "th",  "td"};
  std::vector<std::string> open_tags;
  for (const std::string& tag : extract_delimited(page.substr(page.find('>')), "<", ">")) {
    const std::string name = tag.substr(0, tag.find(' '));
    if (!open_tags.empty() && name == "/" + open_tags.back()) {
      open_tags.pop_back();
    } else if (!(allowed_tags.contains(name) || tag.starts_with("a href='#")) ||
               std::ranges::count(tag, '\'') % 2 != 0 || tag.find("nan") != std::string::npos ||
               tag.find("inf") != std::string::npos) {
      return "the tag " + tag;
    } else if (!tag.ends_with('/')) {
      open_tags.push_back(name);
    }
  }
  const std::string json_text = nlohmann::json(page).dump();  // it throws on invalid UTF-8
  return !open_tags.empty()                             ? "an open " + open_tags.back()
         : json_text.find("\\u00") != std::string::npos ? "a control character"
                                                        : "";
}

/// Runs the command with --report and returns the page. The exit code and standard output must equal those without
/// --report.
std::string generate_report_page(std::vector<std::string> arguments, const fs::path& directory = HASTINGS_SOURCE_DIR) {
  const TemporaryDirectory output_directory;
  const ProgramResult without_report = run_program(arguments, directory);
  arguments.insert(arguments.end(), {"--report", (output_directory.get_path() / "r.html").string()});
  const ProgramResult with_report = run_program(arguments, directory);
  EXPECT_EQ(with_report.exit_code, without_report.exit_code) << with_report.err;
  EXPECT_EQ(with_report.out, without_report.out);
  std::string page = read_file_text(output_directory.get_path() / "r.html");
  EXPECT_EQ(find_html_error(page), "") << testing::PrintToString(arguments);
  return page;
}

std::string generate_report_page(const std::string& command, std::string_view model) {
  const TemporaryDirectory directory;
  directory.write_file("m.toml", model);
  return generate_report_page(split_command_line(command + " m.toml"), directory.get_path());
}

constexpr std::string_view two_state_model = "target = [1, 2]\nproposal = [[0.5, 0.5], [0.5, 0.5]]";

TEST(HtmlReport, IsWellFormedAndCompleteForEveryCase) {
  for (const auto& file : fs::recursive_directory_iterator{fs::path{HASTINGS_SOURCE_DIR} / "tests/cases"}) {
    // Each page of a model with draws takes a proof and a simulation, so only the tests below cover those.
    if (file.path().extension() == ".toml" && file.path().parent_path().filename() != "draws" &&
        run_program({"check", file.path().string()}).exit_code < 2) {
      const std::string page = generate_report_page({"check", file.path().string()});
      EXPECT_LT(page.find("class='verdict"), page.find("<svg")) << file.path();
      EXPECT_THAT(page, AllOf(HasSubstr("<svg"), Not(HasSubstr("is not drawn:")))) << file.path();
    }
  }
}

TEST(HtmlReport, ShowsClaimsWithTheirModels) {
  EXPECT_THAT(generate_report_page({"verify"}), AllOf(HasSubstr(" 0 failed."), HasSubstr("<h3>The joint measure</h3>"),
                                                      HasSubstr("The kernel against &#34;tilted_with_atom&#34;")));
}

TEST(HtmlReport, PlotsStayingMassOnFlowDiagonal) {
  // The flow is 1/3 * 1/2 in each direction, which leaves 1/6 at state 0 and 1/2 at state 1.
  const std::vector<std::string> texts = extract_delimited(
      extract_delimited(generate_report_page("check", two_state_model), "<svg", "</svg>").at(0), "'>", "<");
  EXPECT_EQ(std::ranges::count(texts, "0.167"), 3);
  EXPECT_EQ(std::ranges::count(texts, "0.5"), 1);
}

TEST(HtmlReport, PlotsGeometricConvergenceOfEachRule) {
  // The second eigenvalues are 1/4 for Metropolis and 1/2 for Barker, and the first distance is 2/3.
  const std::string chart = extract_delimited(generate_report_page("compare --from x=0 --steps 4", two_state_model),
                                              "Distance by step", "</svg>")
                                .at(0);
  const std::vector<std::string> y_coordinates = extract_delimited(chart, "cy='", "'");
  ASSERT_EQ(y_coordinates.size(), 10);
  for (std::size_t i = 0; i < y_coordinates.size(); ++i) {
    const double distance = 2.0 / 3 * std::pow(i < 5 ? 0.25 : 0.5, i % 5);
    EXPECT_NEAR(std::stod(y_coordinates[i]), std::lerp(12, 206, std::log10(distance) / -3),
                0.06);  // from 1 down to 0.001
  }
}

TEST(HtmlReport, PlotsStationaryLawOfNonInvariantChain) {
  // Births leave 0 at the rate 1/4 and deaths return at 1/2, so the stationary probability of 0 is 2/3, and its target
  // probability is 1/2.
  const std::string page = generate_report_page({"check", "tests/cases/moves/death-without-reverse-birth.toml"});
  const std::vector<std::string> y_coordinates =
      extract_delimited(extract_delimited(page, "Expected and actual laws", "</svg>").at(0), "cy='", "'");
  ASSERT_EQ(y_coordinates.size(), 2);
  EXPECT_NEAR((212 - std::stod(y_coordinates[0])) / (212 - std::stod(y_coordinates[1])), 0.75, 0.001);
}

TEST(HtmlReport, ReportsDistanceOfStationaryLawFromTarget) {
  EXPECT_THAT(generate_report_page("analyze", "target = [1, 3]\nkernel = [[0.5, 0.5], [0.5, 0.5]]"),
              AllOf(HasSubstr("NOT INVARIANT"), HasSubstr("remains 0.25 from the target")));
}

TEST(HtmlReport, BinsLargeModelAndShowsWitnessUnbinned) {
  const std::string page = generate_report_page("check", R"(
    coordinates = ["k in 0..29999"]
    target = [{ density = 1 }]
    move = [{ to = "k' = k + 1", probability = "2/3", factor = 1 }, { to = "k' = k - 1", probability = "1/3", factor = 1 }])");
  EXPECT_THAT(page, AllOf(HasSubstr("averages over 500 values of k"), HasSubstr("close to the witness")));
  EXPECT_LT(page.size(), 100'000);
}

TEST(HtmlReport, SimulatesFlowOfModelWithDraws) {
  // The flow is 1/3 * 1/4 in each direction, which leaves 1/4 at state 0 and 7/12 at state 1.
  const std::string page = generate_report_page("check", R"toml(
    coordinates = ["k in 0..1"]
    target = [1, 2]
    move = [{ draw = { b = "bernoulli(1/4)" }, to = "k' = b" }])toml");
  const std::string chart = extract_delimited(page, "<h3>The flow", "(to)").at(0);
  std::vector<double> masses;
  for (const std::string& text : extract_delimited(chart, "'>0.", "<")) {
    masses.push_back(std::stod("0." + text));
  }
  EXPECT_THAT(masses, testing::Pointwise(testing::DoubleNear(0.003), {1.0 / 4, 1.0 / 12, 1.0 / 12, 7.0 / 12}));
}

TEST(HtmlReport, NormalizesAtomOfModelWithDrawsFarFromOrigin) {
  // The slab has the mass sqrt(2 pi) / 10, so the atom has the probability 0.7996.
  const std::string page = generate_report_page("check", R"toml(
    target = [{ on = "x = 1000", mass = 1 }, { log_density = "-50*(x - 1000)^2" }]
    move = [{ from = "x = 1000", draw = { z = "normal(1000, 1)" }, to = "x' = z" }, { from = "x != 1000", to = "x' = 1000" }])toml");
  EXPECT_THAT(extract_delimited(page, "<h3>The flow", "</svg>").at(0), AllOf(HasSubstr(">0.8<"), HasSubstr(">999.8<")));
}

TEST(HtmlReport, ShowsFactorWitnessAndSymbolValuesOfModelWithDraws) {
  EXPECT_THAT(generate_report_page("check", R"toml(
    symbols = { s = "s > 2" }
    target = [{ on = "x > 0", log_density = "s*log(x) - x" }]
    move = [{ name = "<script>", draw = { z = "normal(0, 1)" }, to = "x' = x*exp(z)", factor = 1 }])toml"),
              AllOf(HasSubstr("The correct Hastings factor"), HasSubstr("The plots are for s = 4,"),
                    HasSubstr(">witness<"), HasSubstr("The law after one step"), Not(HasSubstr("is not drawn:"))));
}

TEST(HtmlReport, PlotsEachMoveOfSweepOnSeveralRealCoordinates) {
  // The first move is a Gibbs update, so the next state has no atom.
  const std::string page = generate_report_page("check", R"toml(
    coordinates = ["a", "b"]
    sweep = ["gibbs", "walk"]
    target = [{ log_density = "-a^2/2 - (b - a)^2/2" }]
    move = [{ name = "gibbs", draw = { z = "normal(a, 1)" }, to = "b' = z" }, { name = "walk", to = "abs(a' - a) < 1" }])toml");
  const std::vector<std::string> charts = extract_delimited(page, "<svg", "</svg>");
  ASSERT_EQ(charts.size(), 2);
  EXPECT_THAT(charts[0], AllOf(HasSubstr("Laws of b"), Not(HasSubstr("<circle"))));
  EXPECT_THAT(charts[1], AllOf(HasSubstr("Laws of a"), HasSubstr("<circle")));
}

TEST(HtmlReport, ComparesLawsWithTargetOfModelWithDraws) {
  for (const char* command : {"analyze", "compare", "sample --steps 1000"}) {
    EXPECT_THAT(generate_report_page(command, R"toml(
      coordinates = ["k in 0..5"]
      target = [{ log_density = "-k/2" }]
      move = [{ draw = { b = "bernoulli(1/3)" }, to = "k' = k + 2*b - 1" }])toml"),
                AllOf(HasSubstr(">the target<"), Not(HasSubstr("is not drawn:"))))
        << command;
  }
}

TEST(HtmlReport, ReportsClippingProjectionAndOmissions) {
  EXPECT_THAT(generate_report_page("check", R"(target = [{ density = 1 }]
                                  move = [{ to = "x - 1 < x' < x + 1" }])"),
              AllOf(HasSubstr("Clipped"), HasSubstr("The total mass is infinite")));
  EXPECT_THAT(generate_report_page("check", R"(target = [{ on = "1e20 < x < 1e20 + 1", density = 1 }]
                                  move = [{ to = "x - 1 < x' < x + 1" }])"),
              AllOf(HasSubstr("The flow is not drawn"), Not(HasSubstr("<svg"))));
  EXPECT_THAT(generate_report_page("check", R"(coordinates = ["a", "b", "c", "d", "e", "f", "g"]
                                  move = [{ to = "a' = -a" }])"),
              AllOf(HasSubstr("has no target"), HasSubstr("Projected on f"), HasSubstr("Omitted: g.")));
}

TEST(HtmlReport, PlotsSubnormalFlow) {
  EXPECT_THAT(generate_report_page("check", R"(target = [1, 1]
                                  kernel = [["1 - 1e-320", "1e-320"], [0, 1]])"),
              HasSubstr("The one-way flow"));
}

TEST(HtmlReport, PlotsDrawsAgainstExactAtomsAndDensity) {
  const std::string page = generate_report_page({"sample", "verify/models/birth-and-death.toml"});
  const std::vector<std::string> y_coordinates =
      extract_delimited(extract_delimited(page, "Histogram of x", "</svg>").at(0), "cy='", "'");
  ASSERT_EQ(y_coordinates.size(), 2);
  EXPECT_NEAR(std::stod(y_coordinates[0]), std::stod(y_coordinates[1]), 8);  // the plot is 180 pixels high
  EXPECT_EQ(extract_delimited(extract_delimited(page, "Traces of x", "</svg>").at(0), "<polyline", ">").size(), 4);
}

TEST(RetainedDraws, AreUnbiasedForPeriodicChain) {
  SampleOptions options{.run = {.steps = 4000, .chains = 1}, .is_checked = false};
  const KeptDraws draws{options.run, 1000};
  sample(parse_model("target = [1, 1]\nproposal = [[0, 1], [1, 0]]"), options);
  const std::vector<double>& values = draws.get_chains().at(0).values;
  ASSERT_EQ(values.size(), 1000);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(values, 1.0)), 500, 64);  // four standard deviations
}

TEST(Names, AreEscapedInEveryFormat) {
  const TemporaryDirectory directory;
  const std::string file = "<i>'&\xff\x1b.toml";
  directory.write_file("p.csv", "\"<script>\",\"=1,\"\"2\",\"@\xc3\xa9\x01'\"\n0,1,0\n0,0,1\n1,0,0\n");
  directory.write_file(file,
                       "target = [1, 2, 3]\nproposal = \"p.csv\"\nreference = { \"</h3><a href='x'>\" = [1, 1, 1] }");
  for (const std::string command : {"check", "analyze", "compare", "sample"}) {
    EXPECT_THAT(generate_report_page({command, file}, directory.get_path()),
                AllOf(HasSubstr("&#60;i&#62;&#39;&#38;\\xff\\x1b.toml"), HasSubstr(">&#60;script&#62;</text>"),
                      HasSubstr(">@\xc3\xa9\\x01&#39;</text>")));
    EXPECT_TRUE(nlohmann::json::accept(run_program({command, file, "--json"}, directory.get_path()).out));
  }
  EXPECT_TRUE(
      nlohmann::json::parse(run_program({"check", file, "--json"}, directory.get_path()).out)["references"].contains(
          "</h3><a href='x'>"));
  run_program({"sample", file, "--steps", "1", "--no-check", "--output", "."}, directory.get_path());
  EXPECT_THAT(
      read_file_text(directory.get_path() / "chain-1.csv"),
      testing::StartsWith("# x 0: <script>\n# x 1: =1\\x2c\\x222\n# x 2: @\xc3\xa9\\x01'\nlp__,accept_stat__,x\n"));
}

TEST(Readme, FigureMatchesGeneratedSvg) {
  const std::string page = generate_report_page({"check", "tests/cases/moves/death-without-reverse-birth.toml"});
  EXPECT_EQ("<svg" + extract_delimited(page, "<svg", "</svg>").at(0) + "</svg>\n",
            read_file_text(fs::path{HASTINGS_SOURCE_DIR} / "docs/flow.svg"))
      << "docs/reports.md gives the command that draws it again";
}

}  // namespace
}  // namespace hastings
