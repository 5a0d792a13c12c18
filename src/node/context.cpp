#include "node/context.hpp"

#include "os/files.hpp"
#include "protocol/codec.hpp"

#include <unistd.h>

namespace stint::node {

Context::Context(const Words& words) {
    for (const auto& word : words) given.emplace(cut(word, '=').head, cut(word, '=').tail.value_or(""));
    worker = lookup(given, "worker").and_then(parse_number<std::uint32_t>).value_or(0);
    run = lookup(given, "run").or_else([] { return os::variable("AZUREML_RUN_ID"); }).value_or("");
}

Result<> Context::load(const std::function<Result<std::string>(const std::string&)>& read) {
    const auto name = lookup(given, is_runner() ? "assignment" : "manifest").value_or("");
    if (name.empty()) return fail(Fault::Usage, "this is started by the engine, which must give it a manifest");
    const auto bytes = TRY(name == "-" ? os::read_all(STDIN_FILENO) : read(name));
    auto found = is_runner() ? protocol::decode<Assignment>(bytes)
                             : protocol::decode<protocol::Manifest>(bytes).transform(
                                   [](protocol::Manifest own) { return Assignment{std::move(own)}; });
    if (!found) return fail(Fault::System, "the allocation's manifest is damaged");
    assignment = std::move(*found);
    manifest = assignment.manifest;
    return {};
}

std::uint32_t Context::rank() const {
    const auto named = lookup(given, "rank").or_else([this] {
        return manifest.nodes > 1 && backend().is_rented ? os::variable("NODE_RANK") : std::nullopt;
    });
    return named == "any" ? any_rank : named.and_then(parse_number<std::uint32_t>).value_or(0);
}

std::string Context::state_folder() const {
    if (auto named = lookup(given, "state")) return std::move(*named);
    if (const auto shared = lookup(given, "store"))
        return fmt("{}/{}worker.{}", *shared, mail().allocation(manifest.allocation), worker);
    return os::parent_directory(os::own_program()) + "/state";
}

Duration Context::poll_period() const {
    return std::clamp<Duration>(std::chrono::floor<Duration>(os::tick() - began) / 10, std::chrono::milliseconds(200),
                                Seconds(2));
}

} // namespace stint::node
