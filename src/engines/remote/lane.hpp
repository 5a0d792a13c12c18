#pragma once

#include "engines/remote/flights.hpp"

namespace stint::engines::remote {

// The flights to one service, and the pace at which it is asked about them.
class Lane {
public:
    using Sequel = std::function<void(std::vector<Sighting>)>;

    Lane(os::ThreadPool& threads, Sender sender) : threads_(&threads), flights_(threads, std::move(sender)) {}

    [[nodiscard]] Flights& flights() { return flights_; }
    [[nodiscard]] const Flights& flights() const { return flights_; }
    [[nodiscard]] Refresh& news() { return news_; }
    [[nodiscard]] Refresh& statuses() { return statuses_; }
    [[nodiscard]] const Refresh& statuses() const { return statuses_; }

    struct Interest {
        bool is_followed = false;  // someone is looking
        bool lists_others = false; // so it is asked even with no flight
    };

    // Does all that is due but the survey. True if that is due too, and then `survey` must follow.
    bool act(const std::shared_ptr<Carrier>& carrier, Interest interest);
    // Adds its own flights to the survey. `sequel` gets the sightings, if it succeeds.
    void survey(const std::shared_ptr<Carrier>& carrier, Survey survey, Sequel sequel);
    // Prunes the store, if that is due. `listings` are those of jobs that are not yet sent.
    void prune(const std::shared_ptr<Carrier>& carrier, const std::function<Words()>& listings);
    void watch(os::Poller& poller, Interest interest) const;
    // There are new credentials.
    void forget_failures();

private:
    [[nodiscard]] std::optional<Duration> news_period(Interest interest) const;
    [[nodiscard]] std::optional<Duration> status_period(Interest interest) const;
    void read_news(const std::shared_ptr<Carrier>& carrier);

    os::ThreadPool* threads_;
    Flights flights_;
    Refresh news_;
    Refresh statuses_;
    os::Tick next_pruning_;
    Duration survey_cost_{};
    os::Tick output_clock_; // when the reading of mere output will be paid for
};

} // namespace stint::engines::remote
