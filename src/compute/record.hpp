// A compute of a workspace, as Azure describes it.
#pragma once

#include "azure/records.hpp"
#include "compute/schedule.hpp"

namespace stint::compute {

using azure::Json;

enum class Kind : std::uint8_t { Cluster, Instance, Batch, Other };

struct Scale {
    std::uint32_t least = 0;
    std::uint32_t most = 0;
    std::optional<Seconds> idle; // how long a node with no job is kept

    bool operator==(const Scale&) const = default;
};

struct Compute {
    std::string name;
    Kind kind = Kind::Other;
    std::string type; // cluster, instance, batch, or Azure's word
    std::string location;
    std::string provisioning;
    std::string state; // Azure's word for what it is doing
    Words errors;
    std::string size;
    bool is_spot = false;
    std::string subnet;
    std::optional<Money> hourly; // of one node, once it has been looked up
    std::uint32_t nodes = 0;     // that are paid for now
    // Of a cluster.
    Scale scale;
    std::uint32_t idle_nodes = 0;
    // Of an instance.
    Plan plan;
    std::optional<Moment> running_since;
    bool last_operation_failed = false;
    std::string ssh_key; // that a new one is to be open to
    // Of one that only points to a resource made elsewhere.
    bool is_attached = false;
    std::string resource_id;

    [[nodiscard]] bool is_in(std::string_view states) const { return azure::is_among(state, states); }
    [[nodiscard]] bool is_running() const { return is_in("Running JobRunning"); }
    [[nodiscard]] bool is_changing() const;
    // At the list price.
    [[nodiscard]] std::optional<Money> cost_of(std::uint32_t count, Seconds time) const;
};

Compute parse_record(const Json& record);
// The messages of an error, however Azure has nested or listed them.
Words error_messages(const Json& errors);

} // namespace stint::compute
