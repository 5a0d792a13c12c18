#include "monitor/host_sampler.hpp"

#include "core/limits.hpp"
#include "monitor/log.hpp"
#include "monitor/publishing.hpp"
#include "monitor/recording.hpp"
#include "monitor/wire.hpp"
#include "os/files.hpp"
#include "os/socket.hpp"

#include <algorithm>
#include <list>

namespace stint::monitor {
namespace {

// How long ranks may take to appear, from the first. Where their number is not known, every run waits this long.
constexpr Duration ranks_grace = Seconds(10);
constexpr Duration unknown_ranks_grace = Seconds(2);
constexpr Duration look_period = std::chrono::milliseconds(50);

struct Member {
    enum class Phase : std::uint8_t { New, Parked, Listening, Between, Waiting, InRound, Left, Released };

    Wire wire;
    Phase phase = Phase::New;
    Words introduction;
    std::uint32_t rank = 0;
    std::uint32_t rounds = 0; // that it has begun
    bool waits_for_files = false;
    bool stays = false;
    bool wants_node = false;

    [[nodiscard]] bool is_active() const {
        return phase == Phase::Between || phase == Phase::Waiting || phase == Phase::InRound;
    }
};
using enum Member::Phase;

class HostSampler {
public:
    HostSampler(const Plan& plan, std::string launch, os::Fd listener)
        : plan_(&plan), launch_(std::move(launch)), listener_(std::move(listener)), log_(plan.settings),
          grace_ends_(os::tick() + (plan.launch.ranks == 0 ? unknown_ranks_grace : ranks_grace)) {}

    void run() {
        Words warnings;
        auto started = Recording::start(*plan_, launch_, warnings);
        if (!started) return refuse(started.error());
        recording_ = std::move(*started);
        for (const auto& warning : warnings) say(Level::Warning, warning);
        while (serve_members()) wait();
        if (const auto written = recording_->finish(); !written) say(Level::Warning, written.error().what);
        const auto own_part = recording_->folder();
        const auto stored = store(own_part);
        recording_.reset();
        if (!stored) {
            const auto kept = fmt(
                "\nThe samples are kept in {}, and the next 'stint export' or 'stint monitor' there will try again.",
                meter::pending_folder(data_out()));
            say(Level::Error, stored.error().what + (os::exists(own_part) ? kept : ""));
        }
        listener_.close(); // so that the next run of this launch finds its name free
        for (auto& member : members_) {
            if (member.phase == Left) answer(member, stored ? "done 0" : "done 1");
        }
        for (auto& member : members_) member.wire.flush(Seconds(member.phase == Left ? 60 : 1));
    }

private:
    [[nodiscard]] const std::string& data_out() const { return plan_->data_out; }
    [[nodiscard]] bool has(Member::Phase phase) const { return std::ranges::contains(members_, phase, &Member::phase); }

    // The rank that started us has already called.
    void refuse(const Error& error) const { Wire(os::accept_from(listener_)).send("error " + error.what); }

    void say(Level level, std::string_view text) {
        if (auto line = log_.route(level, text)) unsaid_.push_back(std::move(*line));
    }

    void answer(Member& member, std::string_view message) {
        for (const auto& line : std::exchange(unsaid_, {})) member.wire.send("say " + line);
        member.wire.send(message);
    }

    void welcome(Member& member) {
        const auto& said = member.introduction;
        const auto words = split(said[0], ' ');
        member.rank = parse_number<std::uint32_t>(words.at(1)).value_or(0);
        if (std::ranges::contains(ranks_, member.rank)) {
            // It has gone on to its next run, which begins when this one is over.
            member.phase = Parked;
            if (plan_->launch.ranks == 0 || std::ranges::any_of(members_, [&](const Member& other) {
                    return other.is_active() && other.rank == member.rank; // or it runs two at once
                }))
                member.wire.send("alone");
            return;
        }
        member.phase = Between;
        ranks_.push_back(member.rank);
        const auto list = [&](std::size_t at) {
            return words.at(at + 1) == "1" ? std::optional(said[at]) : std::nullopt;
        };
        recording_->add_rank(member.rank, {list(1), list(2)});
        answer(member, "welcome " + meter::regions_in(recording_->folder()));
    }

