#pragma once

#include "engines/remote/flights.hpp"

namespace stint::engines::remote {

// The flights to one service, and the pace at which it is asked about them.
class Lane {
public:
    using Sequel = std::function<void(std::vector<Sighting>)>;

    Lane(Workers& workers, Flights::Loader load) : workers_(&workers), flights_(workers, std::move(load)) {}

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
    void watch(os::Poller& poller, Interest interest) const;
    // There are new credentials.
    void forget_failures();

private:
    [[nodiscard]] std::optional<Duration> news_period(Interest interest) const;
    [[nodiscard]] std::optional<Duration> status_period(Interest interest) const;
    void read_news(const std::shared_ptr<Carrier>& carrier);

    Workers* workers_;
    Flights flights_;
    Refresh news_;
    Refresh statuses_;
    Duration survey_cost_{};
    os::Tick output_clock_; // when the reading of mere output will be paid for
};

} // namespace stint::engines::remote
