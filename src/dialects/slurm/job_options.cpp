#include "dialects/slurm/job_options.hpp"

#include "core/saved_text.hpp"
#include "dialects/slurm/job_option_rows.hpp"

#include "dialects/slurm/wording.hpp"

#include "dialects/common/exports.hpp"
#include "dialects/slurm/values.hpp"
#include <algorithm>

namespace stint::slurm {
namespace {

// Slurm's message cannot show a character that looks right, so that is named wherever the error goes.
std::unexpected<Error> located(Error error, std::string_view word, const std::string& origin) {
    if (const auto character = name_typographic_character(word)) {
        error.what +=
            fmt("\n{}{}'{}' has {}; type it again in plain text", origin, origin.empty() ? "" : ": ", word, *character);
    } else if (!origin.empty()) {
        error.advice = fmt("{}: {}", origin, error.advice.empty() ? word : error.advice);
    }
    if (error.fault == Fault::Usage) error.status = bad_option;
    return std::unexpected(std::move(error));
}

bool is_memory_option(std::string_view name) { return name == "mem" || name == "mem-per-cpu" || name == "mem-per-gpu"; }

std::string without_site_resources(std::string_view gres, Words& changes) {
    Words known;
    for (auto& entry : split_list(gres)) {
        // A count that cannot be read is a fault of the script's.
        if (parse_gres(entry) || cut(entry, ':').head == "gpu") known.push_back(std::move(entry));
        else changes.push_back(fmt("the site's resource '{}' is left out", entry));
    }
    return join(known, ",");
}

// Empty if this command takes no such variable.
std::string variable_name(Submitter submitter, std::string_view suffix, bool in_job) {
    const auto among = [&](std::string_view list) { return std::ranges::contains(split(list, ' '), suffix); };
    if (submitter != Srun) {
        if (among("NTASKS NTASKS_PER_NODE CPUS_PER_TASK")) return {};
        return fmt("{}_{}", submitter == Sbatch ? "SBATCH" : "SALLOC", suffix);
    }
    if (among("INPUT OUTPUT ERROR")) return fmt("SRUN_{}", suffix);
    if (in_job && among("JOB_NAME MEM_PER_NODE MEM_PER_CPU MEM_PER_GPU GPUS GPUS_PER_NODE GRES CLUSTERS")) return {};
    return suffix == "EXPORT" ? "SLURM_EXPORT_ENV" : fmt("SLURM_{}", suffix);
}

} // namespace

std::optional<std::string> JobOptions::value(std::string_view name) const {
    const auto found = values.find(name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::uint32_t> JobOptions::count(std::string_view name) const {
    return value(name).and_then(parse_number<std::uint32_t>);
}

JobOptionTable::JobOptionTable(Submitter submitter) : submitter_(submitter) {
    const auto rows = job_option_rows();
    for (std::size_t index = 0; index < rows.size(); ++index) {
        if ((rows[index].submitters & submitter) == 0) continue;
        rows_.push_back(index);
        syntax_.push_back(rows[index].syntax);
        if (rows[index].treatment == Treatment::Ignored) syntax_.back().effect = dialects::Effect::None;
        if (rows[index].treatment == Treatment::Refused) syntax_.back().effect = dialects::Effect::Refused;
    }
}

Result<> JobOptionTable::apply_one(JobOptions& options, std::size_t index, std::optional<std::string> value,
                                   const std::string& origin) const {
    const auto& row = job_option_rows()[rows_[index]];
    const auto name = row.syntax.name();
    if (options.rehearses && (row.treatment == Treatment::Refused || name.starts_with("container"))) {
        options.changes.push_back(fmt("--{}{} is left out", name, value ? '=' + *value : ""));
        return {};
    }
    if (options.rehearses && name == "gres") value = without_site_resources(value.value_or(""), options.changes);
    if (row.treatment == Treatment::Refused)
        return fail(Fault::Input, fmt("--{} is not supported: {}", name, row.syntax.help));
    if (row.set != nullptr) TRY(row.set(options, name, value.value_or("")));
    if (is_memory_option(name))
        std::erase_if(options.sources, [](const auto& source) { return is_memory_option(source.first); });
    options.values[name] = value.value_or("");
    options.sources[name] = {fmt("--{}{}", name, value ? '=' + *value : ""), row.treatment,
                             row.treatment == Treatment::Ignored ? row.syntax.help : "", origin};
    return {};
}

Result<Words> JobOptionTable::apply(JobOptions& options, std::span<const std::string> words,
                                    std::span<const std::string> origins) const {
    const auto origin_of = [&](std::size_t word) { return word < origins.size() ? origins[word] : ""; };
    std::size_t failed_word = 0;
    auto arguments = dialects::parse_arguments(syntax_, words, dialects::Operands::EndTheOptions, &failed_word);
    if (!arguments) return located(arguments.error(), words[failed_word], origin_of(failed_word));
    options.rehearses = options.rehearses || arguments->has("rehearse");
    std::set<std::string_view> memory_options;
    for (const auto& given : arguments->options) {
        if (auto applied = apply_one(options, given.index, given.value, origin_of(given.word)); !applied) {
            return located(applied.error(), fmt("--{}={}", given.name, given.value.value_or("")),
                           origin_of(given.word));
        }
        if (is_memory_option(given.name)) memory_options.insert(given.name);
    }
    if (memory_options.size() > 1)
        return fail(Fault::Input, fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive."));
    if (!origins.empty() && !arguments->operands.empty()) {
        const auto& stray = arguments->operands.front();
        const bool is_component = stray == "hetjob" || stray == "packjob";
        if (is_component && options.rehearses) {
            options.changes.emplace_back("of the heterogeneous job's components, only the first has resources");
            return Words{};
        }
        const auto what =
            is_component ? "heterogeneous jobs are not supported" : "Invalid directive found in batch script: " + stray;
        return located({Fault::Input, what, "", bad_option}, stray,
                       origin_of(words.size() - arguments->operands.size()));
    }
    return std::move(arguments->operands);
}

Result<> JobOptionTable::apply_variables(JobOptions& options, const Environment& environment, bool in_job) const {
    options.rehearses = options.rehearses || dialects::asks_for_rehearsal(environment);
    const auto* const prefix = submitter_ == Sbatch ? "SBATCH_" : submitter_ == Salloc ? "SALLOC_" : "S";
    if (const auto first = environment.lower_bound(prefix);
        first == environment.end() || !first->first.starts_with(prefix))
        return {};
    for (std::size_t index = 0; index < rows_.size(); ++index) {
        const auto& row = job_option_rows()[rows_[index]];
        const auto name = row.variable.empty() ? "" : variable_name(submitter_, row.variable, in_job);
        auto value = name.empty() ? std::nullopt : lookup(environment, name);
        if (!value) continue;
        if (row.syntax.value.empty() || row.syntax.name() == "exclusive") {
            if (value == "0" || same_ignoring_case(*value, "no")) continue;
            value.reset();
        }
        if (auto applied = apply_one(options, index, value, name); !applied)
            return located(applied.error(), value.value_or(""), name);
    }
    return {};
}

} // namespace stint::slurm
