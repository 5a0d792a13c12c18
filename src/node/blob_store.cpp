#include "node/blob_store.hpp"

#include "os/files.hpp"
#include "os/poller.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace stint::node {
namespace {

constexpr int most_tries = 6;

// The text of the first such element, and what follows it.
Halves element(std::string_view xml, std::string_view name) {
    const auto start = xml.find(fmt("<{}>", name));
    return start == std::string_view::npos ? Halves{} : cut(xml.substr(start + name.size() + 2), '<');
}

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : text)
        safe += std::isalnum(static_cast<unsigned char>(letter)) != 0
                    ? std::string(1, letter)
                    : fmt("%{:02X}", static_cast<unsigned char>(letter));
    return safe;
}

} // namespace

Result<std::shared_ptr<BlobStore::Container>> BlobStore::Container::at(std::string_view link) {
    constexpr std::string_view scheme = "https://";
    const auto [address, signature] = cut(link.substr(link.starts_with(scheme) ? scheme.size() : link.size()), '?');
    const auto [authority, path] = cut(address, '/');
    const auto [host, port] = cut(authority, ':');
    if (!path || !signature) return fail(Fault::System, "the link to the job's storage is damaged");
    return std::make_shared<Container>(std::string(host), std::string(port.value_or("443")), fmt("/{}", *path),
                                       std::string(*signature));
}

Result<> BlobStore::once(const Call& call, const ReplyReader::Sink& sink) {
    auto& [host, port, path, signature, kept] = *container_;
    auto reused = std::exchange(kept, std::nullopt);
    auto connection = reused ? std::move(*reused) : TRY(TlsConnection::open(host, port));
    TRY(connection.write(
        fmt("{} {}{}?{}{} HTTP/1.1\r\nHost: {}{}\r\nx-ms-version: 2021-08-06\r\n{}Content-Length: {}\r\n\r\n",
            call.method, path, call.name.empty() ? "" : fmt("/{}{}", prefix_, call.name), call.query, signature, host,
            port == "443" ? "" : ':' + port, call.method == "PUT" ? "x-ms-blob-type: BlockBlob\r\n" : "",
            call.body.size())));
    TRY(connection.write(call.body));
    ReplyReader reply([&](std::string& bytes) { return connection.read_more(bytes); });
    const int status = TRY(reply.status());
    std::string complaint;
    TRY(reply.body([&](std::string_view bytes) -> Result<> {
        if (status / 100 == 2) return sink(bytes);
        complaint += bytes;
        return {};
    }));
    kept = std::move(connection);
    if (status / 100 == 2) return {};
    const auto fault = status == 404                                     ? Fault::Missing
                       : status == 408 || status == 429 || status >= 500 ? Fault::Unreachable
                                                                         : Fault::Refused;
    return fail(fault, fmt("the job's storage answered {} {}", status, element(complaint, "Code").head));
}

Result<> BlobStore::perform(const Call& call, const std::function<void()>& begin, const ReplyReader::Sink& sink) {
    // The first try again is at once: it is usual for a connection that was kept to have been closed.
    for (int tries = 0;; os::pause_for(std::chrono::milliseconds(100) * ((1 << tries++) - 1))) {
        begin();
        auto done = once(call, sink);
        if (done || done.error().fault == Fault::Missing || done.error().fault == Fault::Refused || tries == most_tries)
            return done;
    }
}

Result<std::string> BlobStore::answer_to(const Call& call) {
    std::string body;
    TRY(perform(
        call, [&] { body.clear(); },
        [&](std::string_view bytes) -> Result<> {
            body += bytes;
            return {};
        }));
    return body;
}

Result<> BlobStore::put(const std::string& name, std::string_view bytes) {
    TRY(answer_to({.method = "PUT", .name = name, .body = bytes}));
    return {};
}

Result<std::string> BlobStore::get(const std::string& name) { return answer_to({.name = name}); }

Result<> BlobStore::remove(const std::string& name) {
    const auto removed = answer_to({.method = "DELETE", .name = name});
    return removed || removed.error().fault == Fault::Missing ? Result<>() : std::unexpected(removed.error());
}

Result<> BlobStore::get_file(const std::string& name, const std::string& path) {
    const auto file = TRY(os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
    return perform(
        {.name = name}, [&] { lseek(file.get(), 0, SEEK_SET); },
        [&](std::string_view bytes) { return os::write_all(file.get(), bytes); });
}

Result<std::vector<os::Stored>> BlobStore::list(const std::string& prefix) {
    std::vector<os::Stored> found;
    for (std::optional<std::string> marker; marker != "";) {
        const auto page =
            TRY(answer_to({.query = fmt("restype=container&comp=list&prefix={}&{}", escaped(prefix_ + prefix),
                                        marker ? fmt("marker={}&", escaped(*marker)) : "")}));
        for (auto name = element(page, "Name"); name.tail; name = element(*name.tail, "Name")) {
            if (!name.head.starts_with(prefix_)) continue;
            found.push_back({std::string(name.head.substr(prefix_.size())),
                             {parse_number<std::uint64_t>(element(*name.tail, "Content-Length").head).value_or(0)}});
        }
        marker = element(page, "NextMarker").head;
    }
    return found;
}

} // namespace stint::node
