#include "dialects/pbs/exports.hpp"

#include "dialects/common/exports.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"

namespace stint::pbs {
namespace {

// Only some jobs have these, so an enclosing job's would show through.
constexpr std::string_view enclosing_variables = "PBS_ARRAY_INDEX PBS_ARRAY_ID PBS_ARRAYID PBS_ACCOUNT PBS_GPUFILE "
                                                 "PBS_WALLTIME PBS_O_INITDIR";

Result<std::uint32_t> umask_of(const JobOptions& options) {
    const auto text = options.value("umask").value_or("077");
    if (text.empty() || text.size() > 4 || text.find_first_not_of("01234567") != std::string::npos)
        return illegal_option('W', text, "umask is an octal number, such as 022");
    std::uint32_t mask = 0;
    for (const char digit : text) mask = (mask * 8) + static_cast<std::uint32_t>(digit - '0');
    return mask & 0777U;
}

Result<> add_named(Exports& exports, const std::string& list, const Environment& shell, bool allows_unset) {
    const auto cannot = [](std::string why) {
        return fail(Fault::Input, "cannot send environment with the job\n" + std::move(why));
    };
    const auto assignments = parse_assignments(list);
    if (!assignments) return cannot("a quote in -v is left open");
    for (const auto& [name, given] : *assignments) {
        if (name.empty()) return cannot("a value in -v has no name");
        const auto value = given ? given : lookup(shell, name);
        if (!value && !allows_unset) return cannot(fmt("-v names {}, which is not set", name));
        exports.inheritance.environment[name] = value.value_or("");
        exports.named.push_back(name);
    }
    return {};
}

} // namespace

Result<Exports> exports_of(const JobOptions& options, const dialects::Caller& caller) {
    const auto shell = dialects::whole_inheritance(caller).environment;
    const auto mask = TRY(umask_of(options));
    Exports exports{{options.has("all-variables") ? shell : dialects::own_variables(shell), mask}, {}};
    auto& environment = exports.inheritance.environment;
    for (const auto name : split(enclosing_variables, ' ')) environment.erase(std::string(name));
    environment.merge(dialects::login_variables(shell));
    for (const auto name : split("HOME LANG LOGNAME MAIL PATH SHELL TZ", ' ')) {
        if (const auto value = lookup(shell, name).or_else([&] { return lookup(environment, name); }))
            environment[fmt("PBS_O_{}", name)] = *value;
    }
    environment["PBS_O_SYSTEM"] = "Linux";
    for (const auto name : split("TERM DISPLAY XAUTHORITY", ' ')) {
        const auto value = lookup(shell, name);
        if (value && options.has(name == "TERM" ? "interactive" : "x11")) environment.emplace(name, *value);
    }
    for (const auto& list : options.variables)
        TRY(add_named(exports, list, shell, options.flavour == Dialect::Torque || options.rehearses));
    return exports;
}

std::string submit_line(const dialects::Caller& caller, const dialects::Arguments& arguments) {
    auto words = caller.command_line;
    for (const auto& option : arguments.options) {
        if (option.name != "variables" || !option.value) continue;
        const auto list = option.value.value_or("");
        Words entries;
        for (const auto& [name, value] : parse_assignments(list).value_or(std::vector<Assignment>{}))
            entries.push_back(value ? name + "=..." : name);
        // The value is a word, or ends the option's own.
        for (auto& word : words) {
            if (word == list || (word.starts_with('-') && word.ends_with(list)))
                word.replace(word.size() - list.size(), list.size(), join(entries, ","));
        }
    }
    return join(words, " ");
}

} // namespace stint::pbs
