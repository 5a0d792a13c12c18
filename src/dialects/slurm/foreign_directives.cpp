#include "dialects/common/options.hpp"
#include "dialects/slurm/directives.hpp"

#include <algorithm>
#include <array>

namespace stint::slurm {
namespace {

// Slurm reads on past commands, but only so far.
constexpr int most_command_lines = 100;

// An option of qsub or bsub, with sbatch's name for it in place of the help.
using Foreign = dialects::Option;

// clang-format off
constexpr auto pbs_options = std::to_array<Foreign>({
    {"a", 'a', "V", "begin"}, {"A", 'A', "V", "account"}, {"e", 'e', "V", "error"}, {"o", 'o', "V", "output"},
    {"J", 'J', "V", "array"}, {"t", 't', "V", "array"}, {"M", 'M', "V", "mail-user"}, {"N", 'N', "V", "job-name"},
    {"p", 'p', "V", "nice"}, {"q", 'q', "V", "partition"}, {"h", 'h', "", "hold"},
    {"l", 'l', "V"}, {"m", 'm', "V"}, {"v", 'v', "V"}, {"W", 'W', "V"},
    {"c", 'c', "V"}, {"C", 'C', "V"}, {"I", 'I'}, {"j", 'j', "V"}, {"k", 'k', "V"}, {"P", 'P', "V"}, {"r", 'r', "V"},
    {"S", 'S', "V"}, {"u", 'u', "V"}, {"V", 'V'}, {"z", 'z'}});
constexpr auto lsf_options = std::to_array<Foreign>({
    {"e", 'e', "V", "error"}, {"o", 'o', "V", "output"}, {"J", 'J', "V", "job-name"}, {"q", 'q', "V", "partition"},
    {"M", 'M', "V", "mem-per-cpu"}, {"x", 'x', "", "exclusive"},
    {"c", 'c', "V"}, {"m", 'm', "V"}, {"n", 'n', "V"}, {"W", 'W', "V"}});
// clang-format on

// One entry of -l, such as walltime=1:00:00 or nodes=2:ppn=4. Empty if it has no counterpart.
Words translate_pbs_resource(std::string_view resource) {
    const auto [name, given] = cut(resource, '=');
    const auto value = given.value_or("");
    if (name == "walltime" || name == "cput") return {fmt("--time={}", value)};
    if (name == "mem" || name == "nice") return {fmt("--{}={}", name, value)};
    if (name == "file") return {fmt("--tmp={}", value)};
    if (name == "ncpus") return {fmt("--mincpus={}", value)};
    if (name == "mpiprocs" || name == "mppnppn") return {fmt("--ntasks-per-node={}", value)};
    if (name == "mppwidth" || name == "procs") return {fmt("--ntasks={}", value)};
    if (name == "mppdepth") return {fmt("--cpus-per-task={}", value)};
    if (name == "naccelerators" || name == "ngpus") return {fmt("--gres=gpu:{}", value)};
    if (name != "nodes" && name != "select") return {};
    Words words;
    std::uint32_t nodes = 1;
    for (const auto part : split(value, ':')) {
        if (const auto count = parse_number<std::uint32_t>(part)) {
            words.push_back(fmt("--nodes={}", nodes = *count));
        } else if (part.starts_with("ppn=")) {
            words.push_back(
                fmt("--ntasks={}", std::uint64_t{nodes} * parse_number<std::uint32_t>(part.substr(4)).value_or(0)));
        } else if (!part.starts_with("nodes") && !part.starts_with("select")) {
            std::ranges::move(translate_pbs_resource(part), std::back_inserter(words));
        }
    }
    return words;
}

Words translate_pbs(std::string_view name, const std::string& value) {
    Words words;
    if (name == "l") {
        for (const auto& resource : split_list(value))
            std::ranges::move(translate_pbs_resource(resource), std::back_inserter(words));
    } else if (name == "m" && value.find_first_of("bean") != std::string::npos) {
        words = {fmt("--mail-type={}{}{}{}", value.contains('b') ? "BEGIN," : "", value.contains('e') ? "END," : "",
                     value.contains('a') ? "FAIL," : "", value.contains('n') ? "NONE," : "")};
        words[0].pop_back();
    } else if (name == "v") {
        words = {"--export=ALL," + value};
    } else if (name == "W" && value.starts_with("depend=")) {
        words = {"--dependency=" + std::string(cut(value, '=').tail.value_or(""))};
    }
    return words;
}

Words translate_lsf(std::string_view name, std::string value) {
    if (name == "W") return {"--time=" + value + (value.contains(':') ? ":00" : "")};
    if (name == "n") return {fmt("--ntasks={}", split(value, ',').back())};
    if (name != "m") return {};
    std::ranges::replace(value, ' ', ',');
    return {"--nodelist=" + value};
}

// Empty for a line that sbatch has no words for.
Words translate(bool is_pbs, Words words) {
    if (!is_pbs && words.size() == 2 && words[0] == "-cwd") return {"--chdir=" + words[1]};
    // bsub's longer options, such as -oo and -gpu, would be misread as a letter and its value.
    if (!is_pbs &&
        std::ranges::any_of(words, [](const auto& word) { return word == "-oo" || word == "-eo" || word == "-env"; }))
        return {};
    const auto table = is_pbs ? std::span<const Foreign>(pbs_options) : lsf_options;
    const auto arguments = dialects::parse_arguments(table, words, dialects::Operands::Anywhere);
    Words translated;
    for (const auto& given : arguments ? arguments->options : std::vector<dialects::GivenOption>{}) {
        const auto value = given.value.value_or("");
        if (const auto counterpart = table[given.index].help; !counterpart.empty()) {
            translated.push_back(fmt("--{}{}", counterpart, given.value ? '=' + value : ""));
        } else {
            std::ranges::move(is_pbs ? translate_pbs(given.name, value) : translate_lsf(given.name, value),
                              std::back_inserter(translated));
        }
    }
    return translated;
}

} // namespace

Result<Directives> read_foreign_directives(std::string_view script, std::string_view file) {
    Directives directives;
    std::string_view prefix; // whichever comes first is the script's
    int commands = 0;
    for (std::size_t number = 0; const auto line : split(script, '\n')) {
        ++number;
        if (!line.starts_with('#') && !trim(line).empty() && ++commands > most_command_lines) break;
        for (const std::string_view known : {"#PBS", "#BSUB"}) {
            if (prefix.empty() && line.starts_with(known)) prefix = known;
        }
        if (prefix.empty() || !line.starts_with(prefix)) continue;
        const auto origin = fmt("{}:{}", file, number);
        const auto words = translate(prefix == "#PBS", split_directive(line.substr(prefix.size())).value_or(Words{}));
        if (words.empty()) directives.ignored.push_back(fmt("{} ({}: sbatch has no such option)", trim(line), origin));
        directives.words.insert(directives.words.end(), words.begin(), words.end());
        directives.origins.resize(directives.words.size(), origin);
    }
    return directives;
}

} // namespace stint::slurm
