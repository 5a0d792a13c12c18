// bparams, lsadmin and lsid, which tools ask how LSF is set up.
#include "cli/lsf/shared.hpp"

#include "core/limits.hpp"
#include "dialects/lsf/config.hpp"

#include <algorithm>

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr lsf::Option cluster_option{"clusters", "NAME", "the cluster to ask"};

std::string yes_or_no(bool is) { return is ? "Y" : "N"; }

std::string default_queue_of(const Cluster& cluster, const lsf::Config& config) {
    const auto usual = std::ranges::find_if(cluster.partitions, &Partition::is_default);
    return !config.default_queue.empty() || usual == cluster.partitions.end() ? config.default_queue : usual->name;
}

} // namespace

Result<int> bparams(const Words& words) {
    static constexpr auto options =
        std::to_array<lsf::Option>({{"a", "", "every parameter"}, {"l", "", "the same"}, cluster_option});
    const auto arguments =
        TRY(read_arguments("bparams [-a | -l]\nShows the parameters that bear on jobs.", options, words));
    if (!arguments) return 0;
    if (!arguments->operands.empty()) return fail(Fault::Usage, "it takes only options");
    const auto config = TRY(lsf::load_config(os::current_environment()));
    const auto cluster = TRY(protocol::ask(TRY(home_for(*arguments)), protocol::Describe{}));
    if (arguments->last_of({"a", "l"}) == nullptr) {
        print(fmt("Default Queues:  {}\n", default_queue_of(cluster, config)));
        return 0;
    }
    print(fmt("lsb.params configuration at {}\n", os::local_time_text(os::now(), "%a %b %e %T %Y")));
    const Environment parameters{
        {"ABS_RUNLIMIT", "Y"},
        {"CLEAN_PERIOD", std::to_string(Seconds(clean_period).count())},
        {"DEFAULT_PROJECT", config.default_project.empty() ? "default" : config.default_project},
        {"DEFAULT_QUEUE", default_queue_of(cluster, config)},
        {"JOB_TERMINATE_INTERVAL", std::to_string(cluster.kill_wait.count() / 2)},
        {"MAX_JOB_ARRAY_SIZE", std::to_string(limits::array_size - 1)},
        {"MAX_USER_PRIORITY", "100"},
        {"RESOURCE_RESERVE_PER_TASK", yes_or_no(config.reserves_per_slot)}};
    for (const auto& [name, value] : parameters) print(fmt("\t{} = {}\n", name, value));
    return 0;
}

Result<int> lsadmin(const Words& words) {
    const auto arguments =
        TRY(read_arguments("lsadmin showconf lim [HOST]\nShows the settings that are in force.", {}, words));
    if (!arguments) return 0;
    const auto& operands = arguments->operands;
    if (operands.size() < 2 || operands[0] != "showconf" || operands[1] != "lim")
        return lsf::refuse(join(operands, " "), "Not supported: there is only 'showconf lim'");
    const auto config = TRY(lsf::load_config(os::current_environment()));
    print(fmt("LIM configuration for host <{}> at {}\n", os::host_name(),
              os::local_time_text(os::now(), "%a %b %e %T %Y")));
    print(fmt("\tLSB_BJOBS_CONSISTENT_EXIT_CODE = {}\n\tLSB_BSUB_PARSE_SCRIPT = {}\n",
              yes_or_no(config.fails_on_no_job), yes_or_no(config.parses_scripts)));
    // With none, limits are in KB and requirements in MB, which tools know.
    if (config.unit)
        print(fmt(
            "\tLSF_UNIT_FOR_LIMITS = {}B\n",
            std::string_view("KMGTPE").at(static_cast<std::size_t>(std::countr_zero(config.unit->count) / 10) - 1)));
    return 0;
}

Result<int> lsid(const Words& words) {
    const auto arguments = TRY(read_arguments("lsid\nNames the cluster.", std::array{cluster_option}, words));
    if (!arguments) return 0;
    const auto known = TRY(protocol::ask(TRY(home_for(*arguments)), protocol::ListAccounts{}));
    // Tools read the release from the words before the comma.
    print(fmt(
        "IBM Spectrum LSF Standard 10.1.0.14, as stint {} follows it\n\nMy cluster name is {}\nMy master name is {}\n",
        protocol::version, known.cluster, os::host_name()));
    return 0;
}

} // namespace stint::cli
