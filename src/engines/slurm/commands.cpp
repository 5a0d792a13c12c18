#include "engines/slurm/commands.hpp"

#include "os/capture.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "protocol/seeking.hpp"

#include <algorithm>

namespace stint::engines::slurm {
namespace {

constexpr auto command_limit = std::chrono::minutes(3);
constexpr std::size_t quoted_bytes = 1000;
// Slurm's words for a controller that may answer later, and may have acted.
constexpr std::array passing{"Unable to contact", "timed out", "onnection", "Zero Bytes",
                             "temporarily",       "Munge",     "standby"};

// None of the shell's: SBATCH_* and the like have had their effect already, or would change what is printed.
Environment variables_for(const Installation& slurm) {
    const auto& user = os::current_user();
    Environment variables{{"PATH", slurm.folder + ":/usr/local/bin:/usr/bin:/bin"},
                          {"HOME", user.home},
                          {"USER", user.name},
                          {"LOGNAME", user.name},
                          {"SLURM_BITSTR_LEN", "0"},
                          {protocol::seeking_variable, "1"}};
    if (!slurm.configuration.empty()) variables["SLURM_CONF"] = slurm.configuration;
    return variables;
}

Error complaint(const std::string& command, const std::string& errors) {
    auto text = join(split_list(errors.substr(0, quoted_bytes), "\r\n"), "; ");
    if (text.empty()) return {Fault::Unreachable, fmt("Slurm's {} gave no answer", command)};
    const bool passes = std::ranges::any_of(passing, [&](const char* words) { return errors.contains(words); });
    return {passes ? Fault::Unreachable : Fault::Refused, "Slurm answered: " + text};
}

} // namespace

Result<std::string> Installation::run(Words command, const std::string& directory) const {
    const auto name = command[0];
    command[0] = fmt("{}/{}", folder, name);
    auto said = os::capture({.program = command[0],
                             .arguments = command,
                             .inheritance = {.environment = variables_for(*this), .umask = 077},
                             .directory = os::exists(directory) ? directory : "/"},
                            command_limit);
    if (!said) return fail(Fault::Unreachable, said.error().what);
    if (said->exit && said->exit->ok()) return std::move(said->output);
    return std::unexpected(complaint(name, said->errors));
}

Result<std::vector<Words>> Installation::table(Words command, std::size_t fields) const {
    // Whatever keeps a listing from us says nothing about any job.
    const auto text = TRY(run(std::move(command)).transform_error([](Error error) {
        return Error{Fault::Unreachable, std::move(error.what)};
    }));
    std::vector<Words> rows;
    for (const auto line : split(text, '\n')) {
        Words row;
        Halves rest{.tail = line};
        while (row.size() + 1 < fields && rest.tail) row.emplace_back(trim((rest = cut(*rest.tail, '|')).head));
        if (!rest.tail) continue;
        row.emplace_back(*rest.tail);
        rows.push_back(std::move(row));
    }
    if (!rows.empty()) rows.erase(rows.begin());
    return rows;
}

Result<std::string> Installation::version() const {
    const auto said = run({"sbatch", "--version"});
    if (said && said->starts_with("slurm")) return std::string(trim(*said));
    return fail(Fault::Refused, fmt("{}/sbatch is not a working Slurm's: {}", folder,
                                    said ? std::string(trim(*said)) : said.error().what));
}

Result<Installation> find_installation(std::string_view search_path, std::string configuration) {
    Installation slurm{.configuration = std::move(configuration)};
    Words reasons;
    for (auto& folder : split_list(search_path, ":")) {
        if (!folder.starts_with('/') || !os::exists(folder + "/sbatch")) continue;
        slurm.folder = std::move(folder);
        const auto version = slurm.version();
        if (version) return slurm;
        reasons.push_back(version.error().what);
    }
    return fail(Fault::System,
                fmt("Slurm's sbatch was not found{}{}", reasons.empty() ? "" : ": ", join(reasons, "; ")),
                "do this on a machine where it works, with its folder on PATH");
}

} // namespace stint::engines::slurm
