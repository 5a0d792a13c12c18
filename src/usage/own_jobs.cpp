#include "usage/own_jobs.hpp"

#include "os/host.hpp"
#include "usage/job_cost.hpp"

#include <algorithm>

namespace stint::usage {
namespace {

Fate fate_of_job(State state) {
    if (!is_finished(state)) return Fate::Running;
    if (state == State::Cancelled || state == State::Requeued || state == State::Preempted) return Fate::Cancelled;
    return state == State::Completed ? Fate::Completed : Fate::Failed;
}

Totals energy_of(const std::optional<Energy>& energy) {
    if (!energy || (!energy->cpu && !energy->memory && !energy->gpu))
        return {.joules = Sum(std::nullopt), .grams = Sum(std::nullopt)};
    return {.joules = Sum(energy->total().joules()),
            .grams = Sum(energy->grams_of_co2()),
            .has_measured_energy = energy->source() != "estimated",
            .has_estimated_energy = energy->source() != "measured"};
}

std::size_t gpus_of(const Job& job) {
    const auto& wanted = job.spec.resources;
    if (job.spec.backend().is_local) return job.placement.gpus.size();
    return std::size_t{wanted.gpus} * (wanted.gpus_in_all ? 1 : wanted.nodes);
}

ByLabel<std::string_view> views_of(const ByLabel<std::string>& labels) {
    return {labels.user, labels.experiment, labels.partition, labels.account, labels.cluster, labels.name};
}

} // namespace

void OwnJobs::add(const Job& job, const MachineKind& machine, const Tariff& tariff) {
    const auto& spec = job.spec;
    const bool is_run = spec.backend().has_workspace;
    // Without a lease, as for others' jobs, the workspace's run says all that is known.
    if (!job.started || (is_run && !job.lease)) return;
    const auto& kind = job.lease ? job.lease->machine : machine;
    const Member member{fate_of_job(job.state),
                        *job.started,
                        std::max(*job.started, job.ended.value_or(now_)),
                        nodes_paid_for(job, kind),
                        energy_of(job.energy),
                        spec.account,
                        spec.name};
    const auto describe = [&] {
        return Holding{{job.is_foreign() ? spec.cloud.foreign_user : os::current_user().name,
                        is_run ? std::string(spec.cloud.filed_under()) : spec.cloud.experiment, spec.partition,
                        spec.account, spec.cluster, spec.name},
                       rates_of(spec.partition, kind, tariff)};
    };
    if (is_run && job.lease) {
        auto& holding = holdings_[spec.cloud.workspace][job.lease->run];
        if (holding.members.empty()) holding = describe();
        return holding.members.push_back(member);
    }
    auto alone = describe();
    if (rents_nodes(job)) return charge(alone, member, member.nodes * in_hours(member.to - member.from));
    alone.rates.cpus = job.cpus() / member.nodes;
    alone.rates.gpus = static_cast<double>(gpus_of(job)) / member.nodes;
    charge(alone, member, member.nodes * in_hours(job.run_time(now_)));
}

void OwnJobs::add(const protocol::WorkerUse& worker, const Tariff& tariff) {
    const auto& backend = traits_of(worker.service);
    if (worker.idle <= Duration{} || !backend.is_rented) return;
    Holding alone{{os::current_user().name, std::string(backend.has_workspace ? own_experiment : ""), worker.partition,
                   worker.account, worker.cluster},
                  rates_of(worker.partition, worker.machine, tariff)};
    auto& holding = holdings_[worker.workspace].try_emplace(worker.run, std::move(alone)).first->second;
    holding.idle_spells.push_back(
        {Fate::Idle, worker.ended - worker.idle, worker.ended, worker.nodes, {}, worker.account});
}

double OwnJobs::charge_idle(Holding& holding, Sweep* sweep) const {
    double all = 0;
    for (const auto& spell : std::exchange(holding.idle_spells, {})) {
        const auto hours = spell.nodes * in_hours(spell.to - spell.from);
        Charge charge{views_of(holding.labels), sweep, Fate::Idle, spell.from, spell.to, {}, holding.rates.basis};
        charge.totals.of(Fate::Idle) = holding.rates.spending(hours);
        tally_->add(charge);
        all += hours;
    }
    return all;
}

void OwnJobs::charge(const Holding& holding, const Member& member, double node_hours, Sweep* sweep) const {
    Charge charge{views_of(holding.labels),
                  sweep,
                  member.fate,
                  member.from,
                  member.to,
                  holding.rates.totals(member.fate, node_hours),
                  holding.rates.basis};
    charge.labels.account = member.account;
    charge.labels.name = member.name;
    charge.totals.add(member.energy);
    tally_->add(charge);
}

bool OwnJobs::share_out(const std::string& workspace, const std::string& run, Charge& charge) {
    auto& holdings = holdings_[workspace];
    const auto found = holdings.find(run);
    if (found == holdings.end()) return false;
    if (found->second.members.empty()) {
        found->second.idle_spells.clear(); // the run's own charge has it
        return false;
    }
    auto members = std::exchange(found->second.members, {});
    const auto weight = [](const Member& member) {
        return member.nodes * in_hours(std::max(member.to - member.from, Duration(1)));
    };
    double used = 0;
    for (auto& member : members) {
        // The controller may not have heard of the end.
        if (member.fate == Fate::Running && charge.fate != Fate::Running) {
            member.fate = charge.fate;
            member.to = std::max(member.from, charge.to);
        }
        used += weight(member);
    }
    // Or it may have heard more than the store has.
    const auto held = std::max(charge.totals.of_jobs().node_hours - charge_idle(found->second, charge.sweep),
                               charge.fate == Fate::Running ? used : 0);
    for (const auto& member : members) this->charge(found->second, member, held * weight(member) / used, charge.sweep);
    charge.labels = views_of(found->second.labels);
    return true;
}

void OwnJobs::finish() {
    for (auto& [workspace, holdings] : std::exchange(holdings_, {})) {
        for (auto& [run, holding] : holdings) {
            charge_idle(holding);
            for (const auto& member : holding.members)
                charge(holding, member, member.nodes * in_hours(member.to - member.from));
        }
    }
}

} // namespace stint::usage
