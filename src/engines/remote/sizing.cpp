#include "engines/remote/sizing.hpp"

#include <algorithm>
#include <list>

namespace stint::engines::remote {
namespace {

bool may_take(const Capacity& worker, const Need& need, Seconds after) {
    if ((worker.is_running && need.is_passed_over) || need.offered > worker.only_up_to.value_or(Instant::max()))
        return false;
    return !worker.time_left || (need.demand.time && after + *need.demand.time <= *worker.time_left);
}

// Jobs that share a worker may leave half of it empty.
Seconds turn_of(const protocol::Demand& demand, const MachineKind& machine) {
    const auto part = [](std::uint64_t some, std::uint64_t all) {
        return all == 0 ? 0 : 2.0 * static_cast<double>(some) / static_cast<double>(all);
    };
    const auto most = std::max({part(demand.cpus, machine.cpus), part(demand.memory.count, machine.memory.count),
                                part(demand.gpus, machine.gpus)});
    return std::chrono::ceil<Seconds>(demand.time.value_or(Seconds{}) * (demand.is_whole ? 1.0 : std::min(1.0, most)));
}

} // namespace

Sizing size_up(std::vector<Capacity> workers, const std::vector<Need>& needs, const SizingTerms& terms) {
    Sizing sizing;
    std::list<std::size_t> with_room;
    for (std::size_t at = 0; at < workers.size(); ++at) {
        if (!workers[at].room.is_full()) with_room.push_back(at);
    }
    std::size_t first_with_time = 0;
    for (const auto& need : needs) {
        auto place = std::ranges::find_if(with_room, [&](std::size_t at) {
            return workers[at].room.fits(need.demand) && may_take(workers[at], need, {});
        });
        if (place == with_room.end() && workers.size() >= terms.most_workers) {
            // They are filled in turn, so one that has had no time for a job is not asked again.
            while (first_with_time < workers.size() &&
                   !may_take(workers[first_with_time], need, workers[first_with_time].promised))
                ++first_with_time;
            if (first_with_time < workers.size()) {
                workers[first_with_time].promised += turn_of(need.demand, terms.machine);
                sizing.places.push_back({first_with_time, false});
                continue;
            }
        }
        if (place == with_room.end()) {
            sizing.rented.push_back(sizing.places.size());
            workers.push_back({offers::Room(terms.machine),
                               need.demand.time.transform([&](Seconds time) { return time + terms.spare_time; })});
            place = with_room.insert(with_room.end(), workers.size() - 1);
        }
        auto& worker = workers[*place];
        sizing.places.push_back({*place, true});
        worker.room.take(need.demand);
        worker.promised = std::max(worker.promised, need.demand.time.value_or(Seconds{}));
        if (worker.room.is_full()) with_room.erase(place);
    }
    return sizing;
}

} // namespace stint::engines::remote
