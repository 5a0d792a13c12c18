#include "engines/remote/gathering.hpp"

#include "os/thread_pool.hpp"
#include "protocol/codec.hpp"

#include <algorithm>

namespace stint::engines::remote {
namespace {

constexpr std::uint64_t bytes_at_once = 256U << 20U;

struct Waiting {
    Letter letter;
    Bytes size;
};
using Stream = std::vector<Waiting>; // of one trial

// What can be read with no gap. A new life begins where the last one broke off.
void keep_readable(Stream& stream, protocol::Flight::Trial cursor) {
    std::ranges::sort(stream, {}, [](const Waiting& waiting) { return waiting.letter.name; });
    std::erase_if(stream, [&](const Waiting& waiting) {
        const auto& name = waiting.letter.name;
        if (name.number != (name.life == cursor.life ? cursor.next_news : 0)) return true;
        cursor = {name.life, name.number + 1};
        return false;
    });
}

bool is_urgent(const Stream& stream) {
    return std::ranges::any_of(stream, [](const Waiting& waiting) { return waiting.letter.name.urgent; });
}

std::vector<Stream> sort_into_streams(const std::vector<os::Stored>& blobs, std::size_t prefix, const Cursors& cursors,
                                      Post& post) {
    const auto cursor_of = [&](const Letter& letter) {
        const auto& trials = cursors.at(letter.flight);
        return trials.contains(letter.name.trial) ? trials.at(letter.name.trial) : protocol::Flight::Trial{};
    };
    std::map<std::pair<std::string, std::uint32_t>, Stream> by_trial;
    for (const auto& blob : blobs) {
        const auto [flight, file] = cut(std::string_view(blob.name).substr(prefix), '/');
        const auto name = file.and_then(protocol::NewsName::parse);
        Letter letter{blob.name, std::string(flight), name.value_or(protocol::NewsName{})};
        if (!cursors.contains(flight)) {
            post.spent.push_back(std::move(letter));
        } else if (name && blob.size.count != 0) { // a mount may show a file before it is written
            const auto cursor = cursor_of(letter);
            if (std::tie(name->life, name->number) < std::tie(cursor.life, cursor.next_news))
                post.spent.push_back(std::move(letter));
            else by_trial[{letter.flight, name->trial}].push_back({letter, blob.size});
        }
    }
    std::vector<Stream> streams;
    for (auto& [key, stream] : by_trial) {
        keep_readable(stream, cursor_of(stream.front().letter));
        if (!stream.empty()) streams.push_back(std::move(stream));
    }
    // Those that have been heard least go first.
    std::ranges::sort(streams, {},
                      [](const Stream& stream) { return std::pair(!is_urgent(stream), stream[0].letter.name.number); });
    return streams;
}

} // namespace

Result<Post> gather_news(Carrier& carrier, const Cursors& cursors, std::size_t output_budget) {
    auto& storage = *TRY(carrier.store());
    const auto& mailbox = carrier.mailbox();
    Post post;
    std::uint64_t bytes = 0;
    for (auto& stream : sort_into_streams(TRY(storage.list(mailbox.news())), mailbox.news().size(), cursors, post)) {
        const bool wanted = is_urgent(stream) || output_budget > 0;
        if (!is_urgent(stream) && wanted) --output_budget;
        for (auto& [letter, size] : stream) {
            if (wanted && bytes < bytes_at_once) post.letters.push_back(std::move(letter));
            else post.behind.insert(letter.flight);
            bytes += wanted ? size.count : 0;
        }
    }
    TRY(os::in_parallel(post.letters.size(), [&](std::size_t at) -> Result<> {
        post.letters[at].news = protocol::decode<protocol::News>(TRY(storage.get(post.letters[at].blob)));
        return {};
    }));
    return post;
}

} // namespace stint::engines::remote
