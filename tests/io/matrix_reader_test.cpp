#include "io/matrix_reader.hpp"

#include <fmt/format.h>

#include "support.hpp"

namespace hastings {
namespace {

Measure parse_matrix_measure(const std::string& text, MatrixShape shape = MatrixShape::square) {
  MatrixFile file = parse_matrix(text, "m.csv", shape);
  if (shape == MatrixShape::square) {
    return discrete_joint(file.values);
  }
  std::vector<Rational> weights(file.values.row_count);
  std::ranges::for_each(file.values.entries, [&](const Atom& entry) { weights[entry.from] = entry.value; });
  return discrete(weights);
}

std::string get_matrix_error(const std::string& text, MatrixShape shape = MatrixShape::square) {
  return get_input_error([&] { parse_matrix_measure(text, shape); });
}

CheckReport check_files(const std::string& target, const std::string& kernel) {
  const TemporaryDirectory directory;
  return check(parse_model("", "",
                           {.files = {{"target", directory.write_file("t.csv", target)},
                                      {"kernel", directory.write_file("k.csv", kernel)}}}));
}

TEST(MatrixReader, ParsesEverySupportedMatrixFormat) {
  const Measure expected = discrete_joint({{Rational{3, 4}, Rational{1, 4}}, {1, 0}});
  for (const char* text :
       {"0.75,0.25\n1,0\n",
        "0.75,0.25\r\n1,0",
        "0.75,0.25\r1,0\r",
        "\xEF\xBB\xBF\"0.75\",\"0.25\"\n\"1\",\"0\"\n",
        " .75 , 1/4 \n\n,\n 1e+00 , 0 \n\n",
        "75%\t25%\n100 %\t0%\n",
        "0,75;0,25\n1;0\n",
        "sep=;\n0,75;0,25;\n1;0;\n",
        "\"0,75\",\"0,25\"\n1,0\n",
        "# from NumPy\n7.5e-01  2.5e-01\n1.0e+00  0.0e+00\n",
        "\"V1\",\"V2\"\n0.75,0.25\n1,0\n",
        "\"\",\"V1\",\"V2\"\n\"1\",0.75,0.25\n\"2\",1,0\n",
        "\"V1\" \"V2\"\n\"1\" 0.75 0.25\n\"2\" 1 0\n",
        ",0,1\n0,0.75,0.25\n1,1.0,0.0\n",
        "0,1\n0.75,0.25\n1.0,0.0\n",
        "Transitions,,\n,,\nfrom,a,b\na,0.75,0.25\nb,1,0\n",
        ",b,a\na,0.25,0.75\nb,0,1\n",
        "a,0.75,0.25\nb,1,0\n",
        "from,-1,1\n-1,0.75,0.25\n1,1,0\n",
        "to,a,b\nfrom,,\na,0.75,0.25\nb,1,0\n",
        "0.75,0.25\n1,-2.22e-16\n",
        ",,a,b\n,a,0.75,0.25\n,b,1,0\n",
        "%%MatrixMarket matrix coordinate real general\n% a comment\n2 2 3\n2 1 1\n1 2 .25\n1 1 3/4\n",
        "%%MatrixMarket MATRIX Array Real General\r\n2 2\r\n0.75\r\n1\r\n0.25\r\n0\r\n"}) {
    EXPECT_EQ(parse_matrix_measure(text), expected) << text;
  }
}

TEST(MatrixReader, ReadsAVectorAsARowOrAColumn) {
  for (const char* text : {"3\n0\n2\n", "3,0,2\n", "weight\n3\n0\n2\n", "\"\",\"x\"\n\"1\",3\n\"2\",0\n\"3\",2\n",
                           ",0\n0,3\n1,0\n2,2\n", "a,b,c\n3,0,2\n", "a,3\nb,0\nc,2\n", "state,weight\n0,3\n1,0\n2,2\n",
                           "%%MatrixMarket matrix array integer general\n1 3\n3 0 2\n"}) {
    EXPECT_EQ(parse_matrix_measure(text, MatrixShape::vector), discrete({3, 0, 2})) << text;
  }
}

TEST(MatrixReader, RejectsNonSquareSymmetricFile) {
  EXPECT_THAT(get_input_error([] {
                parse_matrix("%%MatrixMarket matrix array real symmetric\n2 1\n1\n2\n", "m", MatrixShape::vector);
              }),
              HasSubstr("m:2: a symmetric matrix must be square"));
}

TEST(MatrixReader, MirrorsSymmetricAndPatternFiles) {
  EXPECT_EQ(parse_matrix_measure("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n"),
            discrete_joint({{0, 1}, {1, 1}}));
  EXPECT_EQ(parse_matrix_measure("%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n"),
            discrete_joint({{1, 2}, {2, 3}}));
}

TEST(MatrixReader, ReportsAmbiguousOrInvalidInput) {
  const std::string header = "%%MatrixMarket matrix coordinate real general\n";
  for (const auto& [text, expected_message] : std::vector<std::pair<std::string, std::string>>{
           {"0.5,0.5\nNA,1\n", "m.csv:2: column 1: \"NA\" is not a number"},
           {"0.5,NA\n0,1\n", "m.csv:1: column 2"},
           {"0.5,0.5,0\n0,,1\n0,0,1\n", "m.csv:2: column 2: the cell is empty"},
           {"1,0,0\n0,1\n0,0,1\n", "m.csv:2: this row has 2 fields"},
           {"1,0.5,0.5\n2,0,1\n", "could be a label or a number"},
           {",a,b\na,1,0\nc,0,1\n", "\"b\" has no row"},
           {"\"1,000\",2\n3,4\n", "thousands separator"},
           {"1,0\n0,1\n1,1\n", "3 rows and 2 columns"},
           {"", "no numbers"},
           {std::string{"\xFF\xFE"
                        "1\0",
                        4},
            "UTF-8"},
           {header + "2 2 2\n1 1 1\n", "the end of the file"},
           {header + "2 2 1\n0 1 1\n", "m.csv:3: the entry (0, 1) is outside"},
           {header + "2 2 2\n1 1 1\n1 1 1\n", "given twice"},
           {header + "2 2 1\n1 1 1\n2 2 1\n", "m.csv:4: there are more entries"},
           {header + "99999999999 99999999999 0\n", "limit"},
           {"%%MatrixMarket matrix coordinate complex general\n", "\"complex\""}}) {
    EXPECT_THAT(get_matrix_error(text), HasSubstr(expected_message)) << text;
  }
  EXPECT_THAT(get_matrix_error("1\n#N/A\n2\n", MatrixShape::vector), HasSubstr("m.csv:2: column 1: \"#N/A\""));
  EXPECT_THAT(get_matrix_error("0,25\n0,75\n", MatrixShape::vector), HasSubstr("decimal commas"));
}

TEST(MatrixReader, MatchesFilesByLabel) {
  const std::string kernel = ",rain,sun\nrain,0.5,0.5\nsun,0.25,0.75\n";
  EXPECT_EQ(check_files("sun,2\nrain,1\n", kernel).outcome(), Verdict::Outcome::holds);
  EXPECT_EQ(check_files("2\n1\n", kernel).outcome(), Verdict::Outcome::fails);
  EXPECT_THAT(get_input_error([&] { check_files("sun,2\nsnow,1\n", kernel); }),
              HasSubstr("\"snow\" is not a value of x"));
}

TEST(MatrixReader, MatchesNumberedLabelsInAnyOrder) {
  const std::string reverse_ordered = ",1,0\n1,0.75,0.25\n0,0.5,0.5\n";
  const std::string unlabelled = "0.5,0.5\n0.25,0.75\n";
  for (const std::string& kernel : {reverse_ordered, unlabelled, std::string{"V1,V2\n"} + unlabelled,
                                    std::string{",V2,V1\n1,0.5,0.5\n2,0.75,0.25\n"}}) {
    for (const char* target : {"state,p\n0,1\n1,2\n", "state,p\n1,2\n0,1\n", "V2,2\nV1,1\n", "1\n2\n",
                               "\"\",\"x\",\"Freq\"\n1,1,2\n2,0,1\n"}) {
      EXPECT_EQ(check_files(target, kernel).outcome(), Verdict::Outcome::holds) << target << kernel;
    }
    EXPECT_EQ(check_files("state,p\n0,2\n1,1\n", kernel).outcome(), Verdict::Outcome::fails) << kernel;
  }
}

/// Returns the model whose target file contains `target` and whose model file starts with `model_prefix`.
Model read_target(const std::string& target, const std::string& model_prefix = "") {
  const TemporaryDirectory directory;
  return parse_model(model_prefix + "\nmove = [{ to = \"x' != x\" }]", "m.toml",
                     {.files = {{"target", directory.write_file("t.csv", target)}}});
}

TEST(MatrixReader, RejectsEmptyAndMissingCells) {
  for (const char* text : {"state,weight\nrain,\nsun,2\nsnow,3\n", "rain,\nsun,2\nsnow,3\n", ",0\na,\nb,2\nc,3\n",
                           "p\n\"\"\n2\n3\n", "1,2,\n", ",1,2\n", "a,b,c\n1,2,\n"}) {
    EXPECT_THAT(get_input_error([&] { read_target(text); }), HasSubstr("the cell is empty")) << text;
  }
  for (const std::string cell : {"NaN", "NAN", "-nan", "<NA>", "null", "-Inf", "0.2x", "0.2 0.3"}) {
    EXPECT_THAT(get_input_error([&] { read_target(cell + "\n2\n3\n"); }), HasSubstr("t.csv:1: column 1: \"" + cell));
  }
  EXPECT_EQ(read_target("1,2,\n", "coordinates = ['x in 0..1']").target, discrete({1, 2}));
}

TEST(MatrixReader, RejectsAmbiguousMissingWeightUnlessStateCountIsKnown) {
  for (const auto& [text, location] :
       std::vector<std::pair<std::string, std::string>>{{"\"x\"\n1\n\n2\n", "t.csv:3: column 1"},
                                                        {"\"x\"\n\n1\n2\n", "t.csv:2: column 1"},
                                                        {"1\n\n2\n", "t.csv:2: column 1"},
                                                        {"x\n\n1\n\n\n\n2\n\n", "t.csv:6: column 1"},
                                                        {"a \nb 1\nc 2\n", "t.csv:1: column 2"}}) {
    const std::string& target = text;
    const auto is_ambiguous = testing::AllOf(HasSubstr(location), HasSubstr("ambiguous"));
    EXPECT_THAT(get_input_error([&] { read_target(target); }), is_ambiguous) << target;
    EXPECT_THAT(get_input_error([&] { check_files(target, "1,0,0\n0,1,0\n0,0,1\n"); }), is_ambiguous) << target;
    EXPECT_EQ(check_files(target, "0.5,0.5\n0.25,0.75\n").outcome(), Verdict::Outcome::holds) << target;
  }
  for (const char* text : {"1\r\r\n2\r\r\n", "x\n\n1\n\n2\n", "\n1\n2\n\n", "Weights\n\nx\n1\n2\n"}) {
    EXPECT_EQ(read_target(text).target, discrete({1, 2})) << text;
  }
}

TEST(MatrixReader, PreservesValuesOfIntegerLabels) {
  const Space space{{Coordinate::integer("x", 1, 3)}};
  for (const char* text : {"k,p\n1,2\n2,3\n3,5\n", "k,p\n3,5\n1,2\n2,3\n", "k,p\n1.0,2\n2.0,3\n3.0,5\n",
                           ",0\n1,2\n2,3\n3,5\n", "1,2,3\n2,3,5\n", "# k p\n1.0e+00 2\n2.0e+00 3\n3.0e+00 5\n"}) {
    EXPECT_EQ(read_target(text).target, discrete(space, {2, 3, 5})) << text;
  }
  EXPECT_THAT(get_input_error([] { read_target("k,p\n1,2\n2,3\n3,5\n", "coordinates = ['x in 0..2']"); }),
              HasSubstr("\"3\" is not a value of x"));
  const Model row_numbered_model = read_target("\"\",\"x\"\n\"1\",2\n\"2\",3\n");
  EXPECT_EQ(row_numbered_model.target, discrete({2, 3}));
  EXPECT_THAT(row_numbered_model.warnings, testing::Contains(HasSubstr("row numbers")));
}

TEST(MatrixReader, ResolvesPandasHeaderByStateCount) {
  EXPECT_THAT(get_input_error([] { read_target("0\n2\n3\n"); }), HasSubstr("header"));
  EXPECT_EQ(read_target("0\n2\n3\n", "coordinates = ['x in 0..1']").target, discrete({2, 3}));
  EXPECT_EQ(read_target("0\n2\n3\n", "coordinates = ['x in 0..2']").target, discrete({0, 2, 3}));
  EXPECT_EQ(read_target("p\n0\n2\n3\n").target, discrete({0, 2, 3}));
  EXPECT_EQ(read_target("0.0\n2\n3\n").target, discrete({0, 2, 3}));
  EXPECT_EQ(check_files("0\n1\n2\n", "0.5,0.5\n0.25,0.75\n").outcome(), Verdict::Outcome::holds);
}

TEST(MatrixReader, ReadsNumPyHeaderAsLabels) {
  for (const char* kernel : {"# rain,sun\n0.5,0.5\n0.25,0.75\n", "# rain sun\n0.5 0.5\n0.25 0.75\n"}) {
    for (const char* target : {"sun,2\nrain,1\n", "# sun,rain\n2,1\n", "# sun,rain\n2\n1\n", "# from NumPy\n1\n2\n"}) {
      EXPECT_EQ(check_files(target, kernel).outcome(), Verdict::Outcome::holds) << target << kernel;
    }
  }
  EXPECT_EQ(parse_matrix_measure("# b,a\na,1,2\nb,3,4\n"), discrete_joint({{2, 1}, {4, 3}}));
  EXPECT_EQ(read_target("# from NumPy\n1 2\n").target, discrete({1, 2}));
  EXPECT_EQ(read_target("# weights, not normalised\n1,2\n").target, discrete({1, 2}));
}

TEST(MatrixReader, MatchesNumPyHeaderWithAnyLabels) {
  // The stationary weights are 1 for the first label and 2 for the second.
  for (const auto& [first_label, second_label] : std::vector<std::pair<std::string, std::string>>{
           {"1", "2"}, {"-1", "1"}, {"state a", "state b"}, {"k=1", "k=2"}, {"0.5", "1.5"}}) {
    for (const std::string& kernel : {fmt::format(",{0},{1}\n{0},0.5,0.5\n{1},0.25,0.75\n", first_label, second_label),
                                      fmt::format("# {},{}\n0.5,0.5\n0.25,0.75\n", first_label, second_label)}) {
      for (const char* delimiter : {",", ", "}) {
        const std::string header = fmt::format("# {}{}{}\n# from NumPy\n", second_label, delimiter, first_label);
        EXPECT_EQ(check_files(header + "2,1\n", kernel).outcome(), Verdict::Outcome::holds) << header << kernel;
        EXPECT_EQ(check_files(header + "1,2\n", kernel).outcome(), Verdict::Outcome::fails) << header << kernel;
      }
    }
  }
  const Measure expected = discrete(Space{{Coordinate::integer("x", 2, 4)}}, {2, 3, 5});
  EXPECT_EQ(read_target("# 2,3,4\n2,3,5\n").target, expected);
  EXPECT_EQ(read_target("# 4 3 2\n5 3 2\n", "coordinates = ['x in 2..4']").target, expected);
  EXPECT_EQ(read_target("# 7,9\n1,2\n", "coordinates = ['x in 0..1']").target, discrete({1, 2}));
}

TEST(MatrixReader, ReadsRConsoleOutput) {
  const Measure expected = discrete_joint({{1, 2, 3}, {4, 5, 6}, {7, 8, 9}});
  EXPECT_EQ(
      parse_matrix_measure("> P\n     [,1] [,2] [,3]\n[1,]    1    2    3\n[2,]    4    5    6\n[3,]    7    8    9\n"),
      expected);
  EXPECT_EQ(parse_matrix_measure("     [,1] [,2]\n[1,] 1 2\n[2,] 4 5\n[3,] 7 8\n     [,3]\n[1,] 3\n[2,] 6\n[3,] 9\n"),
            expected);
  EXPECT_EQ(parse_matrix_measure("  a b\na 1 2\nb 4 5\nc 7 8\n  c\na 3\nb 6\nc 9\n"), expected);
  EXPECT_EQ(parse_matrix_measure("[1] 3 0\n[3] 2 5\n", MatrixShape::vector), discrete({3, 0, 2, 5}));
  EXPECT_EQ(parse_matrix_measure("a b\n3 0\nc d\n2 5\n", MatrixShape::vector), discrete({3, 0, 2, 5}));
  EXPECT_EQ(parse_matrix_measure("\"x\"\n\"1\" 3\n\"2\" 5\n", MatrixShape::vector), discrete({3, 5}));
  EXPECT_THAT(get_matrix_error("[1] 3 0\n[4] 2 5\n", MatrixShape::vector),
              HasSubstr("m.csv:2: expected the index [3]"));
}

TEST(MatrixReader, ReadsMatrixMarketVariants) {
  EXPECT_EQ(parse_matrix_measure("%MatrixMarket matrix coordinate unsigned-integer general\n2 2 1\n1 2 7\n"),
            discrete_joint({{0, 7}, {0, 0}}));
  EXPECT_THAT(get_matrix_error("%%MatrixMarket matrix array real skew-symmetric\n2 2\n1\n"),
              HasSubstr("\"skew-symmetric\" matrix has negative entries"));
}

TEST(MatrixReader, DistinguishesTitlesFromInvalidWeightsInSingleColumn) {
  EXPECT_THAT(get_matrix_error("weight\nabout 0.2\n0.3\n0.5\n", MatrixShape::vector), HasSubstr(":2: column 1"));
  EXPECT_THAT(get_matrix_error("weight\n\"\"\n0.3\n0.5\n", MatrixShape::vector),
              HasSubstr(":2: column 1: the cell is empty"));
  for (const char* title : {"Weights for 0.5\n\"\"\nweight\n", "My weights\n\n"}) {
    const MatrixFile file = parse_matrix(std::string{title} + "0.2\n0.3\n0.5\n", "m.csv", MatrixShape::vector);
    EXPECT_EQ(file.values.row_count, 3) << title;
    EXPECT_FALSE(file.length_ambiguity) << title;
  }
}

TEST(MatrixReader, RejectsATotalRowAsAmbiguous) {
  EXPECT_THAT(get_matrix_error("state,weight\nrain,1\nsun,2\nTotal,3\n", MatrixShape::vector),
              HasSubstr(":4: \"Total\" is ambiguous"));
  EXPECT_EQ(get_matrix_error("state,weight\nNone,1\nPartial,2\nTotal,5\n", MatrixShape::vector), "");
}

}  // namespace
}  // namespace hastings
