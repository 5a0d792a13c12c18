// What a service must provide: allocations, and a store. All else is the same for each: see ARCHITECTURE.md.
// Everything here waits for the network, and may be called from several threads.
#pragma once

#include "compute/record.hpp"
#include "core/service_job.hpp"
#include "engines/remote/uploads.hpp"
#include "projects/file_store.hpp"
#include "protocol/remote_records.hpp"

namespace stint::azure {
class Workspace;
}

namespace stint::engines::remote {

// One identity of one ledger, whose mail and files are apart from all others' in a store.
struct Owner {
    std::string word;
    std::string site; // the cluster's key
    std::shared_ptr<projects::Index> index;

    [[nodiscard]] protocol::MailPaths mail() const { return {fmt("stint/mail/{}/", word)}; }
    [[nodiscard]] std::string files() const { return fmt("stint/files/{}/", word); }
};

// A blob among the reports.
template <class Content> struct Received {
    std::string blob;
    std::string source; // an offer or an allocation
    protocol::ReportName name;
    std::optional<Content> content; // absent if it is damaged
};

struct Renting {
    bool is_repeat = false;   // an earlier try could have got through
    bool to_instance = false; // which is started if it is stopped
};

struct Poll {
    std::vector<protocol::AllocationRecord> own;         // to account for, even if they have ended
    std::map<std::string, protocol::OfferRecord> offers; // of those that run no agent
    // Where others' jobs are listed too.
    Words computes;
    Words others;                 // by name, even if they have ended
    std::optional<Instant> since; // also all that were created from then on
};

struct Findings {
    std::vector<ServiceJob> jobs;
    std::vector<Received<protocol::Report>> reports; // in the place of nodes that run no agent
    Duration cost{};                                 // the next poll waits at least this long
};

// Every call is safe to repeat.
class Backend {
public:
    struct Habits {
        std::string_view name;       // as messages call the service
        bool rents_in_parts = false; // so that a worker's report does not show that all has been asked for
        Duration store_lag{};        // by which a listing may be behind
    };

    Backend(Habits habits, Owner owner)
        : habits_(habits), owner_(std::move(owner)), uploads_([this] { return store(); }) {}
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;
    virtual ~Backend() = default;

    [[nodiscard]] const Habits& habits() const { return habits_; }
    [[nodiscard]] const Owner& owner() const { return owner_; }
    [[nodiscard]] protocol::MailPaths mail() const { return owner_.mail(); }
    [[nodiscard]] Uploads& uploads() { return uploads_; }
    virtual Result<os::Store*> store() = 0;
    Result<projects::FileStore*> files();
    [[nodiscard]] std::string files_key() const { return fmt("{} {} {}", owner_.site, owner_.word, habits_.name); }

    // Gives the service's own id for it, if there is one. Refused only if the service surely will not run it;
    // Busy if it can be asked for later.
    virtual Result<std::string> rent(const protocol::AllocationRecord& allocation, Renting how) = 0;
    // Puts new links in its manifest, which its nodes read again now and then.
    Result<> renew(const protocol::AllocationRecord& allocation);
    // Links that were made before this time may be by a key that has been rotated.
    virtual Result<Instant> check_keys() { return Instant{}; }
    // Succeeds if it has ended already, or never was.
    virtual Result<> give_back(const protocol::AllocationRecord& allocation) = 0;
    // Where the service can. Otherwise each ends by itself as soon as it starts.
    virtual Result<> give_back_workers(const protocol::AllocationRecord& /*allocation*/, const TaskSet& /*workers*/) {
        return {};
    }
    // It has ended.
    virtual Result<> clear(const protocol::AllocationRecord& allocation);
    virtual Result<Findings> poll(const Poll& poll) = 0;

protected:
    // For nodes that reach the store by themselves.
    virtual Result<> add_links(const protocol::AllocationRecord& /*allocation*/, protocol::Manifest& /*manifest*/) {
        return {};
    }
    Result<> put_manifest(const protocol::AllocationRecord& allocation);

private:
    Habits habits_;
    Owner owner_;
    Uploads uploads_;
    std::mutex files_mutex_;
    std::unique_ptr<projects::FileStore> files_;
};

using SharedBackend = std::shared_ptr<Backend>;

// Whether a failure may pass.
bool is_passing(const Error& error);

// As a shell has them.
struct Credentials {
    std::string method;
    Environment variables;
    bool has_secret = false; // if not, they may be stored
};

struct Catalog {
    std::string region;
    std::vector<Partition> partitions;
    std::vector<compute::Compute> instances;
    std::vector<Datastore> datastores;
    std::vector<MachineKind> sizes;
    std::string studio;
};

// A cluster, as one identity has signed in to it.
class Connection {
public:
    Connection() = default;
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    virtual ~Connection() = default;

    virtual Result<Catalog> catalog() = 0;
    // For a service that one of its partitions has, or once had. This does not wait.
    virtual SharedBackend backend(Service service) = 0;
    // Null unless the cluster has one.
    virtual std::shared_ptr<azure::Workspace> workspace() { return nullptr; }
};

using Opener =
    std::function<Result<std::shared_ptr<Connection>>(const protocol::Site&, const Credentials&, const Owner&)>;

} // namespace stint::engines::remote
