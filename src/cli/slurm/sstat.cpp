#include "cli/slurm/shared.hpp"
#include "dialects/slurm/account_fields.hpp"
#include "dialects/slurm/layout.hpp"

namespace stint::cli {
namespace {

constexpr std::string_view sstat_usage =
    "sstat [OPTIONS] -j JOB[.STEP],...\nReports what running steps have used so far.";
constexpr auto sstat_options = std::to_array<Option>({
    {"allsteps", 'a', "", "every step of the jobs, the script included"},
    {"format|fields", 'o', "FIELDS", "as in JobID,MaxRSS,AveCPU"},
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "JOBS", "the jobs or steps"},
    {"noconvert", 0, "", "show sizes in bytes"},
    {"noheader", 'n', "", "leave out the titles"},
    {"parsable", 'p', "", "end each field with |"},
    {"parsable2", 'P', "", "separate fields with |"},
    {"pidformat", 'i', "", "list the steps' processes"},
});

constexpr std::string_view sstat_default_format =
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,"
    "MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,"
    "AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,"
    "ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,"
    "MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,"
    "MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,"
    "TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,"
    "TRESUsageInTot,TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,"
    "TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,"
    "TRESUsageOutMinTask,TRESUsageOutTot";

// sstat's fields are those of sacct that a running step has, and Pids, which comes last.
struct Fields {
    std::vector<slurm::ReportField> shown;
    std::vector<std::size_t> account_index;

    Fields() {
        const auto names = split(sstat_default_format, ',');
        const auto& all = slurm::account_fields();
        for (std::size_t index = 0; index < all.size(); ++index) {
            const auto name = all[index].name;
            if (!std::ranges::contains(names, name) && name != "ConsumedEnergyRaw" && name != "EnergySource" &&
                name != "ReqCPUFreq" && name != "NodeList")
                continue;
            shown.push_back(name == "NodeList" ? slurm::ReportField{"Nodelist", 20} : all[index]);
            account_index.push_back(index);
        }
        shown.push_back({"Pids", 20});
    }
};

// A rented node cannot be asked, but sends its figures every minute.
Result<protocol::Measurements> measure(const protocol::Home& home, const Job& job) {
    if (job.spec.backend().is_local) return measure_steps(home, job.id);
    protocol::Measurements latest;
    for (auto& run : TRY(running_steps(home, {{.id = job.id}}))) {
        if (run.job.id == job.id) latest.steps = std::move(run.steps);
    }
    std::ranges::sort(latest.steps, {}, &Step::id);
    latest.pids.resize(latest.steps.size());
    return latest;
}

Result<> report(const protocol::Home& home, const JobRef& ref, const Arguments& arguments, const Fields& fields,
                const slurm::ReportTable& table) {
    protocol::Run run{.job = TRY(running_job(home, ref))};
    run.job.task.reset(); // sstat names a task by its own id
    const auto [steps, pids] = TRY(measure(home, run.job));
    // With no step named, Slurm takes the lowest numbered one. The script is a better answer than none.
    const auto numbered = std::ranges::find_if(steps, [](const Step& step) { return step.id != StepId::Batch; });
    const auto wanted = ref.step.value_or(numbered != steps.end() ? numbered->id : StepId::Batch);
    bool any = false;
    for (std::size_t at = 0; at < steps.size(); ++at) {
        if (steps[at].id != wanted && (ref.step || !arguments.has("allsteps"))) continue;
        any = true;
        Words processes;
        for (const auto pid : pids.at(at)) processes.push_back(std::to_string(pid));
        const slurm::AccountEntry entry{&run, &steps[at], os::now(), {.convert = !arguments.has("noconvert")}};
        print(table.line([&](std::size_t field) {
            return field < fields.account_index.size() ? slurm::account_text(fields.account_index[field], entry)
                                                       : join(processes, ",");
        }));
    }
    return any ? Result<>() : fail(Fault::AlreadyFinished, "no such step is running");
}

} // namespace

Result<int> sstat(const Words& words) {
    const auto arguments = TRY(read_arguments(sstat_usage, sstat_options, words));
    if (!arguments) return 0;
    const Fields fields;
    if (arguments->has("helpformat")) return list_field_names(fields.shown);
    auto format = arguments->list("format");
    if (format.empty()) format = split_list(arguments->has("pidformat") ? "JobID,Nodelist,Pids" : sstat_default_format);
    const auto table = TRY(slurm::ReportTable::make(format, fields.shown, *arguments));
    const auto names = split_list(join(arguments->list("jobs"), ",") + ',' + join(arguments->operands, ","));
    if (names.empty()) return fail(Fault::Input, "You didn't give me any jobs to stat.");
    const auto home = TRY(home_for(*arguments));
    print(table.header());
    for (const auto& name : names) {
        const auto ref = find_job(home, name);
        if (!ref) return fail(Fault::Input, slurm::fatal("Bad job/step specified: " + name));
        const auto reported = report(home, *ref, *arguments, fields, table);
        if (reported) continue;
        const auto fault = reported.error().fault;
        if (fault == Fault::System) return std::unexpected(reported.error());
        print_error(fmt("sstat: error: {} for job {}\n",
                        fault == Fault::UnknownJob ? "couldn't get steps" : "No steps running", to_string(ref->id)));
    }
    return 0;
}

} // namespace stint::cli
