// stint schedule import, and export.
#include "manage/schedule/files.hpp"

#include "compute/templates.hpp"
#include "manage/plan_changes.hpp"
#include "manage/schedule/verbs.hpp"
#include "manage/table.hpp"

#include <algorithm>

namespace stint::manage {
namespace {

// The file may come first or last: no instance has a dot or a slash in its name.
Result<std::string> take_file(Words& operands) {
    auto file = std::ranges::find_if(
        operands, [](const auto& word) { return word == "-" || word.find_first_of("./") != word.npos; });
    if (operands.empty()) return fail(Fault::Usage, "name the file");
    if (file == operands.end()) --file;
    auto path = *file;
    operands.erase(file);
    return path;
}

Result<Plan> imported(const Plan& held, const Plan& read, bool keep) {
    auto plan =
        TRY(with_schedules(held, read.schedules, keep ? compute::Replace::None : compute::Replace::All, present()));
    if (!keep) {
        plan.unreadable.clear();
        std::erase_if(plan.schedules, [&](const compute::Schedule& schedule) {
            return !std::ranges::contains(read.schedules, schedule.action, &compute::Schedule::action);
        });
    }
    if (read.idle) plan.idle = read.idle;
    return plan;
}

} // namespace

Result<ScheduleFile> ScheduleFile::read(const std::string& path, const Arguments& arguments) {
    ScheduleFile file;
    file.path_ = path;
    file.document_ = TRY(read_json_file(path));
    if (const auto parameters = arguments.value("parameters")) file.parameters_ = TRY(read_json_file(*parameters));
    return file;
}

Result<Plan> ScheduleFile::plan_for(const std::string& instance, compute::Moment now) const {
    return about(path_, compute::import_plan(document_, parameters_, instance, now));
}

Result<int> import_schedules(const Arguments& arguments) {
    auto names = arguments.operands;
    const auto named = arguments.value("file");
    const auto file = TRY(ScheduleFile::read(named ? *named : TRY(take_file(names)), arguments));
    for (const auto& name : names) TRY(file.plan_for(name, present()));
    return change_plans(arguments, names, [&](const Compute& instance) -> Result<Plan> {
        return imported(instance.plan, TRY(file.plan_for(instance.name, present())), arguments.has("keep"));
    });
}

Result<int> export_schedules(const Arguments& arguments) {
    if (arguments.has("template") && arguments.has("parameter-file"))
        return fail(Fault::Usage, "give --template or --parameter-file, not both");
    auto fleet = TRY(Fleet::open(arguments));
    auto instance = TRY(fleet.instance(arguments.operands[0]));
    if (arguments.has("template")) fleet.look_up_price(instance); // for the spelling of its size
    say_json(arguments.has("template")         ? deployment_template(instance, fleet.address().workspace)
             : arguments.has("parameter-file") ? parameter_file(instance.plan)
                                               : parameter_block(instance.plan));
    return 0;
}

} // namespace stint::manage
