#include "cli/lsf/shared.hpp"

#include "cli/submitting.hpp"
#include "dialects/lsf/attributes.hpp"
#include "dialects/lsf/submission.hpp"

#include <algorithm>

namespace stint::cli {
namespace {

using namespace lsf_shared;

// Each takes what it takes in bsub.
constexpr std::string_view modifiable = "q J Jd P g G W n R M gpu x w b t sp o oo e eo i cwd u B N Ne r";
constexpr auto resetting_options = std::to_array<lsf::Option>({
    {"Wn", "", "no run limit"},
    {"wn", "", "no condition"},
    {"bn", "", "start when it can"},
    {"spn", "", "the usual priority"},
    {"Rn", "", "no requirement"},
    {"Mn", "", "no memory limit"},
    {"gpun", "", "no GPUs"},
    {"nn", "", "one slot"},
    {"xn", "", "share hosts"},
    {"gn", "", "no job group"},
    {"Jdn", "", "no description"},
    {"Bn", "", "no mail at its start"},
    {"Nn", "", "no mail at its end"},
    {"rn", "", "do not run it again if its host fails"},
});

// The options that count only together, as they stand and then as they are to be. They are among a job's attributes.
lsf::Arguments with_standing_options(const lsf::Arguments& given, const JobSpec& spec) {
    lsf::Arguments all;
    const auto keep = [&](std::string_view name, std::string value) {
        if (!value.empty() && !given.has(name) && !given.has(fmt("{}n", name)))
            all.options.push_back({name, std::move(value)});
    };
    for (const auto* name : {"R", "gpu", "nnodes", "B", "N", "Ne", "notify"}) keep(name, lsf::attribute_of(spec, name));
    keep("M", parse_number<std::uint64_t>(lsf::attribute_of(spec, "M"))
                  .transform([](auto bytes) { return fmt("{}KB", bytes / 1024); })
                  .value_or(""));
    keep("n", spec.resources.tasks && !spec.resources.has_default_cpus ? std::to_string(*spec.resources.tasks) : "");
    keep("x", spec.resources.exclusive ? "y" : "");
    std::ranges::copy_if(given.options, std::back_inserter(all.options), [](const lsf::GivenOption& option) {
        return !std::ranges::contains(resetting_options, option.name, &lsf::Option::name) &&
               !(option.name == "J" && option.value.starts_with('%'));
    });
    return all;
}

// One stream may be added to while the other is replaced.
void set_appending(event::Update& update, const lsf::Arguments& given, const JobSpec& spec) {
    const auto adds = [&](std::string_view stream, std::string_view adding, std::string_view replacing) {
        const auto* const option = given.last_of({adding, replacing});
        return option != nullptr ? option->name == adding
                                 : spec.streams.append && lsf::attribute_of(spec, lsf::attribute::replaced) != stream;
    };
    const bool adds_output = adds("output", "o", "oo");
    const bool adds_error = adds("error", "e", "eo");
    const bool has_error_file = update.error || !spec.streams.error.empty();
    update.appends = adds_output || (adds_error && has_error_file);
    update.attributes[lsf::attribute::replaced] = adds_output == adds_error || !has_error_file ? ""
                                                  : adds_output                                ? "error"
                                                                                               : "output";
}

Result<event::Update> modification_of(const lsf::Arguments& given, const Job& job,
                                      const lsf::Circumstances& circumstances) {
    const auto asked = TRY(lsf::make_submission(with_standing_options(given, job.spec), job.spec.name, circumstances));
    const auto& spec = asked.spec;
    const auto has = [&](std::string_view names) {
        return std::ranges::any_of(split(names, ' '),
                                   [&](auto name) { return given.has(name) || given.has(fmt("{}n", name)); });
    };
    if (!asked.tasks.empty()) return lsf::refuse("-J", "An array's indices cannot be changed");
    if (job.spec.dialect != Dialect::Lsf && has("n R M gpu x o oo e eo i g G B N Ne"))
        return fail(Fault::Input, "That can be changed only in a job from bsub");
    event::Update update;
    const auto set = [&](std::string_view names, auto& field, const auto& value) {
        if (has(names)) field.emplace(value);
    };
    const auto name = given.value("J").value_or("");
    if (name.starts_with('%')) update.throttle = parse_number<std::uint32_t>(name.substr(1));
    else set("J", update.name, spec.name);
    if (name.starts_with('%') && (!update.throttle || !job.array))
        return lsf::refuse(name, "Bad job name", "%N limits an array's running elements");
    set("q", update.partition, spec.partition);
    set("Jd", update.comment, spec.comment);
    set("P", update.account, spec.account);
    set("W", update.time_limit, spec.time_limit);
    set("n R M gpu x", update.resources, spec.resources);
    set("R", update.constraint, spec.constraint);
    set("w", update.dependencies, spec.dependencies);
    set("b", update.begin, spec.begin.value_or(circumstances.now));
    set("sp", update.nice, spec.nice);
    set("o oo", update.output, spec.streams.output);
    set("e eo", update.error, spec.streams.error);
    set("i", update.input, spec.streams.input);
    set("cwd", update.work_dir, spec.work_dir);
    set("u", update.mail_user, spec.mail_user);
    set("B N Ne", update.mail_events, spec.mail_events);
    set("r", update.requeue, spec.requeue);
    update.deadline = spec.deadline;
    for (const auto option : split(job.spec.dialect == Dialect::Lsf ? "P g G R M gpu w sp B N Ne" : "", ' ')) {
        if (!option.empty() && has(option)) update.attributes[std::string(option)] = lsf::attribute_of(spec, option);
    }
    if (update.error) update.attributes[lsf::attribute::error_file] = *update.error;
    if (has("o oo e eo")) set_appending(update, given, job.spec);
    return update;
}

Result<> modify(const protocol::Home& home, const lsf::Arguments& arguments, const Words& words) {
    const auto ref = TRY(find_job(home, arguments.operands[0]));
    const auto jobs = TRY(list_jobs(home, {{ref}, true}, std::nullopt));
    if (jobs.empty()) return fail(Fault::UnknownJob, "");
    const auto caller = TRY(describe_caller("bmod", words));
    const auto config = TRY(lsf::load_config(caller.inheritance.environment));
    const auto finder = job_finder(home);
    const auto waiting = std::ranges::find(jobs, State::Pending, &Job::state);
    const auto update = TRY(
        modification_of(arguments, waiting != jobs.end() ? *waiting : jobs[0], {&caller, &config, &finder, os::now()}));
    const auto refusal = TRY(control_jobs(home, {{ref}, Event(update)})).by_job.at(0);
    if (refusal && refusal->fault == Fault::NotPending) return fail(Fault::Input, "Job has already started");
    return refusal ? std::unexpected(*refusal) : Result<>();
}

} // namespace

Result<int> bmod(const Words& words) {
    std::vector options(resetting_options.begin(), resetting_options.end());
    std::ranges::copy_if(
        lsf::submission_options(), std::inserter(options, options.begin()),
        [](const lsf::Option& option) { return std::ranges::contains(split(modifiable, ' '), option.name); });
    const auto arguments = TRY(read_arguments(
        "bmod OPTIONS JOB\nChanges a job. Once it runs, only its name, run limit, priority and records can change.",
        options, words));
    if (!arguments) return 0;
    if (arguments->operands.size() != 1 || arguments->options.empty())
        return fail(Fault::Usage, "it takes what is to change, and one job");
    if (const auto done = modify(TRY(home_for(*arguments)), *arguments, words); !done)
        return fail(Fault::Input, lsf::reason_of(done.error()) + ". Job not modified.", done.error().advice);
    print(fmt("Parameters of job <{}> are being changed\n", arguments->operands[0]));
    return 0;
}

} // namespace stint::cli
