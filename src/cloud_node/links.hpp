#pragma once

#include "azure/storage.hpp"
#include "os/host.hpp"
#include "protocol/mail.hpp"

namespace stint::cloud_node {

// The node's ways into Blob storage. The controller puts new links in the manifest before the old ones expire, and
// when a key is rotated, so that is read again now and then.
class Links {
public:
    // `certificates` is a file of authorities to trust beside the image's.
    Links(const protocol::Manifest& manifest, const std::string& certificates);

    // The container of the mail and the files.
    os::Store& store() { return *storage_; }
    // That of the data which is to be copied to this mount's path.
    std::unique_ptr<os::Store> data_store(const std::string& path);
    Result<> renew();
    // Now and then, from a thread of its own, for as long as the process lives.
    void keep_renewed();

private:
    std::string next_store_signature();

    azure::Http http_;
    std::string manifest_name_;
    std::mutex mutex_;
    protocol::Link link_;
    std::size_t turn_ = 0; // among its signatures
    std::map<std::string, protocol::BlobFolder> copies_;
    std::unique_ptr<azure::Storage> storage_;
};

} // namespace stint::cloud_node
