#include "manage/usage/counting.hpp"

#include "controller/grid.hpp"
#include "manage/usage/scope.hpp"
#include "os/files.hpp"
#include "protocol/client.hpp"
#include "results/utf8.hpp"
#include "usage/job_cost.hpp"
#include "usage/sync.hpp"
#include "usage/workspace_runs.hpp"

#include <algorithm>
#include <unistd.h>

namespace stint::manage {
namespace {

using controller::ChosenCluster;

// One line that is written over, for a person only.
class StatusLine {
public:
    StatusLine() = default;
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;
    ~StatusLine() {
        if (last_) show("", true);
    }

    void show(std::string_view text, bool at_once = false) {
        if (!is_seen_ || (!at_once && last_ > os::tick() - std::chrono::milliseconds(100))) return;
        last_ = os::tick();
        (void)os::write_all(STDERR_FILENO, fmt("\r{}\x1B[K", results::printable(text)));
    }

private:
    bool is_seen_ = isatty(STDERR_FILENO) == 1;
    std::optional<os::Tick> last_;
};

class Counting {
public:
    Counting(const Arguments& arguments, protocol::Home home, const controller::Config& config, usage::Tally& tally,
             Instant now)
        : arguments_(&arguments), home_(std::move(home)), config_(&config), tally_(&tally), own_jobs_(tally, now) {}

    Result<usage::Coverage> run() {
        const auto scope = TRY(choose_scope(*arguments_, variables_, *config_));
        for (const auto& cluster : scope.clusters) {
            coverage_.clusters.push_back(cluster.name);
            TRY(tariff_of(cluster.name)); // a wrong price file is refused before the wait
        }
        if (tally_->question().wants_amounts && os::exists(home_.file("ledger.db"))) {
            if (const auto read = read_ledger(scope); !read)
                coverage_.unread.push_back("the ledger: " + read.error().what);
        }
        for (const auto& cluster : scope.clusters) {
            const auto read = has_run_history(cluster) ? read_workspace(cluster) : Result<>();
            if (!read && scope.clusters.size() == 1) return std::unexpected(read.error());
            if (!read) note_unread(cluster, {"anything: " + read.error().what});
        }
        own_jobs_.finish();
        return coverage_;
    }

private:
    [[nodiscard]] std::string key_of(const ChosenCluster& cluster) const {
        return cluster.address ? azure::workspace_key(*cluster.address, variables_) : "";
    }

    void note_unread(const ChosenCluster& cluster, const Words& parts) {
        for (const auto& part : parts) coverage_.unread.push_back(fmt("from {} {}", cluster.name, part));
    }

    Result<const usage::Tariff*> tariff_of(const std::string& cluster) {
        if (!tariffs_.contains(cluster)) {
            const auto& settings = config_->of(cluster);
            const auto path = tally_->question().wants_amounts ? settings.prices : "";
            tariffs_[cluster] = {TRY(usage::PriceList::read(arguments_->value("prices").value_or(path))),
                                 settings.metering};
        }
        return &tariffs_.at(cluster);
    }