    void end_round(Member& member) {
        if (member.is_active() && std::exchange(member.phase, Between) == InRound && !has(InRound)) {
            recording_->end_round();
            tell_listener();
        }
    }

    void leave(Member& member, std::optional<std::int32_t> status, bool raised) {
        end_round(member);
        member.phase = Left;
        recording_->add(meter::RankLeft{member.rank, status, raised});
    }

    void obey(Member& member, const std::string& message) {
        const auto words = split(message, ' ');
        const auto number = [&](std::size_t at) {
            return at < words.size() ? parse_number<std::uint64_t>(words[at]).value_or(0) : 0;
        };
        if (member.phase == New && (!member.introduction.empty() || (words[0] == "join" && words.size() == 4))) {
            member.introduction.push_back(message);
            if (member.introduction.size() == 3) welcome(member);
        } else if (member.phase == New && words[0] == "listen") {
            member.phase = std::exchange(had_listener_, true) ? Parked : Listening;
        } else if (member.phase == Between && words[0] == "begin") {
            member.phase = Waiting;
        } else if (member.phase == InRound && words[0] == "end") {
            end_round(member);
            recording_->add(meter::RankUsed{Duration(number(1)), {number(2)}});
        } else if (member.is_active() && words[0] == "leave") {
            member.waits_for_files = std::ranges::contains(words, "waits");
            member.stays = member.waits_for_files || std::ranges::contains(words, "stays");
            member.wants_node = std::ranges::contains(words, "node");
            leave(member, static_cast<std::int32_t>(number(1)), std::ranges::contains(words, "raised"));
        } else if (member.phase == Released && words[0] == "leave") {
            member.wire.send("done 0"); // from the monitor of a script that has left already
        }
    }

    // More may be on other hosts than the launcher's count for this one suggests.
    [[nodiscard]] bool expects_more_ranks() const {
        const auto expected = plan_->launch.local_ranks;
        if (os::tick() >= grace_ends_ || (expected != 0 && ranks_.size() >= expected)) return false;
        const auto run = meter::pending_run_of(data_out(), launch_, recording_->folder());
        return expected == 0 || !run || !run->has_all_ranks || !std::ranges::contains(run->parts, recording_->folder());
    }

    // A round is the host's, so it begins when every rank has finished the one before.
    void release_waiting() {
        const auto is_ready = [&](const Member& member) {
            return !member.is_active() || (member.phase == Waiting && member.rounds >= rounds_);
        };
        // A rank that comes late can join the first round, unless it would bring its warm-up into it.
        const bool takes_latecomers = rounds_ == 0 && plan_->settings.count("warmup_rounds") == 0;
        const bool begins =
            has(Waiting) && std::ranges::all_of(members_, is_ready) && (takes_latecomers || !expects_more_ranks());
        if (begins) {
            recording_->begin_round();
            ++rounds_;
            tell_listener();
        }
        for (auto& member : members_) {
            if (member.phase != Waiting || member.rounds >= rounds_) continue;
            recording_->resume_round();
            member.phase = InRound;
            ++member.rounds;
            answer(member, "go");
        }
    }

    void tell_listener() {
        const auto listener = std::ranges::find(members_, Listening, &Member::phase);
        if (listener != members_.end() && listener->wire.unsent() < limits::congested_bytes)
            listener->wire.send("sample " + recording_->readings_as_json());
    }

    void hear_members() {
        for (auto& member : members_) {
            while (const auto message = member.wire.take()) obey(member, *message);
            if (!member.wire.is_open() && member.is_active()) leave(member, std::nullopt, false);
        }
    }

