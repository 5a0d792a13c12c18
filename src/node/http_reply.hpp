// Reading an HTTP/1.1 reply. A node can count on no HTTP library, and libcurl with all that it needs is 70 MB.
#pragma once

#include "core/error.hpp"

#include <functional>

namespace stint::node {

class ReplyReader {
public:
    using Source = std::function<Result<>(std::string&)>; // adds at least one byte
    using Sink = std::function<Result<>(std::string_view)>;

    explicit ReplyReader(Source source) : source_(std::move(source)) {}

    // Reads the headers too.
    Result<int> status();
    Result<> body(const Sink& sink);

private:
    Result<std::string> line();
    Result<> pass(std::uint64_t count, const Sink& sink);

    Source source_;
    std::string unread_;
    std::uint64_t length_ = 0;
    bool is_chunked_ = false;
};

} // namespace stint::node
