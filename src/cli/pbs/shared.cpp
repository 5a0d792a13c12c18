#include "cli/pbs/shared.hpp"

namespace stint::cli::pbs_cli {

Result<std::optional<Arguments>> read_arguments(std::string_view usage, std::span<const Option> options,
                                                const Words& words, Dialect flavour, dialects::Operands operands) {
    std::vector table(options.begin(), options.end());
    table.push_back({"version", 0, "", "show the version"});
    table.push_back({"help", 0, "", "show this"});
    std::size_t failed_word = 0;
    auto arguments = dialects::parse_arguments(table, words, operands, &failed_word);
    if (!arguments) return fail(Fault::Usage, arguments.error().what + pbs::typographic_note(words[failed_word]));
    TRY(dialects::refuse_unsupported(table, *arguments));
    if (arguments->has("help")) print(fmt("Usage: {}\n\n{}", usage, dialects::describe_options(table)));
    else if (!arguments->has("version")) return std::move(*arguments);
    else print(fmt("{}{}\n", flavour == Dialect::Torque ? "Version: " : "pbs_version = ", pbs::release_of(flavour)));
    return std::nullopt;
}

Result<protocol::Home> home_for(const std::string& server) {
    return protocol::Home::from_environment(server.empty() ? Words{} : Words{server});
}

std::optional<JobRef> find_job(const protocol::Home& home, const std::string& name) {
    if (auto ref = pbs::parse_job_id(name)) return ref;
    const auto found = protocol::ask(home, protocol::Locate{name});
    return found ? std::optional(JobRef{.id = found->id}) : std::nullopt;
}

std::string with_server(const protocol::Home& home, const std::string& name) {
    if (name.contains('.') || !pbs::parse_job_id(name)) return name;
    const auto known = protocol::ask(home, protocol::ListAccounts{});
    return known ? fmt("{}.{}", cut(name, '@').head, known->cluster) : name;
}

void Complaints::add(Error error, std::string_view job) {
    if (error.fault == Fault::UnknownJob && flavour_ == Dialect::Torque)
        error = pbs::refuse(pbs::Refusal::UnknownJob, fmt("Error {}", job)).error();
    else if (error.fault == Fault::AlreadyFinished && flavour_ == Dialect::Torque)
        error = pbs::refuse(pbs::Refusal::BadState, fmt("MSG=invalid state for job - COMPLETE {}", job)).error();
    error = pbs::renumbered(pbs::worded(std::move(error), job), flavour_);
    print_error(pbs::error_message(command_, error, errors_go_to_terminal()));
    status_ = error.status;
}

} // namespace stint::cli::pbs_cli
