// The options of qsub and qalter, as they were given on the command line and in directives.
#pragma once

#include "dialects/common/options.hpp"
#include "dialects/pbs/directives.hpp"
#include "dialects/pbs/resource_list.hpp"

namespace stint::pbs {

std::span<const dialects::Option> qsub_options();
std::vector<dialects::Option> qalter_options();

struct JobOptions {
    Dialect flavour = Dialect::Pbs;
    Environment values; // by the option's name in the table, or the attribute's after -W
    ResourceList resources;
    Words variables; // each -v
    Words ignored;   // what the script has to no effect, each with why
    bool rehearses = false;
    Words changes; // what a rehearsal has left out

    [[nodiscard]] bool has(std::string_view name) const { return values.contains(name); }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const { return lookup(values, name); }
};

Result<JobOptions> read_command_line(const dialects::Arguments& arguments, Dialect flavour, bool rehearses = false);
// They count only where the command line is silent. The last of an option wins, but the first of a resource.
Result<> add_directives(JobOptions& options, const Header& header);

} // namespace stint::pbs
