#include "dialects/common/data_mover.hpp"

namespace stint::dialects {

std::optional<DataMover> parse_data_mover(std::string_view name) {
    using enum DataMover;
    for (const auto& [known, mover] : {std::pair("sync", Sync), std::pair("none", None), std::pair("simple", Simple),
                                       std::pair("datastore", Datastore), std::pair("nfs", Nfs)}) {
        if (same_ignoring_case(name, known)) return mover;
    }
    return std::nullopt;
}

Result<Mount> parse_mount(std::string_view text) {
    Mount mount{.is_requested = true, .is_read_only = true};
    if (const auto ending = lowercase(text.substr(text.size() - std::min<std::size_t>(text.size(), 3)));
        ending == ":rw" || ending == ":ro") {
        mount.is_read_only = ending == ":ro";
        text.remove_suffix(ending.size());
    }
    // The message must not repeat the text, which goes to logs.
    if (text.contains("://") && text.contains('?'))
        return fail(Fault::Input,
                    "a URL with a signature would be on show in the job's record; leave out all from the ?");
    const auto colon = text.rfind(':');
    if (colon == std::string_view::npos || colon == 0 || colon + 1 == text.size() ||
        text.substr(colon).starts_with("://") || text.substr(0, colon) == "azureml")
        return fail(Fault::Input, "it takes SOURCE:PATH or SOURCE:PATH:rw, as in workspaceblobstore/images:data");
    mount.source = text.substr(0, colon);
    mount.path = text.substr(colon + 1);
    return mount;
}

bool is_experiment_name(std::string_view name) {
    return !name.empty() && name.size() < 256 && name[0] != '-' && name[0] != '_' &&
           lowercase(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
}

} // namespace stint::dialects
