// TLS from an OpenSSL that is loaded when first needed, since `stint` links only glibc.
#pragma once

#include "os/fd.hpp"

#include <memory>

namespace stint::node {

// It blocks, for two minutes at most at a time.
class TlsConnection {
public:
    // The host must prove its name.
    static Result<TlsConnection> open(const std::string& host, const std::string& port);

    Result<> write(std::string_view bytes);
    // Adds what has come to `bytes`. The end of the stream is an error.
    Result<> read_more(std::string& bytes);

private:
    using Session = std::unique_ptr<void, void (*)(void*)>;

    TlsConnection(os::Fd socket, Session session) : socket_(std::move(socket)), session_(std::move(session)) {}

    os::Fd socket_;
    Session session_;
};

} // namespace stint::node
