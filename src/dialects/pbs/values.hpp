// Durations, sizes, dates, ids and lists, as PBS reads and writes them.
#pragma once

#include "core/error.hpp"
#include "core/job.hpp"

namespace stint::pbs {

// [[h:]m:]s[.fraction], rounded to seconds. Torque also takes d:h:m:s.
std::optional<Seconds> parse_duration(std::string_view text, Dialect flavour = Dialect::Pbs);
// 100:00:05
std::string duration_text(Duration duration);

// A whole number, then k, m, g, t or p if any, then b or w (words of 8 bytes) if either.
std::optional<Bytes> parse_size(std::string_view text);
// In the largest unit that divides it.
std::string size_text(Bytes size);
// Rounded up to a unit in which it is at most `largest`.
std::string rounded_size_text(Bytes size, std::uint64_t largest);
Bytes in_bytes(Mebibytes size);

// [[[[CC]YY]MM]DD]hhmm[.SS] in local time. What is left out is the next that comes.
std::optional<Instant> parse_date(std::string_view text, Instant now);
// Tue Mar  3 09:15:02 2026
std::string date_text(Instant instant);

std::optional<bool> parse_boolean(std::string_view text);

// 412, 412.head, 412.head@server, 412[], 412[3] or 412[2-5]. Ids are unique across clusters, so the server is not kept.
std::optional<JobRef> parse_job_id(std::string_view text);
// 412.head, 412[].head or 412[3].head: a cluster is a server.
std::string id_text(JobId id, bool is_array, std::optional<TaskIndex> task, std::string_view server);
std::string id_text(const Job& job);

struct Destination {
    std::string queue;
    std::string server;
};
// queue, @server or queue@server
Destination parse_destination(std::string_view text);

struct ArrayRequest {
    TaskSet tasks;
    std::uint32_t throttle = 0;
};
// PBS Pro's X-Y[:Z][%M], with X below Y.
Result<ArrayRequest> parse_range(std::string_view text);
// Torque's 1,10,50-100%5.
Result<ArrayRequest> parse_indices(std::string_view text);
// 1-9:2,12
std::string indices_text(const TaskSet& tasks);

struct Assignment {
    std::string name;
    std::optional<std::string> value;
};
// A,B=1,C='x,y'. A value may be in quotes, and a backslash protects a comma. Absent if a quote is left open.
std::optional<std::vector<Assignment>> parse_assignments(std::string_view list);

} // namespace stint::pbs
