// --json, in the shape of Slurm's data_parser v0.0.42. A number that is not known is written as not set.
#pragma once

#include "dialects/slurm/node_fields.hpp"
#include "protocol/controller_messages.hpp"
#include "results/json.hpp"

namespace stint::slurm {

using results::Json;

inline constexpr std::string_view data_parser = "v0.0.42";

// The reply around its records, which go under `key`.
Json reply_frame(const std::string& key, const Words& command, std::string_view cluster, Instant now);

// As squeue and scontrol have them.
Json job_json(const Job& job, Instant now);
Json running_step_json(const Job& job, const Step& step, Instant now);
// As sacct has it.
Json account_json(const protocol::Run& run, bool with_steps, Instant now);

Json node_json(const Cluster& cluster, const Node& node);
Json partition_json(const Partition& partition);
// A line of sinfo.
Json node_group_json(const NodeEntry& entry);

// The forms that those share.
namespace json_form {

Json number(std::optional<std::int64_t> value);
// Absent is infinite.
Json minutes(std::optional<Seconds> limit);
// Slurm has zero for a time that has not come.
std::int64_t seconds(std::optional<Instant> time);
Json exit_code(ExitStatus exit);
Json list_of(std::string_view word);

} // namespace json_form

} // namespace stint::slurm
