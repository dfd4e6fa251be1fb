#include <sys/resource.h>

#include <csignal>

#include "support.hpp"

namespace hastings {
namespace {

namespace fs = std::filesystem;
using testing::StartsWith;

class ReportPath : public testing::Test {
 protected:
  void SetUp() override {
    directory.write_file("model.toml", "target = [1, 2]\nproposal = \"q.csv\"\nreference = { flat = \"flat.csv\" }\n");
    directory.write_file("q.csv", "0,1\n1,0\n");
    directory.write_file("flat.csv", "1\n1\n");
  }
  [[nodiscard]] ProgramResult run_command(const std::string& command) const {
    return run_program(split_command_line(command), directory.get_path());
  }
  [[nodiscard]] std::string read_output(const std::string& name) const {
    return read_file_text(directory.get_path() / name);
  }
  [[nodiscard]] std::ptrdiff_t count_files() const {
    return std::distance(fs::directory_iterator{directory.get_path()}, {});
  }

  TemporaryDirectory directory;
};

MATCHER_P(FailsWithInputError, cause, "exits with 2, no output and the cause") {
  *result_listener << arg.exit_code << ' ' << arg.err;
  return arg.exit_code == 2 && arg.out.empty() && arg.err.find(cause) != std::string::npos;
}

TEST_F(ReportPath, IsValidatedBeforeModelIsRead) {
  EXPECT_THAT(run_command("check absent.toml --report nowhere/r.html"),
              FailsWithInputError("nowhere/r.html: cannot write the report"));
  EXPECT_THAT(run_command("check absent.toml --report ."), FailsWithInputError("got a directory"));
  EXPECT_THAT(run_command("check absent.toml --report q.csv/r.html"), FailsWithInputError("cannot write the report"));
  fs::create_symlink("loop", directory.get_path() / "loop");
  EXPECT_THAT(run_command("check absent.toml --report loop"), FailsWithInputError("cannot write the report"));
}

TEST_F(ReportPath, IsRejectedIfItAliasesInputOrOutput) {
  fs::create_symlink("model.toml", directory.get_path() / "link.html");
  fs::create_hard_link(directory.get_path() / "q.csv", directory.get_path() / "twin.html");
  for (const std::string name : {"./model.toml", "q.csv", "flat.csv", "link.html", "twin.html"}) {
    const std::string original_contents = read_output(name);
    EXPECT_THAT(run_command("check model.toml --report " + name), FailsWithInputError("it would overwrite")) << name;
    EXPECT_EQ(read_output(name), original_contents);
  }
  EXPECT_THAT(run_command("check --kernel q.csv --report q.csv"), FailsWithInputError("it would overwrite"));
  EXPECT_THAT(run_command("sample model.toml --output out --report out/chain-2.csv"),
              FailsWithInputError("it would overwrite"));
}

TEST_F(ReportPath, IsNeverAMatrixFileThatAnOptionReplaces) {
  directory.write_file("other.csv", "0,1\n1,0\n");
  EXPECT_THAT(run_command("check model.toml --proposal other.csv --report q.csv"),
              FailsWithInputError("it would overwrite"));
}

TEST_F(ReportPath, MayBeTheFileOfStandardOutput) {
  const std::string command = "cd '" + directory.get_path().string() + "' && '" HASTINGS_PROGRAM "' check model.toml";
  ASSERT_NE(std::system((command + " > text.out; " + command + " --report both.out > both.out").c_str()), -1);
  EXPECT_THAT(read_output("both.out"),
              testing::AllOf(StartsWith("<!DOCTYPE html>"), testing::EndsWith(read_output("text.out"))));
}

TEST_F(ReportPath, MayBeInNewOutputDirectory) {
  EXPECT_EQ(run_command("sample model.toml --steps 100 --no-check --output out --report out/r.html").exit_code, 0);
  EXPECT_THAT(read_output("out/r.html"), StartsWith("<!DOCTYPE html>"));
  EXPECT_EQ(run_command("sample model.toml --steps 100 --no-check --output plain").exit_code, 0);
  EXPECT_EQ(read_output("out/chain-1.csv"), read_output("plain/chain-1.csv"));
}

TEST_F(ReportPath, PreservesSymlinkAndPermissions) {
  const fs::path existing_report = directory.write_file("old.html", "old");
  fs::permissions(existing_report, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("old.html", directory.get_path() / "link.html");
  EXPECT_EQ(run_command("check model.toml --report link.html").exit_code, 0);
  EXPECT_TRUE(fs::is_symlink(directory.get_path() / "link.html"));
  EXPECT_THAT(read_output("old.html"), StartsWith("<!DOCTYPE html>"));
  EXPECT_EQ(fs::status(existing_report).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(ReportPath, PreservesExistingReportOnInputError) {
  directory.write_file("r.html", "old");
  EXPECT_THAT(run_command("check model.toml --rule none --report r.html"), FailsWithInputError("none"));
  EXPECT_EQ(read_output("r.html"), "old");
  EXPECT_EQ(count_files(), 4);
}

TEST_F(ReportPath, PreservesExistingReportOnWriteError) {
  directory.write_file("r.html", "old");
  std::signal(SIGXFSZ, SIG_IGN);  // as main() does
  rlimit original_limit{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &original_limit), 0);
  const rlimit reduced_limit{1000, original_limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &reduced_limit), 0);
  const ProgramResult result = run_command("check model.toml --json --report r.html");
  setrlimit(RLIMIT_FSIZE, &original_limit);
  EXPECT_THAT(result, FailsWithInputError("r.html: cannot write the report"));
  EXPECT_EQ(read_output("r.html"), "old");
  EXPECT_EQ(count_files(), 4);
}

TEST_F(ReportPath, WritesToADeviceInPlace) {
  if (!fs::is_character_file("/dev/full")) {
    GTEST_SKIP() << "this system has no /dev/full";
  }
  EXPECT_THAT(run_command("check model.toml --report /dev/full"), FailsWithInputError("No space left"));
  EXPECT_TRUE(fs::is_character_file("/dev/full"));
}

}  // namespace
}  // namespace hastings
