// A batch script's header.
#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace stint::slurm {

// Refuses what is no script. Gives it with Unix line ends, and without a byte order mark.
Result<std::string> check_script(std::string_view saved, std::string_view file);

struct Directives {
    Words words;   // as on a command line
    Words origins; // the file and line of each
    Words ignored; // lines that look like directives and have no effect, each with why
};

// The #SBATCH lines before the first command.
Result<Directives> read_directives(std::string_view script, std::string_view file);

// The #PBS or #BSUB lines, in sbatch's words. This is what Slurm's own sbatch makes of them, which is
// far less than qsub and bsub do.
Result<Directives> read_foreign_directives(std::string_view script, std::string_view file);

// Splits as sbatch does: quotes group, a backslash escapes, and # starts a comment. Absent if a quote is left open.
std::optional<Words> split_directive(std::string_view line);

} // namespace stint::slurm
