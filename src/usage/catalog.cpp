#include "usage/catalog.hpp"

#include "azure/json.hpp"
#include "compute/record.hpp"

#include <algorithm>
#include <set>

namespace stint::usage {
namespace {

bool is_same_offer(const MachineKind& left, const MachineKind& right) {
    return same_ignoring_case(left.name, right.name) && left.is_spot == right.is_spot;
}

void add_terms(Rental& rental, Terms terms) {
    if (!rental.terms.empty()) {
        const auto& last = rental.terms.back();
        if (is_same_offer(last.machine, terms.machine) && last.machine.hourly == terms.machine.hourly &&
            last.least_nodes == terms.least_nodes && last.linger == terms.linger)
            return;
        terms.since = std::max(terms.since, last.since);
    }
    rental.terms.push_back(std::move(terms));
}

// What Azure would not tell at one time is taken from another.
void share_knowledge(Rental& rental, MachineKind& present) {
    for (auto& [since, machine, least_nodes, linger] : rental.terms) {
        if (is_same_offer(machine, present) && !machine.hourly && present.is_known()) machine = present;
    }
    if (!present.hourly && !rental.terms.empty() && is_same_offer(rental.terms.back().machine, present))
        present = rental.terms.back().machine;
}

void end_minimum(Rental& rental, Instant time) {
    add_terms(rental, {time, rental.terms.back().machine, 0, rental.terms.back().linger});
}

} // namespace

const Terms& Rental::at(Instant time) const {
    const auto later = std::ranges::upper_bound(terms, time, {}, &Terms::since);
    return later == terms.begin() ? *later : *std::prev(later);
}

void Catalog::update(const std::vector<azure::Json>& records, const azure::Json& offered, Instant now) {
    std::set<std::string> present;
    for (const auto& record : records) {
        const auto compute = compute::parse_record(record);
        if (compute.size.empty()) continue;
        const auto time_of = [&](std::string_view path) {
            return std::min(now, azure::parse_timestamp(azure::text_at(record, path)).value_or(now));
        };
        const auto created = time_of("properties.createdOn");
        const auto modified = time_of("properties.modifiedOn");
        auto& rental = computes[*present.insert(lowercase(compute.name)).first];
        rental.name = compute.name;
        rental.is_instance = compute.kind == compute::Kind::Instance;
        auto machine = azure::kind_of(compute.size, compute.is_spot, offered);
        share_knowledge(rental, machine);
        const auto linger = compute.scale.idle.value_or(Seconds{});
        const bool is_new = rental.terms.empty() || created > listed;
        if (is_new && !rental.terms.empty()) end_minimum(rental, listed);
        // Its minimum is known to hold only since it was last changed.
        if (is_new) add_terms(rental, {created, machine, 0, linger});
        add_terms(rental, {is_new || modified > listed ? modified : now, machine, compute.scale.least, linger});
    }
    for (auto& [name, rental] : computes) {
        if (!present.contains(name)) end_minimum(rental, listed);
    }
    listed = now;
    if (!offered.is_null()) sizes = azure::json_text(offered);
}

} // namespace stint::usage
