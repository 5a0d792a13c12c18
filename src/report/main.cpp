// stint-report: everything that needs the HDF5 library. `stint` runs it, and so stays small and quick.
#include "dialects/slurm/wording.hpp"
#include "os/fd.hpp"
#include "os/files.hpp"
#include "report/absorb.hpp"
#include "report/commands.hpp"
#include "report/result_file.hpp"
#include "results/utf8.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <unistd.h>

namespace {

using namespace stint;

struct Command {
    std::string_view name;
    Result<int> (*run)(const Words&);
};

constexpr auto commands = std::to_array<Command>({
    {"export", report::export_command},
    {"report", report::report_command},
    {"absorb", report::run_absorb},
});

int complain(const std::string& command, Error error) {
    // Names from a damaged file can hold anything.
    error.what = results::printable(error.what);
    (void)os::write_all(STDERR_FILENO, slurm::error_message(command, error, true));
    return error.fault == Fault::Usage ? 2 : error.status;
}

// A file that is asked for may lack runs whose sampler was killed, or may not be there at all until they are stored.
void recover_runs(const Words& words) {
    for (const auto& word : words) {
        if (report::format_of_file(word) != results::Format::Hdf5) continue;
        for (const auto& fault : report::absorb_abandoned(word.contains('/') ? os::parent_directory(word) : "."))
            (void)os::write_all(STDERR_FILENO, fmt("stint {}: warning: {}\n", words[0], results::printable(fault)));
    }
}

} // namespace

int main(int count, char** arguments) {
    os::ensure_standard_streams();
    // A limit on file sizes should be an error that we can clear up after.
    (void)std::signal(SIGXFSZ, SIG_IGN);
    const Words words(arguments + std::min(count, 1), arguments + count);
    const auto* const command = words.empty() ? commands.end() : std::ranges::find(commands, words[0], &Command::name);
    if (command == commands.end())
        return complain("stint", {Fault::Usage, "stint-report is run by `stint export` and `stint report`"});
    if (command->run != report::run_absorb) recover_runs(words);
    const auto status = command->run({words.begin() + 1, words.end()});
    return status ? *status : complain("stint " + words[0], status.error());
}
