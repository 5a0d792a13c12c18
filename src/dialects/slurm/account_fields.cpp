#include "dialects/slurm/account_fields.hpp"

#include "core/money_text.hpp"
#include "dialects/slurm/job_setting.hpp"
#include "dialects/slurm/queue_fields.hpp"
#include "dialects/slurm/times.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <numeric>

namespace stint::slurm {
namespace {

using AccountRef = const AccountEntry&;
using Text = std::string (*)(AccountRef);
using std::to_string;
using stint::to_string;

const Job& job(AccountRef e) { return e.run->job; }
const Resources& wanted(AccountRef e) { return job(e).spec.resources; }

// A field that only the job's row has, or only a step's.
template <auto Inner> std::string of_job(AccountRef e) { return e.step == nullptr ? std::string(Inner(e)) : ""; }
template <auto Inner> std::string of_step(AccountRef e) { return e.step != nullptr ? std::string(Inner(e)) : ""; }
template <auto Member> std::string spec(AccountRef e) { return e.step == nullptr ? job(e).spec.*Member : ""; }

std::uint32_t allocated_cpus(AccountRef e) {
    return e.step != nullptr ? e.step->cpus : job(e).started ? job(e).cpus() : 0;
}
std::string with_step(AccountRef e, const std::string& id) {
    return e.step != nullptr ? id + '.' + step_label(e.step->id) : id;
}

Seconds elapsed(AccountRef e) {
    if (e.step == nullptr) return whole_seconds(job(e).run_time(e.now));
    return whole_seconds(std::min(e.step->ended.value_or(e.now) - e.step->started, job(e).run_time(e.now)));
}

Seconds planned(AccountRef e) {
    const auto until = job(e).started.value_or(job(e).ended.value_or(e.now));
    return whole_seconds(until - job(e).eligible.value_or(until));
}

Duration cpu_of(std::span<const Step> steps, Duration TaskUsage::* kind) {
    Duration total{};
    for (const auto& step : steps) {
        for (const auto& task : step.usage) total += task.*kind;
    }
    return total;
}
Duration cpu_of(AccountRef e, Duration TaskUsage::* kind) {
    return cpu_of(e.step != nullptr ? std::span(e.step, 1) : e.run->steps, kind);
}

std::string state(AccountRef e) {
    const auto value = e.step != nullptr ? e.step->state : job(e).state;
    const bool by_user = e.step != nullptr ? e.step->cancelled_by_user : job(e).reason != Reason::DependencyImpossible;
    const bool by_another =
        !job(e).spec.backend().is_local && !job(e).stop && (job(e).is_foreign() || !job(e).note.empty());
    if (value == State::Cancelled && by_user && !by_another) return fmt("CANCELLED by {}", os::current_user().uid);
    if (value == State::Running && job(e).state == State::Suspended) return "SUSPENDED";
    return std::string(state_name(value == State::Completing ? State::Running : value)); // accounting has no COMPLETING
}

std::string reason(AccountRef e) { return waiting_reason(job(e)); }

template <auto Member> std::string stream(AccountRef e) {
    if (e.step != nullptr || !job(e).spec.is_batch()) return "";
    if (e.expand_patterns) return stream_path(job(e), Member);
    if (Member == &Streams::error && job(e).spec.streams.error.empty()) return "";
    return os::absolute_path(script_streams(job(e)).*Member, job(e).spec.work_dir);
}

// The quantities that are kept for each task. What was not measured is shown as nothing, never as 0.
using Quantity = std::optional<std::uint64_t> (*)(const TaskUsage&);
std::optional<std::uint64_t> cpu(const TaskUsage& task) { return (task.user_cpu + task.system_cpu).count(); }
std::optional<std::uint64_t> memory(const TaskUsage& task) { return task.peak_memory.count; }
std::optional<std::uint64_t> pages(const TaskUsage& task) { return task.page_faults; }
std::optional<std::uint64_t> read(const TaskUsage& task) { return task.read.count; }
std::optional<std::uint64_t> written(const TaskUsage& task) { return task.written.count; }
std::optional<std::uint64_t> address_space(const TaskUsage& task) {
    return task.peak_address_space.transform([](Bytes size) { return size.count; });
}

enum class Summary : std::uint8_t { Average, Most, Least, Total };
enum class Part : std::uint8_t { Value, Node, Task };

std::string node_of_task(AccountRef e, std::uint32_t task) {
    const auto& hosts = e.step->hosts;
    const auto counts = spread_evenly(e.step->tasks, std::max(1U, static_cast<std::uint32_t>(hosts.size())));
    for (std::size_t node = 0; node < hosts.size(); task -= counts[node++]) {
        if (task < counts[node]) return hosts[node];
    }
    return job(e).placement.node;
}

std::string summarise(AccountRef e, Quantity quantity, Summary summary, Part part) {
    if (e.step == nullptr || e.step->usage.empty()) return "";
    std::vector<std::uint64_t> values;
    for (const auto& task : e.step->usage) {
        const auto value = quantity(task);
        if (!value) return "";
        values.push_back(*value);
    }
    const auto extreme =
        summary == Summary::Least ? std::ranges::min_element(values) : std::ranges::max_element(values);
    if (part == Part::Node) return node_of_task(e, static_cast<std::uint32_t>(extreme - values.begin()));
    if (part != Part::Value) return to_string(extreme - values.begin());
    const auto total = std::reduce(values.begin(), values.end());
    const auto value = summary == Summary::Total     ? total
                       : summary == Summary::Average ? total / values.size()
                                                     : *extreme;
    if (quantity == cpu) return long_duration(Duration(value));
    return quantity == pages ? to_string(value) : size_text(Bytes{value}, e.sizes);
}

template <Quantity Of, Summary How, Part Which = Part::Value> std::string usage(AccountRef e) {
    return summarise(e, Of, How, Which);
}

template <bool Incoming, Summary How, Part Which = Part::Value> std::string tres_usage(AccountRef e) {
    using Named = std::vector<std::pair<std::string_view, Quantity>>;
    Words parts;
    for (const auto& [name, quantity] :
         Incoming ? Named{{"cpu", cpu}, {"fs/disk", read}, {"mem", memory}, {"pages", pages}, {"vmem", address_space}}
                  : Named{{"fs/disk", written}}) {
        if (const auto text = summarise(e, quantity, How, Which); !text.empty())
            parts.push_back(fmt("{}={}", name, text));
    }
    return join(parts, ",");
}

const std::optional<Energy>& energy(AccountRef e) { return e.step != nullptr ? e.step->energy : job(e).energy; }

// Rounded down, so that many short jobs never add up to more than their node used.
std::string joules(AccountRef e, bool convert) {
    const auto& used = energy(e);
    if (!used) return "";
    const auto whole = used->total().count / 1'000'000;
    if (convert && whole < 10) return fmt("{}.{:03}", whole, used->total().count / 1000 % 1000);
    if (!convert || whole < 1000) return to_string(whole);
    constexpr std::string_view prefixes = "KMGT";
    auto amount = static_cast<double>(whole) / 1000;
    std::size_t power = 0;
    for (; amount >= 1000 && power + 1 < prefixes.size(); ++power) amount /= 1000;
    return fmt("{:.{}f}{}", amount, amount == std::floor(amount) ? 0 : 2, prefixes[power]);
}

std::string estimate_text(Money amount) {
    const auto text = cost_text(amount);
    return text.starts_with('<') ? text : '~' + text;
}

using enum Summary;
constexpr auto node = Part::Node;
constexpr auto task = Part::Task;
constexpr Text blank = always<"">;

// In Slurm's order, which decides what an abbreviation means.
// clang-format off
const auto account_rows = std::to_array<std::pair<ReportField, Text>>({
    {{"Account", 10}, [](AccountRef e) { return job(e).spec.account; }},
    {{"AdminComment", 15}, of_job<[](AccountRef e) { return job(e).handover.name; }>},
    {{"AllocCPUS", 10}, [](AccountRef e) { return to_string(allocated_cpus(e)); }},
    {{"AllocNodes", 10}, [](AccountRef e) { return to_string(job(e).started ? wanted(e).nodes : 0); }},
    {{"AllocTRES", 10}, [](AccountRef e) { return e.step != nullptr ? step_tres(job(e), *e.step, e.sizes) : job(e).started ? tres_text(job(e), allocated_cpus(e), TresStyle::JobAccount, e.sizes) : ""; }},
    {{"AssocID", 7}, blank},
    {{"AveCPU", 10}, usage<cpu, Average>},
    {{"AveCPUFreq", 10}, blank},
    {{"AveDiskRead", 14}, usage<read, Average>},
    {{"AveDiskWrite", 14}, usage<written, Average>},
    {{"AvePages", 10}, usage<pages, Average>},
    {{"AveRSS", 10}, usage<memory, Average>},
    {{"AveVMSize", 10}, usage<address_space, Average>},
    {{"BlockID", 16}, blank},
    {{"Cluster", 10}, [](AccountRef e) { return job(e).spec.cluster; }},
    {{"Comment", 14}, spec<&JobSpec::comment>},
    {{"Constraints", 19}, spec<&JobSpec::constraint>},
    {{"ConsumedEnergy", 14}, [](AccountRef e) { return joules(e, e.sizes.convert); }},
    {{"ConsumedEnergyRaw", 17}, [](AccountRef e) { return joules(e, false); }},
    {{"Container", 19}, blank},
    {{"CPUTime", 10}, [](AccountRef e) { return long_duration(elapsed(e) * allocated_cpus(e)); }},
    {{"CPUTimeRAW", 10}, [](AccountRef e) { return to_string(elapsed(e).count() * allocated_cpus(e)); }},
    {{"DBIndex", 21}, [](AccountRef e) { return to_string(job(e).id); }},
    {{"DerivedExitCode", 15}, of_job<[](AccountRef e) { return exit_text(job(e).worst_step); }>},
    {{"Elapsed", 10}, [](AccountRef e) { return long_duration(elapsed(e)); }},
    {{"ElapsedRaw", 10}, [](AccountRef e) { return to_string(elapsed(e).count()); }},
    {{"Eligible", 19}, [](AccountRef e) { return instant_text(e.step != nullptr ? e.step->started : job(e).eligible ? job(e).eligible : job(e).spec.begin, "Unknown"); }},
    {{"End", 19}, [](AccountRef e) { return instant_text(e.step != nullptr ? e.step->ended : job(e).ended, "Unknown"); }},
    {{"ExitCode", 8}, [](AccountRef e) { return exit_text(e.step != nullptr ? e.step->exit : job(e).exit); }},
    {{"Extra", 14}, blank},
    {{"FailedNode", 8}, of_job<[](AccountRef e) { return job(e).state == State::NodeFailed ? job(e).placement.node : ""; }>},
    {{"Flags", 19}, blank},
    {{"GID", 6}, of_job<[](AccountRef) { return to_string(os::current_user().gid); }>},
    {{"Group", 9}, of_job<[](AccountRef) { return os::current_group(); }>},
    {{"JobID", -12}, [](AccountRef e) { return with_step(e, job_label(job(e))); }},
    {{"JobIDRaw", -12}, [](AccountRef e) { return with_step(e, to_string(job(e).id)); }},
    {{"JobName", 10}, [](AccountRef e) { return e.step != nullptr ? e.step->name : job(e).spec.name; }},
    {{"Layout", 9}, of_step<[](AccountRef e) { return e.step->id == StepId::Batch ? "Unknown" : "Block"; }>},
    {{"Licenses", 10}, spec<&JobSpec::licenses>},
    {{"MaxDiskRead", 12}, usage<read, Most>},
    {{"MaxDiskReadNode", 15}, usage<read, Most, node>},
    {{"MaxDiskReadTask", 15}, usage<read, Most, task>},
    {{"MaxDiskWrite", 12}, usage<written, Most>},
    {{"MaxDiskWriteNode", 16}, usage<written, Most, node>},
    {{"MaxDiskWriteTask", 16}, usage<written, Most, task>},
    {{"MaxPages", 8}, usage<pages, Most>},
    {{"MaxPagesNode", 12}, usage<pages, Most, node>},
    {{"MaxPagesTask", 14}, usage<pages, Most, task>},
    {{"MaxRSS", 10}, usage<memory, Most>},
    {{"MaxRSSNode", 10}, usage<memory, Most, node>},
    {{"MaxRSSTask", 10}, usage<memory, Most, task>},
    {{"MaxVMSize", 10}, usage<address_space, Most>},
    {{"MaxVMSizeNode", 14}, usage<address_space, Most, node>},
    {{"MaxVMSizeTask", 14}, usage<address_space, Most, task>},
    {{"McsLabel", 12}, blank},
    {{"MinCPU", 10}, usage<cpu, Least>},
    {{"MinCPUNode", 10}, usage<cpu, Least, node>},
    {{"MinCPUTask", 10}, usage<cpu, Least, task>},
    {{"NCPUS", 10}, [](AccountRef e) { return to_string(allocated_cpus(e)); }},
    {{"NNodes", 8}, [](AccountRef e) { return to_string(e.step != nullptr ? std::max<std::size_t>(1, e.step->hosts.size()) : wanted(e).nodes); }},
    {{"NodeList", 15}, [](AccountRef e) { return job(e).started ? step_nodes(job(e), e.step) : "None assigned"; }},
    {{"NTasks", 8}, of_step<[](AccountRef e) { return to_string(e.step->tasks); }>},
    {{"Partition", 10}, spec<&JobSpec::partition>},
    {{"Planned", 10}, of_job<[](AccountRef e) { return long_duration(planned(e)); }>},
    {{"PlannedCPU", 10}, of_job<[](AccountRef e) { return long_duration(planned(e) * wanted(e).cpu_count()); }>},
    {{"PlannedCPURAW", 13}, of_job<[](AccountRef e) { return to_string(planned(e).count() * wanted(e).cpu_count()); }>},
    {{"Priority", 10}, of_job<[](AccountRef e) { return to_string(priority(job(e))); }>},
    {{"QOS", 10}, spec<&JobSpec::qos>},
    {{"QOSRAW", 6}, blank},
    {{"QOSREQ", 10}, blank},
    {{"Reason", 22}, of_job<reason>},
    {{"ReqCPUFreq", 10}, always<"Unknown">},
    {{"ReqCPUFreqGov", 13}, always<"Unknown">},
    {{"ReqCPUFreqMax", 13}, always<"Unknown">},
    {{"ReqCPUFreqMin", 13}, always<"Unknown">},
    {{"ReqCPUS", 8}, [](AccountRef e) { return to_string(e.step != nullptr ? e.step->cpus : wanted(e).cpu_count()); }},
    {{"ReqMem", 10}, of_job<[](AccountRef e) { return size_text(job(e).memory(), e.sizes); }>},
    {{"ReqNodes", 8}, [](AccountRef e) { return to_string(wanted(e).nodes); }},
    {{"ReqTRES", 10}, of_job<[](AccountRef e) { return tres_text(job(e), wanted(e).cpu_count(), TresStyle::JobAccount, e.sizes); }>},
    {{"Reservation", 20}, spec<&JobSpec::reservation>},
    {{"ReservationId", 8}, blank},
    {{"Restarts", 8}, of_job<[](AccountRef e) { return to_string(job(e).restarts); }>},
    {{"SLUID", 14}, blank},
    {{"Start", 19}, [](AccountRef e) { return instant_text(e.step != nullptr ? e.step->started : job(e).started, job(e).ended ? "None" : "Unknown"); }},
    {{"State", 10}, state},
    {{"StdErr", 20}, stream<&Streams::error>},
    {{"StdIn", 20}, stream<&Streams::input>},
    {{"StdOut", 20}, stream<&Streams::output>},
    {{"Submit", 19}, [](AccountRef e) { return instant_text(e.step != nullptr ? e.step->started : job(e).submitted, ""); }},
    {{"SubmitLine", 20}, spec<&JobSpec::submit_line>},
    {{"Suspended", 10}, [](AccountRef e) { return long_duration(job(e).suspended_for + (e.now - job(e).suspended_since.value_or(e.now))); }},
    {{"SystemComment", 15}, of_job<[](AccountRef e) { return job(e).note; }>},
    {{"SystemCPU", 10}, [](AccountRef e) { return cpu_duration(cpu_of(e, &TaskUsage::system_cpu)); }},
    {{"Timelimit", 10}, of_job<[](AccountRef e) { return job(e).spec.time_limit.transform(long_duration).value_or("UNLIMITED"); }>},
    {{"TimelimitRaw", 10}, of_job<[](AccountRef e) { return job(e).spec.time_limit.transform([](Seconds limit) { return to_string(limit.count() / 60); }).value_or("UNLIMITED"); }>},
    {{"TotalCPU", 10}, [](AccountRef e) { return cpu_duration(cpu_of(e, &TaskUsage::user_cpu) + cpu_of(e, &TaskUsage::system_cpu)); }},
    {{"TRESUsageInAve", 14}, tres_usage<true, Average>},
    {{"TRESUsageInMax", 14}, tres_usage<true, Most>},
    {{"TRESUsageInMaxNode", 18}, tres_usage<true, Most, node>},
    {{"TRESUsageInMaxTask", 18}, tres_usage<true, Most, task>},
    {{"TRESUsageInMin", 14}, tres_usage<true, Least>},
    {{"TRESUsageInMinNode", 18}, tres_usage<true, Least, node>},
    {{"TRESUsageInMinTask", 18}, tres_usage<true, Least, task>},
    {{"TRESUsageInTot", 14}, tres_usage<true, Total>},
    {{"TRESUsageOutAve", 15}, tres_usage<false, Average>},
    {{"TRESUsageOutMax", 15}, tres_usage<false, Most>},
    {{"TRESUsageOutMaxNode", 19}, tres_usage<false, Most, node>},
    {{"TRESUsageOutMaxTask", 19}, tres_usage<false, Most, task>},
    {{"TRESUsageOutMin", 15}, tres_usage<false, Least>},
    {{"TRESUsageOutMinNode", 19}, tres_usage<false, Least, node>},
    {{"TRESUsageOutMinTask", 19}, tres_usage<false, Least, task>},
    {{"TRESUsageOutTot", 15}, tres_usage<false, Total>},
    {{"UID", 6}, of_job<[](AccountRef) { return to_string(os::current_user().uid); }>},
    {{"User", 9}, of_job<[](AccountRef e) { return owner_name(job(e)); }>},
    {{"UserCPU", 10}, [](AccountRef e) { return cpu_duration(cpu_of(e, &TaskUsage::user_cpu)); }},
    {{"WCKey", 10}, spec<&JobSpec::wckey>},
    {{"WCKeyID", 10}, blank},
    {{"WorkDir", 20}, spec<&JobSpec::work_dir>},
    // Our own, which come last so that they change no abbreviation.
    {{"EnergySource", 12}, [](AccountRef e) { return std::string(energy(e).transform(&Energy::source).value_or("")); }},
    {{"Cost", 10}, of_job<[](AccountRef e) { return job(e).cost ? estimate_text(job(e).cost->amount) : ""; }>},
    {{"CostBasis", 20}, of_job<[](AccountRef e) { return job(e).cost ? job(e).cost->basis : ""; }>},
    {{"CostRaw", 12}, of_job<[](AccountRef e) { return job(e).cost ? fmt("{:.6f}", in_dollars(job(e).cost->amount)) : ""; }>},
});
// clang-format on

} // namespace

const std::vector<ReportField>& account_fields() {
    static const auto fields = [] {
        std::vector<ReportField> all;
        all.reserve(account_rows.size());
        for (const auto& row : account_rows) all.push_back(row.first);
        return all;
    }();
    return fields;
}

std::string account_text(std::size_t field, const AccountEntry& entry) { return account_rows.at(field).second(entry); }

Duration total_cpu(const protocol::Run& run) {
    return cpu_of(run.steps, &TaskUsage::user_cpu) + cpu_of(run.steps, &TaskUsage::system_cpu);
}

std::string waiting_reason(Job job) {
    job.state = State::Pending;
    return reason_text(job);
}

} // namespace stint::slurm
