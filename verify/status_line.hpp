// A terminal line that shows the progress of a long computation. It first appears after one second.
#pragma once

#include <condition_variable>
#include <iosfwd>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace hastings::program {

class StatusLine {
 public:
  /// If `terminal` is null, no status is shown.
  explicit StatusLine(std::ostream* terminal);
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine();

  /// `completed_fraction` is the progress of `stage` in [0, 1], if it is known.
  void set_stage(std::string stage, std::optional<double> completed_fraction = {});
  /// Writes `line` and a newline to `err`, above the status line.
  void write_line(std::ostream& err, const std::string& line);
  /// Erases the status line, and stops drawing it.
  void hide_line();

 private:
  void run_redraw_loop(const std::stop_token& stop_token);
  void erase_line();

  std::ostream* terminal_;
  std::mutex mutex_;
  std::condition_variable_any wake_condition_;
  std::string stage_ = "starting";
  std::optional<double> completed_fraction_;
  bool is_drawn_ = false;
  std::jthread redraw_thread_;
};

}  // namespace hastings::program
