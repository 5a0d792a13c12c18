#include "cli/lsf/shared.hpp"

namespace stint::cli {
namespace {

using namespace lsf_shared;

constexpr auto bwait_options = std::to_array<lsf::Option>({
    {"w", "CONDITION", R"x(as in "ended(7) && done(mesh)")x"},
    {"t", "MINUTES", "give up after that long"},
    {"clusters", "NAME", "the cluster in which to look for names"},
});
constexpr std::uint32_t most_minutes = 525'600;
constexpr int timed_out_status = 1;
constexpr int never_status = 2;

// Still Waiting if the deadline passes.
Result<Dependency::Verdict> await(const protocol::Home& home, const protocol::AwaitCondition& request,
                                  os::Tick deadline) {
    auto reply = TRY(protocol::await_reply(
        home, request,
        {[&](os::Poller& poller) { poller.wake_at(deadline); }, [&] { return os::tick() >= deadline; }}));
    return reply ? TRY(protocol::expect<protocol::Judgement>(std::move(*reply))).verdict : Dependency::Verdict::Waiting;
}

} // namespace

Result<int> bwait(const Words& words) {
    const auto arguments = TRY(read_arguments(
        "bwait -w CONDITION [-t MINUTES]\nExits with 0 once it holds, 2 if it never can, or 1 if time runs out.",
        bwait_options, words));
    if (!arguments) return 0;
    const auto text = arguments->value("w");
    if (!text || !arguments->operands.empty()) return fail(Fault::Usage, "it takes one condition, after -w");
    const auto timeout = arguments->value("t").value_or(std::to_string(most_minutes));
    const auto minutes = parse_number<std::uint32_t>(timeout).value_or(0);
    if (minutes == 0 || minutes > most_minutes)
        return lsf::refuse(timeout, fmt("Bad timeout: it is from 1 to {} minutes", most_minutes));
    const auto home = TRY(home_for(*arguments));
    const auto verdict =
        await(home, {TRY(lsf::parse_condition(*text, job_finder(home)))}, os::tick() + std::chrono::minutes(minutes));
    if (!verdict && verdict.error().fault == Fault::BadDependency)
        return lsf::refuse(*text, lsf::reason_of(verdict.error()), verdict.error().what);
    if (TRY(verdict) == Dependency::Verdict::Met) return 0;
    const bool is_impossible = verdict == Dependency::Verdict::Impossible;
    print_error(fmt("{}: Wait condition {}\n", *text, is_impossible ? "is never satisfied" : "timed out"));
    return is_impossible ? never_status : timed_out_status;
}

} // namespace stint::cli
