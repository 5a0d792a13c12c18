#include "cli/slurm/account_usage.hpp"
#include "cli/slurm/shared.hpp"

#include "dialects/slurm/report_table.hpp"
#include "dialects/slurm/times.hpp"

#include <algorithm>

namespace stint::cli {
namespace {

constexpr std::string_view sreport_usage =
    "sreport [OPTIONS] REPORT [start=TIME] [end=TIME] [accounts=NAMES] [users=NAMES] [format=FIELDS]\n"
    "Adds up the use of yesterday, or of those times. The reports are\n"
    "  cluster AccountUtilizationByUser, cluster UserUtilizationByAccount, cluster Utilization\n"
    "  user TopUsage [TopCount=N]";

constexpr auto sreport_options = std::to_array<Option>({
    {"noheader", 'n', "", "leave out the titles"},
    {"parsable", 'p', "", "end each field with |"},
    {"parsable2", 'P', "", "separate fields with |"},
    {"time", 't', "UNIT", "Seconds, Minutes, Hours or Percent; or SecPer, MinPer or HourPer for both"},
    {"tres", 'T', "NAMES", "of cpu, mem, energy, node, billing and gres/gpu, or ALL"},
    {"all_clusters", 'a', "", "name one cluster at a time with -M, or use 'stint usage -M all'", Effect::Refused},
    {"federation", 0, "", no_federation, Effect::None},
    {"local", 0, "", no_federation, Effect::None},
    {"quiet", 'Q', "", "it has no warnings", Effect::None},
});

constexpr auto use_fields = std::to_array<slurm::ReportField>({{"Account", 15},
                                                               {"Allocated", 9},
                                                               {"Cluster", 9},
                                                               {"Down", 8},
                                                               {"Energy", 8},
                                                               {"Idle", 9},
                                                               {"Login", 9},
                                                               {"Planned", 9},
                                                               {"PLND Down", 9},
                                                               {"Proper Name", 15},
                                                               {"Reported", 9},
                                                               {"TRES Name", 14},
                                                               {"Used", 9}});

enum class UseReport : std::uint8_t { ByAccount, ByUser, TopUsers, Cluster };

struct UseReportName {
    std::string_view subject;
    std::string_view name;
    UseReport report;
    std::string_view title;
    std::string_view leading_fields;
};

constexpr auto use_reports = std::to_array<UseReportName>({
    {"cluster", "AccountUtilizationByUser", UseReport::ByAccount, "Cluster/Account/User Utilization",
     "Cluster,Account,Login,Proper Name"},
    {"cluster", "Utilization", UseReport::Cluster, "Cluster Utilization", "Cluster"},
    {"cluster", "UserUtilizationByAccount", UseReport::ByUser, "Cluster/User/Account Utilization",
     "Cluster,Login,Proper Name,Account"},
    {"user", "TopUsage", UseReport::TopUsers, "Top Users", "Cluster,Login,Proper Name,Account"},
});

struct TimeUnit {
    std::string_view name;
    std::string_view title;
    double seconds = 0; // zero for only a percentage
    bool with_percent = false;
};

constexpr auto time_units = std::to_array<TimeUnit>({{"Minutes", "Minutes", 60},
                                                     {"Seconds", "Seconds", 1},
                                                     {"Hours", "Hours", 3600},
                                                     {"Percent", "Percentage of Total", 0, true},
                                                     {"SecPer", "Seconds/Percentage of Total", 1, true},
                                                     {"MinPer", "Minutes/Percentage of Total", 60, true},
                                                     {"HourPer", "Hours/Percentage of Total", 3600, true}});

struct UseQuestion {
    const UseReportName* kind = nullptr;
    const TimeUnit* unit = nullptr;
    Instant from;
    Instant to;
    Words tres{"cpu"};
    Words accounts;
    Words users;
    Words format;
    std::size_t top_count = 10;

