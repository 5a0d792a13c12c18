// What each backend can do. Code outside a backend asks this, and never which one it is.
#pragma once

#include "core/enum_table.hpp"
#include "core/units.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace stint {

// Who finds the nodes of a cluster that is not this machine. Stored.
enum class Service : std::uint8_t { AzureMl, Batch, Slurm };

struct BackendTraits {
    std::string_view key;     // as `stint cluster list` prints it
    std::string_view setting; // the one that makes a cluster of this kind
    std::string_view name;    // as messages call who runs it
    std::string_view place;   // and where its jobs are
    bool is_local = false;
    bool is_rented = false;         // nodes are paid for by the hour, and do not see this machine's files
    bool rents_whole_nodes = false; // otherwise the service divides them among allocations
    bool has_workspace = false;     // with datastores, environments, hooks, and a history of everybody's runs
    bool has_own_steps = false;     // the service's own srun starts steps, and it sets the job's variables
    bool restarts_workers = false;  // after a preemption
    std::optional<Seconds> longest_job;
    // How long a worker waits for more work, unless the config says. Absent if it runs one job only. With no time to
    // wait, it still goes on to the jobs that waited for its own.
    std::optional<Seconds> keep_warm;
    // For a worker's later jobs. On Azure it is as much as a link signed without a key leaves beside a day's job; a
    // Slurm cluster starts short jobs sooner.
    Seconds spare_time{};
};

inline constexpr BackendTraits this_machine{.key = "local", .name = "this machine", .is_local = true};

// A cluster that has the settings of several is of the last.
inline constexpr EnumTable<Service, BackendTraits> backend_table{
    {Service::AzureMl,
     {.key = "azureml",
      .setting = "workspace",
      .name = "Azure",
      .place = "Azure ML",
      .is_rented = true,
      .rents_whole_nodes = true,
      .has_workspace = true,
      .restarts_workers = true,
      .longest_job = std::chrono::days(21),
      .keep_warm = std::chrono::minutes(2),
      .spare_time = std::chrono::days(5)}},
    {Service::Batch,
     {.key = "batch",
      .setting = "batch_account",
      .name = "Azure",
      .place = "Azure Batch",
      .is_rented = true,
      .restarts_workers = true,
      .keep_warm = Seconds{},
      .spare_time = std::chrono::days(5)}},
    {Service::Slurm,
     {.key = "slurm",
      .setting = "slurm",
      .name = "Slurm",
      .place = "a Slurm cluster",
      .has_own_steps = true,
      .spare_time = std::chrono::hours(1)}},
};

constexpr const BackendTraits& traits_of(Service service) { return backend_table[service]; }

consteval Service service_with(std::string_view setting) {
    return std::ranges::find(backend_table.rows(), setting, [](const auto& row) { return row.value.setting; })->key;
}

} // namespace stint
