// Puts shares' output and results on this machine's disk, trying until it can. What is still to do is in the offer's
// record, and nothing of it leaves the store before then.
#pragma once

#include "engines/remote/backend.hpp"
#include "engines/remote/host.hpp"
#include "os/backoff.hpp"
#include "os/thread_pool.hpp"

namespace stint::engines::remote {

// Fails if the job's streams surely cannot be written here, so that no node is rented for it.
Result<> check_streams(const Job& job, StreamLocator locate);

class Deliveries {
public:
    struct Progress {
        protocol::OfferRecord* offer = nullptr;
        std::uint32_t share = 0;
        Words spent; // blobs
    };

    using Listener = std::function<void(Progress)>;
    using Test = std::function<bool(const SavedChanges&)>;

    Deliveries(os::ThreadPool& threads, StreamLocator locate, Test is_delivered, Listener listener)
        : threads_(&threads), locate_(locate), is_delivered_(std::move(is_delivered)), listener_(std::move(listener)) {}

    // The record must stay where it is until `settle` succeeds.
    void adopt(protocol::OfferRecord& offer);
    // Takes the output out of the report. True if its blob is still needed.
    bool take(protocol::OfferRecord& offer, std::uint32_t number, const std::string& blob, protocol::Report& report);
    // Call it only when the offers' records are on disk.
    void act(const SharedBackend& backend);
    [[nodiscard]] std::optional<os::Tick> next_retry() const;
    [[nodiscard]] bool needs(const std::string& blob) const { return blobs_.contains(blob); }
    // Why the share's files cannot be put in place. Empty while all is well.
    [[nodiscard]] std::string obstacle(const std::string& offer, std::uint32_t share) const;
    // True once nothing is left to deliver. Nobody waits for the offer any more, so what cannot be written is dropped.
    bool settle(const protocol::OfferRecord& offer);

private:
    struct Activity {
        bool is_busy = false;
        os::Backoff backoff{Seconds(10)};
        std::optional<Error> failure;

        void end(const Result<>& result);
    };

    struct Due {
        protocol::OfferRecord* offer = nullptr;
        Activity output;
        Activity results;
    };

    using Key = std::pair<std::string, std::uint32_t>;

    void write_output(const Key& key, Due& due, const SharedBackend& backend);
    void bring_results(const Key& key, Due& due, const SharedBackend& backend);
    static bool has_its_turn(const Due& due, const protocol::OfferRecord::Share& share, std::size_t list);
    void conclude(const Key& key, Words spent);

    os::ThreadPool* threads_;
    StreamLocator locate_;
    Test is_delivered_;
    Listener listener_;
    std::map<Key, Due> due_;
    // With its report until the first try, after which that is read anew.
    std::map<std::string, std::optional<protocol::Report>> blobs_;
    std::size_t writing_ = 0;
    std::size_t bringing_ = 0;
};

} // namespace stint::engines::remote
