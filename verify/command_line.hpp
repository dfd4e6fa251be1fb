// The hastings program.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "commands.hpp"

namespace hastings::program {

/// Whether standard error is a terminal.
enum class Terminal : bool { no, yes };

/// Whether the command is the whole process, which it may then end after a timeout.
enum class MainProcess : bool { no, yes };

/// `arguments` excludes the program name. On invalid input, nothing is written to `out`.
ExitCode run_command_line(std::vector<std::string> arguments, std::ostream& out, std::ostream& err,
                          Terminal terminal = Terminal::no, MainProcess main_process = MainProcess::no);

}  // namespace hastings::program
