// stint compute delete, and detach.
#include "manage/compute/verbs.hpp"
#include "manage/occupants.hpp"
#include "manage/waiting.hpp"

#include "manage/compute/pool_fleet.hpp"
#include <unistd.h>

namespace stint::manage {
namespace {

bool agrees_to_delete(const Compute& compute, const WorkspaceAddress& address) {
    return agrees(fmt("Delete the {} {} of the workspace {}{}?", compute.type, compute.name, address.workspace,
                      compute.kind == Kind::Instance ? ", with its disk" : ""));
}

// Gives false if the user does not wait.
Result<bool> remove(const Fleet& fleet, const std::string& name, azure::Removal removal, const Arguments& arguments) {
    const auto deed = fmt("{} {}", removal == azure::Removal::Delete ? "deleting" : "detaching", name);
    const auto operation = TRY(about(deed, fleet.calls().remove(name, removal)));
    if (leaves_it_to_azure(arguments, name, deed)) return false;
    if (const auto left = TRY(await_operation(fleet, name, operation, deed, arguments)))
        return fail(Fault::System, fmt("Azure has finished {}, and yet it is there, and {}", deed, left->state));
    return true;
}

} // namespace

Result<int> delete_compute(const Arguments& arguments) {
    const auto place = TRY(Place::choose(arguments));
    if (!place.has_workspace()) return delete_pool(TRY(PoolFleet::at(place)), arguments);
    const auto fleet = TRY(Fleet::at(place));
    const auto compute = TRY(fleet.get(arguments.operands[0]));
    if (compute.is_attached) {
        return fail(Fault::System,
                    fmt("{} is only attached to the workspace, so it is not deleted from here", compute.name),
                    fmt("'stint compute detach {}' takes it off, and leaves the resource alone", compute.name));
    }
    if (!arguments.has("force")) TRY(refuse_if_occupied(fleet, compute, "--force deletes it all the same"));
    if (!arguments.has("yes") && !agrees_to_delete(compute, fleet.address()))
        return fail(Fault::System, compute.name + " is not deleted", "answer y, or give --yes");
    if (TRY(remove(fleet, compute.name, azure::Removal::Delete, arguments))) say(compute.name + " is deleted.\n");
    return 0;
}

Result<int> detach_account(const Arguments& arguments) {
    const auto fleet = TRY(Fleet::open(arguments));
    const auto compute = TRY(fleet.get(arguments.operands[0]));
    if (!compute.is_attached) {
        return fail(Fault::System, fmt("{} is the workspace's own {}, not an attached one", compute.name, compute.type),
                    fmt("'stint compute delete {}' deletes it", compute.name));
    }
    if (TRY(remove(fleet, compute.name, azure::Removal::Detach, arguments)))
        say(fmt("{} is detached. {} is untouched.\n", compute.name, compute.resource_id));
    return 0;
}

} // namespace stint::manage
