// The #BSUB lines of a script, which count wherever they stand.
#pragma once

#include "dialects/lsf/options.hpp"

namespace stint::lsf {

inline constexpr std::size_t most_directive_options = 10'000;

struct Directives {
    std::vector<GivenOption> options;
    Words lookalikes; // lines that may have been meant for directives, with their places
};

// Gives the script with Unix line ends and no byte order mark, or says why no shell could run it.
Result<std::string> check_script(std::string_view script, std::string_view file);
// In whatever way it was saved. A program has none.
bool has_directives(std::string_view contents);
Result<Directives> read_directives(std::string_view script, std::string_view file, Words* left_out = nullptr);

} // namespace stint::lsf
