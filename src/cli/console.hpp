// What a command prints.
#pragma once

#include "core/error.hpp"

#include <string_view>

namespace stint::cli {

// Standard output is gathered, and written when it is large, before anything goes to standard error,
// and at the end.
void print(std::string_view text);
// Fails if any output so far could not be written.
Result<> flush();
void print_error(std::string_view text);

bool errors_go_to_terminal();
// "COMMAND: TEXT" on standard error, if a person is there to read it.
void advise(std::string_view command, std::string_view text);

} // namespace stint::cli
