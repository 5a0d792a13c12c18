#include "manage/compute/verbs.hpp"

#include "manage/waiting.hpp"

namespace stint::manage {

namespace {

// Even one that fails may have changed something.
template <Result<int> (*Run)(const Arguments&)> Result<int> changing(const Arguments& arguments) {
    auto status = Run(arguments);
    if (!arguments.has("dry-run")) note_computes_changed();
    return status;
}

} // namespace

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
    creation.insert(creation.end(),
                    {{"multi-node", 0, "", "a pool for jobs on several nodes, which runs one job on each"},
                     {"containers", 0, "", "a pool whose jobs all run in containers"}});
    const Option force{"force", 'f', "", "even if it has unfinished jobs"};
    const std::vector<Verb> verbs{
        {"list", "", "Lists the computes, with state, nodes and hourly price.", list_computes, 0, 0, {format_option}},
        {"show", "NAME", "Shows one as it is now.", show_compute, 1, 1, {format_option}},
        {"sizes",
         "[PART-OF-NAME...]",
         "Lists the VM sizes, cheapest first, with the quota that is left.",
         list_sizes,
         0,
         std::numeric_limits<std::size_t>::max(),
         {{"cpus", 'c', "N", "at least so many"},
          {"memory", 0, "GIB", "at least so much"},
          {"gpus", 'G', "N", "at least so many; 0 for none"},
          {"max-price", 0, "DOLLARS", "for an hour"},
          {"infiniband", 0, "", "only those that have it"},
          {"available", 0, "", "only those that the quota has room for"},
          {"spot", 0, "", "the prices and quota of spot nodes"},
          {"location", 'l', "REGION", "another region; then no cluster is needed"},
          {"subscription", 's', "ID", "with that, by default SUBSCRIPTION or the only one"},
          format_option}},
        {"create", "NAME", "Makes a cluster, an instance or a Batch pool. It never replaces one.",
         changing<create_compute>, 1, 1, creation},
        {"update", "NAME",
         "Changes a cluster's or a pool's nodes and idle time, or an instance's schedules and idle time.",
         changing<update_compute>, 1, 1, settings},
        {"delete", "NAME", "Deletes a cluster, an instance or a pool, after asking.", changing<delete_compute>, 1, 1,
         waiting({{"yes", 'y', "", "do not ask"}, force})},
        {"start", "NAME", "Starts an instance.", changing<start_instance>, 1, 1, waiting({})},
        {"stop", "NAME", "Stops an instance, unless it has jobs.", changing<stop_instance>, 1, 1,
         waiting({force, {"when-idle", 0, "", "first wait for its jobs: without limit, or until --timeout"}})},
        {"restart", "NAME", "Restarts an instance, unless it has jobs.", changing<restart_instance>, 1, 1,
         waiting({force})},
        {"attach", "NAME", "Attaches an Azure Batch account. Repeating it is harmless.", changing<attach_account>, 0, 1,
         waiting({{"resource-id", 0, "ID", "the account's id"},
                  {"resource-group", 'g', "NAME", "or its group, in the workspace's subscription"},
                  {"account-name", 0, "NAME", "and its name"},
                  {"from", 0, "FILE", "or what 'show --format json' printed; then NAME is optional"}})},
        {"detach", "NAME", "Detaches it, and leaves the account alone.", changing<detach_account>, 1, 1, waiting({})},
    };
    return run_verb("compute", verbs, words);
}

} // namespace stint::manage
