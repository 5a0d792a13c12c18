// The value of -l, the resources that are made of it, and where its chunks land.
#include "dialects/pbs/limits.hpp"
#include "dialects/pbs/resource_list.hpp"
#include "fuzz.hpp"

namespace stint::fuzz {
namespace {

// Placing more makes the search slow, and finds nothing new.
constexpr std::uint64_t most_placed = 2000;

} // namespace

void try_input(std::string_view text) {
    const auto list = pbs::parse_resource_list(text, Dialect::Torque);
    if (!accepted(list)) return;
    const auto selection = pbs::parse_selection(*list);
    if (!accepted(selection)) return;
    const auto cpus = selection->total(&pbs::Chunk::cpus);
    const auto wanted = pbs::resources_of(*selection);
    require(cpus > 0 && cpus <= pbs::most::count && wanted.nodes > 0 && wanted.cpu_count() >= cpus);
    require(std::uint64_t{wanted.gpus} * wanted.nodes >= selection->total(&pbs::Chunk::gpus));

    // What qstat shows can be given back.
    const auto shown = pbs::select_text(*selection);
    const auto again = pbs::parse_selection({{"select", shown}, {"place", pbs::place_text(*selection)}});
    require(again && pbs::select_text(*again) == shown && again->arrangement == selection->arrangement);
    if (selection->chunk_count() > most_placed) return;
    const Placement placement{.hosts = {"a", "b", "c"}};
    require(pbs::place_chunks(*selection, placement).size() == selection->chunk_count());
}

} // namespace stint::fuzz
