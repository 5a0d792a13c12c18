// `amlhpc use` and `amlhpc clusters`.
#include "controller/amlhpc_profiles.hpp"

#include "controller/cluster_choice.hpp"
#include "manage/amlhpc_profiles.hpp"
#include "manage/commands.hpp"
#include "manage/config_edit.hpp"
#include "protocol/client.hpp"

namespace stint::manage {
namespace {

using controller::AmlhpcProfiles;

// amlhpc's own status for a command that fails.
constexpr int failed = 255;

void remark_if_overruled(const AmlhpcProfiles& profiles, const std::string& name, const controller::Config& config) {
    const auto meant = profiles.address_of(name);
    const auto chosen = controller::choose_cluster(protocol::current_shell({}), config);
    if (!meant || !chosen || (chosen->address && controller::is_same_place(*chosen->address, *meant))) return;
    remark(fmt("In this shell, commands go to {} all the same: see 'stint cluster list'.", chosen->name));
}

// Whichever was used last of `amlhpc use` and `stint cluster use` decides.
Result<int> use(const AmlhpcProfiles& profiles, const std::string& name, ConfigEdit& edit) {
    const auto address = TRY(profiles.address_of(name));
    TRY(profiles.make_current(name));
    auto after = edit.before();
    if (!std::exchange(after.default_cluster, {}).empty()) {
        edit.set_default("");
        TRY(edit.save([](const controller::Config& saved) { return saved.default_cluster.empty(); }));
    }
    say(fmt("switched current cluster to '{}' ({})\n", name, address.workspace));
    remark_if_overruled(profiles, name, after);
    return 0;
}

Result<int> list(const AmlhpcProfiles& profiles, const controller::Config& config) {
    say(profiles.by_name.empty() ? "no cluster profiles yet; add a workspace with 'stint cluster add'\n"
                                 : "CURRENT  NAME            WORKSPACE\n");
    for (const auto& [name, address] : profiles.by_name)
        say(fmt("   {}     {:<15} {}\n", name == profiles.current ? '*' : ' ', name, address.workspace));
    remark_if_overruled(profiles, profiles.current, config);
    return 0;
}

Result<int> run(const Words& words) {
    const auto profiles = TRY(AmlhpcProfiles::read(protocol::current_shell({}).variables));
    auto edit = TRY(ConfigEdit::open(TRY(protocol::Home::from_environment()).config()));
    return words.empty() ? list(profiles, edit.before()) : use(profiles, words[0], edit);
}

} // namespace

Result<int> amlhpc_profiles(const Words& words) {
    auto status = run(words);
    if (!status) status.error().status = failed;
    return status;
}

} // namespace stint::manage