    [[nodiscard]] std::string amount(double used, double of_all) const {
        auto percent = fmt("{:.2f}%", of_all > 0 ? 100 * used / of_all : 0);
        if (unit->seconds == 0) return percent;
        return fmt("{:.0f}{}", used / unit->seconds, unit->with_percent ? fmt("({})", percent) : "");
    }
};

Result<> take_condition(UseQuestion& question, const std::string& word, Instant now) {
    const auto [key, given] = cut(word, '=');
    const auto value = given.value_or("");
    const bool is_start = abbreviates(key, "start");
    if (given && (is_start || abbreviates(key, "end"))) {
        const auto time = slurm::parse_instant(value, now, slurm::Lean::Past);
        if (!time) return fail(Fault::Verbatim, slurm::invalid_instant(value));
        (is_start ? question.from : question.to) = *time;
    } else if (given && abbreviates(key, "accounts", 2)) {
        question.accounts = split_list(value);
    } else if (given && abbreviates(key, "users")) {
        question.users = split_list(value);
    } else if (given && abbreviates(key, "format")) {
        question.format = split_list(value);
    } else if (const auto count = parse_number<std::size_t>(value); count && abbreviates(key, "topcount", 2)) {
        question.top_count = *count;
    } else if (!abbreviates(key, "tree", 3) || given) { // accounts have no parents
        return fail(Fault::Verbatim, " Unknown condition: " + word);
    }
    return {};
}

Result<UseQuestion> read_use_question(const Arguments& arguments, Instant now) {
    const auto& words = arguments.operands;
    const auto* const kind = std::ranges::find_if(use_reports, [&](const UseReportName& known) {
        return words.size() >= 2 && abbreviates(words[0], known.subject) && abbreviates(words[1], known.name, 2);
    });
    if (kind == use_reports.end())
        return fail(Fault::Usage, fmt("'{}' is not one of the reports that there are", join(words, " ")));
    const auto unit_name = arguments.value("time").value_or("Minutes");
    const auto* const unit =
        std::ranges::find_if(time_units, [&](const TimeUnit& known) { return abbreviates(unit_name, known.name); });
    if (unit == time_units.end()) return fail(Fault::Input, "unknown time format " + unit_name);
    const auto midnight = slurm::parse_instant("today", now, slurm::Lean::Past).value_or(now);
    UseQuestion question{kind, unit, midnight - std::chrono::days(1), midnight};
    for (const auto& word : std::span(words).subspan(2)) TRY(take_condition(question, word, now));
    // A start alone, since midnight, would otherwise leave no time at all.
    if (question.to <= question.from && question.to == midnight) question.to = now;
    if (question.to < question.from) return fail(Fault::Input, "the start is after the end");
    const auto known = split_list(counted_tres);
    if (const auto names = lowercase(arguments.value("tres").value_or("cpu")); names == "all") question.tres = known;
    else question.tres = split_list(names);
    for (const auto& name : question.tres) {
        if (!std::ranges::contains(known, name))
            return fail(Fault::Input, fmt("no TRES is called '{}'; there are {}", name, counted_tres));
    }
    if (question.format.empty())
        question.format =
            split_list(fmt("{},{}{}", kind->leading_fields, arguments.has("tres") ? "TRES Name," : "",
                           kind->report == UseReport::Cluster ? "Allocated,Down,PLND Down,Idle,Planned,Reported"
                           : arguments.has("tres")            ? "Used"
                                                              : "Used,Energy"));
    for (auto& field : question.format) {
        if (field == "Accounts" || same_ignoring_case(field, "TresName"))
            field = field == "Accounts" ? "Account" : "TRES Name";
    }
    return question;
}

// What the cluster's nodes could have given, had they all been there throughout.
double capacity_of(const Cluster& cluster, std::string_view tres, const UseQuestion& question) {
    double amount = 0;
    for (const auto& partition : cluster.partitions) {
        for (const auto& node : partition.nodes) {
            const TresUse has{{"cpu", node.cpus}, {"billing", node.cpus},  {"mem", node.memory.count},
                              {"node", 1},        {"gres/gpu", node.gpus}, {"energy", 0}};
            amount += has.find(tres)->second;
        }
    }
    return amount * in_seconds(question.to - question.from);
}

struct UseRow {
    std::string account;
    std::string user;
    std::map<std::string, TresUse> use;
};

std::vector<UseRow> rows_of(const AccountUse& usage, const UseQuestion& question) {
    const auto report = question.kind->report;
    std::vector<UseRow> rows;
    UseRow all;
    for (const auto& [account, by_user] : usage) {
        if (!passes(question.accounts, account)) continue;
        if (report == UseReport::ByAccount && question.users.empty()) rows.push_back({account, "", by_user});
        for (const auto& [user, use] : by_user) {
            if (!passes(question.users, user)) continue;
            rows.push_back({account, user, {{user, use}}});
            all.use[fmt("{} {}", account, user)] = use;
        }
    }
    if (report == UseReport::Cluster) return {all};
    if (report != UseReport::ByAccount)
        std::ranges::stable_sort(rows, std::greater(),
                                 [&](const UseRow& row) { return total_of(row.use, question.tres[0]); });
    if (report == UseReport::TopUsers) rows.resize(std::min(rows.size(), question.top_count));
    return rows;
}

} // namespace

Result<int> sreport(const Words& words) {
    const auto arguments = TRY(read_arguments(sreport_usage, sreport_options, words));
    if (!arguments) return 0;
    const auto question = TRY(read_use_question(*arguments, os::now()));
    const auto table = TRY(slurm::ReportTable::make(question.format, use_fields, *arguments));
    const auto home = TRY(home_for(*arguments));
    const auto cluster = TRY(protocol::ask(home, protocol::Describe{}));
    const auto usage = TRY(usage_by_account(home, question.from, question.to));
    if (!arguments->has("noheader")) {
        print(fmt("{0:-<80}\n{1} {2} - {3} ({4} secs)\nUsage reported in {5} {6}\n{0:-<80}\n{7}", "",
                  question.kind->title, slurm::instant_text(question.from, ""),
                  slurm::instant_text(question.to - Seconds(1), ""), whole_seconds(question.to - question.from).count(),
                  arguments->has("tres") ? "TRES" : "CPU", question.unit->title, table.header()));
    }
    for (const auto& [account, user, use] : rows_of(usage, question)) {
        for (const auto& tres : question.tres) {
            const auto used = total_of(use, tres);
            const auto capacity = std::max(used, capacity_of(cluster, tres, question));
            const auto amount = [&](double part) { return question.amount(part, capacity); };
            const Environment row{{"Cluster", cluster.name},
                                  {"Account", account},
                                  {"Login", user},
                                  {"TRES Name", tres},
                                  {"Used", amount(used)},
                                  {"Allocated", amount(used)},
                                  {"Idle", amount(capacity - used)},
                                  {"Reported", amount(capacity)},
                                  {"Down", amount(0)},
                                  {"PLND Down", amount(0)},
                                  {"Planned", amount(0)},
                                  {"Energy", question.amount(total_of(use, "energy"), total_of(usage, "energy"))}};
            print(table.line([&](std::size_t field) { return lookup(row, use_fields.at(field).name).value_or(""); }));
        }
    }
    return 0;
}

} // namespace stint::cli
