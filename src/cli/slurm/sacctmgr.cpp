// Enough of sacctmgr for the tools that check an account before they submit. Any account may be used,
// and those listed are the configured ones and the ones that jobs have named.
#include "cli/slurm/shared.hpp"
#include "dialects/slurm/report_table.hpp"

namespace stint::cli {
namespace {

constexpr std::string_view sacctmgr_usage =
    "sacctmgr [OPTIONS] list|show user|account|association|cluster|qos [NAME] [KEY=VALUE...] [format=FIELDS]\n"
    "Lists accounts. They are only recorded, so there is nothing to add or change.";
constexpr auto sacctmgr_options = std::to_array<Option>({
    {"associations", 's', "", "a row for each of a user's accounts"},
    {"noheader", 'n', "", "leave out the titles"},
    {"parsable", 'p', "", "end each field with |"},
    {"parsable2", 'P', "", "separate fields with |"},
    {"immediate", 'i', "", "it changes nothing, so it asks nothing", Effect::None},
    {"quiet", 'Q', "", "it has no warnings", Effect::None},
    {"readonly", 'r', "", "it changes nothing", Effect::None},
    {"json", 0, "[PARSER]", "use --parsable2", Effect::Refused},
    yaml_option,
});

constexpr auto fields = std::to_array<slurm::ReportField>(
    {{"Account", 10},
     {"Admin", 9},
     {"Cluster", 10},
     {"Def Acct", 10},
     {"Def QOS", 9},
     {"Descr", 20},
     {"Flags", 20},
     {"GrpJobs", 7},
     {"GrpSubmit", 9},
     {"GrpTRES", 13},
     {"GrpTRESMins", 13},
     {"GrpWall", 11},
     {"MaxCPUs", 8},
     {"MaxJobs", 7},
     {"MaxJobsPU", 9},
     {"MaxNodes", 8},
     {"MaxSubmit", 9},
     {"MaxSubmitPU", 11},
     {"MaxTRES", 13},
     {"MaxTRESPU", 13},
     {"MaxWall", 11},
     {"Name", 10},
     {"Org", 20},
     {"Partition", 10},
     {"Priority", 10},
     {"QOS", 20},
     {"Share", 9},
     {"User", 10},
     // No limit of these is ever set. They come last so that they change no abbreviation.
     {"AdminComment", 12},
     {"Classification", 14},
     {"ControlHost", 11},
     {"ControlPort", 11},
     {"Coordinators", 12},
     {"Comment", 9},
     {"DefaultWCKey", 12},
     {"Federation", 10},
     {"GraceTime", 9},
     {"GrpCPUs", 9},
     {"GrpCPUMins", 10},
     {"GrpJobsAccrue", 13},
     {"GrpMemory", 9},
     {"GrpNodes", 9},
     {"GrpTRESRunMins", 14},
     {"ID", 9},
     {"LFT", 9},
     {"LimitFactor", 11},
     {"Lineage", 9},
     {"MaxCPUMins", 10},
     {"MaxCPUsPU", 9},
     {"MaxJobsAccrue", 13},
     {"MaxJobsAccruePA", 15},
     {"MaxJobsAccruePU", 15},
     {"MaxJobsPA", 9},
     {"MaxNodesPU", 10},
     {"MaxSubmitPA", 11},
     {"MaxTRESMins", 11},
     {"MaxTRESPA", 9},
     {"MaxTRESPerNode", 14},
     {"MaxTRESRunMinsPA", 16},
     {"MaxTRESRunMinsPU", 16},
     {"MinCPUs", 9},
     {"MinPrioThres", 12},
     {"MinTRES", 9},
     {"NodeCount", 9},
     {"NodeNames", 9},
     {"ParentID", 9},
     {"ParentName", 10},
     {"PluginIDSelect", 14},
     {"Preempt", 9},
     {"PreemptExemptTime", 17},
     {"PreemptMode", 11},
     {"QOS_RAW", 9},
     {"RGT", 9},
     {"RPC", 9},
     {"TRES", 9},
     {"UsageFactor", 11},
     {"UsageThres", 10},
     {"WCKeys", 9}});

// The longer names that sacctmgr also takes.
constexpr auto synonyms =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"DefaultAccount", "Def Acct"},
                                                                  {"DefaultQOS", "Def QOS"},
                                                                  {"Description", "Descr"},
                                                                  {"Organization", "Org"},
                                                                  {"AdminLevel", "Admin"},
                                                                  {"Fairshare", "Share"},
                                                                  {"MaxSubmitJobs", "MaxSubmit"},
                                                                  {"MaxWallDurationPerJob", "MaxWall"},
                                                                  {"Accounts", "Account"},
                                                                  {"Users", "User"},
                                                                  {"Clusters", "Cluster"},
                                                                  {"Names", "Name"},
                                                                  {"MaxSubmitJobsPerUser", "MaxSubmitPU"},
                                                                  {"MaxSubmitJobsPU", "MaxSubmitPU"},
                                                                  {"MaxSubmitJobsPerAccount", "MaxSubmitPA"},
                                                                  {"MaxSubmitJobsPA", "MaxSubmitPA"},
                                                                  {"MaxJobsPerUser", "MaxJobsPU"},
                                                                  {"MaxJobsPerAccount", "MaxJobsPA"},
                                                                  {"MaxTRESPerUser", "MaxTRESPU"},
                                                                  {"MaxTRESPerAccount", "MaxTRESPA"},
                                                                  {"MaxTRESPerJob", "MaxTRES"},
                                                                  {"MaxTRESMinsPerJob", "MaxTRESMins"},
                                                                  {"MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPA"},
                                                                  {"MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU"},
                                                                  {"MaxJobsAccruePerAccount", "MaxJobsAccruePA"},
                                                                  {"MaxJobsAccruePerUser", "MaxJobsAccruePU"},
                                                                  {"MaxCPUsPerJob", "MaxCPUs"},
                                                                  {"MaxCPUsPerUser", "MaxCPUsPU"},
                                                                  {"MaxCPUMinsPerJob", "MaxCPUMins"},
                                                                  {"MaxNodesPerJob", "MaxNodes"},
                                                                  {"MaxNodesPerUser", "MaxNodesPU"},
                                                                  {"GrpSubmitJobs", "GrpSubmit"},
                                                                  {"MinCPUsPerJob", "MinCPUs"},
                                                                  {"MinTRESPerJob", "MinTRES"},
                                                                  {"MinPrioThreshold", "MinPrioThres"},
                                                                  {"UsageThreshold", "UsageThres"},
                                                                  {"QosLevel", "QOS"},
                                                                  {"QosRaw", "QOS_RAW"},
                                                                  {"Shares", "Share"},
                                                                  {"Partitions", "Partition"},
                                                                  {"ClusterNodes", "NodeNames"}});

