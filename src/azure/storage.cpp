#include "azure/storage.hpp"

#include "os/host.hpp"

#include <algorithm>
#include <azure/storage/blobs.hpp>

namespace stint::azure {
namespace {

namespace blobs = Azure::Storage::Blobs;
namespace credentials = Azure::Core::Credentials;
using Azure::Core::Context;

constexpr std::int64_t upload_piece = 8 << 20;

class OwnToken final : public credentials::TokenCredential {
public:
    explicit OwnToken(Login& login) : TokenCredential("stint"), login_(&login) {}

    credentials::AccessToken GetToken(const credentials::TokenRequestContext&, const Context&) const override {
        const auto token = login_->token("https://storage.azure.com/.default");
        if (!token) throw credentials::AuthenticationException(token.error().what);
        return {token->text, std::chrono::system_clock::time_point(token->expires)};
    }

private:
    Login* login_;
};

Azure::Storage::Sas::BlobSasBuilder terms_of(const std::string& container, Seconds life, bool may_write) {
    Azure::Storage::Sas::BlobSasBuilder terms;
    terms.Protocol = Azure::Storage::Sas::SasProtocol::HttpsOnly;
    terms.ExpiresOn = std::chrono::system_clock::now() + life;
    terms.BlobContainerName = container;
    terms.Resource = Azure::Storage::Sas::BlobSasResource::BlobContainer;
    terms.SetPermissions(may_write ? "rcwl" : "rl");
    return terms;
}

std::string as_query(const std::string& token) { return token.substr(token.starts_with('?') ? 1 : 0); }

} // namespace

Result<std::string> sign_with_key(const std::string& account, const std::string& container, const std::string& key,
                                  Seconds life, bool may_write) {
    std::string query;
    TRY(guarded(account, [&](const Context&) {
        const Azure::Storage::StorageSharedKeyCredential signer(account, key);
        query = as_query(terms_of(container, life, may_write).GenerateSasToken(signer));
    }));
    return query;
}

StorageSecret secret_of_keys(const Json& answer) {
    StorageSecret secret;
    for (const auto& key : list_at(answer, "keys")) secret.account_keys.push_back(text_at(key, "value"));
    return secret;
}

Storage::Storage(const Datastore& store, Http http, Login& login, SecretSource secret)
    : account_(store.account), container_(store.container),
      url_(fmt("https://{}.blob.{}/{}", store.account, store.endpoint, store.container)), http_(std::move(http)),
      login_(&login), secret_(std::move(secret)) {}

Storage::Storage(std::string url, Http http, std::function<std::string()> signature)
    : url_(std::move(url)), http_(std::move(http)),
      secret_([signature = std::move(signature)] { return StorageSecret{.sas = signature()}; }) {}

std::shared_ptr<const Storage::Client> Storage::make_client(const std::string& sas, const std::string& key) const {
    blobs::BlobClientOptions options;
    http_.configure(options);
    if (!sas.empty()) return std::make_shared<Client>(url_ + (sas.starts_with('?') ? "" : "?") + sas, options);
    if (key.empty()) return std::make_shared<Client>(url_, std::make_shared<OwnToken>(*login_), options);
    return std::make_shared<Client>(url_, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account_, key),
                                    options);
}

Result<std::shared_ptr<const Storage::Client>> Storage::client(const Client* refused) {
    const std::scoped_lock lock(mutex_);
    if (client_ && client_.get() != refused) return client_;
    const auto secret = TRY(secret_());
    if (std::exchange(keys_, secret.account_keys) != keys_) keys_since_ = os::now();
    TRY(guarded(url_, [&](const Context&) { client_ = make_client(secret.sas, keys_.empty() ? "" : keys_.front()); }));
    return client_;
}

Result<> Storage::call(const std::function<void(const Client&, const Context&)>& act) {
    auto container = TRY(client(nullptr));
    const auto attempt = [&] { return guarded(url_, [&](const Context& context) { act(*container, context); }); };
    auto done = attempt();
    if (done || done.error().fault == Fault::Missing || done.error().fault == Fault::Unreachable) return done;
    container = TRY(client(container.get())); // a SAS expires, and keys are rotated
    return attempt();
}

Result<> Storage::put(const std::string& name, std::string_view bytes) {
    return call([&](const Client& container, const Context& context) {
        Azure::Core::IO::MemoryBodyStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
        container.GetBlockBlobClient(name).Upload(stream, {}, context);
    });
}

