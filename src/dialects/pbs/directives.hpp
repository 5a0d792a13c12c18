// A job script's header.
#pragma once

#include "core/error.hpp"
#include "core/job_spec.hpp"

namespace stint::pbs {

inline constexpr std::string_view usual_prefix = "#PBS";

// Refuses what qsub refuses. Gives the script without a byte order mark; `file` is empty for standard input.
Result<std::string> check_script(std::string_view script, std::string_view file);

struct Directive {
    Words words;         // as on a command line
    std::string comment; // from a # that begins a word
    std::string text;    // all that follows the prefix
    std::string origin;  // its file and line
};

struct Header {
    std::vector<Directive> directives;
    Words ignored; // lines that look like directives and have no effect, each with why
};

// The directives before the first command. An empty prefix finds none.
Result<Header> read_directives(std::string_view script, std::string_view prefix, std::string_view file);

std::unexpected<Error> directive_error(const Directive& directive, std::string_view why);

} // namespace stint::pbs
