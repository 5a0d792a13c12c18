// What amlhpc keeps in a workspace: deploy config, doctor and validate, and container.
#include "controller/payload.hpp"
#include "controller/site_setup.hpp"
#include "dialects/amlhpc/jobs.hpp"
#include "manage/amlhpc/verbs.hpp"
#include "os/files.hpp"
#include "protocol/client.hpp"
#include "software/definition.hpp"

namespace stint::manage::deploy {
namespace {

constexpr std::string_view usual_image = "hmeiland/amlhpc-ubuntu2204";

Result<std::string> hook_file(const std::string& path) { return os::read_text(path, amlhpc::hook_bytes); }

std::string names_of(const std::vector<Compute>& computes, Kind kind) {
    Words names;
    for (const auto& one : computes) {
        if (one.kind == kind) names.push_back(one.name);
    }
    return join(names, ", ");
}

} // namespace

Result<> add_usual_environment(azure::Workspace& workspace) {
    const azure::Environments environments(workspace);
    const std::string name(amlhpc::usual_environment);
    if (!TRY(environments.find_latest(name)).is_null()) return {};
    return environments.put({name, "1"}, {{"image", usual_image}, {"osType", "Linux"}});
}

Result<int> config(const Arguments& arguments) {
    const auto& action = arguments.operands[0];
    if (!std::ranges::contains(Words{"set-prolog", "set-epilog", "clear-prolog", "clear-epilog", "show"}, action))
        return fail(Fault::Usage, fmt("there is no action '{}'", action));
    const bool sets = action.starts_with("set-");
    if (sets != (arguments.operands.size() == 2))
        return fail(Fault::Input, fmt("{} takes {} file", action, sets ? "a" : "no"));
    const auto text = sets ? TRY(hook_file(arguments.operands[1])) : "";
    const auto place = controller::HookPlace::of(protocol::current_shell({}).variables);
    const auto fleet = TRY(Fleet::open(arguments));
    const auto storage = TRY(TRY(fleet.discovered())
                                 ->open_storage(place.datastore, action == "show" ? azure::Workspace::Access::Read
                                                                                  : azure::Workspace::Access::Full));
    if (action == "show")
        say(fmt("site config datastore: {}, prefix: {}\n", place.datastore, join(split_list(place.prefix, "/"), "/")));
    for (const std::string_view kind : {"prolog", "epilog"}) {
        if (action != "show" && !action.ends_with(kind)) continue;
        const auto blob = fmt("{}{}.sh", place.prefix, kind);
        const bool is_there = TRY(storage->has(blob));
        if (sets) {
            TRY(storage->put(blob, text));
            say(fmt("uploaded site {} to azureml://datastores/{}/paths/{}\n", kind, place.datastore, blob));
        } else if (action == "show") {
            say(fmt("\n===== {} =====\n{}\n", kind, is_there ? TRY(storage->get(blob)) : "(none)"));
        } else {
            if (is_there) TRY(storage->remove(blob));
            say(fmt("{} site {} in {}/{}\n", is_there ? "removed" : "no", kind, place.datastore, place.prefix));
        }
    }
    return 0;
}

Result<int> check(const Arguments& arguments) {
    const auto fleet = TRY(Fleet::open(arguments));
    auto& workspace = *TRY(fleet.discovered());
    if (arguments.has("fix")) TRY(add_usual_environment(workspace));
    const bool has_environment =
        !TRY(azure::Environments(workspace).find_latest(std::string(amlhpc::usual_environment))).is_null();
    const bool has_datastore =
        std::ranges::contains(TRY(workspace.datastores()), azure::blob_datastore, &Datastore::name);
    const auto computes = TRY(fleet.list());
    bool is_ready = true;
    const auto line = [&](std::string_view subject, const std::string& found, std::string_view remedy) {
        is_ready = is_ready && !found.empty();
        say(fmt("{} {}: {}\n", found.empty() ? "[FAIL]" : "[ok]  ", subject,
                found.empty() ? fmt("missing; {}", remedy) : found));
    };
    line(fmt("default job environment '{}'", amlhpc::usual_environment), has_environment ? "present" : "",
         "--fix registers it");
    line("at least one AmlCompute partition", names_of(computes, Kind::Cluster), "'deploy partition' makes one");
    line("login ComputeInstance (for srun)", names_of(computes, Kind::Instance),
         "'stint compute create --type instance' makes one");
    line(fmt("default datastore '{}'", azure::blob_datastore), has_datastore ? "present" : "",
         "no job can run without it");
    if (is_ready) say("\nworkspace is amlhpc-ready\n");
    return is_ready ? 0 : 1;
}

Result<int> validate(const Arguments& arguments) {
    TRY(Fleet::open(arguments));
    auto words = cluster_option(arguments);
    words.insert(words.end(), {"--submit", "--timeout=" + arguments.value("timeout").value_or("1800")});
    if (const auto partition = arguments.value("partition")) words.push_back("--partition=" + *partition);
    if (arguments.has("keep")) words.emplace_back("--keep");
    if (TRY(doctor(words)) != 0) return 1;
    if (arguments.has("include-container"))
        TRY(build_containers(arguments, arguments.value("container-path").value_or("environments"), std::nullopt));
    if (arguments.has("include-dask"))
        say("skip  dask        dask-jobqueue starts workers with sbatch, which has been checked\n");
    if (const auto user = arguments.value("invite-user")) {
        Arguments access{arguments.options, {*user}};
        access.options.push_back({.name = "yes"});
        TRY(invite(access));
        TRY(uninvite(access));
    }
    say("workspace validated\n");
    return 0;
}

Result<> build_containers(const Arguments& arguments, const std::string& path, const std::optional<std::string>& only) {
    const auto folder = os::absolute_path(path, TRY(os::current_directory()));
    auto names = only ? Words{*only} : os::list_directory(folder);
    std::erase_if(names, [&](const std::string& name) { return !os::exists(fmt("{}/{}/Dockerfile", folder, name)); });
    std::ranges::sort(names);
    if (names.empty())
        return fail(Fault::Input, fmt("there is no {}/{}/Dockerfile", path, only.value_or("*")),
                    "give the folder with --path");
    const auto fleet = TRY(Fleet::open(arguments));
    auto& workspace = *TRY(fleet.discovered());
    for (const auto& name : names) {
        TRY(software::check_environment_name(name));
        if (arguments.has("verbose")) say(fmt("building environment '{}' from {}/{}\n", name, path, name));
        const auto definition = TRY(software::read_definition("./" + name, folder));
        for (const auto& line : definition.stayed) remark("stint: " + line);
        say(TRY(software::register_definition(workspace, definition, name)).text() + '\n');
    }
    return {};
}

} // namespace stint::manage::deploy
