// The calls that programs recorded, through include/stint/regions.h or the Python package.
//
// Each process has two files in the folder that STINT_REGIONS names. RANK.PID.TIME.HOST.names holds names, each
// ended by a zero byte; an empty one says that the process reached its limit. RANK.PID.TIME.HOST.calls holds three
// 64-bit numbers for each call: its name's fingerprint with the top bit clear, and the monotonic clock's
// nanoseconds at its entry and its exit. A call that is still open has no exit, and an unused place no entry.
#pragma once

#include "core/energy.hpp"
#include "meter/curve.hpp"

namespace stint::meter {

struct Call {
    Nanoseconds entered{};
    Nanoseconds left{};
    std::uint32_t rank = 0;
};

// By name, each in order of entry.
using Calls = std::map<std::string, std::vector<Call>>;

// Another host's clock means nothing here, so its calls are left out. What was left out is added to `notes`.
Calls read_calls(const std::string& folder, const std::string& host, Words& notes);

// Those that were entered in this span, ended with it at the latest.
std::vector<Call> calls_within(std::span<const Call> calls, Nanoseconds from, Nanoseconds to);

// What each call gained on `curve`, if each moment's gain is shared by the calls that are open then. Empty if the curve
// is.
std::vector<double> shares_of(std::span<const Call> calls, const Curve& curve);

// `joules` are the calls' shares of the energy, if that is known.
RegionTotal total_of(const std::string& name, std::span<const Call> calls, std::span<const double> joules);
// Adds to the total of the same name, if there is one.
void add_to(std::vector<RegionTotal>& totals, const RegionTotal& more);

// A monitor inside a job takes the calls for itself, and leaves their totals in the job's folder.
void leave_totals(const std::string& folder, const std::vector<RegionTotal>& totals);
std::vector<RegionTotal> read_totals(const std::string& folder);

} // namespace stint::meter
