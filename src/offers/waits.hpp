// Dependencies in the form in which workers judge them while the controller is away.
#pragma once

#include "core/error.hpp"
#include "protocol/mail.hpp"

#include <functional>

namespace stint::offers {

// Is the term of a kind that a worker can judge?
bool can_judge(const Dependency& term);

// What is known of the shares of awaited offers.
class Progress {
public:
    Progress() = default;
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    virtual ~Progress() = default;

    virtual Result<bool> is_claimed(const protocol::OfferKey& offer, std::uint32_t share) = 0;
    virtual Result<bool> has_ended(const protocol::OfferKey& offer, std::uint32_t share) = 0;
    // Of one that has ended.
    virtual Result<const protocol::ShareJournal*> end_of(const protocol::OfferKey& offer, std::uint32_t share) = 0;
};

// What a share starts from.
struct Inherited {
    TaskSet skipped;              // tasks whose counterparts did not end as they must
    protocol::FolderState folder; // the newest that the jobs before it began with
    std::vector<SavedChanges> changes;
};

// Of one share's lists, only the latest is kept.
void add_changes(std::vector<SavedChanges>& all, const SavedChanges& changes);

// Absent unless some of the share's tasks may start.
Result<std::optional<Inherited>> judge(const protocol::Offer& offer, std::uint32_t share, Progress& progress);

} // namespace stint::offers
