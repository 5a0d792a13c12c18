#include "node/http_reply.hpp"

#include "core/text.hpp"

#include <algorithm>

namespace stint::node {
namespace {

constexpr std::size_t longest_line = 64U << 10U;

std::unexpected<Error> garbled() { return fail(Fault::Unreachable, "the answer of the job's storage is not HTTP"); }

} // namespace

Result<std::string> ReplyReader::line() {
    while (!unread_.contains('\n')) {
        if (unread_.size() > longest_line) return garbled();
        TRY(source_(unread_));
    }
    const auto end = unread_.find('\n');
    std::string text(trim(std::string_view(unread_).substr(0, end)));
    unread_.erase(0, end + 1);
    return text;
}

Result<> ReplyReader::pass(std::uint64_t count, const Sink& sink) {
    while (count > 0) {
        if (unread_.empty()) TRY(source_(unread_));
        const auto taken = std::min<std::uint64_t>(count, unread_.size());
        TRY(sink(std::string_view(unread_).substr(0, taken)));
        unread_.erase(0, taken);
        count -= taken;
    }
    return {};
}

Result<int> ReplyReader::status() {
    const auto first = split_list(TRY(line()), " ");
    const auto code = first.size() > 1 && first[0].starts_with("HTTP/1.") ? parse_number<int>(first[1]) : std::nullopt;
    if (!code) return garbled();
    for (auto header = TRY(line()); !header.empty(); header = TRY(line())) {
        const auto [name, value] = cut(header, ':');
        if (same_ignoring_case(name, "transfer-encoding")) is_chunked_ = true;
        if (!same_ignoring_case(name, "content-length")) continue;
        const auto length = parse_number<std::uint64_t>(trim(value.value_or("")));
        if (!length) return garbled();
        length_ = *length;
    }
    return *code;
}

Result<> ReplyReader::body(const Sink& sink) {
    if (!is_chunked_) return pass(length_, sink);
    for (std::uint64_t size = 1; size != 0;) {
        const auto header = TRY(line());
        if (std::from_chars(header.data(), header.data() + header.size(), size, 16).ec != std::errc{}) return garbled();
        TRY(pass(size, sink));
        while (!TRY(line()).empty()) {} // after the last, any trailers
    }
    return {};
}

} // namespace stint::node
