#include "cloud_node/links.hpp"

#include "azure/run_token.hpp"
#include "os/files.hpp"
#include "os/poller.hpp"
#include "os/thread_pool.hpp"
#include "protocol/codec.hpp"
#include "protocol/mail_paths.hpp"

#include <thread>

namespace stint::cloud_node {
namespace {

// When one key is rotated, the new links must be read before the other is.
constexpr auto reading_period = std::chrono::minutes(1);

// Storage asks again when it is refused, and so gets each in turn.
std::string next_signature(const protocol::Link& link, std::size_t& turn) {
    return link.signatures.empty() ? "" : link.signatures[turn++ % link.signatures.size()];
}

Environment network_variables(const std::string& certificates) {
    auto variables = os::current_environment();
    if (!os::exists(certificates)) return variables;
    variables["SSL_CERT_FILE"] = certificates;
    variables.emplace("SSL_CERT_DIR", "/etc/ssl/certs");
    return variables;
}

} // namespace

Links::Links(const protocol::Manifest& manifest, const std::string& certificates)
    : http_(network_variables(certificates)),
      manifest_name_(protocol::MailPaths{manifest.mail}.manifest(manifest.allocation)), link_(manifest.link),
      copies_(manifest.copies),
      storage_(std::make_unique<azure::Storage>(link_.url, http_, [this] { return next_store_signature(); })) {}

// After the link's own comes one by the workspace's present key, for a node whose every key has been rotated.
std::string Links::next_store_signature() {
    std::unique_lock lock(mutex_);
    if (turn_ < link_.signatures.size()) return next_signature(link_, turn_);
    turn_ = 0;
    lock.unlock();
    if (auto fresh = azure::sign_as_job(os::current_environment(), http_)) return std::move(*fresh);
    lock.lock();
    return next_signature(link_, turn_);
}

std::unique_ptr<os::Store> Links::data_store(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<azure::Storage>(copies_[path].link.url, http_, [this, path, turn = 0UZ] mutable {
        const std::scoped_lock again(mutex_);
        return next_signature(copies_[path].link, turn);
    });
}

Result<> Links::renew() {
    auto manifest = protocol::decode<protocol::Manifest>(TRY(storage_->get(manifest_name_)));
    if (!manifest) return fail(Fault::System, "the allocation's manifest is damaged");
    const std::scoped_lock lock(mutex_);
    if (manifest->link.signatures != link_.signatures) turn_ = 0;
    link_ = std::move(manifest->link);
    copies_ = std::move(manifest->copies);
    return {};
}

void Links::keep_renewed() {
    std::thread([this] {
        while (true) {
            os::pause_for(reading_period);
            (void)os::guarded([this] { return renew(); });
        }
    }).detach();
}

} // namespace stint::cloud_node
