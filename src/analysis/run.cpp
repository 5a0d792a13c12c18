#include "analysis/run.hpp"

#include "analysis/round_regions.hpp"
#include "core/task_set.hpp"
#include "meter/pending_runs.hpp"
#include "os/files.hpp"
#include "results/metrics.hpp"
#include "results/names.hpp"

#include <algorithm>

namespace stint::analysis {
namespace {

namespace attribute = results::attribute;
using results::amount_of;
using results::Node;
using results::set_metric;

struct Host {
    meter::Journal journal;
    meter::Calls calls;
};

struct Factors {
    double overhead = 0;
    double pue = 1;
    double grams_per_kwh = 0;
    double price_per_kwh = 0;

    static Factors in(const meter::Facts& settings) {
        const auto number = [&](std::string_view key, double otherwise) {
            return lookup(settings, fmt("post-processing.{}", key)).and_then(parse_number<double>).value_or(otherwise);
        };
        return {number("power_overhead", 0), number("pue", 1), number("emissions_factor", 0),
                number("price_factor", 0)};
    }
};

void set(Node& node, std::string_view key, std::string text) { node.attributes[std::string(key)] = std::move(text); }

// Each rank's peak is its largest process's, and the ranks run together.
meter::RankUsed sum_of(std::span<const meter::RankUsed> ranks) {
    meter::RankUsed sum;
    for (const auto& [cpu_time, peak_memory] : ranks)
        sum = {sum.cpu_time + cpu_time, {sum.peak_memory.count + peak_memory.count}};
    return sum;
}

void set_usage(Node& node, std::span<const meter::RankUsed> ranks) {
    if (ranks.empty()) return;
    const auto sum = sum_of(ranks);
    set(node, attribute::cpu_seconds, fmt("{:.6f}", in_seconds(sum.cpu_time)));
    set(node, attribute::peak_memory_bytes, std::to_string(sum.peak_memory.count));
}

void describe_host(Node& node, const meter::Journal& journal, const Factors& factors) {
    Words ranks;
    for (const auto rank : TaskSet::of(journal.ranks).indices()) ranks.push_back(std::to_string(rank));
    set(node, "mpi_ranks", fmt("[{}]", join(ranks, ", ")));
    for (const auto key : {attribute::cpus, attribute::memory_bytes})
        set(node, key, lookup(journal.header.host_facts, key).value_or(""));
    const auto energy = amount_of(node.metrics, "energy");
    if (!energy || factors.overhead == 0) return;
    set_metric(node, "energy", *energy + (factors.overhead * amount_of(node.metrics, "runtime").value_or(0)));
    set_metric(node, "power", amount_of(node.metrics, "power").value_or(0) + factors.overhead);
}

class RunAnalyst {
public:
    explicit RunAnalyst(std::vector<Host> hosts, Remarks remarks)
        : hosts_(std::move(hosts)), header_(hosts_.front().journal.header), factors_(Factors::in(header_.settings)),
          remarks_(std::move(remarks)) {}

    AnalysedRun analyse(const std::string& key) {
        const auto setting = [&](std::string_view name) { return lookup(header_.settings, name).value_or(""); };
        auto& node = run_.node = {.id = results::safe_name(setting("output.run_id")),
                                  .level = results::Level::Run,
                                  .attributes = {header_.settings.begin(), header_.settings.end()}};
        for (std::size_t index = 0; add_round(index);) ++index;
        const bool raised = note_endings();
        if (raised && !node.children.empty()) node.children.back().id = "failed";
        run_.app = results::safe_name((raised ? "failed_" : "") + setting("output.app_name"));
        run_.format = results::parse_format(setting("output.format")).value_or(results::Format::Text);
        results::summarise_rounds(node);
        note_figures();

        set(node, "app_name", setting("output.app_name"));
        set(node, "perun_version", lookup(header_.host_facts, "perun_version").value_or(""));
        set(node, "execution_dt", setting("output.starttime"));
        set(node, "n_runs", std::to_string(node.children.size()));
        set(node, attribute::run_key, key);
        set(node, attribute::notes, join(remarks_.notes, "\n"));
        run_.warnings = std::move(remarks_.warnings);
        return std::move(run_);
    }

private:
    // False if no host has it.
    bool add_round(std::size_t index) {
        Node round{.id = std::to_string(index),
                   .level = results::Level::Round,
                   .attributes = {header_.host_facts.begin(), header_.host_facts.end()}};
        std::erase_if(round.attributes, [](const auto& entry) {
            return entry.first == attribute::cpus || entry.first == attribute::memory_bytes;
        });
        RoundRegions regions;
        std::vector<meter::RankUsed> used;
        for (auto& [journal, calls] : hosts_) {
            if (index >= journal.rounds.size() || journal.rounds[index].rows.size() < 2) continue;
            auto& record = journal.rounds[index];
            auto [host, curves] = analyse_host(journal.header, record, remarks_);
            describe_host(host, journal, factors_);
            set_usage(host, record.used);
            used.insert(used.end(), record.used.begin(), record.used.end());
            regions.add_host(calls, curves, run_.regions);
            round.children.push_back(std::move(host));
        }
        if (round.children.empty()) return false;
        std::ranges::sort(round.children, {}, &Node::id);
        round.regions = regions.finish();
        results::combine_children(round);
        set_usage(round, used);
        if (!used.empty()) rounds_used_.push_back(sum_of(used));
        if (const auto energy = amount_of(round.metrics, "energy")) {
            const auto kilowatt_hours = *energy * factors_.pue / joules_per_kilowatt_hour;
            set_metric(round, "energy", *energy * factors_.pue);
            set_metric(round, "co2", kilowatt_hours * factors_.grams_per_kwh);
            set_metric(round, "money", kilowatt_hours * factors_.price_per_kwh);
        }
        run_.node.children.push_back(std::move(round));
        return true;
    }

