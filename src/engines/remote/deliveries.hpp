#pragma once

#include "engines/remote/carrier.hpp"
#include "os/backoff.hpp"
#include "os/thread_pool.hpp"

namespace stint::engines::remote {

// Where one of a job's streams goes on this machine.
struct StreamFile {
    std::string path;
    bool appends = false;
    bool is_common = false; // to an array's tasks
};
struct StreamFiles {
    StreamFile output;
    StreamFile error;
};
// Any thread may ask.
using StreamLocator = StreamFiles (*)(const Job&);

// Fails if the job's streams surely cannot be written here, so that no node is rented for it.
Result<> check_streams(const Job& job, StreamLocator locate);

// Puts trials' output and results on this machine's disk, trying until it can. What is still to do is in the flight's
// record, and nothing of it leaves the store before then.
class Deliveries {
public:
    struct Progress {
        protocol::Flight* flight = nullptr;
        std::uint32_t trial = 0;
        Words spent; // blobs
    };
    using Listener = std::function<void(Progress)>;

    Deliveries(os::ThreadPool& threads, StreamLocator locate, Listener listener)
        : threads_(&threads), locate_(locate), listener_(std::move(listener)) {}

    // The flight must stay where it is until `settle` succeeds.
    void adopt(protocol::Flight& flight);
    // Takes the output out of the news. True if its blob is still needed.
    bool take(protocol::Flight& flight, std::uint32_t trial, const std::string& blob, protocol::News& news);
    // Call it only when the flights' records are on disk.
    void act(const std::shared_ptr<Carrier>& carrier);
    [[nodiscard]] std::optional<os::Tick> next_retry() const;

    [[nodiscard]] bool needs(const std::string& blob) const { return blobs_.contains(blob); }
    // Why the trial's files cannot be put in place. Empty while all is well.
    [[nodiscard]] std::string obstacle(const std::string& flight, std::uint32_t trial) const;
    // True once nothing is left to deliver. Nobody waits for the flight any more, so what cannot be written is dropped.
    bool settle(const protocol::Flight& flight);

private:
    struct Activity {
        bool is_busy = false;
        os::Backoff backoff{Seconds(10)};
        std::optional<Error> failure;

        void end(const Result<>& result);
    };
    struct Due {
        protocol::Flight* flight = nullptr;
        Activity output;
        Activity results;
    };
    using Key = std::pair<std::string, std::uint32_t>;

    void write_output(const Key& key, Due& due, const std::shared_ptr<Carrier>& carrier);
    void bring_results(const Key& key, Due& due, const std::shared_ptr<Carrier>& carrier);
    void conclude(const Key& key, Words spent);

    os::ThreadPool* threads_;
    StreamLocator locate_;
    Listener listener_;
    std::map<Key, Due> due_;
    // With its news until the first try, after which that is read anew.
    std::map<std::string, std::optional<protocol::News>> blobs_;
    std::size_t writing_ = 0;
    std::size_t bringing_ = 0;
};

} // namespace stint::engines::remote
