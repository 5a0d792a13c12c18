// What an engine elsewhere must provide. All else is the same for each: see ARCHITECTURE.md.
// Everything here waits for the network, and may be called from several threads.
#pragma once

#include "compute/record.hpp"
#include "core/sighting.hpp"
#include "engines/remote/uploads.hpp"
#include "projects/uploading.hpp"
#include "protocol/flight.hpp"

namespace stint::azure {
class Workspace;
}

namespace stint::engines::remote {

// Where one identity's flights from one ledger keep their mail and files, in their carrier's store.
struct Mailbox {
    std::string owner; // a word for the ledger and the identity
    std::string site;  // the cluster's key
    std::shared_ptr<projects::Index> index;

    [[nodiscard]] std::string desk(std::string_view flight) const {
        return fmt("stint/mail/{}/desk/{}/", owner, flight);
    }
    // All flights' news is under one prefix, so that one request finds it.
    [[nodiscard]] std::string news() const { return fmt("stint/mail/{}/news/", owner); }
    [[nodiscard]] std::string files() const { return fmt("stint/files/{}/", owner); }
};

struct Letter {
    std::string blob;
    std::string flight;
    protocol::NewsName name;
    std::optional<protocol::News> news; // absent if it is damaged
};

struct Sending {
    bool maybe_sent = false;  // an earlier try could have got through
    bool to_instance = false; // which is started if it is stopped
};

struct Survey {
    std::vector<protocol::Flight> own; // to account for, even if they have ended
    // Where others' jobs are listed too.
    Words computes;
    Words others;                 // by name, even if they have ended
    std::optional<Instant> since; // also all that were created from then on
};

struct Findings {
    std::vector<Sighting> sightings;
    std::vector<Letter> letters;
    Duration cost{}; // the next survey waits at least this long
};

// Takes flights to one service. Every call is safe to repeat.
class Carrier {
public:
    struct Habits {
        std::string_view name;       // as messages call the service
        bool sends_in_parts = false; // so that a node's news does not show that all has been sent
        Duration news_lag{};         // by which news may appear after the service knows of the end
    };

    Carrier(Habits habits, Mailbox mailbox)
        : habits_(habits), mailbox_(std::move(mailbox)), uploads_([this] { return store(); }) {}
    Carrier(const Carrier&) = delete;
    Carrier& operator=(const Carrier&) = delete;
    virtual ~Carrier() = default;

    [[nodiscard]] const Habits& habits() const { return habits_; }
    [[nodiscard]] const Mailbox& mailbox() const { return mailbox_; }
    [[nodiscard]] Uploads& uploads() { return uploads_; }

    virtual Result<os::Store*> store() = 0;
    Result<projects::FileStore*> files();
    [[nodiscard]] std::string files_key() const { return fmt("{} {} {}", mailbox_.site, mailbox_.owner, habits_.name); }
    // Gives the service's own id for it, if there is one. Refused only if the service surely will not run it;
    // Busy if it can be sent later.
    virtual Result<std::string> send(const protocol::Flight& flight, protocol::Manifest manifest, Sending how) = 0;
    // `flight.told` is what the orders replace.
    virtual Result<> tell(const protocol::Flight& flight, const protocol::Orders& orders);
    // Puts new links in its manifest, which its nodes read again now and then.
    Result<> renew(const protocol::Flight& flight);
    // Succeeds if it has ended already, or never was.
    virtual Result<> cancel(const protocol::Flight& flight) = 0;
    // Nothing more is wanted of it.
    virtual Result<> close(const protocol::Flight& flight);
    virtual Result<Findings> survey(const Survey& survey) = 0;

protected:
    // For nodes that reach the store by themselves.
    virtual Result<> add_links(const protocol::Flight& /*flight*/, protocol::Manifest& /*manifest*/) { return {}; }
    Result<> put_manifest(const protocol::Flight& flight, protocol::Manifest& manifest);

private:
    Habits habits_;
    Mailbox mailbox_;
    Uploads uploads_;
    std::mutex files_mutex_;
    std::unique_ptr<projects::FileStore> files_;
};

// The trials that have not been heard from, and of which the orders newly want no member.
TaskSet dropped_trials(const protocol::Flight& flight, const protocol::Orders& orders);
// Whether a failure to send may pass.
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
    virtual std::shared_ptr<Carrier> carrier(Service service) = 0;
    // Null unless it is to an Azure ML workspace.
    virtual std::shared_ptr<azure::Workspace> workspace() { return nullptr; }
};

using Opener = Result<std::shared_ptr<Connection>> (*)(const protocol::Site&, const Credentials&, const Mailbox&);

} // namespace stint::engines::remote
