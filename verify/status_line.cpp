#include "status_line.hpp"

#include <fmt/format.h>

#include <chrono>
#include <ostream>
#include <utility>

namespace hastings::program {
namespace {

constexpr std::chrono::milliseconds initial_delay{1000};
constexpr std::chrono::milliseconds redraw_interval{200};
constexpr std::size_t bar_width = 30;

}  // namespace

StatusLine::StatusLine(std::ostream* terminal) : terminal_{terminal} {
  if (terminal_ != nullptr) {
    redraw_thread_ = std::jthread{[this](const std::stop_token& stop) { run_redraw_loop(stop); }};
  }
}

StatusLine::~StatusLine() { hide_line(); }

void StatusLine::hide_line() {
  redraw_thread_ = {};
  const std::scoped_lock lock{mutex_};
  erase_line();
}

void StatusLine::set_stage(std::string stage, std::optional<double> completed_fraction) {
  const std::scoped_lock lock{mutex_};
  stage_ = std::move(stage);
  completed_fraction_ = completed_fraction;
}

void StatusLine::write_line(std::ostream& err, const std::string& line) {
  const std::scoped_lock lock{mutex_};
  erase_line();
  err << line << '\n';
}

void StatusLine::erase_line() {
  if (std::exchange(is_drawn_, false)) {
    *terminal_ << "\r\x1b[K" << std::flush;
  }
}

void StatusLine::run_redraw_loop(const std::stop_token& stop_token) {
  const auto start_time = std::chrono::steady_clock::now();
  std::unique_lock lock{mutex_};
  for (auto delay = initial_delay;
       !wake_condition_.wait_for(lock, stop_token, delay, [&] { return stop_token.stop_requested(); });
       delay = redraw_interval) {
    const std::string bar =
        completed_fraction_ ? fmt::format(" [{:<{}}] {:.0f}%",
                                          std::string(static_cast<std::size_t>(*completed_fraction_ * bar_width), '#'),
                                          bar_width, 100 * *completed_fraction_)
                            : "";
    const auto elapsed_seconds =
        std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start_time);
    *terminal_ << fmt::format("\r{}{}, {} s\x1b[K", stage_, bar, elapsed_seconds.count()) << std::flush;
    is_drawn_ = true;
  }
}

}  // namespace hastings::program
