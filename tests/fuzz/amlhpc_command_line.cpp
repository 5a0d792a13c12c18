// A command line, with a word on each line.
#include "dialects/amlhpc/command_line.hpp"
#include "dialects/slurm/job_options.hpp"
#include "fuzz.hpp"

#include <algorithm>

namespace stint::fuzz {

void try_input(std::string_view text) {
    static const slurm::JobOptionTable table(slurm::Sbatch);
    const auto words = split_list(text, "\n");
    // Slurm's sbatch finds the same script and arguments in the translation.
    if (const auto line = amlhpc::read_sbatch_line(words); accepted(line)) {
        const auto again = dialects::parse_arguments(table.syntax(), amlhpc::in_slurms_words(*line),
                                                     dialects::Operands::EndTheOptions);
        require(again && again->operands == line->operands && again->options.size() == line->options.size());
    }
    // The command is the end of the line, word for word.
    const amlhpc::Scheduler scheduler{[](std::string_view word) { return word == "-eo"; },
                                      [](const std::string& word) { return word.size() < 4; }};
    for (const auto own : {amlhpc::qsub_options(), amlhpc::bsub_options()}) {
        const auto line = amlhpc::share_out(own, scheduler, words);
        if (!accepted(line)) continue;
        const auto& command = line->own.operands;
        require(command.size() + line->schedulers.size() <= words.size());
        require(std::ranges::equal(command, std::span(words).last(command.size())));
    }
}

} // namespace stint::fuzz