Result<bool> Storage::put_new(const std::string& name, std::string_view bytes) {
    bool is_new = true;
    TRY(call([&](const Client& container, const Context& context) {
        Azure::Core::IO::MemoryBodyStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
        blobs::UploadBlockBlobOptions options;
        options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
        try {
            container.GetBlockBlobClient(name).Upload(stream, options, context);
        } catch (const Azure::Storage::StorageException& error) {
            if (error.ErrorCode != "BlobAlreadyExists" && error.ErrorCode != "ConditionNotMet") throw;
            is_new = false;
        }
    }));
    return is_new;
}

Result<> Storage::put_file(const std::string& name, const std::string& path) {
    return call([&](const Client& container, const Context&) {
        blobs::UploadBlockBlobFromOptions options;
        options.TransferOptions.SingleUploadThreshold = upload_piece;
        container.GetBlockBlobClient(name).UploadFrom(path, options); // with no deadline, as it may be huge
    });
}

Result<std::string> Storage::get(const std::string& name) {
    std::string bytes;
    TRY(call([&](const Client& container, const Context& context) {
        const auto blob = container.GetBlobClient(name).Download({}, context).Value;
        bytes.resize(static_cast<std::size_t>(blob.BlobSize));
        bytes.resize(
            blob.BodyStream->ReadToCount(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size(), context));
    }));
    return bytes;
}

Result<> Storage::get_file(const std::string& name, const std::string& path) {
    return call([&](const Client& container, const Context&) {
        blobs::DownloadBlobToOptions options;
        options.TransferOptions.InitialChunkSize = options.TransferOptions.ChunkSize = upload_piece;
        container.GetBlobClient(name).DownloadTo(path, options);
    });
}

Result<bool> Storage::has(const std::string& name) {
    const auto found = call([&](const Client& container, const Context& context) {
        container.GetBlobClient(name).GetProperties({}, context);
    });
    if (!found && found.error().fault != Fault::Missing) return std::unexpected(found.error());
    return found.has_value();
}

Result<std::vector<os::Stored>> Storage::list(const std::string& prefix) {
    std::vector<os::Stored> found;
    TRY(call([&](const Client& container, const Context& context) {
        found.clear();
        blobs::ListBlobsOptions options;
        options.Prefix = prefix;
        for (auto page = container.ListBlobs(options, context); page.HasPage(); page.MoveToNextPage(context)) {
            for (const auto& blob : page.Blobs)
                found.push_back({blob.Name, {static_cast<std::uint64_t>(blob.BlobSize)}});
        }
    }));
    return found;
}

Result<> Storage::remove(const std::string& name) {
    return call([&](const Client& container, const Context& context) {
        container.GetBlobClient(name).DeleteIfExists({}, context);
    });
}

Result<> Storage::create() {
    return call([](const Client& container, const Context& context) { container.CreateIfNotExists({}, context); });
}

Result<Words> Storage::keys() {
    TRY(client(nullptr));
    const std::scoped_lock lock(mutex_);
    return keys_;
}

Result<bool> Storage::has_key() { return !TRY(keys()).empty(); }

Result<Instant> Storage::check_keys() {
    const auto in_use = TRY(client(nullptr));
    for (const auto& key : TRY(keys())) {
        const auto tried =
            guarded(url_, [&](const Context& context) { make_client("", key)->GetProperties({}, context); });
        if (!tried && tried.error().http_status == forbidden) TRY(client(in_use.get()));
    }
    const std::scoped_lock lock(mutex_);
    return keys_since_;
}

Result<Words> Storage::signatures(Seconds life, bool may_write) {
    Words queries;
    for (const auto& key : TRY(keys()))
        queries.push_back(TRY(sign_with_key(account_, container_, key, life, may_write)));
    if (!queries.empty()) return queries;
    auto terms = terms_of(container_, std::min(life, longest_delegation), may_write);
    TRY(guarded(url_, [&](const Context& context) {
        blobs::BlobClientOptions options;
        http_.configure(options);
        const blobs::BlobServiceClient service(origin_of(url_), std::make_shared<OwnToken>(*login_), options);
        const auto key = service.GetUserDelegationKey(terms.ExpiresOn, {}, context).Value;
        queries.push_back(as_query(terms.GenerateSasToken(key, account_)));
    }));
    return queries;
}

} // namespace stint::azure
