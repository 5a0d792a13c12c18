// A whole script, taken as far as the request that bsub would send. Every option's parser is behind it.
#include "dialects/lsf/directives.hpp"
#include "dialects/lsf/submission.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {

void try_input(std::string_view text) {
    const lsf::JobFinder finder{[](std::string_view) { return std::vector{JobId{7}, JobId{9}}; },
                                [](JobId) { return TaskSet::of({1, 2, 3}); }};
    const dialects::Caller caller{.directory = "/nowhere"};
    const lsf::Config config;
    const auto script = lsf::check_script(text, "job.sh");
    if (!accepted(script)) return;
    const auto directives = lsf::read_directives(*script, "job.sh");
    if (!accepted(directives)) return;
    require(directives->options.empty() || lsf::has_directives(text));
    const auto request = lsf::make_submission({directives->options, {}}, *script, {&caller, &config, &finder, noon});
    if (!accepted(request)) return;
    const auto& resources = request->spec.resources;
    require(resources.nodes > 0 && resources.nodes <= resources.task_count() &&
            resources.on_each_node().cpu_count() > 0);
    require(!resources.memory || resources.memory->amount.count > 0); // zero would ask for all
    require(request->tasks.empty() || request->tasks.front() > 0);
    require(request->spec.dependencies.verdict() != Dependency::Verdict::Impossible);
}

} // namespace stint::fuzz
