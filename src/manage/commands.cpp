#include "manage/commands.hpp"

#include "dialects/slurm/wording.hpp"
#include "manage/amlhpc_profiles.hpp"
#include "os/fd.hpp"

#include <algorithm>
#include <csignal>
#include <map>
#include <unistd.h>

namespace stint::manage {
namespace {

Result<>& output_health() {
    static Result<> health;
    return health;
}

} // namespace

std::optional<int> run_command(const Words& words) {
    static const std::map<std::string, Result<int> (*)(const Words&)> commands{{"amlhpc", amlhpc_profiles},
                                                                               {"cluster", cluster},
                                                                               {"compute", compute_command},
                                                                               {"doctor", doctor},
                                                                               {"environment", environment_command},
                                                                               {"amlhpc deploy", deploy_command},
                                                                               {"amlhpc container", container_command},
                                                                               {"schedule", schedule_command},
                                                                               {"usage", usage_command},
                                                                               {"workers", workers_command}};
    const auto command = words.empty() ? commands.end() : commands.find(words[0]);
    if (command == commands.end()) return std::nullopt;
    (void)std::signal(SIGPIPE, SIG_IGN);
    auto status = command->second({words.begin() + 1, words.end()});
    if (status) {
        const auto written = output_health().and_then([] { return os::confirm_written(STDOUT_FILENO, "the output"); });
        if (!written) status = std::unexpected(written.error());
    }
    if (status) return *status;
    auto message = slurm::error_message("stint " + words[0], status.error(), true);
    // It may quote a file, whose control characters are not for the terminal to obey.
    std::ranges::replace_if(message, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, '?');
    (void)os::write_all(STDERR_FILENO, message);
    return status.error().status;
}

void say(std::string_view text) {
    // Its reader may well have seen enough.
    if (!os::write_all(STDOUT_FILENO, text) && errno != EPIPE) output_health() = os::system_error("write the output");
}
void remark(std::string_view text) { (void)os::write_all(STDERR_FILENO, fmt("{}\n", text)); }

} // namespace stint::manage
