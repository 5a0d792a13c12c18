// stint schedule audit.
#include "compute/audit.hpp"

#include "compute/durations.hpp"
#include "compute/requests.hpp"
#include "manage/compute/power.hpp"
#include "manage/compute/scaling.hpp"
#include "manage/occupants.hpp"
#include "manage/plan_changes.hpp"
#include "manage/schedule/verbs.hpp"
#include "manage/table.hpp"
#include "os/thread_pool.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

using compute::Waste;

constexpr int findings_status = 1;
constexpr int failure_status = 2;

struct Case {
    Compute compute;
    compute::Finding finding;
    Result<std::string> fix; // what was done
};

class Policy {
public:
    static Result<Policy> read(const Arguments& arguments) {
        Policy policy(arguments, TRY(ScheduleOptions::read(arguments)));
        if (!arguments.has("fix") && (arguments.has("idle") || arguments.has("stop") || arguments.has("dry-run")))
            return fail(Fault::Usage, "--idle, --stop and --dry-run go with --fix");
        const auto idle = arguments.value("idle").value_or(policy.stops_.empty() ? "1h" : "off");
        policy.idle_ = TRY(about("--idle", compute::parse_idle_shutdown(idle)));
        if (!policy.idle_ && policy.stops_.empty())
            return fail(Fault::Usage, "with --idle off, the policy needs --stop");
        if (arguments.has("zone")) TRY(policy.stops_.added_to({}));
        return policy;
    }

    [[nodiscard]] std::string text() const {
        Words means;
        if (idle_) means.push_back(fmt("an idle shutdown of {}", compute::spoken_duration(*idle_)));
        if (const auto stop = arguments_->value("stop")) means.push_back(fmt("the stop schedule '{}'", *stop));
        return fmt("Policy: an instance that nothing stops gets {}; one that missed a stop is stopped, unless it has "
                   "jobs; a cluster shrinks to no nodes, and keeps an idle one for {} at most.",
                   join(means, " and "), compute::spoken_duration(compute::usual_node_idle_time));
    }

    [[nodiscard]] Result<std::string> apply(const Fleet& fleet, const Compute& compute, Waste waste) const {
        if (waste == Waste::IdleNodes) return shrink(fleet, compute);
        if (waste != Waste::MissedStop) return protect(fleet, compute);
        TRY(refuse_if_occupied(fleet, compute, ""));
        if (!is_dry()) TRY(switch_power(fleet, compute, azure::PowerAction::Stop, *arguments_));
        return "stop it";
    }

    [[nodiscard]] bool is_dry() const { return arguments_->has("dry-run"); }

private:
    Policy(const Arguments& arguments, ScheduleOptions stops) : arguments_(&arguments), stops_(std::move(stops)) {}

    [[nodiscard]] Result<std::string> shrink(const Fleet& fleet, const Compute& cluster) const {
        const auto usual = compute::usual_node_idle_time;
        const compute::Scale scale{0, cluster.scale.most, std::min(cluster.scale.idle.value_or(usual), usual)};
        if (!is_dry()) TRY(set_scale(fleet, cluster.name, scale, *arguments_));
        return scale_text(scale);
    }

    [[nodiscard]] Result<std::string> protect(const Fleet& fleet, const Compute& instance) const {
        auto plan = TRY(stops_.added_to(instance.plan, compute::Replace::None));
        if (!plan.idle) plan.idle = idle_;
        const auto changes = differences(instance.plan, plan);
        if (changes.empty()) return fail(Fault::Input, "the policy has no --stop");
        if (!is_dry()) TRY(set_plan(fleet, instance, plan, *arguments_));
        return join(changes, "; ");
    }

    const Arguments* arguments_;
    ScheduleOptions stops_;
    std::optional<Seconds> idle_;
};

Result<> fix_all(const Fleet& fleet, std::vector<Case>& cases, const Policy& policy) {
    remark(policy.text());
    TRY(fleet.discovered()); // before the threads share it
    return os::in_parallel(cases.size(), [&](std::size_t at) -> Result<> {
        cases[at].fix = policy.apply(fleet, cases[at].compute, cases[at].finding.waste);
        return {};
    });
}

std::string summary(const std::vector<Case>& cases, std::size_t computes) {
    Money total;
    std::size_t unpriced = 0;
    std::size_t switched_on = 0;
    for (const auto& [compute, finding, fix] : cases) {
        if (compute.kind == Kind::Instance && compute.nodes == 0) continue;
        ++switched_on;
        if (finding.monthly) total.millionths += finding.monthly->millionths;
        else ++unpriced;
    }
    auto text = fmt("{} of {} computes need attention.", cases.size(), computes);
    if (switched_on > unpriced)
        text += fmt(" Left on, those that run cost about {} a month at list prices.", total.text());
    return text + (unpriced > 0 ? fmt(" The price of {} that run is not known.\n", unpriced) : "\n");
}

Result<> report(const std::vector<Case>& cases, const Arguments& arguments) {
    const auto format = format_of(arguments);
    Words columns{"name", "kind", "state", "finding", "monthly_cost", "detail"};
    if (arguments.has("fix")) columns.insert(columns.end(), {"fixed", "fix"});
    std::vector<std::vector<Json>> rows;
    for (const auto& [compute, finding, fix] : cases) {
        auto& row =
            rows.emplace_back(std::vector<Json>{compute.name, compute.type, compute.state, waste_name(finding.waste),
                                                money_cell(finding.monthly, format), finding.detail});
        if (!arguments.has("fix")) continue;
        row.emplace_back(fix && !arguments.has("dry-run"));
        row.emplace_back(fix ? *fix : "left: " + join(split_list(fix.error().what, "\n"), " "));
    }
    if (format != "table" || !rows.empty()) say(TRY(format_table(format, columns, rows)));
    return {};
}

Result<int> run_audit(const Arguments& arguments) {
    const auto policy = TRY(Policy::read(arguments));
    auto fleet = TRY(Fleet::open(arguments));
    auto computes = TRY(fleet.list());
    std::vector<Case> cases;
    for (auto& compute : computes) {
        fleet.look_up_price(compute);
        if (auto finding = audit(compute, present())) cases.push_back({compute, std::move(*finding), {}});
    }
    if (arguments.has("fix")) TRY(fix_all(fleet, cases, policy));
    TRY(report(cases, arguments));

    if (policy.is_dry()) remark("This was a dry run: nothing has changed.");
    const auto is_left = [&](const Case& one) { return !arguments.has("fix") || policy.is_dry() || !one.fix; };
    const auto fixed = std::erase_if(cases, std::not_fn(is_left));
    if (format_of(arguments) == "table")
        say((fixed > 0 ? fmt("Fixed {}. ", fixed) : "") + summary(cases, computes.size()));
    return cases.empty() ? 0 : findings_status;
}

} // namespace

Result<int> audit_workspace(const Arguments& arguments) {
    auto status = run_audit(arguments);
    if (!status) status.error().status = failure_status;
    return status;
}

} // namespace stint::manage
