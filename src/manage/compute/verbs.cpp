#include "manage/compute/verbs.hpp"

#include "manage/waiting.hpp"

namespace stint::manage {

Result<int> compute_command(const Words& words) {
    const auto waiting = [](std::vector<Option> options) {
        options.insert(options.end(), {no_wait_option, timeout_option});
        return options;
    };
    const auto settings = waiting({
        {"size|vm-size", 's', "SIZE", "the VM size, such as Standard_F16s_v2"},
        {"min-nodes", 0, "N", "the nodes that a cluster keeps even when idle; 0 at first"},
        {"max-nodes", 0, "N", "the most that it grows to; 1 at first"},
        {"nodes", 'N', "MIN-MAX", "both at once; one number is the most"},
        {"idle|idle-time", 0, "TIME", "how long an idle node is kept, or an idle instance left on: 2m, 1h, off"},
        {"spot", 0, "", "use a cluster's cheaper nodes, which Azure may take back"},
        {"subnet", 0, "ID|VNET/SUBNET", "the network that it joins"},
        start_option,
        stop_option,
        zone_option,
        dry_run_option,
    });
    auto creation = settings;
    creation.insert(creation.begin(), {"type", 't', "cluster|instance", "a cluster, unless it has --start or --stop"});
    const Option force{"force", 'f', "", "even if it has unfinished jobs"};
    const std::vector<Verb> verbs{
        {"list", "", "Lists the computes, with state, nodes and hourly price.", list_computes, 0, 0, {format_option}},
        {"show", "NAME", "Shows one as it is now.", show_compute, 1, 1, {format_option}},
        {"create", "NAME", "Makes a cluster or an instance. It never replaces one.", create_compute, 1, 1, creation},
        {"update", "NAME", "Changes a cluster's nodes and idle time, or an instance's schedules and idle time.",
         update_compute, 1, 1, settings},
        {"delete", "NAME", "Deletes a cluster or an instance, after asking.", delete_compute, 1, 1,
         waiting({{"yes", 'y', "", "do not ask"}, force})},
        {"start", "NAME", "Starts an instance.", start_instance, 1, 1, waiting({})},
        {"stop", "NAME", "Stops an instance, unless it has jobs.", stop_instance, 1, 1,
         waiting({force, {"when-idle", 0, "", "first wait for its jobs: without limit, or until --timeout"}})},
        {"restart", "NAME", "Restarts an instance, unless it has jobs.", restart_instance, 1, 1, waiting({force})},
        {"attach", "NAME", "Attaches an Azure Batch account. Repeating it is harmless.", attach_account, 0, 1,
         waiting({{"resource-id", 0, "ID", "the account's id"},
                  {"resource-group", 'g', "NAME", "or its group, in the workspace's subscription"},
                  {"account-name", 0, "NAME", "and its name"},
                  {"from", 0, "FILE", "or what 'show --format json' printed; then NAME is optional"}})},
        {"detach", "NAME", "Detaches it, and leaves the account alone.", detach_account, 1, 1, waiting({})},
    };
    return run_verb("compute", verbs, words);
}

} // namespace stint::manage
