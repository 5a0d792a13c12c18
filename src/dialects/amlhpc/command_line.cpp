#include "dialects/amlhpc/command_line.hpp"

#include "dialects/slurm/job_options.hpp"

#include <algorithm>
#include <array>

namespace stint::amlhpc {
namespace {

using dialects::Option;

// Their long names are Slurm's too.
constexpr auto own_options = std::to_array<Option>({
    {"partition", 'p', "NAME", "the compute to run on; see sinfo"},
    {"wrap", 'w', "COMMAND", "run this with bash instead of a script"},
    {"nodes", 'N', "N", "run it once on each of this many nodes"},
    {"array", 'a', "INDICES", "run it once for each index, as in 1-9:2 or 0-99%4"},
    {"environment", 'e', "NAME", "the Azure ML environment; it may end in @latest or :VERSION"},
    {"container", 0, "IMAGE", "the Docker image to run in"},
    {"datamover", 0, "none|simple|datastore|nfs", "how the current directory reaches the job"},
    {"no-prolog", 0, "", "go without the workspace's prolog and epilog"},
    {"verbose", 'v', "", "say on standard error what becomes of each option"},
    {"help", 'h', "", "show this"},
});

std::vector<Option> with_slurms_options() {
    std::vector table(own_options.begin(), own_options.end());
    const slurm::JobOptionTable slurms(slurm::Sbatch);
    for (auto option : slurms.syntax()) {
        if (std::ranges::contains(own_options, option.letter, &Option::letter)) option.letter = 0;
        if (!std::ranges::contains(own_options, option.name(), &Option::name)) table.push_back(option);
    }
    return table;
}

} // namespace

std::span<const Option> sbatch_options() { return own_options; }

Result<dialects::Arguments> read_sbatch_line(const Words& words) {
    auto arguments = dialects::parse_arguments(own_options, words, dialects::Operands::Anywhere);
    if (!arguments || arguments->operands.size() > 1)
        arguments = TRY(dialects::parse_arguments(with_slurms_options(), words, dialects::Operands::EndTheOptions));
    // Python takes -p=NAME.
    for (auto& given : arguments->options) {
        if (words[given.word].find('=') == 2 && given.value) given.value->erase(0, 1);
    }
    return arguments;
}

Words in_slurms_words(const dialects::Arguments& arguments) {
    Words words;
    for (const auto& given : arguments.options)
        words.push_back(given.value ? fmt("--{}={}", given.name, *given.value) : fmt("--{}", given.name));
    words.emplace_back("--");
    words.insert(words.end(), arguments.operands.begin(), arguments.operands.end());
    return words;
}

} // namespace stint::amlhpc
