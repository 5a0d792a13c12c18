#pragma once

#include "core/cloud.hpp"

namespace stint::dialects {

// none, simple, datastore or nfs, in any case.
inline std::optional<DataMover> parse_data_mover(std::string_view name) {
    using enum DataMover;
    for (const auto& [known, mover] : {std::pair("none", None), std::pair("simple", Simple),
                                       std::pair("datastore", Datastore), std::pair("nfs", Nfs)}) {
        if (same_ignoring_case(name, known)) return mover;
    }
    return std::nullopt;
}

} // namespace stint::dialects
