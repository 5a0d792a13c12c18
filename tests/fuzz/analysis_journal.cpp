// A journal of samples, taken as far as the tree that is stored.
#include "analysis/host_round.hpp"
#include "in_memory.hpp"
#include "results/exports.hpp"

#include <algorithm>

namespace stint::fuzz {

void try_input(std::string_view text) {
    const auto file = file_holding(text);
    auto journal = meter::read_journal(fmt("/proc/self/fd/{}", file.get()), meter::Reach::Everything);
    if (!accepted(journal)) return;
    for (auto& round : journal->rounds) {
        require(round.tracks.size() == journal->header.sensors.size() && std::ranges::is_sorted(round.rows));
        if (round.rows.size() < 2) continue;
        analysis::Remarks remarks;
        require(!results::to_json(analysis::analyse_host(journal->header, round, remarks).node).empty());
    }
}

} // namespace stint::fuzz
