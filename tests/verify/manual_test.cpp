// Runs the manual's examples. A toml or csv block whose first line is "# NAME" is written to that file. In a console
// block, each "$ hastings ..." line is run, and must print the lines below it, where "..." matches any lines. Any other
// block must be an excerpt of a file that is built or run. A console block may start with "$ Rscript NAME", which runs
// that file of docs/examples; without R, the block is skipped.
#include <map>
#include <regex>
#include <sstream>

#include "support.hpp"

namespace hastings {
namespace {

namespace fs = std::filesystem;

struct CodeBlock {
  std::string language;
  std::string text;
};

std::vector<CodeBlock> parse_code_blocks(const std::string& page) {
  std::vector<CodeBlock> blocks;
  bool is_in_block = false;
  std::istringstream lines{read_file_text(fs::path{HASTINGS_SOURCE_DIR} / page)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      is_in_block = !is_in_block;
      blocks.resize(blocks.size() + (is_in_block ? 1 : 0), {line.substr(3), ""});
    } else if (is_in_block) {
      blocks.back().text += line + '\n';
    }
  }
  return blocks;
}

bool matches_output_pattern(std::string_view output, std::string_view pattern) {
  constexpr std::string_view wildcard = "...\n";
  const std::size_t wildcard_index = pattern.find(wildcard);
  if (wildcard_index == std::string_view::npos || !output.starts_with(pattern.substr(0, wildcard_index))) {
    return output == pattern;
  }
  for (std::size_t offset = wildcard_index; offset <= output.size(); ++offset) {
    if (matches_output_pattern(output.substr(offset), pattern.substr(wildcard_index + wildcard.size()))) {
      return true;
    }
  }
  return false;
}

/// Runs the commands in `text`, and returns their count.
int run_console_block(const std::string& text, const TemporaryDirectory& directory) {
  constexpr std::string_view prompt = "$ hastings ";
  int command_count = 0;
  for (std::size_t start = text.find(prompt); start != std::string::npos; ++command_count) {
    const std::size_t end = text.find('\n', start);
    const std::string command = text.substr(start + prompt.size(), end - start - prompt.size());
    start = text.find(prompt, end);
    const ProgramResult result = run_program(split_command_line(command), directory.get_path());
    EXPECT_TRUE(matches_output_pattern(result.err + result.out, text.substr(end + 1, start - end - 1)))
        << command << " printed\n"
        << result.err << result.out;
  }
  return command_count;
}

bool is_r_installed() { return std::system("Rscript --version > /dev/null 2>&1") == 0; }

std::string read_example_file(const std::string& name) {
  return read_file_text(fs::path{HASTINGS_SOURCE_DIR} / "docs/examples" / name);
}

void run_r_script(const std::string& script, const TemporaryDirectory& directory) {
  directory.write_file("script.R", script);
  EXPECT_EQ(std::system(("cd '" + directory.get_path().string() + "' && Rscript script.R").c_str()), 0);
}

std::string get_block_file_name(const CodeBlock& block) {
  return block.text.starts_with("# ") ? block.text.substr(2, block.text.find('\n') - 2) : "";
}

std::vector<std::string> list_manual_pages() {
  std::vector<std::string> page_paths{"README.md"};
  for (const fs::directory_entry& entry : fs::directory_iterator{HASTINGS_SOURCE_DIR "/docs"}) {
    if (entry.path().extension() == ".md") {
      page_paths.push_back("docs/" + entry.path().filename().string());
    }
  }
  std::ranges::sort(page_paths);
  return page_paths;
}

std::string remove_indentation(const std::string& text) {
  return std::regex_replace(text, std::regex{"(^|\n) +"}, "$1");
}

/// Returns the concatenated source files, built or run by the tests, that contain the examples in `language`.
std::string read_example_sources(const std::string& language) {
  static const std::multimap<std::string, std::string> files{
      {"cpp", "docs/examples/first_check.cpp"},     {"cpp", "docs/examples/tutorial_test.cpp"},
      {"cpp", "docs/examples/chen_paper_test.cpp"}, {"cpp", "docs/examples/write_report.cpp"},
      {"cpp", "docs/examples/model_check.cpp"},     {"cpp", "docs/examples/proving_test.cpp"},
      {"text", "docs/examples/proving_test.cpp"},   {"text", "docs/examples/tutorial_test.cpp"},
      {"cmake", "tests/package/CMakeLists.txt"},    {"r", "docs/examples/multiplier.R"},
      {"r", "tests/sample/diagnostics_test.cpp"},   {"sh", ".ci/run"}};
  std::string text;
  for (auto [file, end] = files.equal_range(language); file != end; ++file) {
    text += read_file_text(fs::path{HASTINGS_SOURCE_DIR} / file->second);
  }
  return remove_indentation(text);
}

class EachPage : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Manual, EachPage, testing::ValuesIn(list_manual_pages()));

