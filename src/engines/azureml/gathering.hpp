// The two ways to learn what became of jobs: their nodes' news, and Azure's own statuses.
// Both wait for the network.
#pragma once

#include "engines/azureml/sending.hpp"

namespace stint::engines::azureml {

using Cursors = std::map<std::string, std::map<std::uint32_t, protocol::Flight::Trial>, std::less<>>; // by flight

struct Post {
    struct Letter {
        std::string blob;
        std::string flight;
        protocol::NewsName name;
        std::optional<protocol::News> news; // absent if it is damaged
    };
    std::vector<Letter> letters;  // in order for each trial
    std::vector<Letter> spent;    // read before, or for a flight that is over
    std::set<std::string> behind; // flights that have more
};

// Reads what follows the cursors. Of the trials that have only more output, it reads `output_budget`.
Result<Post> gather_news(azure::Workspace& workspace, const Mailbox& mailbox, const Cursors& cursors,
                         std::size_t output_budget);

struct Survey {
    Words computes;
    Words own;                    // runs to account for, even if they have ended
    Words others;                 // likewise, but their logs are not read
    std::optional<Instant> since; // also all the runs that were created from then on
};

Result<std::vector<azure::Run>> survey_runs(azure::Workspace& workspace, const Survey& survey);

} // namespace stint::engines::azureml
