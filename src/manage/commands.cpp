#include "manage/commands.hpp"

#include "dialects/slurm/wording.hpp"
#include "os/fd.hpp"

#include <csignal>
#include <unistd.h>

namespace stint::manage {

std::optional<int> run_command(const Words& words) {
    if (words.empty() || (words[0] != "cluster" && words[0] != "doctor")) return std::nullopt;
    (void)std::signal(SIGPIPE, SIG_IGN);
    const auto status = (words[0] == "cluster" ? cluster : doctor)({words.begin() + 1, words.end()});
    if (status) return *status;
    (void)os::write_all(STDERR_FILENO, slurm::error_message("stint " + words[0], status.error(), true));
    return status.error().status;
}

void say(std::string_view text) { (void)os::write_all(STDOUT_FILENO, text); }

Result<std::optional<dialects::Arguments>> read_arguments(std::string_view usage, std::vector<dialects::Option> options,
                                                          const Words& words) {
    options.push_back({"help", 'h', "", "show this"});
    auto arguments = TRY(dialects::parse_arguments(options, words, dialects::Operands::Anywhere));
    if (!arguments.has("help")) return arguments;
    say(fmt("Usage: {}\n\n{}", usage, dialects::describe_options(options)));
    return std::nullopt;
}

} // namespace stint::manage
