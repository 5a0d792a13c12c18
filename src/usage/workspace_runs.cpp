#include "usage/workspace_runs.hpp"

#include "azure/json.hpp"
#include "usage/idle_nodes.hpp"
#include "usage/job_cost.hpp"

#include <algorithm>
#include <unordered_map>

namespace stint::usage {
namespace {

// A sweep can have other children, such as one that builds its image.
bool is_trial(const PastRun& run) {
    const auto rest = std::string_view(run.name).substr(std::min(run.name.size(), run.parent.size()));
    return run.name.starts_with(run.parent) && rest.size() > 1 && rest[0] == '_' &&
           rest.find_first_not_of(digits, 1) == std::string_view::npos;
}

// Which runs start others, and to which sweep a run belongs.
class Family {
public:
    void add(const PastRun& container, Sweep* sweep) {
        members_[container.name] = {container.parent, container.kind == azure::RunKind::Sweep, sweep};
        if (!container.parent.empty()) wrappers_.insert(container.parent);
    }

    [[nodiscard]] Sweep* parent_sweep(const PastRun& run) const {
        const auto parent = members_.find(run.parent);
        return parent == members_.end() ? nullptr : parent->second.sweep;
    }

    // The nearest, so that nested sweeps add up to what they used.
    [[nodiscard]] Sweep* sweep_above(const PastRun& run) const {
        auto above = members_.find(run.parent);
        for (auto steps = members_.size(); above != members_.end() && steps > 0; --steps) {
            if (above->second.is_sweep) return above->second.sweep;
            above = members_.find(above->second.parent);
        }
        return nullptr;
    }

    // A notebook's run has none, nor has one that a script logs to, nor the step of a pipeline around a sweep.
    [[nodiscard]] std::uint32_t nodes_of(const PastRun& run) const {
        if (run.is_container() || run.compute == "local" || run.compute == "sdk") return 0;
        if (run.nodes != 0) return run.nodes;
        return run.kind == azure::RunKind::Script && !run.compute.empty() && !wrappers_.contains(run.name) ? 1 : 0;
    }

private:
    struct Member {
        std::string parent;
        bool is_sweep = false;
        Sweep* sweep = nullptr; // null also if the question leaves it out
    };

    std::unordered_map<std::string, Member> members_;
    std::set<std::string> wrappers_;
};

class Accountant {
public:
    Accountant(const WorkspaceBooks& books, OwnJobs& own_jobs, Tally& tally)
        : books_(&books), own_jobs_(&own_jobs), tally_(&tally) {}

    void charge_run(const PastRun& run, std::string_view experiment, std::uint32_t nodes, Sweep* sweep) {
        const auto from = run.started.value_or(run.seen);
        const auto last_seen = std::min(run.seen, from + longest_run);
        const bool may_run_on = !azure::is_final(run.phase) || run.phase == azure::Phase::Missing;
        const auto to =
            std::max(from, may_run_on ? last_seen : std::min(run.ended.value_or(from), run.seen + longest_run));
        const auto rental = books_->catalog.computes.find(lowercase(run.compute));
        const bool is_rental = rental != books_->catalog.computes.end();
        const auto& partition = is_rental ? rental->second.name : run.compute;
        const auto& rates =
            rates_for(partition, is_rental && run.size.empty() ? rental->second.at(from).machine : stated_machine(run));
        const auto fate = fate_of(run.phase);
        Charge charge{{run.user, experiment, partition, "", books_->cluster}, sweep,      fate, from, to,
                      rates.totals(fate, nodes * in_hours(to - from)),        rates.basis};
        if (!own_jobs_->share_out(books_->key, run.name, charge)) {
            rates.estimate_energy(charge.totals);
            tally_->add(charge);
        }
        if (is_rental) idle_[&rental->second].note_run(from, to, nodes, owner_of(charge));
    }

