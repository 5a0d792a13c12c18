#include "meter/regions.hpp"

#include "core/fingerprint.hpp"
#include "meter/variables.hpp"
#include "os/files.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <unistd.h>

namespace stint::meter {
namespace {

constexpr std::string_view calls_ending = ".calls";
constexpr std::string_view totals_ending = ".totals";
constexpr std::uint64_t id_mask = ~std::uint64_t{0} >> 1U;

// False if the process reached its limit.
bool read_process(const std::string& stem, std::uint32_t rank, Calls& calls) {
    const auto names = os::read_file(stem + ".names").value_or("");
    std::map<std::uint64_t, std::vector<Call>*> by_id;
    auto pieces = split(names, '\0');
    pieces.pop_back();
    for (const auto name : pieces) {
        if (!name.empty()) by_id[fingerprint(name) & id_mask] = &calls[std::string(name)];
    }
    const auto bytes = os::read_file(stem + std::string(calls_ending)).value_or("");
    std::array<std::int64_t, 3> record{};
    for (std::size_t at = 0; at + sizeof record <= bytes.size(); at += sizeof record) {
        std::memcpy(record.data(), &bytes[at], sizeof record);
        const auto [id, entered, left] = record;
        const auto region = by_id.find(static_cast<std::uint64_t>(id));
        if (entered <= 0 || region == by_id.end()) continue;
        region->second->push_back(
            {Nanoseconds(entered), left < entered ? Nanoseconds::max() : Nanoseconds(left), rank});
    }
    return !std::ranges::contains(pieces, "");
}

void note_once(Words& notes, std::string note) {
    if (!std::ranges::contains(notes, note)) notes.push_back(std::move(note));
}

} // namespace

Calls read_calls(const std::string& folder, const std::string& host, Words& notes) {
    Calls calls;
    for (const auto& file : os::list_directory(folder)) {
        const auto parts = split(file, '.');
        if (!file.ends_with(calls_ending) || parts.size() != 5) continue;
        if (parts[3] != host) {
            note_once(notes, fmt("Regions on {} are left out, since no sampler ran there.", parts[3]));
        } else if (!read_process(fmt("{}/{}", folder, file.substr(0, file.size() - calls_ending.size())),
                                 parse_number<std::uint32_t>(parts[0]).value_or(0), calls)) {
            note_once(notes, fmt("A process made more region calls than {} allows, or its disk was full, so its later "
                                 "calls are missing.",
                                 region_limit_variable));
        }
    }
    for (auto& [name, all] : calls) {
        if (!std::ranges::is_sorted(all, {}, &Call::entered)) std::ranges::stable_sort(all, {}, &Call::entered);
    }
    return calls;
}

std::vector<Call> calls_within(std::span<const Call> calls, Nanoseconds from, Nanoseconds to) {
    std::vector<Call> within(std::ranges::lower_bound(calls, from, {}, &Call::entered),
                             std::ranges::lower_bound(calls, std::max(from, to), {}, &Call::entered));
    for (auto& call : within) call.left = std::clamp(call.left, call.entered + Nanoseconds(1), to);
    return within;
}

std::vector<double> shares_of(std::span<const Call> calls, const Curve& curve) {
    if (curve.empty()) return {};
    std::vector<std::size_t> by_exit(calls.size());
    std::ranges::iota(by_exit, 0U);
    const auto exit_of = [&](std::size_t call) { return calls[call].left; };
    if (!std::ranges::is_sorted(by_exit, {}, exit_of)) std::ranges::sort(by_exit, {}, exit_of);

    std::vector<double> shares(calls.size());
    double each = 0; // what a call that had always been open would have by now
    double before = 0;
    for (std::size_t entered = 0, left = 0; left < calls.size();) {
        const bool enters = entered < calls.size() && calls[entered].entered <= exit_of(by_exit[left]);
        const auto now = curve.at(enters ? calls[entered].entered : exit_of(by_exit[left]));
        if (entered > left) each += (now - before) / static_cast<double>(entered - left);
        before = now;
        if (enters) shares[entered++] = -each;
        else shares[by_exit[left++]] += each;
    }
    return shares;
}

RegionTotal total_of(const std::string& name, std::span<const Call> calls, std::span<const double> joules) {
    Nanoseconds time{};
    for (const auto& call : calls) time += call.left - call.entered;
    RegionTotal total{name, calls.size(), std::chrono::round<Duration>(time)};
    if (joules.empty()) return total;
    total.energy =
        Microjoules{static_cast<std::uint64_t>(std::max(0.0, 1e6 * std::reduce(joules.begin(), joules.end())))};
    return total;
}

void add_to(std::vector<RegionTotal>& totals, const RegionTotal& more) {
    const auto known = std::ranges::find(totals, more.name, &RegionTotal::name);
    if (known == totals.end()) return totals.push_back(more);
    known->calls += more.calls;
    known->time += more.time;
    if (more.energy) known->energy = Microjoules{known->energy.value_or(Microjoules{}).count + more.energy->count};
}

void leave_totals(const std::string& folder, const std::vector<RegionTotal>& totals) {
    if (totals.empty() || !os::make_directories(folder, 0700)) return;
    (void)os::write_file(fmt("{}/{}-{}{}", folder, getpid(), os::tick().time_since_epoch().count(), totals_ending),
                         protocol::encode(totals));
}

std::vector<RegionTotal> read_totals(const std::string& folder) {
    std::vector<RegionTotal> totals;
    for (const auto& file : os::list_directory(folder)) {
        if (!file.ends_with(totals_ending)) continue;
        const auto bytes = os::read_file(fmt("{}/{}", folder, file)).value_or("");
        for (const auto& total : protocol::decode<std::vector<RegionTotal>>(bytes).value_or(std::vector<RegionTotal>{}))
            add_to(totals, total);
    }
    return totals;
}

} // namespace stint::meter