std::string field_name(std::string_view given) {
    const auto [name, size] = cut(given, '%');
    const auto* const field =
        std::ranges::find_if(fields, [&](const auto& known) { return same_ignoring_case(name, known.name); });
    if (field != fields.end()) return fmt("{}{}", field->name, size ? fmt("%{}", *size) : "");
    const auto* const synonym =
        std::ranges::find_if(synonyms, [&](const auto& known) { return abbreviates(name, known.first, 4); });
    return fmt("{}{}", synonym != synonyms.end() ? synonym->second : name, size ? fmt("%{}", *size) : "");
}

struct Entity {
    std::string_view name;
    std::size_t shortest;
    std::string_view key; // the field that a bare name selects by
    std::string_view format;
    bool row_per_account;
};

constexpr auto entities = std::to_array<Entity>({
    {"accounts", 2, "Account", "Account,Descr,Org", true},
    {"associations", 2, "Account",
     "Cluster,Account,User,Partition,Share,Priority,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,Def QOS", true},
    {"clusters", 1, "Cluster", "Cluster,Share,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,Def QOS", false},
    {"qos", 1, "QOS", "Name,Priority,MaxTRES,MaxWall", false},
    {"users", 1, "User", "User,Def Acct,Admin", false},
});

// No account has a parent, a coordinator or a limit, and none is ever deleted.
constexpr std::string_view idle_words =
    "where tree withdeleted withcoordinators withcoord withsubaccounts wolimits wopinfo woplimits wopi wopl";

