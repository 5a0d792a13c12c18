// What happens when a job's version of a file meets the one that is there. docs/files.md has the table.
#pragma once

#include "files/staging.hpp"

#include <mutex>

namespace stint::files {

struct Arrival {
    std::string path;
    std::optional<Version> expected; // what the job believes is here
    std::optional<Version> version;  // absent if it deleted it
    bool extends = false;            // `version` begins with `expected`
    bool merges = false;             // and it is a file that the job was given, so others may be adding to it too
    bool was_seen = true;

    // `delivered` is the last change of that path to have arrived from the same run. Absent if there is nothing new.
    static std::optional<Arrival> of(const std::string& path, const Change& change, const Change* delivered);
    [[nodiscard]] bool only_changes_mode() const {
        return version && expected && version->has_content_of(*expected) && version->modified == expected->modified;
    }
};

// Which run last wrote a path, and how it left it.
struct Origin {
    std::string run;
    std::string job; // as people know it
    std::uint64_t size = 0;
    std::int64_t modified = 0;
    bool is_created = false; // by a job, and not merely changed
    bool was_edited = false; // by anyone else, since that

    [[nodiscard]] bool describes(const struct stat& status) const;
};

// What a folder's owner remembers of deliveries. Changes gather until `commit`.
class DeliveryRecord {
public:
    DeliveryRecord() = default;
    DeliveryRecord(const DeliveryRecord&) = delete;
    DeliveryRecord& operator=(const DeliveryRecord&) = delete;
    virtual ~DeliveryRecord() = default;

    // What the file holds, if it was read or written with that stamp.
    virtual std::optional<Version> content_of(const std::string& path, const Stamp& stamp) = 0;
    virtual std::optional<Origin> origin_of(const std::string& path) = 0;
    virtual void set_origin(const std::string& path, const std::optional<Origin>& origin) = 0;
    // Comes before the bytes in `staged` are added at `position`, since that must not be done twice.
    virtual void will_append(const Arrival& /*arrival*/, std::uint64_t /*position*/, const std::string& /*staged*/) {}
    // `stamp` is given if the path now holds just that version.
    virtual void has_arrived(const Arrival& arrival, std::optional<Stamp> stamp) = 0;
    // For the job's error file.
    virtual void say(std::string text) = 0;
    virtual Result<> commit() { return {}; }
    // Gives it the folder to itself, and settles what an interrupted delivery has left.
    virtual Result<std::unique_lock<std::mutex>> lock() { return std::unique_lock<std::mutex>(); }
};

struct DeliveryTerms {
    std::string run;
    std::string job;
    // The user's own folder. What is written there is synced, and no file of the user's is deleted.
    bool is_home = false;
    std::uint32_t umask = 022;
    Progress progress;
};

// Safe to repeat after any failure, for the arrivals that the record does not have.
Result<> deliver(Folder& folder, os::Store& store, DeliveryRecord& record, const DeliveryTerms& terms,
                 std::vector<Arrival> arrivals);

} // namespace stint::files
