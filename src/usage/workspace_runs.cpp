#include "usage/workspace_runs.hpp"

#include "azure/json.hpp"
#include "usage/idle_nodes.hpp"
#include "usage/job_cost.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace stint::usage {
namespace {

// A sweep can have other children, such as one that builds its image.
bool is_trial(const PastRun& run) {
    const auto rest = std::string_view(run.name).substr(std::min(run.name.size(), run.parent.size()));
    return run.name.starts_with(run.parent) && rest.size() > 1 && rest[0] == '_' &&
           rest.find_first_not_of(digits, 1) == std::string_view::npos;
}

Instant start_of(const PastRun& run) { return run.started.value_or(run.seen); }

// Or as far as it is known to have got. No record can make it last for ages.
Instant end_of(const PastRun& run) {
    const auto start = start_of(run);
    const bool has_ended = azure::is_final(run.phase) && run.phase != azure::Phase::Missing;
    return std::max(start, has_ended ? std::min(run.ended.value_or(start), run.seen + longest_run)
                                     : std::min(run.seen, start + longest_run));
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
    // What a run's own record does not say.
    struct Use {
        std::string_view experiment;
        std::uint32_t nodes = 0;
        Sweep* sweep = nullptr;
    };

    Accountant(const WorkspaceBooks& books, OwnJobs& own_jobs, Tally& tally)
        : books_(&books), own_jobs_(&own_jobs), tally_(&tally) {}

    void add(const PastRun& run, Use use) {
        const auto known = books_->catalog.computes.find(lowercase(run.compute));
        const auto* const rental = known == books_->catalog.computes.end() ? nullptr : &known->second;
        if (rental != nullptr && rental->is_instance) on_instances_[rental].emplace_back(run, use);
        else charge_run(run, use, rental, use.nodes * in_hours(end_of(run) - start_of(run)));
    }

    void finish() {
        for (const auto& [rental, runs] : on_instances_) share_instance(*rental, runs);
        for (const auto& rental : books_->catalog.computes | std::views::values) {
            auto nodes = std::move(idle_[&rental]); // so that its memory goes with this turn
            nodes.visit_spells(rental, books_->catalog.listed,
                               [&](const auto& spell) { charge_idle_nodes(rental, spell); });
        }
    }

private:
    using Owner =
        std::tuple<std::string, std::string, std::string, std::string, Sweep*>; // a user, experiment, account and name
    using Runs = std::vector<std::pair<PastRun, Use>>;

    void charge_run(const PastRun& run, const Use& use, const Rental* rental, double node_hours) {
        const auto& partition = rental != nullptr ? rental->name : run.compute;
        const auto& rates = rates_for(
            partition, rental != nullptr && run.size.empty() ? rental->at(start_of(run)).machine : stated_machine(run));
        Charge charge{.labels = {run.user, use.experiment, partition, "", books_->cluster,
                                 use.sweep != nullptr ? use.sweep->run.title : run.title},
                      .sweep = use.sweep,
                      .fate = fate_of(run.phase),
                      .from = start_of(run),
                      .to = end_of(run),
                      .totals = rates.totals(fate_of(run.phase), node_hours),
                      .basis = rates.basis};
        if (!own_jobs_->share_out(books_->key, run.name, charge)) {
            rates.estimate_energy(charge.totals);
            tally_->add(charge);
        }
        if (rental != nullptr) idle_[rental].note_run(charge.from, charge.to, use.nodes, owner_of(charge));
    }

    // An instance runs several jobs at once, which share each moment equally.
    void share_instance(const Rental& instance, const Runs& runs) {
        struct Moment {
            int arrivals = 0;
            double hours = 0; // that a run would have been charged by then, had it always been there
        };
        std::map<Instant, Moment> moments;
        for (const auto& [run, use] : runs) {
            ++moments[start_of(run)].arrivals;
            --moments[end_of(run)].arrivals;
        }
        int sharers = 0;
        double hours = 0;
        for (Instant before; auto& [time, moment] : moments) {
            if (sharers > 0) hours += in_hours(time - before) / sharers;
            moment.hours = hours;
            sharers += moment.arrivals;
            before = time;
        }
        for (const auto& [run, use] : runs)
            charge_run(run, use, &instance, moments[end_of(run)].hours - moments[start_of(run)].hours);
    }

    void charge_idle_nodes(const Rental& rental, const IdleNodes::Spell& spell) {
        const auto& rates = rates_for(rental.name, rental.at(spell.from).machine);
        Charge charge{.labels = {nobody, nobody, rental.name, nobody, books_->cluster, nobody},
                      .fate = Fate::Idle,
                      .from = spell.from,
                      .to = spell.to,
                      .basis = rates.basis};
        if (spell.owner) {
            const auto& [user, experiment, account, name, sweep] = *owners_.at(*spell.owner);
            charge.labels = {user, experiment, rental.name, account, books_->cluster, name};
            charge.sweep = sweep;
        }
        charge.totals.of(Fate::Idle) = rates.spending(spell.nodes * in_hours(spell.to - spell.from));
        tally_->add(charge);
    }

    IdleNodes::Owner owner_of(const Charge& charge) {
        const auto& [user, experiment, partition, account, cluster, own_name] = charge.labels;
        // There may be as many names as runs.
        const auto name = std::ranges::contains(tally_->question().labels, Label::Name) ? own_name : "";
        auto known = owner_numbers_.find(std::tuple(user, experiment, account, name, charge.sweep));
        if (known == owner_numbers_.end()) {
            known = owner_numbers_.emplace(Owner(user, experiment, account, name, charge.sweep), owners_.size()).first;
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
    std::map<const Rental*, Runs> on_instances_;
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
        if (nodes != 0) accountant.add(run, {experiments[experiment], nodes, family.sweep_above(run)});
    }));
    if (tally.question().wants_amounts) accountant.finish();
    return {};
}

} // namespace stint::usage
