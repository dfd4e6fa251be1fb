// Replays the fuzzers' seed corpus and regression inputs. A file must parse if and only if its name starts with
// "read-".
#include "readers.hpp"
#include "support.hpp"

namespace hastings {
namespace {

class EachReader : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Fuzz, EachReader, testing::Values("expression", "model", "matrix", "log"));

TEST_P(EachReader, AcceptsOrRejectsEachCorpusInput) {
  for (const auto& entry :
       std::filesystem::directory_iterator{HASTINGS_SOURCE_DIR "/tests/fuzz/inputs/" + GetParam()}) {
    SCOPED_TRACE(entry.path());
    EXPECT_EQ(fuzz::run_fuzz_target(GetParam(), read_file_text(entry.path())),
              entry.path().filename().string().starts_with("read-"));
  }
}

}  // namespace
}  // namespace hastings
