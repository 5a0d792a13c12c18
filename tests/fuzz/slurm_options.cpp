// A command line of sbatch, srun or salloc, with a word on each line, and the request that is made of it.
#include "dialects/slurm/requests.hpp"
#include "dialects/slurm/values.hpp"
#include "fuzz.hpp"

#include <array>

namespace stint::fuzz {
namespace {

// Whatever is divided by is not zero, and no product has wrapped round to less than one of its factors.
void check(const slurm::JobOptions& options, const Resources& wanted) {
    require(wanted.nodes > 0 && wanted.task_count() > 0 && wanted.cpus_per_task != 0U && wanted.cpu_count() > 0);
    require(wanted.on_each_node().task_count() <= wanted.task_count());
    require(slurm::least_cpus_per_node(wanted) >= wanted.tasks_per_node.value_or(1));
    if (const auto cpus = options.count("cpus-per-gpu"); cpus && wanted.gpus > 0) require(wanted.least_cpus >= *cpus);
    if (const auto tasks = options.count("ntasks-per-gpu")) {
        require(wanted.gpus > 0);
        require(options.has("ntasks") || wanted.task_count() >= *tasks);
    }
}

} // namespace

void try_input(std::string_view text) {
    using slurm::JobOptionTable;
    static const std::array tables{JobOptionTable(slurm::Sbatch), JobOptionTable(slurm::Srun),
                                   JobOptionTable(slurm::Salloc)};
    const auto words = split_list(text, "\n");
    const slurm::Caller caller{{{{"HOME", "/home/me"}}}, "/home/me", "host", words};
    for (const auto& table : tables) {
        slurm::JobOptions options{.now = noon};
        if (!accepted(table.apply(options, words)) || options.has("export-file")) continue; // that one opens a file
        if (const auto request = slurm::make_submission(options, caller); accepted(request))
            check(options, request->spec.resources);
        accepted(slurm::make_step(options, caller, {{"true"}}, true));
    }
}

} // namespace stint::fuzz
