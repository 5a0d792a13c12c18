// What amlhpc keeps in an Azure ML workspace for the jobs there: a prolog, an epilog and an environment.
#pragma once

#include "controller/engines.hpp"

namespace stint::controller {

// Where a shell says that the prolog and epilog are.
struct HookPlace {
    std::string datastore;
    std::string prefix; // empty, or with a slash at its end

    static HookPlace of(const Environment& variables);
};

struct SiteSetup {
    std::string prolog;
    std::string epilog;
    std::string environment; // empty if the workspace has none of amlhpc's
};

// Reads them when a job is submitted, unless it has just done so. The last reading is kept on disk, for the jobs
// that are submitted while Azure cannot be reached.
class SiteSetups {
public:
    explicit SiteSetups(std::string folder) : folder_(std::move(folder)) {}

    struct Occasion {
        os::ThreadPool* threads;
        const RemoteEngine* engine;
        const ClusterConfig* settings;
        HookPlace place;
        os::Tick asked;
    };
    // Adds them to the request. False while it must wait.
    Result<bool> furnish(protocol::Submit& request, const Occasion& occasion, std::vector<protocol::Notice>& notices);

private:
    struct Source {
        std::optional<SiteSetup> known;
        std::optional<os::Tick> read;    // when the reading that gave it began
        std::optional<os::Tick> reading; // when the one under way did
        std::optional<os::Tick> failed;
        Error failure;
    };

    std::string folder_;
    std::map<std::string, Source> sources_; // by their files
};

} // namespace stint::controller
