#pragma once

#include "azure/http.hpp"

#include <set>

namespace stint::azure {

// The pages of one list so far, so that a reply that points back cannot be followed for ever.
class PageTrail {
public:
    Result<> follow(const std::string& link_or_token, const std::string& origin) {
        if (followed_.insert(link_or_token).second) return {};
        return fail(Fault::Refused, fmt("the pages of {} lead in a circle", host_of(origin)));
    }

private:
    std::set<std::string> followed_;
};

} // namespace stint::azure
