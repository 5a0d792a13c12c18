#pragma once

#include "node/http_reply.hpp"
#include "node/tls.hpp"
#include "os/store.hpp"

namespace stint::node {

// The blobs below one prefix of a container, for a node on which nothing is mounted. The names are ours, and need
// no escaping.
class BlobStore final : public os::Store {
public:
    // The stores of one node share a connection.
    struct Container {
        static Result<std::shared_ptr<Container>> at(std::string_view link);

        std::string host;
        std::string port;
        std::string path;
        std::string signature;
        std::optional<TlsConnection> connection;
    };

    BlobStore(std::shared_ptr<Container> container, std::string prefix)
        : container_(std::move(container)), prefix_(std::move(prefix)) {}

    Result<> put(const std::string& name, std::string_view bytes) override;
    Result<std::string> get(const std::string& name) override;
    Result<std::vector<os::Stored>> list(const std::string& prefix) override;
    Result<> remove(const std::string& name) override;
    Result<> get_file(const std::string& name, const std::string& path) override;

private:
    struct Call {
        std::string_view method = "GET";
        std::string name; // empty for the container
        std::string query;
        std::string_view body;
    };

    Result<> once(const Call& call, const ReplyReader::Sink& sink);
    // `begin` comes before each try.
    Result<> perform(const Call& call, const std::function<void()>& begin, const ReplyReader::Sink& sink);
    Result<std::string> answer_to(const Call& call);

    std::shared_ptr<Container> container_;
    std::string prefix_;
};

} // namespace stint::node