    Result<> read_ledger(const Scope& scope) {
        const auto this_machine = usage::local_machine(TRY(protocol::ask(home_, protocol::Describe{})).partitions,
                                                       config_->of(local_cluster).metering);
        std::map<std::string, std::string> clusters; // by their keys, since one may have been renamed
        for (const auto& cluster : scope.clusters) clusters[key_of(cluster)] = cluster.name;
        // A job that ended earlier may have shared its node with one that did not.
        const auto since = tally_->question().since.transform([](Instant time) { return time - usage::longest_run; });
        protocol::History query{.since = since, .with_steps = false, .with_earlier_runs = true};
        do {
            auto page = TRY(protocol::ask(home_, query));
            for (auto& [job, steps, cheaper] : page.runs) {
                const auto cluster = clusters.find(job.spec.cloud.workspace);
                if (cluster != clusters.end()) job.spec.cluster = cluster->second;
                else if (!scope.is_everything && !std::ranges::contains(coverage_.clusters, job.spec.cluster)) continue;
                own_jobs_.add(job, job.spec.backend().is_local ? this_machine : MachineKind{},
                              *TRY(tariff_of(job.spec.cluster)));
            }
            query.after = page.next;
        } while (query.after);
        for (auto& worker : TRY(protocol::ask(home_, protocol::ListWorkers{since.value_or(Instant{})})).all) {
            const auto cluster = clusters.find(worker.workspace);
            if (cluster != clusters.end()) worker.cluster = cluster->second;
            else if (!scope.is_everything && !std::ranges::contains(coverage_.clusters, worker.cluster)) continue;
            own_jobs_.add(worker, *TRY(tariff_of(worker.cluster)));
        }
        return {};
    }

    Result<Words> sync(const ChosenCluster& cluster, usage::Store& store, StatusLine& status) const {
        status.show(fmt("{}: signing in", cluster.name), true);
        const auto identity = TRY(azure::choose_identity(variables_, config_->of(cluster.name).sign_in));
        const auto workspace = TRY(azure::Workspace::open(cluster.address.value_or(WorkspaceAddress{}), identity));
        const auto show = [&](const usage::Progress& done) {
            status.show(fmt("{}: read {} of {} experiments, {} runs", cluster.name, done.experiments_read,
                            done.experiments, done.runs_read),
                        done.experiments_read == done.experiments);
        };
        return usage::sync(*workspace, store, {arguments_->has("refresh"), tally_->question().wants_amounts, show});
    }

    Result<> read_workspace(const ChosenCluster& cluster) {
        StatusLine status;
        const auto key = key_of(cluster);
        auto store = TRY(usage::Store::open(home_.file(fmt("usage/{}.db", key)), [&] {
            status.show(fmt("{}: waiting for another 'stint usage'", cluster.name), true);
        }));
        const bool is_offline = arguments_->has("offline");
        const auto unread = is_offline ? usage::unread_experiments(store) : sync(cluster, store, status);
        const auto synced = TRY(store.synced());
        if (!synced && !unread) return fail(Fault::System, unread.error().what, unread.error().advice);
        if (!synced)
            return fail(Fault::System, fmt("nothing of {} is stored", cluster.name), "run it once without --offline");
        if (unread) note_unread(cluster, *unread);
        else
            note_unread(cluster,
                        {fmt("anything after {}: {}", os::local_time_text(*synced, "%FT%T"), unread.error().what)});
        if (is_offline || !unread) coverage_.as_of = std::min(coverage_.as_of.value_or(*synced), *synced);

        auto catalog = TRY(store.catalog());
        const auto tariff = TRY(tariff_of(cluster.name));
        usage::WorkspaceBooks books{cluster.name, key, std::move(catalog), *tariff};
        books.tariff.grid = controller::grid_of(config_->of(cluster.name), books.catalog.region);
        return usage::tally_runs(store, books, own_jobs_, *tally_);
    }

    const Arguments* arguments_;
    protocol::Home home_;
    const controller::Config* config_;
    usage::Tally* tally_;
    Environment variables_ = protocol::current_shell({}).variables;
    std::map<std::string, usage::Tariff> tariffs_; // by cluster
    usage::OwnJobs own_jobs_;
    usage::Coverage coverage_;
};

} // namespace

Result<usage::Coverage> count_usage(const Arguments& arguments, usage::Tally& tally, Instant now) {
    // The controller then lists the jobs of every cluster, without waiting for any but this machine.
    auto home = TRY(protocol::Home::from_environment({std::string(local_cluster), "all"}));
    controller::ConfigFile config(home.config());
    config.refresh();
    TRY(config.health());
    return Counting(arguments, std::move(home), config.settings(), tally, now).run();
}

} // namespace stint::manage
