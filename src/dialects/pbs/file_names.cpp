#include "dialects/pbs/file_names.hpp"

#include "dialects/pbs/attributes.hpp"
#include "dialects/pbs/values.hpp"
#include "os/files.hpp"

#include <algorithm>

namespace stint::pbs {
namespace {

constexpr std::string_view index_mark = "^array_index^";
constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// $NAME and ${NAME}. One that is not among `variables` is left as it is.
std::string expanded(std::string_view text, const Environment& variables) {
    std::string result;
    while (true) {
        const auto [literal, rest] = cut(text, '$');
        result += literal;
        if (!rest) return result;
        const std::size_t braces = rest->starts_with('{') ? 1 : 0;
        const auto inner = rest->substr(braces);
        const auto name = inner.substr(0, inner.find_first_not_of(name_letters));
        const bool is_whole = braces == 0 || inner.substr(name.size()).starts_with('}');
        const auto value = is_whole ? lookup(variables, name) : std::nullopt;
        result += value.value_or("$");
        text = value ? inner.substr(name.size() + braces) : *rest;
    }
}

std::string stem_of(const Job& job) {
    auto stem = attribute_of(job.spec, attribute::file_stem);
    std::ranges::replace(stem, '/', '_');
    return stem;
}

Environment known_at_start(const Job& job) {
    return {{"PBS_JOBID", id_text(job)},
            {"PBS_JOBNAME", stem_of(job)},
            {"PBS_QUEUE", job.spec.partition},
            {"PBS_ARRAYID", job.array ? std::string(index_mark) : ""}};
}

} // namespace

std::string with_index(std::string text, const Job& job) {
    if (!job.task) return text;
    for (auto at = text.find(index_mark); at != std::string::npos; at = text.find(index_mark, at))
        text.replace(at, index_mark.size(), std::to_string(*job.task));
    return text;
}

std::string stream_pattern(std::string_view given, std::string_view directory, const Environment& variables,
                           Dialect flavour) {
    // Output always comes back to this machine, whatever host is named.
    if (const auto [host, path] = cut(given, ':'); path && !host.contains('/')) given = *path;
    auto known = flavour == Dialect::Torque ? variables : Environment{};
    for (const auto& [name, value] : known_at_start({})) known.erase(name);
    auto pattern = os::absolute_path(expanded(given, known), directory);
    if (const auto status = os::status_of(pattern); status && S_ISDIR(status->st_mode) && !pattern.ends_with('/'))
        pattern += '/';
    return pattern;
}

std::string stream_path(const Job& job, const std::string Streams::* stream) {
    const auto& spec = job.spec;
    if (stream == &Streams::input) return "/dev/null";
    const auto join = attribute_of(spec, attribute::join);
    const bool is_output = join == "oe" || (join != "eo" && stream == &Streams::output);
    const char letter = is_output ? 'o' : 'e';
    const bool is_torque = spec.dialect == Dialect::Torque;
    const bool has_dash = !attribute_of(spec, attribute::torque_array).empty();
    const auto suffix = job.array ? fmt("{}{}", has_dash ? '-' : '.', index_mark) : "";
    const auto usual_in = [&](std::string_view folder) {
        return os::absolute_path(fmt("{}.{}{}{}", stem_of(job), letter, to_string(job.array_id), suffix), folder);
    };
    if (const auto keep = attribute_of(spec, attribute::keep); keep.contains(letter) && !keep.contains('d'))
        return with_index(usual_in(attribute_of(spec, attribute::home)), job);

    auto path = is_output ? spec.streams.output : spec.streams.error;
    if (is_torque) path = expanded(path, known_at_start(job));
    if (path.empty()) path = usual_in(spec.submit_dir);
    else if (!path.ends_with('/')) path += has_dash && !path.starts_with("/dev/") ? suffix : "";
    else if (is_torque) path = usual_in(path);
    else path += id_text(job) + (is_output ? ".OU" : ".ER");
    // Another dialect's command may have set a relative one.
    return with_index(os::absolute_path(path, spec.submit_dir), job);
}

} // namespace stint::pbs
