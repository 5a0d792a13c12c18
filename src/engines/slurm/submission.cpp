#include "engines/slurm/submission.hpp"

#include "core/enum_table.hpp"
#include "protocol/seeking.hpp"

#include <algorithm>

namespace stint::engines::slurm {
namespace {

class Options {
public:
    void add(std::string_view name) { words.push_back(fmt("--{}", name)); }
    void add(std::string_view name, const std::string& value) {
        if (!value.empty()) words.push_back(fmt("--{}={}", name, value));
    }
    void add(std::string_view name, std::optional<std::uint64_t> count) {
        if (count) add(name, std::to_string(*count));
    }

    Words words;
};

// What we do nothing with, such as --hint or a GPU's type, means something to a real Slurm.
bool add_own_options(Options& options, const JobSpec& spec) {
    bool has_gpus = false;
    for (const auto& [name, value] : spec.attributes) {
        if (!name.starts_with("--")) continue;
        options.words.push_back(value.empty() ? name : fmt("{}={}", name, value));
        has_gpus = has_gpus || name == "--gres" || name.starts_with("--gpus");
    }
    return has_gpus;
}

void add_resources(Options& options, const JobSpec& spec) {
    const auto& wanted = spec.resources;
    // Other dialects promise a job the same number of tasks on each node.
    if (wanted.exact_nodes || spec.dialect != Dialect::Slurm) options.add("nodes", wanted.nodes);
    options.add("ntasks", wanted.tasks);
    const bool is_even = spec.dialect != Dialect::Slurm && wanted.nodes > 1;
    options.add("ntasks-per-node", is_even ? wanted.on_each_node().tasks : wanted.tasks_per_node);
    options.add("cpus-per-task", wanted.cpus_per_task);
    if (wanted.least_cpus > 1) options.add("mincpus", wanted.least_cpus);
    if (const auto& memory = wanted.memory) {
        static constexpr EnumTable<MemoryRequest::Per> names{{MemoryRequest::Per::Node, "mem"},
                                                             {MemoryRequest::Per::Cpu, "mem-per-cpu"},
                                                             {MemoryRequest::Per::Gpu, "mem-per-gpu"}};
        options.add(names[memory->per], memory->amount.count);
    }
    if (wanted.exclusive) options.add("exclusive");
    if (wanted.overcommit) options.add("overcommit");
    if (add_own_options(options, spec) || wanted.gpus == 0) return;
    if (wanted.gpus_in_all && spec.dialect == Dialect::Slurm) options.add("gpus", wanted.gpus);
    else options.add("gres", fmt("gpu:{}", wanted.on_each_node().gpus));
}

std::string without_patterns(std::string_view path) {
    std::string plain;
    for (const char letter : path) plain.append(letter == '%' ? 2 : 1, letter);
    return plain;
}

} // namespace

Words sbatch_options(const protocol::AllocationRecord& allocation, const std::string& log) {
    const auto& spec = allocation.job.spec;
    Options options;
    // A requeue is ours to decide, and is a new job there.
    for (const auto* flag : {"parsable", "no-requeue", "open-mode=append"}) options.add(flag);
    options.add("output", without_patterns(log));
    options.add("chdir", spec.work_dir);
    options.add("job-name", spec.name);
    options.add("partition", spec.partition);
    options.add("account", spec.account);
    options.add("qos", spec.qos);
    options.add("comment", spec.comment);
    options.add("wckey", spec.wckey);
    options.add("constraint", spec.constraint);
    options.add("reservation", spec.reservation);
    options.add("licenses", spec.licenses);
    options.add("nodelist", spec.required_nodes);
    options.add("exclude", spec.excluded_nodes);
    options.add("mail-user", spec.mail_user);
    options.add("mail-type", spec.mail_events);
    if (spec.nice > 0) options.add("nice", std::to_string(spec.nice));
    // The agent keeps it to the second.
    if (const auto limit = allocation.keep_warm ? allocation.time_limit : spec.time_limit)
        options.add("time",
                    std::to_string(std::max<std::int64_t>(1, std::chrono::ceil<std::chrono::minutes>(*limit).count())));
    add_resources(options, spec);
    if (const auto& packing = allocation.packing; !allocation.job.folded.empty()) {
        options.add("array", fmt("0-{}{}", packing.shares - 1,
                                 packing.shares_at_once < packing.shares ? fmt("%{}", packing.shares_at_once) : ""));
    }
    return std::move(options.words);
}

std::string starter_script(const std::string& tools, const std::string& store, const std::string& manifest) {
    return fmt("#!/bin/sh\nunset {}\nexec {} node tools={} store={} manifest={} \"worker=${{SLURM_ARRAY_TASK_ID:-0}}\" "
               "\"run=$SLURM_JOB_ID\"\n",
               protocol::seeking_variable, shell_quote(tools + "/stint"), shell_quote(tools), shell_quote(store),
               shell_quote(manifest));
}

} // namespace stint::engines::slurm
