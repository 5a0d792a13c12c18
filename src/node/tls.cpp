#include "node/tls.hpp"

#include "os/files.hpp"
#include "os/host.hpp"
#include "os/network.hpp"

#include <algorithm>
#include <dlfcn.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

namespace stint::node {
namespace {

constexpr timeval socket_patience{.tv_sec = 120};
constexpr std::size_t record_bytes = 16U << 10U;

struct Library {
    void* handle = nullptr;
    SSL_CTX* context = nullptr;
};

// Those that we call are the same in OpenSSL 1.1 and 3.
#define OPENSSL(library, function) reinterpret_cast<decltype(&(function))>(dlsym((library).handle, #function))

// A container is sent a library and certificates, as its image may have none. They lie beside this program.
Result<Library> load() {
    const auto beside = os::parent_directory(os::own_program());
    Library library;
    if (dlopen((beside + "/libcrypto.so.3").c_str(), RTLD_NOW) != nullptr)
        library.handle = dlopen((beside + "/libssl.so.3").c_str(), RTLD_NOW);
    for (const auto* name : {"libssl.so.3", "libssl.so.1.1"}) {
        if (library.handle == nullptr) library.handle = dlopen(name, RTLD_NOW);
    }
    if (library.handle == nullptr)
        return fail(Fault::Refused, "this node has no OpenSSL, which is needed to reach the job's storage");
    library.context = OPENSSL(library, SSL_CTX_new)(OPENSSL(library, TLS_client_method)());
    if (library.context == nullptr) return fail(Fault::Refused, "OpenSSL cannot start");
    OPENSSL(library, SSL_CTX_set_verify)(library.context, SSL_VERIFY_PEER, nullptr);
    OPENSSL(library, SSL_CTX_set_default_verify_paths)(library.context);
    for (const auto& file : {beside + "/certificates.pem", os::variable("CURL_CA_BUNDLE").value_or("")}) {
        if (os::exists(file)) OPENSSL(library, SSL_CTX_load_verify_locations)(library.context, file.c_str(), nullptr);
    }
    return library;
}

const Result<Library>& openssl() {
    static const auto library = load();
    return library;
}

std::unexpected<Error> broken() { return fail(Fault::Unreachable, "the connection to the job's storage broke"); }

} // namespace

Result<TlsConnection> TlsConnection::open(const std::string& host, const std::string& port) {
    const auto library = TRY(openssl());
    // Such names are this machine's (RFC 6761), though not every resolver knows it.
    auto socket = TRY(os::connect_tcp(host.ends_with(".localhost") ? "127.0.0.1" : host, port));
    for (const int way : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(socket.get(), SOL_SOCKET, way, &socket_patience, sizeof socket_patience);
    Session session(OPENSSL(library, SSL_new)(library.context),
                    [](void* ended) { OPENSSL(*openssl(), SSL_free)(static_cast<SSL*>(ended)); });
    auto* const ssl = static_cast<SSL*>(session.get());
    auto name = host;
    if (ssl == nullptr || OPENSSL(library, SSL_set_fd)(ssl, socket.get()) != 1 ||
        OPENSSL(library, SSL_set1_host)(ssl, name.c_str()) != 1 ||
        OPENSSL(library, SSL_ctrl)(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) != 1)
        return broken();
    if (OPENSSL(library, SSL_connect)(ssl) == 1) return TlsConnection(std::move(socket), std::move(session));
    if (OPENSSL(library, SSL_get_verify_result)(ssl) == X509_V_OK) return broken();
    return fail(Fault::Refused, fmt("this node does not trust the certificate of {}", host));
}

Result<> TlsConnection::write(std::string_view bytes) {
    static const auto send = OPENSSL(*openssl(), SSL_write);
    while (!bytes.empty()) {
        const int count = send(static_cast<SSL*>(session_.get()), std::to_address(bytes.begin()),
                               static_cast<int>(std::min(bytes.size(), record_bytes)));
        if (count <= 0) return broken();
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return {};
}

Result<> TlsConnection::read_more(std::string& bytes) {
    static const auto receive = OPENSSL(*openssl(), SSL_read);
    const auto had = bytes.size();
    bytes.resize(had + record_bytes);
    const int count = receive(static_cast<SSL*>(session_.get()), &bytes[had], record_bytes);
    bytes.resize(had + static_cast<std::size_t>(std::max(0, count)));
    return count > 0 ? Result<>() : broken();
}

} // namespace stint::node