    void charge_idle_nodes() {
        for (const auto& [key, rental] : books_->catalog.computes) {
            std::exchange(idle_[&rental], {}).visit_spells(rental, books_->catalog.listed, [&](const auto& spell) {
                const auto& rates = rates_for(rental.name, rental.at(spell.from).machine);
                Charge charge{{nobody, nobody, rental.name, nobody, books_->cluster},
                              nullptr,
                              Fate::Idle,
                              spell.from,
                              spell.to,
                              {},
                              rates.basis};
                if (spell.owner) {
                    const auto& [user, experiment, account, sweep] = *owners_.at(*spell.owner);
                    charge.labels = {user, experiment, rental.name, account, books_->cluster};
                    charge.sweep = sweep;
                }
                charge.totals.of(Fate::Idle) = rates.spending(spell.nodes * in_hours(spell.to - spell.from));
                tally_->add(charge);
            });
        }
    }

private:
    using Owner = std::tuple<std::string, std::string, std::string, Sweep*>; // a user, experiment and account

    IdleNodes::Owner owner_of(const Charge& charge) {
        const auto& [user, experiment, partition, account, cluster] = charge.labels;
        auto known = owner_numbers_.find(std::tuple(user, experiment, account, charge.sweep));
        if (known == owner_numbers_.end()) {
            known = owner_numbers_.emplace(Owner(user, experiment, account, charge.sweep), owners_.size()).first;
            owners_.push_back(&known->first);
        }
        return known->second;
    }

    const MachineKind& stated_machine(const PastRun& run) {
        const auto [known, is_new] = stated_machines_.try_emplace({run.size, run.is_spot});
        if (is_new && !run.size.empty()) {
            if (sizes_.is_null()) sizes_ = azure::parse_json(books_->catalog.sizes);
            known->second = azure::kind_of(run.size, run.is_spot, sizes_);
        }
        return known->second;
    }

    const Rates& rates_for(const std::string& partition, const MachineKind& machine) {
        const auto [known, is_new] = rates_[&machine].try_emplace(partition);
        if (is_new) known->second = rates_of(partition, machine, books_->tariff);
        return known->second;
    }

    const WorkspaceBooks* books_;
    OwnJobs* own_jobs_;
    Tally* tally_;
    azure::Json sizes_;
    std::map<std::pair<std::string, bool>, MachineKind> stated_machines_;
    std::map<const MachineKind*, std::map<std::string, Rates>> rates_;
    std::map<const Rental*, IdleNodes> idle_;
    std::map<Owner, IdleNodes::Owner, std::less<>> owner_numbers_;
    std::vector<const Owner*> owners_;
};

} // namespace

Result<> tally_runs(Store& store, const WorkspaceBooks& books, OwnJobs& own_jobs, Tally& tally) {
    std::unordered_map<std::int64_t, std::string> experiments;
    for (const auto& stored : TRY(store.experiments())) experiments[stored.key] = stored.experiment.name;
    Family family;
    TRY(store.visit_containers([&](std::int64_t experiment, const PastRun& run) {
        const bool is_sweep = run.kind == azure::RunKind::Sweep;
        family.add(run, is_sweep ? tally.add(Sweep{books.cluster, experiments[experiment], run}) : nullptr);
    }));
    Accountant accountant(books, own_jobs, tally);
    TRY(store.visit_runs([&](std::int64_t experiment, const PastRun& run) {
        if (auto* const sweep = family.parent_sweep(run)) {
            if (!run.is_hidden) ++sweep->children; // as the SDK's get_children counts them
            if (is_trial(run)) ++sweep->trials.at(std::to_underlying(fate_of(run.phase)));
        }
        const auto nodes = tally.question().wants_amounts && run.started ? family.nodes_of(run) : 0;
        if (nodes != 0) accountant.charge_run(run, experiments[experiment], nodes, family.sweep_above(run));
    }));
    if (tally.question().wants_amounts) accountant.charge_idle_nodes();
    return {};
}

} // namespace stint::usage