TEST_P(EachPage, HasOnlyExamplesThatAreRun) {
  const TemporaryDirectory directory;
  for (const CodeBlock& block : parse_code_blocks(GetParam())) {
    if (block.language == "console") {
      if (constexpr std::string_view prompt = "$ Rscript "; block.text.starts_with(prompt)) {
        if (!is_r_installed()) {
          continue;
        }
        run_r_script(read_example_file(block.text.substr(prompt.size(), block.text.find('\n') - prompt.size())),
                     directory);
      }
      EXPECT_GT(run_console_block(block.text, directory), 0) << block.text;
    } else if (!get_block_file_name(block).empty()) {
      directory.write_file(get_block_file_name(block), block.text);
    } else if (block.language != "python" && block.language != "pycon") {  // python/tests/test_manual.py runs those
      const std::string code = std::regex_replace(block.text, std::regex{" +# .*"}, "");
      EXPECT_TRUE(read_example_sources(block.language).find(remove_indentation(code)) != std::string::npos) << code;
    }
  }
}

TEST_P(EachPage, LinksOnlyToFilesThatExist) {
  const fs::path page = fs::path{HASTINGS_SOURCE_DIR} / GetParam();
  const std::string text = read_file_text(page);
  const std::regex link{R"(\]\(([\w./-]+)[#)])"};
  for (std::sregex_iterator match{text.begin(), text.end(), link}; match != std::sregex_iterator{}; ++match) {
    EXPECT_TRUE(fs::exists(page.parent_path() / match->str(1))) << match->str(1);
  }
}

TEST(RExample, FailsTheAuditWithEachPlantedFault) {
  if (!is_r_installed()) {
    GTEST_SKIP() << "R is not installed";
  }
  const std::vector<CodeBlock> blocks = parse_code_blocks("docs/audit.md");
  const auto block = std::ranges::find(blocks, "multiplier.toml", get_block_file_name);
  ASSERT_NE(block, blocks.end());
  const Model model = parse_model(block->text);
  for (const auto& [pattern, replacement, check_name] :
       {std::array{"sd = 0.5", "sd = 0.5^2", "distribution"}, std::array{"proposed / x", "x / proposed", "factor"}}) {
    const TemporaryDirectory directory;
    run_r_script(std::regex_replace(read_example_file("multiplier.R"), std::regex{pattern}, replacement), directory);
    for (const Check& check :
         audit(model, read_log((directory.get_path() / "proposals.csv").string(), model.space)).checks) {
      EXPECT_EQ(check.verdict.fails(), check.name == check_name) << replacement << ": " << check.verdict;
    }
  }
}

TEST(Cookbook, HasOnlyModelsWhoseChecksHold) {
  int model_count = 0;
  for (const CodeBlock& block : parse_code_blocks("docs/cookbook.md")) {
    if (block.language == "toml") {
      const CheckReport report = check(parse_model(block.text, get_block_file_name(block)));
      EXPECT_EQ(report.outcome(), Verdict::Outcome::holds) << get_block_file_name(block);
      ++model_count;
    }
  }
  EXPECT_GE(model_count, 18);
}

}  // namespace
}  // namespace hastings
