// What accounts have used, for sshare and sreport.
#pragma once

#include "protocol/client.hpp"

namespace stint::cli {

// By the name of a TRES: its amount times seconds, or for energy, joules.
using TresUse = std::map<std::string, double, std::less<>>;
// By account, then by user.
using AccountUse = std::map<std::string, std::map<std::string, TresUse>>;

inline constexpr std::string_view counted_tres = "cpu,mem,energy,node,billing,gres/gpu";

// Of the parts of runs that lie between the two times.
Result<AccountUse> usage_by_account(const protocol::Home& home, Instant from, Instant to);

double total_of(const std::map<std::string, TresUse>& by_user, std::string_view tres);
double total_of(const AccountUse& usage, std::string_view tres);

} // namespace stint::cli
