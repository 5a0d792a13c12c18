#include "cli/slurm/account_usage.hpp"
#include "cli/slurm/shared.hpp"

#include "dialects/slurm/layout.hpp"
#include "dialects/slurm/report_table.hpp"

#include <cmath>

namespace stint::cli {
namespace {

constexpr std::string_view sshare_usage =
    "sshare [OPTIONS]\nLists the CPU seconds that each account has used. They do not bear on priorities.";

constexpr auto sshare_options = std::to_array<Option>({
    {"accounts", 'A', "NAMES", "only these accounts"},
    {"format", 'o', "FIELDS", "as in Account,User,RawUsage"},
    {"helpformat", 'e', "", "list the fields"},
    {"long", 'l', "", "show more"},
    {"noheader", 'n', "", "leave out the titles"},
    {"parsable", 'p', "", "end each field with |"},
    {"parsable2", 'P', "", "separate fields with |"},
    {"partition", 'm', "", "add a column for the partition"},
    {"users", 'u', "USERS", "only these users"},
    {"Users", 'U', "", "only the rows of users"},
    {"all", 'a', "", "every user is listed as it is", Effect::None},
    {"json", 0, "[PARSER]", "use --parsable2", Effect::Refused},
    yaml_option,
});

constexpr auto share_fields = std::to_array<slurm::ReportField>({{"Account", -20},
                                                                 {"Cluster", 10},
                                                                 {"EffectvUsage", 13},
                                                                 {"FairShare", 10},
                                                                 {"GrpTRESMins", 30},
                                                                 {"GrpTRESRaw", 30},
                                                                 {"ID", 6},
                                                                 {"LevelFS", 10},
                                                                 {"NormShares", 11},
                                                                 {"NormUsage", 11},
                                                                 {"Partition", 12},
                                                                 {"RawShares", 10},
                                                                 {"RawUsage", 11},
                                                                 {"TRESRunMins", 30},
                                                                 {"User", 10}});

Words share_format(const Arguments& arguments) {
    if (arguments.has("format")) return arguments.list("format");
    return split_list(fmt("Account,User,{}RawShares,NormShares,RawUsage,{}",
                          arguments.has("partition") ? "Partition," : "",
                          arguments.has("long") ? "NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins"
                                                : "EffectvUsage,FairShare"));
}

std::string tres_minutes(const std::map<std::string, TresUse>& by_user) {
    Words parts;
    for (const auto name : split(counted_tres, ','))
        parts.push_back(fmt("{}={:.0f}", name, total_of(by_user, name) / 60));
    return join(parts, ",");
}

} // namespace

Result<int> sshare(const Words& words) {
    const auto arguments = TRY(read_arguments(sshare_usage, sshare_options, words));
    if (!arguments) return 0;
    if (arguments->has("helpformat")) return list_field_names(share_fields);
    if (!arguments->operands.empty()) return fail(Fault::Input, "Unknown arguments: " + join(arguments->operands, " "));
    const auto table = TRY(slurm::ReportTable::make(share_format(*arguments), share_fields, *arguments));
    const auto home = TRY(home_for(*arguments));
    const auto known = TRY(protocol::ask(home, protocol::ListAccounts{}));
    auto usage = TRY(usage_by_account(home, {}, os::now()));
    for (const auto& account : known.names) usage[account].try_emplace(os::current_user().name);
    const auto all = total_of(usage, "cpu");
    const auto print_row = [&](Environment row, double used, std::size_t peers) {
        const auto fraction = fmt("{:.6f}", all > 0 ? used / all : 0);
        row.insert({{"Cluster", known.cluster},
                    {"RawShares", "1"},
                    {"NormShares", fmt("{:.6f}", 1.0 / static_cast<double>(peers))},
                    {"RawUsage", fmt("{:.0f}", used)},
                    {"NormUsage", fraction},
                    {"EffectvUsage", fraction}});
        print(table.line([&](std::size_t field) { return lookup(row, share_fields.at(field).name).value_or(""); }));
    };
    print(table.header());
    const bool has_accounts = !arguments->has("Users");
    if (has_accounts && !arguments->has("accounts"))
        print_row({{"Account", "root"}, {"RawShares", ""}, {"NormShares", "0.000000"}}, all, 1);
    for (const auto& [account, by_user] : usage) {
        if (!passes(arguments->list("accounts"), account)) continue;
        if (has_accounts)
            print_row({{"Account", ' ' + account}, {"GrpTRESRaw", tres_minutes(by_user)}}, total_of(by_user, "cpu"),
                      usage.size());
        for (const auto& entry : by_user) {
            if (!passes(arguments->list("users"), entry.first)) continue;
            print_row({{"Account", (has_accounts ? "  " : "") + account},
                       {"User", entry.first},
                       {"FairShare", "1.000000"},
                       {"GrpTRESRaw", tres_minutes({entry})}},
                      total_of(std::map<std::string, TresUse>{entry}, "cpu"), by_user.size());
        }
    }
    return 0;
}

} // namespace stint::cli