struct Question {
    Words format;
    std::vector<std::pair<std::string, Words>> conditions;
    bool with_associations = false;
};

Question read_question(const Entity& entity, std::span<const std::string> words) {
    Question question;
    for (const auto& word : words) {
        const auto [key, value] = cut(word, '=');
        if (!value && abbreviates(key, "withassociations", 5)) {
            question.with_associations = true;
        } else if (value && abbreviates(key, "format")) {
            std::ranges::transform(split_list(*value), std::back_inserter(question.format), field_name);
        } else if (value || !std::ranges::contains(split(idle_words, ' '), lowercase(key))) {
            question.conditions.emplace_back(!value || field_name(key) == "Name" ? std::string(entity.key)
                                                                                 : field_name(key),
                                             split_list(value.value_or(key)));
        }
    }
    return question;
}

} // namespace

Result<int> sacctmgr(const Words& words) {
    const auto arguments = TRY(read_arguments(sacctmgr_usage, sacctmgr_options, words));
    if (!arguments) return 0;
    const auto& operands = arguments->operands;
    if (operands.empty()) return fail(Fault::Usage, "no command given");
    if (!abbreviates(operands[0], "list", 3) && !abbreviates(operands[0], "show", 3)) {
        return fail(Fault::Verbatim, "invalid keyword: " + operands[0],
                    "only list and show are needed here: any account may be used");
    }
    const auto* const entity = std::ranges::find_if(entities, [&](const Entity& known) {
        return operands.size() > 1 && abbreviates(operands[1], known.name, known.shortest);
    });
    if (entity == entities.end()) return fail(Fault::Verbatim, "No valid entity in list command");
    auto question = read_question(*entity, std::span(operands).subspan(2));
    const bool by_account = entity->row_per_account || question.with_associations || arguments->has("associations");
    if (question.format.empty()) {
        question.format =
            split_list(fmt("{}{}", entity->format,
                           by_account && !entity->row_per_account ? ",Cluster,Account,Partition,Share,QOS" : ""));
    }
    const auto table = TRY(slurm::ReportTable::make(question.format, fields, *arguments));
    auto [accounts, own_cluster, clusters] = TRY(protocol::ask(TRY(home_for(*arguments)), protocol::ListAccounts{}));
    if (entity->name != "clusters") clusters.assign(by_account ? accounts.size() : 1, own_cluster);
    print(table.header());
    for (std::size_t at = 0; at < clusters.size(); ++at) {
        const auto& account = accounts[entity->name == "clusters" ? 0 : at];
        const Environment row{{"Account", account},
                              {"Admin", "None"},
                              {"Cluster", clusters[at]},
                              {"Def Acct", accounts[0]},
                              {"Descr", account},
                              {"Name", entity->name == "qos" ? "normal" : ""},
                              {"Org", account},
                              {"Priority", entity->name == "qos" ? "0" : ""},
                              {"QOS", "normal"},
                              {"Share", "1"},
                              {"User", os::current_user().name}};
        const auto holds = [&](const auto& condition) {
            return passes(condition.second, lookup(row, condition.first).value_or(""));
        };
        if (std::ranges::all_of(question.conditions, holds))
            print(table.line([&](std::size_t field) { return lookup(row, fields.at(field).name).value_or(""); }));
    }
    return 0;
}

} // namespace stint::cli
