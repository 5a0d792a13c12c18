// stint environment.
#include "manage/fleet.hpp"
#include "manage/table.hpp"
#include "manage/waiting.hpp"
#include "os/files.hpp"
#include "os/thread_pool.hpp"
#include "software/definition.hpp"

namespace stint::manage {
namespace {

constexpr Seconds usual_build_limit = std::chrono::minutes(90);
constexpr std::size_t build_log_bytes = 8000;

Result<int> list_environments(const Arguments& arguments) {
    const auto fleet = TRY(Fleet::open(arguments));
    const azure::Environments environments(*TRY(fleet.discovered()));
    auto names = TRY(environments.names());
    // Microsoft's own are listed with the workspace's.
    std::erase_if(names, [](const std::string& name) { return name.starts_with("AzureML-"); });
    std::ranges::sort(names);
    std::vector<std::vector<Json>> rows(names.size());
    TRY(os::in_parallel(names.size(), [&](std::size_t at) -> Result<> {
        const auto latest = TRY(environments.find_latest(names[at]));
        const auto version = azure::text_at(latest, "name");
        const auto description = azure::text_at(latest, "properties.description");
        const auto built = environments.is_built({names[at], version});
        rows[at] = {names[at], version, built ? Json(*built) : Json(),
                    description.empty() ? azure::text_at(latest, "properties.image") : description};
        return {};
    }));
    say(TRY(format_table(format_of(arguments), {"name", "version", "built", "description"}, rows)));
    return 0;
}

Result<> await_build(const azure::Environments& environments, const std::string& url, const Arguments& arguments) {
    for (Patience patience(arguments, usual_build_limit);;) {
        const auto build = environments.build_at(url);
        if (!build && build.error().fault != Fault::Unreachable) return std::unexpected(build.error());
        if (build && build->status == "Succeeded") return {};
        if (build && build->has_ended())
            return fail(Fault::System,
                        fmt("the build is {}, and its log ends:\n{}", build->status,
                            trim(std::string_view(build->log)
                                     .substr(build->log.size() - std::min(build->log.size(), build_log_bytes)))));
        patience.report(build ? "the build is " + build->status : build.error().what);
        if (!patience.pause())
            return fail(Fault::System, "gave up waiting after " + patience.elapsed(),
                        "Azure goes on building; see 'stint environment list'");
    }
}

Result<int> create_environment(const Arguments& arguments) {
    const auto name = arguments.value("name").value_or("");
    if (arguments.has("name")) TRY(software::check_environment_name(name));
    const auto definition = TRY(software::read_definition(arguments.operands[0], TRY(os::current_directory())));
    for (const auto& line : definition.stayed) remark("stint: " + line);
    if (arguments.has("dry-run")) {
        say(definition.conda_file);
        for (const auto& [file, bytes] : definition.context) say(fmt("{} ({} bytes)\n", file, bytes.size()));
        remark("This was a dry run: nothing has changed.");
        return 0;
    }
    const auto fleet = TRY(Fleet::open(arguments));
    auto& workspace = *TRY(fleet.discovered());
    const auto environment = TRY(software::register_definition(workspace, definition, name));
    say(environment.text() + '\n');
    const azure::Environments environments(workspace);
    if (environments.is_built(environment).value_or(false)) return 0;
    const auto url = environments.start_build(environment);
    if (!url)
        return fail(Fault::System, "it is registered, but its build cannot be started: " + url.error().what,
                    "Azure builds it for the first job that uses it");
    if (!arguments.has("no-wait")) TRY(await_build(environments, *url, arguments));
    return 0;
}

} // namespace

Result<int> environment_command(const Words& words) {
    const std::vector<Verb> verbs{
        {"list",
         "",
         "Lists the workspace's environments, each at its latest version.",
         list_environments,
         0,
         0,
         {format_option}},
        {"create",
         "FILE|FOLDER|mpi-infiniband",
         "Has Azure build an image, ahead of the first job, and prints its NAME:VERSION.\n"
         "It takes an environment.yml, a requirements.txt or a folder with a Dockerfile. Repeating it is harmless.",
         create_environment,
         1,
         1,
         {{"name", 0, "NAME", "by default one that is made from the content"},
          {"dry-run", 'n', "", "show what would be sent, and change nothing"},
          no_wait_option,
          {"timeout", 0, "TIME", "stop waiting after this long; 90m by default"}}},
    };
    return run_verb("environment", verbs, words);
}

} // namespace stint::manage
