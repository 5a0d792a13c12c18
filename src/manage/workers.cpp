// stint workers
#include "core/enum_table.hpp"
#include "manage/commands.hpp"
#include "manage/table.hpp"
#include "manage/verbs.hpp"
#include "os/host.hpp"
#include "protocol/client.hpp"

namespace stint::manage {
namespace {

using protocol::WorkerUse;

std::vector<nlohmann::json> row_of(const WorkerUse& worker, std::string_view format) {
    static constexpr EnumTable<protocol::WorkerUse::State> states{{protocol::WorkerUse::State::Queued, "queued"},
                                                                  {protocol::WorkerUse::State::Busy, "busy"},
                                                                  {protocol::WorkerUse::State::Idle, "idle"},
                                                                  {protocol::WorkerUse::State::Ended, "ended"}};
    Words jobs;
    for (const auto id : worker.jobs) jobs.push_back(to_string(id));
    const bool has_price = worker.machine.hourly.has_value();
    return {worker.worker,
            worker.cluster,
            worker.partition,
            states[worker.state],
            worker.node,
            join(jobs, " "),
            whole_seconds(worker.ended - worker.began).count(),
            whole_seconds(worker.idle).count(),
            worker.leaves ? nlohmann::json(std::max(Seconds{}, whole_seconds(*worker.leaves - os::now())).count())
                          : nlohmann::json(format == "json" ? nlohmann::json() : nlohmann::json("")),
            money_cell(has_price ? std::optional(worker.cost()) : std::nullopt, format)};
}

Result<int> list_workers(const Arguments& arguments) {
    const auto format = format_of(arguments);
    TRY(check_format(format));
    const auto home = TRY(protocol::Home::from_environment(arguments.list("clusters")));
    std::vector<std::vector<nlohmann::json>> rows;
    for (const auto& worker : TRY(protocol::ask(home, protocol::ListWorkers{})).all) {
        if (worker.state != WorkerUse::State::Ended) rows.push_back(row_of(worker, format));
    }
    const Words amounts{"up_s", "idle_s", "leaves_in_s", "cost_usd"};
    Words columns{"worker", "cluster", "partition", "state", "node", "jobs"};
    columns.insert(columns.end(), amounts.begin(), amounts.end());
    say(TRY(format_table(format, columns, rows, amounts)));
    return 0;
}

Result<int> stop_workers(const Arguments& arguments) {
    const auto home = TRY(protocol::Home::from_environment(arguments.list("clusters")));
    const bool is_forced = arguments.has("force");
    for (const auto& worker : TRY(protocol::ask(home, protocol::StopWorkers{arguments.operands, is_forced})).all) {
        if (worker.state == WorkerUse::State::Queued)
            remark(fmt("{} is queued for jobs that wait; scancel those to give it back", worker.worker));
        else if (worker.state == WorkerUse::State::Busy && !is_forced)
            remark(fmt("{} takes no more jobs, and leaves when those that it has have ended", worker.worker));
    }
    return 0;
}

} // namespace

Result<int> workers_command(const Words& words) {
    return run_verb("workers",
                    {{"list",
                      "",
                      "show the cluster's workers, their jobs, and what they have cost",
                      list_workers,
                      0,
                      0,
                      {format_option}},
                     {.name = "stop",
                      .operands = "[WORKER...]",
                      .summary = "have those workers, or all, leave as soon as they have no job",
                      .run = stop_workers,
                      .options = {{"force", 'f', "", "cancel their jobs too"}}}},
                    words);
}

} // namespace stint::manage
