#include "node/venue.hpp"

#include "node/blob_store.hpp"
#include "os/host.hpp"

#include <cstdlib>

namespace stint::node {

Result<Venue> Venue::read(const Words& words) {
    using std::chrono::milliseconds;
    Venue venue;
    auto& given = venue.given;
    for (const auto& word : words) given.emplace(cut(word, '=').head, cut(word, '=').tail.value_or(""));
    if (!given.contains("desk") || !given.contains("news")) return fail(Fault::Usage, "this is started by the engine");
    venue.trial = lookup(given, "trial").and_then(parse_number<std::uint32_t>).value_or(0);
    venue.run = lookup(given, "run").or_else([] { return os::variable("AZUREML_RUN_ID"); }).value_or("");

    // Not on the command line, where other tasks could see it, and not for the job's own programs.
    constexpr auto link_variable = "STINT_STORE";
    const auto link = os::variable(link_variable);
    unsetenv(link_variable);
    const auto container = link ? TRY(BlobStore::Container::at(*link)) : nullptr;
    const bool is_mounted = !link && !given.contains("tools");
    const auto store = [&](const char* name) -> std::unique_ptr<os::Store> {
        auto place = lookup(given, name).value_or("");
        if (container) return std::make_unique<BlobStore>(container, std::move(place));
        using enum os::FolderStore::Kind;
        return std::make_unique<os::FolderStore>(std::move(place), is_mounted ? BlobMount : Shared);
    };
    venue.desk = store("desk");
    venue.news = store("news");
    venue.objects = store("objects");
    venue.shortest_poll = is_mounted ? milliseconds(50) : milliseconds(200);
    return venue;
}

} // namespace stint::node
