#include "dialects/amlhpc/command_line.hpp"

#include "dialects/slurm/job_options.hpp"

#include <algorithm>
#include <array>

namespace stint::amlhpc {
namespace {

using dialects::Option;

constexpr Option environment{"environment", 'e', "NAME", "the Azure ML environment; it may end in @latest or :VERSION"};
constexpr Option container{"container", 0, "IMAGE", "the Docker image to run in"};
constexpr Option data_mover{"datamover", 0, "sync|simple|none|datastore|nfs",
                            "how the current directory reaches the job"};
constexpr Option no_prolog{"no-prolog", 0, "", "go without the workspace's prolog and epilog"};
constexpr Option verbose{"verbose", 'v', "", "say on standard error what the job gets"};
constexpr Option help{"help", 'h', "", "show this"};
constexpr Option queue{"queue", 'q', "NAME", "the compute to run on; see sinfo"};

// Their long names are Slurm's too.
constexpr auto own_options = std::to_array<Option>({
    {"partition", 'p', "NAME", "the compute to run on; see sinfo"},
    {"wrap", 'w', "COMMAND", "run this with bash instead of a script"},
    {"nodes", 'N', "N", "run it once on each of this many nodes"},
    {"array", 'a', "INDICES", "run it once for each index, as in 1-9:2 or 0-99%4"},
    environment,
    container,
    data_mover,
    no_prolog,
    verbose,
    help,
});

constexpr auto own_qsub_options = std::to_array<Option>({
    queue,
    {"resource", 'l', "LIST", "PBS's resources; with nodes=N or select=N it runs once on each of N nodes"},
    {"name", 'N', "NAME", "the job's name"},
    environment,
    container,
    data_mover,
    no_prolog,
    verbose,
    help,
});

constexpr auto own_bsub_options = std::to_array<Option>({
    queue,
    {"num-slots", 'n', "N", "run it once on each of this many nodes"},
    {"job-name", 'J', "NAME", "the job's name"},
    environment,
    container,
    data_mover,
    no_prolog,
    verbose,
    help,
});

// Python takes -p=NAME.
void drop_equals_signs(dialects::Arguments& arguments, std::span<const std::string> words) {
    for (auto& given : arguments.options) {
        if (words[given.word].find('=') == 2 && given.value && given.value->starts_with('=')) given.value->erase(0, 1);
    }
}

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
    drop_equals_signs(*arguments, words);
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

std::span<const Option> qsub_options() { return own_qsub_options; }
std::span<const Option> bsub_options() { return own_bsub_options; }

Result<SharedLine> share_out(std::span<const Option> own, const Scheduler& scheduler,
                             std::span<const std::string> words) {
    const auto parse = [&](std::span<const std::string> some) {
        return dialects::parse_arguments(own, some, dialects::Operands::Anywhere);
    };
    SharedLine line;
    Words own_words;
    while (!words.empty() && words[0].size() > 1 && words[0][0] == '-' && words[0] != "--") {
        const auto& word = words[0];
        const bool is_own =
            word[1] == '-' || (std::ranges::contains(own, word[1], &Option::letter) && !scheduler.claims(word));
        const bool needs_value = is_own ? !parse(words.first(1)) : scheduler.needs_value(word);
        const auto taken = words.first(std::min<std::size_t>(words.size(), needs_value ? 2 : 1));
        std::ranges::copy(taken, std::back_inserter(is_own ? own_words : line.schedulers));
        words = words.subspan(taken.size());
    }
    line.own = TRY(parse(own_words));
    drop_equals_signs(line.own, own_words);
    line.own.operands.assign(words.begin() + (!words.empty() && words[0] == "--" ? 1 : 0), words.end());
    return line;
}

} // namespace stint::amlhpc
