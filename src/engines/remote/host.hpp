// What a remote engine needs of the controller.
#pragma once

#include "engines/engine.hpp"
#include "ledger/ledger.hpp"
#include "projects/index.hpp"

namespace stint::engines::remote {

// Where one of a job's streams goes on this machine.
struct StreamFile {
    std::string path;
    bool appends = false;
    bool is_common = false; // to an array's tasks
};

struct StreamFiles {
    StreamFile output;
    StreamFile error;
};

// Any thread may ask.
using StreamLocator = StreamFiles (*)(const Job&);

// From the settings of a job's cluster.
struct ClusterTerms {
    std::optional<Seconds> keep_warm; // absent if a worker runs one job only
    Seconds kill_wait{};
    std::optional<Seconds> default_time;
    std::optional<Money> max_cost;
    bool has_budget = false;
};

using Jobs = std::vector<const Job*>;

class Host {
public:
    Host() = default;
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    virtual ~Host() = default;

    virtual ledger::Ledger& ledger() = 0;
    [[nodiscard]] virtual const std::shared_ptr<projects::Index>& index() const = 0;
    // A word that no other ledger has.
    [[nodiscard]] virtual const std::string& own_word() const = 0;
    [[nodiscard]] virtual StreamLocator stream_locator() const = 0;
    [[nodiscard]] virtual std::string agent_socket(JobId job) const = 0;
    [[nodiscard]] virtual ClusterTerms terms_of(const JobSpec& spec) const = 0;
    [[nodiscard]] virtual std::string default_partition(const JobSpec& spec) const = 0;
    virtual Result<Payload> payload_of(const Job& job) = 0;
    [[nodiscard]] virtual std::uint32_t umask_of(const Job& job) const = 0;
    virtual protocol::IdRange new_id_range() = 0;

    // These give unfinished records, which are good until any changes.
    [[nodiscard]] virtual Jobs queued_as(std::string_view name) const = 0;
    [[nodiscard]] virtual Jobs find(const JobRef& ref) const = 0;
    [[nodiscard]] virtual Jobs earlier_namesakes(const Job& job) const = 0;
    // Has a task of the array ended, and not well?
    virtual bool has_failure(JobId array_id) = 0;
    // The copies of folders that jobs were submitted with.
    [[nodiscard]] virtual Words listings_in_use() const = 0;
};

} // namespace stint::engines::remote
