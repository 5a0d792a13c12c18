#include "manage/schedule/verbs.hpp"

namespace stint::manage {

Result<int> schedule_command(const Words& words) {
    constexpr auto any = std::numeric_limits<std::size_t>::max();
    constexpr Option all{"all", 'a', "", "every instance of the workspace"};
    constexpr Option parameters{"parameters", 'p', "FILE", "the parameter file that goes with a template"};
    constexpr Option timeout{"timeout", 0, "TIME", "how long Azure may take to show the change; 15s by default"};
    const auto changing = [&](std::vector<Option> options) {
        options.insert(options.end(), {all, dry_run_option, timeout});
        return options;
    };
    const auto selecting = changing({{"start", 0, "", "only those that start it"},
                                     {"stop", 0, "", "only those that stop it"},
                                     {"id", 0, "ID", "only this one; the beginning of its id is enough"}});
    const std::vector<Verb> verbs{
        {"list", "[INSTANCE...]", "Lists schedules and idle shutdown.", list_schedules, 0, any, {all, format_option}},
        {"add", "INSTANCE...", "Adds schedules.\nEach replaces those of its action that fire on no other days.",
         add_schedules, 0, any,
         changing({start_option,
                   stop_option,
                   zone_option,
                   {"from", 0, "TIME", "begin then, not now: 2030-03-31T20:00"},
                   {"keep", 0, "", "replace none"},
                   {"replace", 0, "", "replace all of the same action"}})},
        {"remove", "INSTANCE... [WHEN]", "Removes schedules: all, or those chosen.", remove_schedules, 0, any,
         selecting},
        {"enable", "INSTANCE... [WHEN]", "Enables them.", enable_schedules, 0, any, selecting},
        {"disable", "INSTANCE... [WHEN]", "Disables them, and keeps them.", disable_schedules, 0, any, selecting},
        {"skip", "INSTANCE...", "Drops the next stop, and no other.", skip_stop, 0, any,
         changing({{"undo", 0, "", "bring back the last stop that was skipped"}})},
        {"idle", "INSTANCE... TIME|off", "Stops an instance once it has been idle this long, from 15m to 3d.",
         set_idle_shutdown, 1, any, changing({})},
        {"next",
         "[INSTANCE]",
         "Shows the coming actions of an instance, or offline those of an expression or a file.",
         list_next_actions,
         0,
         1,
         {{"cron", 0, "EXPR", "of this expression, taken as a stop"},
          start_option,
          stop_option,
          zone_option,
          {"file", 'f', "FILE", "of this template or parameter file"},
          parameters,
          {"from", 0, "TIME", "after this time: by the schedule's clocks, unless it ends in Z or an offset"},
          {"count", 'c', "N", "how many; 10 by default"},
          format_option}},
        {"import", "INSTANCE... FILE", "Gives instances the schedules of an ARM template or parameter file.",
         import_schedules, 0, any,
         changing({{"file", 'f', "FILE", "the file; - is standard input"},
                   parameters,
                   {"keep", 0, "", "add to the schedules that are there, and do not replace them"}})},
        {"export",
         "INSTANCE",
         "Prints an instance's schedules as a block of ARM parameters.",
         export_schedules,
         1,
         1,
         {{"parameter-file", 0, "", "as a whole parameter file"},
          {"template", 0, "", "as a template that deploys such an instance"}}},
        {"audit",
         "",
         "Finds machines that cost money unattended.\nExits with 1 if any is left, and 2 if it cannot tell.",
         audit_workspace,
         0,
         0,
         {{"fix", 0, "", "apply the policy, which is printed first"},
          {"idle", 0, "TIME", "the policy's idle shutdown; 1h unless there is --stop"},
          {"stop", 0, "WHEN", "the policy's stop schedule"},
          zone_option,
          {"all", 'a', "", ""},
          dry_run_option,
          {"timeout", 0, "TIME", "how long to wait for each fix"},
          format_option}},
    };
    return run_verb("schedule", verbs, words);
}

} // namespace stint::manage
