#include "cli/slurm/native.hpp"

#include "dialects/slurm/job_options.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/spawn.hpp"
#include "protocol/native_slurm.hpp"

#include <unistd.h>

namespace stint::cli {
namespace {

// Fills in what Slurm would take from its own job, and leaves the rest to it.
std::string with_own_ids(std::string_view pattern, const Environment& environment) {
    if (pattern.contains('\\')) return std::string(pattern);
    const auto id = lookup(environment, protocol::own_id_variable).value_or("");
    const std::map<char, std::string> values{{'j', id},
                                             {'J', id},
                                             {'A', lookup(environment, protocol::own_array_variable).value_or(id)},
                                             {'a', lookup(environment, "SLURM_ARRAY_TASK_ID").value_or("4294967294")}};
    std::string name;
    for (auto rest = cut(pattern, '%'); name += rest.head, rest.tail;) {
        const auto field =
            rest.tail->substr(0, std::min(rest.tail->size() - 1, rest.tail->find_first_not_of(digits)) + 1);
        const auto value = field.empty() ? values.end() : values.find(field.back());
        const auto width = std::min(10UZ, parse_number<std::size_t>(field.substr(0, field.size() - 1)).value_or(1));
        if (value == values.end()) name += fmt("%{}", field);
        else name += fmt("{:0>{}}{}", value->second, std::max(1UZ, width), value->first == 'J' ? ".%s" : "");
        rest = cut(rest.tail->substr(field.size()), '%');
    }
    return name;
}

void adapt_srun(Words& words, Environment& environment, const std::string& tools) {
    const auto prolog = fmt("{}/{}", tools, protocol::task_prolog_name);
    if (const auto theirs = std::exchange(environment["SLURM_TASK_PROLOG"], prolog); theirs != prolog)
        environment[protocol::own_task_prolog_variable] = theirs;
    // What we cannot read is for Slurm to judge.
    const auto arguments = dialects::parse_arguments(slurm::JobOptionTable(slurm::Srun).syntax(), words,
                                                     dialects::Operands::EndTheOptions);
    if (!arguments) return;
    Words overrides;
    for (const auto* name : {"input", "output", "error"}) {
        if (const auto pattern = arguments->value(name))
            overrides.push_back(fmt("--{}={}", name, with_own_ids(*pattern, environment)));
    }
    if (const auto theirs = arguments->value("task-prolog")) {
        environment[protocol::own_task_prolog_variable] =
            *theirs == "none" ? "" : os::absolute_path(*theirs, os::current_directory().value_or("/"));
        overrides.push_back("--task-prolog=" + prolog);
    }
    auto place = words.end() - std::ssize(arguments->operands);
    if (place != words.begin() && place[-1] == "--") --place;
    words.insert(place, overrides.begin(), overrides.end());
}

// The job's id, alone or before a step's, as the value of an option or as sattach's operand.
void use_native_id(Words& words, std::string_view command, const std::string& own, const std::string& native) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        auto& word = words[at];
        const bool takes_j = command != "srun";
        const auto start = word.starts_with("--job") ? word.find('=') + 1 : takes_j && word.starts_with("-j") ? 2 : 0;
        const bool is_id = start != 0 || command == "sattach" ||
                           (at > 0 && (words[at - 1] == "--jobid" ||
                                       (takes_j && (words[at - 1] == "-j" || words[at - 1] == "--jobs"))));
        if (is_id && !word.starts_with("--job-name") && cut(std::string_view(word).substr(start), '.').head == own)
            word.replace(start, own.size(), native);
    }
}

} // namespace

Result<> become_native(std::string_view command, Words words) {
    const auto native = os::variable(protocol::native_id_variable);
    if (!native || !std::ranges::contains(split("srun sbcast sstat sattach", ' '), command)) return {};
    const auto tools = os::parent_directory(os::own_program());
    const auto program = fmt("{}/{}/{}", tools, protocol::native_commands, command);
    if (!os::exists(program)) return {};
    auto environment = os::current_environment();
    environment["SLURM_JOB_ID"] = environment["SLURM_JOBID"] = *native;
    use_native_id(words, command, environment[protocol::own_id_variable], *native);
    if (command == "srun") adapt_srun(words, environment, tools);
    words.emplace(words.begin(), command);
    auto variables = os::assignments_of(environment);
    execve(program.c_str(), os::pointers_to(words).data(), os::pointers_to(variables).data());
    return os::system_error("run", program);
}

} // namespace stint::cli