    // True if a script raised.
    bool note_endings() {
        std::vector<std::uint32_t> seen;
        std::optional<std::int32_t> worst = 0;
        bool raised = false;
        for (const auto& [journal, calls] : hosts_) {
            seen.insert(seen.end(), journal.ranks.begin(), journal.ranks.end());
            for (const auto& left : journal.departures) {
                raised = raised || left.raised;
                worst = worst && left.status ? std::max(worst, left.status) : std::nullopt;
                const auto who = header_.ranks == 1 ? "The command" : fmt("Rank {}", left.rank);
                if (!left.status) remarks_.note(who + " was killed, so the run was cut off.");
                else if (*left.status != 0) remarks_.note(fmt("{} ended with status {}.", who, *left.status));
            }
            if (journal.is_complete) continue;
            worst.reset();
            remarks_.note(
                fmt("The run was cut off on {}: its sampler was killed, and the figures end with its last sample.",
                    journal.header.host));
        }
        if (worst) set(run_.node, attribute::exit_status, std::to_string(*worst));
        Words missing;
        std::ranges::sort(seen);
        for (std::uint32_t rank = 0; rank < header_.ranks && missing.size() < most_named; ++rank) {
            if (!std::ranges::binary_search(seen, rank)) missing.push_back(std::to_string(rank));
        }
        if (!missing.empty()) {
            remarks_.warn(fmt("Of {} ranks, these never appeared and are missing: {}{}. Every rank must be monitored, "
                              "and all hosts must share the output folder.",
                              header_.ranks, join(missing, ", "),
                              missing.size() == most_named ? " and perhaps more" : ""));
        }
        return raised;
    }

    void note_figures() {
        if (results::find_metric(run_.node.metrics, "energy") == nullptr) {
            remarks_.note(
                "Energy and power are absent: no sensor measured them, and the settings leave out the estimate.");
        } else {
            remarks_.note(fmt("Totals use a PUE of {}, {} g CO2e/kWh and {} {}/kWh, as in the settings.", factors_.pue,
                              factors_.grams_per_kwh, factors_.price_per_kwh,
                              lookup(header_.settings, "post-processing.price_unit").value_or("")));
        }
        if (rounds_used_.empty()) return;
        const auto peak = std::ranges::max(rounds_used_, {}, &meter::RankUsed::peak_memory).peak_memory;
        remarks_.note(fmt("The command's own processes used {:.3f} s of CPU time, and {} of memory at their peak.",
                          in_seconds(sum_of(rounds_used_).cpu_time),
                          with_prefix(static_cast<double>(peak.count), "B")));
    }

    static constexpr std::size_t most_named = 20;

    std::vector<Host> hosts_;
    meter::JournalHeader header_;
    Factors factors_;
    Remarks remarks_;
    std::vector<meter::RankUsed> rounds_used_;
    AnalysedRun run_;
};

} // namespace

Result<AnalysedRun> analyse_run(const Words& parts) {
    std::vector<Host> hosts;
    Remarks remarks;
    for (const auto& part : parts) {
        auto journal = TRY(meter::read_journal(meter::journal_in(part), meter::Reach::Everything));
        Words omissions;
        auto calls = meter::read_calls(meter::regions_in(part), journal.header.host, omissions);
        for (const auto& note : journal.notes) remarks.note(note);
        for (const auto& omission : omissions) remarks.warn(omission);
        hosts.push_back({std::move(journal), std::move(calls)});
    }
    return RunAnalyst(std::move(hosts), std::move(remarks)).analyse(os::base_name(parts.at(0)));
}

} // namespace stint::analysis
