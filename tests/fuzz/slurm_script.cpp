// A whole script, read as sbatch reads it.
#include "dialects/slurm/directives.hpp"
#include "dialects/slurm/job_options.hpp"
#include "dialects/slurm/wording.hpp"
#include "fuzz.hpp"

#include <algorithm>

namespace stint::fuzz {

void try_input(std::string_view text) {
    static const slurm::JobOptionTable table(slurm::Sbatch);
    const auto script = slurm::check_script(text, "job.sh");
    if (!accepted(script)) return;
    slurm::JobOptions options{.now = noon};
    const auto foreign = slurm::read_foreign_directives(*script, "job.sh");
    for (const auto& directives : {slurm::read_directives(*script, "job.sh"), foreign}) {
        if (!accepted(directives)) return;
        require(directives->words.size() == directives->origins.size());
        if (const auto applied = table.apply(options, directives->words, directives->origins); !accepted(applied))
            require(slurm::error_message("sbatch", applied.error(), true).ends_with('\n'));
    }
    // One that lacked its value would take the next option for it.
    require(std::ranges::all_of(foreign->words, [](const std::string& word) {
        return word.contains('=') || word == "--hold" || word == "--exclusive";
    }));
}

} // namespace stint::fuzz
