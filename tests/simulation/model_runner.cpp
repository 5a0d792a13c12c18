#include "model_runner.hpp"

#include "core/containers.hpp"
#include "core/text.hpp"
#include "node/share_link.hpp"
#include "protocol/codec.hpp"

#include <ranges>

namespace stint::simulation {

ModelRunner::ModelRunner(World& world, node::Assignment assignment, std::uint32_t worker, std::string run)
    : world_(&world), store_(world), patient_store_(world, true) {
    context_.manifest = assignment.manifest;
    context_.assignment = std::move(assignment);
    context_.worker = worker;
    context_.run = std::move(run);
    context_.store = &patient_store_;
}

ModelRunner::~ModelRunner() {
    auto lost = unsaved_ends_;
    add_all(lost, running_ | std::views::keys);
    for (const auto& write : outgoing_) add_all(lost, write.ends);
    for (const auto task : lost) ++runs_of(task).cut_off;
}

Runs& ModelRunner::runs_of(TaskIndex task) const { return world_->runs[{context_.offer.job.array_id, task}]; }

bool ModelRunner::open() {
    if (!node::open_share(context_).value()) return false;
    const auto& offer = context_.offer;
    orders_ = context_.first_orders.empty() ? protocol::Orders{.wanted = protocol::tasks_of(offer.job)}
                                            : context_.first_orders.back();
    orders_read_ = context_.first_orders.size();
    for (const auto task : tasks_of_share(offer.job, offer.packing, context_.assignment.share).indices()) {
        const auto& entry = context_.journal.tasks[task];
        if (entry.outcome || entry.returned) {
            unreported_.push_back({.task = task, .outcome = entry.outcome, .returned = entry.returned});
            continue;
        }
        if (entry.starts > 0) unreported_.push_back({.task = task, .preempted = true});
        waiting_.push_back(task);
    }
    return is_open_ = true;
}

void ModelRunner::read_orders() {
    if (os::now() < next_orders_) return;
    next_orders_ = os::now() + Seconds(2);
    const auto folder = context_.mail().offer(context_.offer.key.name);
    while (const auto bytes = store_.get(protocol::MailPaths::orders_in(folder, orders_read_ + 1))) {
        orders_ = protocol::decode<protocol::Orders>(*bytes).value_or(orders_);
        ++orders_read_;
    }
}

std::optional<StopCause> ModelRunner::stop_of(TaskIndex task) const {
    const auto directive = orders_.directives.find(task);
    if (directive != orders_.directives.end()) return directive->second.stop;
    return orders_.wanted.contains(task) ? std::nullopt : std::optional(StopCause::Cancelled);
}

void ModelRunner::start_tasks() {
    const auto& spec = context_.offer.job.spec;
    for (const auto task : std::exchange(announced_, {})) {
        auto& runs = runs_of(task);
        // Only its worker's next life reads a journal. If there is none, that run is lost like any other.
        if (const auto offer = std::exchange(runs.unreported_in, "");
            !offer.empty() && offer != context_.offer.key.name) {
            ++runs.cut_off;
            ++world_->ends_lost;
            runs.has_ended = false;
        }
        if (runs.begun++ != runs.cut_off)
            world_->violations.push_back(fmt("{}_{} ran twice", to_string(context_.offer.job.array_id), task));
        if (runs.begun == 1) runs.first_began = os::now();
        running_[task] = os::now() + Seconds(parse_number<std::uint32_t>(spec.name).value_or(0));
    }
}

void ModelRunner::end_tasks() {
    auto& journal = context_.journal;
    const auto end = [&](TaskIndex task) {
        journal.tasks[task].outcome = {.cause = stop_of(task), .ended = os::now()};
        unreported_.push_back({.task = task, .outcome = journal.tasks[task].outcome});
    };
    std::erase_if(running_, [&](const auto& entry) {
        if (entry.second > os::now() && !stop_of(entry.first)) return false;
        end(entry.first);
        unsaved_ends_.push_back(entry.first);
        return true;
    });
    std::erase_if(waiting_, [&](TaskIndex task) {
        if (orders_.recalled.contains(task)) {
            journal.tasks[task].returned = true;
            unreported_.push_back({.task = task, .returned = true});
            return true;
        }
        if (stop_of(task) && orders_.wanted.contains(task)) end(task);
        return stop_of(task).has_value();
    });
}

void ModelRunner::report() {
    auto& journal = context_.journal;
    const auto& offer = context_.offer;
    for (; !waiting_.empty() && running_.size() + announced_.size() < offer.packing.slots; waiting_.pop_front()) {
        auto& entry = journal.tasks[announced_.emplace_back(waiting_.front())];
        entry.start = protocol::TaskStart{{.node = context_.run, .cpus = {0}}, os::now()};
        unreported_.push_back({.task = waiting_.front(), .start = entry.start, .reruns = entry.starts++});
    }
    has_said_all_ = running_.empty() && announced_.empty();
    if (unreported_.empty() && !has_said_all_) return;
    const auto mail = context_.mail();
    const auto share = context_.assignment.share;
    const protocol::Report report{.run = context_.run,
                                  .tasks = std::exchange(unreported_, {}),
                                  .is_last = has_said_all_,
                                  .worker = protocol::WorkerId{context_.manifest.allocation, context_.worker}.text()};
    const protocol::ReportName name{share, journal.lives - 1, reports_++, protocol::ReportName::Kind::State};
    outgoing_.push_back(
        {mail.journal(offer.key.name, share), protocol::encode(journal), std::exchange(unsaved_ends_, {})});
    auto& write = outgoing_.emplace_back(mail.report(offer.key.name, name), protocol::encode(report));
    for (const auto& task : report.tasks) {
        if (task.outcome) write.reported_ends.push_back(task.task);
    }
    if (has_said_all_ && context_.manifest.keep_warm)
        outgoing_.push_back({mail.end(offer.key, share), protocol::encode(journal)});
}

void ModelRunner::send() {
    auto& write = outgoing_.front();
    const bool is_sent = store_.put(write.name, write.bytes).has_value();
    // It may be there though its reply was lost.
    if (const auto stored = world_->blobs.find(write.name);
        stored != world_->blobs.end() && stored->second == write.bytes) {
        for (const auto task : std::exchange(write.ends, {})) {
            runs_of(task).has_ended = true;
            runs_of(task).last_ended = os::now();
            runs_of(task).unreported_in = context_.offer.key.name;
        }
        for (const auto task : write.reported_ends) runs_of(task).unreported_in.clear();
    }
    if (is_sent) outgoing_.pop_front();
}

bool ModelRunner::act() {
    if (!is_open_ && !open()) return false;
    if (outgoing_.empty()) start_tasks();
    read_orders();
    end_tasks();
    if (outgoing_.empty() && !has_said_all_) report();
    if (!outgoing_.empty()) send();
    return !has_said_all_ || !outgoing_.empty();
}

void ModelRunners::kill(const protocol::ShareId& share) {
    all_.remove_if([&](const ModelRunner& runner) { return runner.share() == share; });
    ended_.push_back({share, 1, "it was killed"});
}

bool ModelRunners::act() {
    all_.remove_if([this](ModelRunner& runner) {
        if (runner.act()) return false;
        ended_.push_back({runner.share()});
        return true;
    });
    return !ended_.empty();
}

} // namespace stint::simulation
