#include "manage/amlhpc/verbs.hpp"

#include "os/capture.hpp"
#include "os/files.hpp"

namespace stint::manage {
namespace {

// amlhpc's own statuses.
Result<int> with_amlhpcs_status(Result<int> status) {
    if (!status) status.error().status = status.error().fault == Fault::Usage ? 2 : 255;
    return status;
}

Verb validate_verb() {
    return {"validate",
            "",
            "Runs 'stint doctor --submit'.",
            deploy::validate,
            0,
            0,
            {{"partition", 'p', "NAME", "where to run its jobs"},
             {"timeout", 0, "SECONDS", "how long to wait for each; 1800 by default"},
             {"keep", 0, "", "leave its jobs and their folder"},
             {"include-container", 0, "", "also register the containers"},
             {"container-path", 0, "DIR", "where those are; environments by default"},
             {"include-dask", 0, "", "is skipped, as in amlhpc"},
             {"invite-user", 0, "USER", "also invite and uninvite this user"},
             {"verbose", 'v', "", "has no effect: every check is printed"}}};
}

} // namespace

Result<std::string> deploy::required(const Arguments& arguments, std::string_view name) {
    auto value = arguments.value(name).value_or("");
    if (value.empty()) return fail(Fault::Usage, fmt("--{} is required", name));
    return value;
}

Words deploy::cluster_option(const Arguments& arguments) {
    const auto named = arguments.value("clusters");
    return named ? Words{"--clusters=" + *named} : Words{};
}

Result<std::string> deploy::run_az(const Words& words) {
    Words line{"az"};
    std::ranges::copy(words, std::back_inserter(line));
    Words quoted;
    std::ranges::transform(line, std::back_inserter(quoted), [](const auto& word) { return shell_quote(word); });
    const auto advice = "someone who may can run: " + join(quoted, " ");
    const auto program = os::find_program("az", os::variable("PATH").value_or(""), "/");
    if (!program) return fail(Fault::System, "this needs the Azure CLI, az", advice);
    auto said = TRY(os::capture({.program = *program, .arguments = line, .inheritance = os::current_inheritance()},
                                std::chrono::hours(1)));
    if (said.exit && said.exit->ok()) return std::move(said.output);
    return fail(Fault::System, "az failed: " + azure::safe_tail(said.errors), advice);
}

Result<int> deploy_command(const Words& words) {
    const Option name{"name", 'n', "NAME", "the profile's name"};
    const Option no_current{"no-current", 0, "", "do not make it the current profile"};
    const Option then_check{"check", 0, "", "then run 'deploy doctor'"};
    const std::vector<Option> access{{"role", 0, "ROLE", "AzureML Data Scientist by default"},
                                     {"yes", 'y', "", "do not ask"}};
    const std::vector<Verb> verbs{
        {"init",
         "",
         "Makes a workspace with the cluster f4s, a login instance and amlhpc's environment.",
         deploy::init,
         0,
         0,
         {{"resource-group", 'g', "NAME", "made if need be"},
          {"location", 'l', "REGION", "westus by default"},
          {"name", 'n', "NAME", "of the profile; amlhpc by default"},
          {"template", 't', "FILE", "a Bicep template to deploy instead, with az"},
          {"enable-login-ssh", 0, "", "open the login instance to ssh"},
          {"login-ssh-key", 0, "KEY|FILE", "the public key for that"},
          {"what-if", 0, "", "show the plan, and change nothing"}}},
        {"partition",
         "",
         "Makes a compute cluster.",
         deploy::partition,
         0,
         0,
         {{"name", 'n', "NAME", "its name"},
          {"size", 's', "SIZE", "Standard_F2s_v2 by default"},
          {"min-nodes", 0, "N", "0 by default"},
          {"max-nodes", 0, "N", "4 by default"},
          {"idle-time", 0, "SECONDS", "120 by default"},
          {"priority", 0, "Dedicated|LowPriority", "Dedicated by default"}}},
        {"config", "set-prolog FILE | set-epilog FILE | clear-prolog | clear-epilog | show",
         "Keeps the workspace's prolog and epilog.", deploy::config, 1, 2},
        {"doctor",
         "",
         "Checks that the workspace has what amlhpc expects.",
         deploy::check,
         0,
         0,
         {{"fix", 0, "", "register amlhpc's environment if it is missing"}}},
        {"connect",
         "",
         "Adds a profile for a workspace that exists.",
         deploy::connect,
         0,
         0,
         {name,
          {"resource-group", 'g', "NAME", "the workspace's group"},
          {"workspace", 'w', "NAME", "its name"},
          {"subscription", 's', "ID", "SUBSCRIPTION by default"},
          no_current,
          then_check}},
        {"share",
         "",
         "Prints a profile, which has no secret, for another user.",
         deploy::share,
         0,
         0,
         {name, {"output", 'o', "FILE", "write it here"}}},
        {"import",
         "",
         "Adds a profile that was shared.",
         deploy::import_profile,
         0,
         0,
         {{"file", 'f', "FILE", "standard input by default"}, no_current, then_check}},
        {"invite", "USER", "Gives a user a role on the workspace, with az.", deploy::invite, 1, 1, access},
        {"uninvite", "USER", "Takes it away.", deploy::uninvite, 1, 1, access},
        validate_verb(),
    };
    const auto is_asked = [&](const std::string& word) {
        return std::ranges::contains(verbs, word, &Verb::name) || word == "-h" || word == "--help";
    };
    if (std::ranges::none_of(words, is_asked)) return with_amlhpcs_status(fail(Fault::Usage, "name one of its verbs"));
    return with_amlhpcs_status(run_verb("amlhpc deploy", verbs, words));
}

Result<int> container_command(const Words& words) {
    return with_amlhpcs_status([&]() -> Result<int> {
        const auto arguments =
            TRY(dialects::read_or_help("amlhpc container [OPTIONS]\nRegisters each folder that has a Dockerfile as an "
                                       "environment, and prints its NAME:VERSION.",
                                       {{"path", 'p', "DIR", "where the folders are; environments by default"},
                                        {"environment", 'e', "NAME", "only this one"},
                                        {"verbose", 'v', "", "say which is sent"}},
                                       words));
        if (!arguments) return 0;
        if (!arguments->operands.empty()) return fail(Fault::Usage, "it takes only options");
        TRY(deploy::build_containers(*arguments, arguments->value("path").value_or("environments"),
                                     arguments->value("environment")));
        return 0;
    }());
}

} // namespace stint::manage
