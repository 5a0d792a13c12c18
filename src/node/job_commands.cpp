#include "node/job_commands.hpp"

#include "node/lone_answers.hpp"

#include <ranges>

namespace stint::node {
namespace {

// A job waits for so many of the latest results that its parent had taken in to come home.
constexpr std::size_t most_results_named = 64;
constexpr auto end_period = Seconds(2);

bool is_done_here(const protocol::Action& action) {
    const auto* event = std::get_if<Event>(&action);
    const auto* requeue = std::get_if<event::Requeue>(event);
    return event == nullptr || std::holds_alternative<event::Cancel>(*event) || (requeue != nullptr && !requeue->hold);
}

// It stands for the share, whose tasks have the same rights and one folder.
Job first_task(const Context& context) {
    const auto& offer = context.offer;
    return protocol::task_of(offer.job,
                             protocol::tasks_of_share(offer.job, offer.packing, context.assignment.share).front());
}

Result<> check_cluster(const protocol::Shell& shell, const JobSpec& own) {
    auto names = shell.clusters;
    if (const auto chosen = lookup(shell.variables, "STINT_CLUSTER"); names.empty() && chosen) names = {*chosen};
    for (const auto& name : names) {
        if (name != own.cluster && name != "all")
            return fail(Fault::System, fmt("a job on {} can reach only that cluster, and not {}", own.cluster, name));
    }
    return {};
}

} // namespace

JobCommands::JobCommands(Parts parts, Own own, os::Fd listener)
    : parts_(parts), context_(&parts.setup->context()), own_(std::move(own)),
      server_(std::move(listener), std::bind_front(&JobCommands::take, this)),
      controller_(*context_, *parts.threads, *parts.link),
      children_(*context_, *parts.threads, *parts.files, std::bind_front(&JobCommands::take_result, this)),
      queue_(*parts.threads), knowledge_(new Knowledge{ClusterView(*context_), context_->offer.terms.next_id}) {
    if (context_->journal.has_submitted) children_.expect();
}

void JobCommands::take_result(const protocol::ChildResult& result) {
    own_.on_results(result.journal.changes);
    queue_.add(
        [knowledge = knowledge_, result] -> Result<bool> {
            knowledge->view.add_result(result);
            return true;
        },
        [](bool) {});
}

// Absent unless all the jobs that it names are the runner's own.
std::optional<protocol::Reply> JobCommands::answer_here(const protocol::Request& request) const {
    const auto are_own = [this](const std::vector<JobRef>& refs) {
        return !refs.empty() &&
               std::ranges::none_of(refs, [this](const JobRef& ref) { return own_.find(ref).empty(); });
    };
    if (const auto* control = std::get_if<protocol::Control>(&request);
        control != nullptr && is_done_here(control->action) && are_own(control->jobs)) {
        protocol::Refusals refusals;
        for (const auto& ref : control->jobs) {
            Result<> result = fail(Fault::UnknownJob, "there is no such job");
            for (const auto& job : own_.find(ref)) {
                if (auto done = own_.act(job, control->action); !result) result = std::move(done);
            }
            refusals.by_job.push_back(result ? std::nullopt : std::optional(result.error()));
        }
        return refusals;
    }
    const auto* const list = std::get_if<protocol::ListJobs>(&request);
    if (list == nullptr || !are_own(list->jobs)) return std::nullopt;
    std::vector<Job> jobs;
    for (const auto& ref : list->jobs) add_all(jobs, own_.find(ref));
    for (auto& job : jobs) job.spec.cloud.workspace.clear(); // its agent is at hand
    return pack(jobs);
}

void JobCommands::publish(protocol::Offer offer, const Caller& caller) {
    const auto journal = own_.build_on();
    auto& cloud = offer.job.spec.cloud;
    const auto parent = first_task(*context_);
    const auto latest = journal.inherited | std::views::reverse | std::views::take(most_results_named);
    cloud.parent = {parent.id, parent.task, journal.changes, latest | std::ranges::to<std::vector>()};
    offer.folder = journal.folder;
    if (cloud.mover == DataMover::Sync) {
        offer.inherited = journal.inherited;
        offers::add_changes(offer.inherited, journal.changes);
    }
    children_.expect();
    queue_.add(
        [knowledge = knowledge_, context = context_, offer = std::move(offer),
         token = os::random_word()] -> Result<Result<protocol::NodeRequest>> {
            auto request = submit_offer(offer, token, knowledge->next_id, *context, knowledge->view);
            if (!request && request.error().fault != Fault::Refused) return std::unexpected(request.error());
            return Result<Result<protocol::NodeRequest>>(std::in_place, std::move(request));
        },
        [this, caller](const Result<protocol::NodeRequest>& request) {
            if (!request) return caller.reply(request.error());
            const auto job = request->submitted.value_or(protocol::Offer{}).job;
            controller_.ask(*request, true, [caller, job, is_offered = request->is_offered](Replies replies) {
                if (replies.empty() && !is_offered)
                    replies.emplace_back(
                        protocol::Notice{"the controller does not answer, and the job waits for it", true});
                if (replies.empty() || std::holds_alternative<protocol::Notice>(replies.back()))
                    replies.emplace_back(
                        protocol::Accepted{.id = job.id, .partition = job.spec.partition, .cluster = job.spec.cluster});
                if (auto* accepted = std::get_if<protocol::Accepted>(&replies.back())) accepted->is_for_engine = false;
                for (const auto& reply : replies) caller.reply(reply);
            });
        });
}

void JobCommands::submit(const protocol::Submit& request, const Caller& caller) {
    const auto& own = context_->offer;
    auto offer = draft_offer(request, first_task(*context_), *parts_.setup);
    if (!offer) return caller.reply(offer.error());
    const auto& job = offer->job;
    if (request.dry_run)
        return caller.reply(protocol::Accepted{
            own.terms.next_id, os::now(), job.cpus(), job.spec.partition, job.spec.partition, {}, job.spec.cluster});
    // It is to see what this job has written.
    parts_.files->save(WorkDir::Moment::Running,
                       [this, offer = std::move(*offer), caller](const FolderSync::Saved&) { publish(offer, caller); });
}

// A job that it calls finished has its results here by the time the command returns.
void JobCommands::ask(const protocol::Request& request, const ControllerLink::Handler& done) {
    const protocol::NodeRequest asked{
        protocol::encode(protocol::Envelope{std::string(protocol::build), protocol::encode(request)})};
    controller_.ask(asked, is_cancellation(request), [this, request, done](Replies replies) {
        if (!replies.empty())
            return parts_.files->has_files() ? children_.look([done, replies] { done(replies); })
                                             : done(std::move(replies));
        children_.look([this, request, done] {
            queue_.add([knowledge = knowledge_, context = context_,
                        request] { return answer_alone(request, knowledge->view, context->offer); },
                       [this, done](const Replies& own) { children_.look([done, own] { done(own); }); });
        });
    });
}

void JobCommands::look_for_end(const Awaited& awaited, protocol::History query, protocol::Verdict verdict) {
    ask(query, [this, awaited, query, verdict](const Replies& replies) mutable {
        const auto* const page = std::get_if<protocol::HistoryPage>(&replies.back());
        if (page == nullptr) return awaited.caller.reply(replies.back());
        if (page->runs.empty() ||
            !std::ranges::all_of(page->runs, [](const auto& run) { return is_finished(run.job.state); }))
            return awaited_.push_back({awaited.id, awaited.caller, os::tick() + end_period});
        for (const auto& run : page->runs) verdict.add(run.job);
        query.after = page->next;
        if (page->next) look_for_end(awaited, query, verdict);
        else awaited.caller.reply(verdict);
    });
}

void JobCommands::take(protocol::Request request, const protocol::Shell& shell, const Caller& caller) {
    if (const auto checked = check_cluster(shell, context_->offer.job.spec); !checked)
        return caller.reply(checked.error());
    if (const auto reply = answer_here(request)) return caller.reply(*reply);
    if (const auto* submission = std::get_if<protocol::Submit>(&request)) return submit(*submission, caller);
    if (const auto* end = std::get_if<protocol::AwaitEnd>(&request)) return awaited_.push_back({end->id, caller});
    if (!protocol::is_open_to_jobs(request))
        return caller.reply(Error{Fault::System, "that is not possible inside a job on another machine"});
    ask(request, [caller](const Replies& replies) {
        for (const auto& reply : replies) caller.reply(reply);
    });
}

void JobCommands::serve() {
    server_.serve();
    for (const auto& awaited : std::exchange(awaited_, {})) {
        if (awaited.next_look > os::tick()) awaited_.push_back(awaited);
        else if (!awaited.caller.has_gone())
            look_for_end(awaited, {.jobs = {{.id = awaited.id}}, .with_steps = false}, {});
    }
    queue_.act();
    controller_.act();
    children_.act();
}

void JobCommands::watch(os::Poller& poller) {
    server_.watch(poller);
    queue_.watch(poller);
    controller_.watch(poller);
    children_.watch(poller);
    for (const auto& awaited : awaited_) poller.wake_at(awaited.next_look);
}

} // namespace stint::node