    void accept_callers() {
        while (auto socket = os::accept_from(listener_)) members_.push_back({Wire(std::move(socket))});
    }

    // A rank says `listen` before `begin`, but on a connection of its own, which may not have been read yet.
    void hear_newcomers() {
        accept_callers();
        for (auto& member : members_) {
            if (member.phase == New) member.wire.read();
        }
        hear_members();
    }

    // False once the run is over on this host.
    bool serve_members() {
        hear_members();
        if (has(Waiting)) hear_newcomers();
        had_callers_ = had_callers_ || !members_.empty();
        members_.remove_if([](const Member& member) { return !member.wire.is_open(); });
        release_waiting();
        if (recording_->advance()) tell_listener();
        if (std::ranges::none_of(members_, &Member::is_active))
            return !had_callers_ || (has(New) && os::tick() < grace_ends_) || expects_more_ranks();
        // The last to leave stays until the report is written, since a launcher ends all that its ranks leave behind.
        for (auto& member : members_) {
            if (member.phase != Left || member.stays) continue;
            member.phase = Released;
            member.wire.send("done 0");
        }
        return true;
    }

    void wait() {
        os::Poller poller;
        poller.on_readable(listener_.get(), [this] { accept_callers(); });
        for (auto& member : members_) member.wire.watch(poller);
        poller.wake_at(recording_->next_time());
        if (!recording_->next_time() && os::tick() < grace_ends_ + look_period) poller.wake_after(look_period);
        poller.wait();
    }

    // Whichever host finishes last stores the run. A locked journal tells the others to leave it to this one, so
    // the lock is kept while a rank here waits for the files, and is given up before a last look otherwise.
    Result<> store(const std::string& own_part) {
        const auto waiter = std::ranges::find_if(members_, &Member::waits_for_files);
        const auto is_awaited = [&] { return waiter != members_.end() && waiter->wire.is_open(); };
        const auto tell = [&](const Publication& done) {
            for (const auto& warning : done.warnings) say(Level::Warning, warning);
            if (!done.node.empty()) waiter->wire.send("node " + done.node);
        };
        if (plan_->is_in_copy && ranks_.size() != plan_->launch.ranks)
            return leave_for_home(*plan_, own_part, is_awaited() && waiter->wants_node).transform(tell);
        for (bool is_own = false; !is_own;) {
            const auto run = meter::pending_run_of(data_out(), launch_, own_part);
            if (!os::exists(own_part) && plan_->launch.ranks == 1)
                return fail(Fault::System, own_part + " was removed during the run");
            if (!run || !os::exists(own_part) || (run->is_running && !recording_)) return {};
            if (run->is_running && !is_awaited()) {
                recording_.reset();
            } else if (run->is_running || (!run->has_all_ranks && os::tick() < grace_ends_)) {
                os::Poller poller;
                if (is_awaited()) waiter->wire.watch(poller);
                poller.wake_after(os::tick() < grace_ends_ ? look_period : 10 * look_period);
                poller.wait();
            } else {
                is_own = std::ranges::contains(run->parts, own_part);
                tell(TRY(publish(*plan_, run->parts, is_own && is_awaited() && waiter->wants_node)));
            }
        }
        say(Level::Info, "the results are in " + data_out());
        return {};
    }

    const Plan* plan_;
    std::string launch_;
    os::Fd listener_;
    Log log_;
    os::Tick grace_ends_;
    std::unique_ptr<Recording> recording_;
    std::list<Member> members_;
    bool had_callers_ = false;
    bool had_listener_ = false;
    std::vector<std::uint32_t> ranks_;
    std::uint32_t rounds_ = 0;
    Words unsaid_;
};

} // namespace

void run_host_sampler(const Plan& plan, const std::string& launch, os::Fd listener) {
    HostSampler(plan, launch, std::move(listener)).run();
}

} // namespace stint::monitor
