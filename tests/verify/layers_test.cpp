#include <regex>

#include "support.hpp"

namespace hastings {
namespace {

namespace fs = std::filesystem;

const fs::path source_root{HASTINGS_SOURCE_DIR};

std::vector<fs::path> list_files(const fs::path& directory) {
  std::vector<fs::path> files;
  if (fs::exists(directory)) {
    std::ranges::copy_if(fs::recursive_directory_iterator{directory}, std::back_inserter(files),
                         [](const fs::directory_entry& entry) { return entry.is_regular_file(); });
  }
  return files;
}

TEST(Layers, IncludeOnlyThemselvesAndLowerLayers) {
  const std::vector<std::string> layers{"exact",  "expression", "numeric", "geometry", "verdict", "measure",
                                        "kernel", "chain",      "random",  "step",     "prover",  "model",
                                        "check",  "sample",     "testing", "io"};
  const std::regex include{R"(#include (?:<hastings/(?:detail/)?|")([\w.]+)/)"};
  std::size_t include_count = 0;
  for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
    for (const char* root : {"include/hastings", "include/hastings/detail", "lib"}) {
      for (const fs::path& file : list_files(source_root / root / *layer)) {
        const std::string text = read_file_text(file);
        for (std::sregex_iterator match{text.begin(), text.end(), include}; match != std::sregex_iterator{}; ++match) {
          const bool is_subdirectory = fs::exists(file.parent_path() / match->str(1));
          EXPECT_TRUE(is_subdirectory || std::count(layers.begin(), layer + 1, match->str(1)) == 1)
              << file << match->str();
          ++include_count;
        }
      }
    }
  }
  EXPECT_GT(include_count, 0U);
}

TEST(Layers, InstalledHeadersIncludeNoPrivateHeader) {
  for (const fs::path& file : list_files(source_root / "include")) {
    EXPECT_THAT(read_file_text(file), testing::Not(testing::HasSubstr("#include \""))) << file;
  }
}

}  // namespace
}  // namespace hastings
