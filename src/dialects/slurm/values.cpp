#include "dialects/slurm/values.hpp"

#include "core/enum_table.hpp"
#include "core/host_list.hpp"
#include "core/limits.hpp"
#include "dialects/common/indices.hpp"
#include "dialects/common/signals.hpp"
#include "os/host.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace stint::slurm {
namespace {

struct StateWords {
    std::string_view name;
    std::string_view code;
    std::optional<State> state;
};

constexpr auto states = std::to_array<StateWords>({
    {"PENDING", "PD", State::Pending},
    {"RUNNING", "R", State::Running},
    {"SUSPENDED", "S", State::Suspended},
    {"COMPLETED", "CD", State::Completed},
    {"CANCELLED", "CA", State::Cancelled},
    {"FAILED", "F", State::Failed},
    {"TIMEOUT", "TO", State::TimedOut},
    {"NODE_FAIL", "NF", State::NodeFailed},
    {"PREEMPTED", "PR", State::Preempted},
    {"BOOT_FAIL", "BF"},
    {"DEADLINE", "DL", State::MissedDeadline},
    {"OUT_OF_MEMORY", "OOM", State::OutOfMemory},
    {"COMPLETING", "CG", State::Completing},
    {"CONFIGURING", "CF"},
    {"RESIZING", "RS"},
    {"RESV_DEL_HOLD", "RD"},
    {"REQUEUED", "RQ", State::Requeued},
    {"REQUEUE_FED", "RF"},
    {"REQUEUE_HOLD", "RH"},
    {"REVOKED", "RV"},
    {"SIGNALING", "SI"},
    {"SPECIAL_EXIT", "SE"},
    {"STAGE_OUT", "SO"},
    {"STOPPED", "ST"},
});

const StateWords& words_for(State state) { return *std::ranges::find(states, state, &StateWords::state); }

using enum Dependency::Kind;
constexpr auto dependency_kinds =
    std::to_array<std::pair<std::string_view, Dependency::Kind>>({{"after", Started},
                                                                  {"afterany", Ended},
                                                                  {"afterburstbuffer", Ended},
                                                                  {"afterok", Succeeded},
                                                                  {"afternotok", Failed},
                                                                  {"aftercorr", SameTaskSucceeded},
                                                                  {"singleton", Singleton}});

// Slurm has no words for some of what PBS and LSF can ask, so theirs are borrowed.
std::string_view kind_name(const Dependency& term) {
    switch (term.kind) {
    case Rival: return "runone";
    case Pending: return "numpend";
    case Running: return "numrun";
    case Held: return "numhold";
    case Promised: return "on";
    default: break;
    }
    const auto kind = term.paired && term.kind == Succeeded ? SameTaskSucceeded : term.kind;
    return std::ranges::find(dependency_kinds, kind, [](const auto& known) { return known.second; })->first;
}

std::string term_text(const Dependency& term) {
    static constexpr EnumTable<Comparison::Is> signs{{Comparison::Is::Equal, "="},   {Comparison::Is::Unequal, "!="},
                                                     {Comparison::Is::Less, "<"},    {Comparison::Is::AtMost, "<="},
                                                     {Comparison::Is::Greater, ">"}, {Comparison::Is::AtLeast, ">="}};
    static constexpr EnumTable<Dependency::Verdict> verdicts{{Dependency::Verdict::Waiting, "(unfulfilled)"},
                                                             {Dependency::Verdict::Met, "(fulfilled)"},
                                                             {Dependency::Verdict::Impossible, "(failed)"}};
    std::string text(kind_name(term));
    if (term.kind != Singleton) text += ':' + to_string(term.job);
    if (term.task || term.whole_array) text += term.task ? fmt("_{}", *term.task) : "_*";
    if (term.delay != Seconds{}) text += fmt("+{}", term.delay.count() / 60);
    for (const auto& [name, comparison] : {std::pair("exit", term.exit_code), std::pair("tasks", term.count)}) {
        if (comparison) text += fmt("[{}{}{}]", name, signs[comparison->is], comparison->number);
    }
    return text.append(verdicts[term.verdict]);
}

// With Slurm's signs for "and" and "or", and no blank, so that it stays one field.
std::string formula_text(const Dependencies& dependencies) {
    using enum Dependencies::Operation;
    struct Part {
        std::string text;
        Dependencies::Operation made_by = NextTerm;
    };
    const auto operand = [](Part part, Dependencies::Operation of) {
        const bool is_clear = part.made_by == NextTerm || part.made_by == Not || part.made_by == of;
        return is_clear ? std::move(part.text) : fmt("({})", part.text);
    };
    std::vector<Part> stack;
    for (std::size_t next = 0; const auto operation : dependencies.formula) {
        if (operation == NextTerm && next < dependencies.terms.size()) {
            stack.push_back({term_text(dependencies.terms[next++])});
        } else if (operation == Not && !stack.empty()) {
            stack.back() = {'!' + operand(std::move(stack.back()), Not), Not};
        } else if (stack.size() > 1) {
            const auto right = (operation == And ? ',' : '?') + operand(std::move(stack.back()), operation);
            stack.pop_back();
            stack.back() = {operand(std::move(stack.back()), operation) + right, operation};
        }
    }
    return stack.empty() ? "" : std::move(stack.back().text);
}

// `power` says which of bytes, K, M and so on `count` is in.
std::string scaled_size(std::uint64_t count, std::size_t power, SizeStyle style) {
    constexpr std::string_view units = " KMGTP";
    if (count == 0) return "0";
    auto value = static_cast<double>(count);
    if (const auto wanted = units.find(style.unit); wanted != std::string_view::npos) {
        for (; power < wanted; ++power) value /= 1024;
        for (; power > wanted; --power) value *= 1024;
    } else {
        for (;
             style.convert && value >= 1024 && static_cast<std::uint64_t>(value) % 512 == 0 && power + 1 < units.size();
             ++power) {
            value /= 1024;
        }
    }
    const auto whole = static_cast<std::uint64_t>(value);
    return (static_cast<double>(whole) == value ? std::to_string(whole) : fmt("{:.2f}", value)) +=
           trim(units.substr(power, 1));
}

// 7, 7_2, 7_* or 7+10
std::optional<Dependency> parse_target(Dependency::Kind kind, std::string_view text) {
    const auto [name, delay] = cut(text, '+');
    const auto [id, task] = cut(name, '_');
    const auto number = parse_number<std::uint32_t>(id);
    const auto minutes = parse_number<std::uint32_t>(delay.value_or("0"));
    const auto index = task.and_then(parse_number<TaskIndex>);
    if (!number || *number == 0 || !minutes || (task && !index && task != "*")) return std::nullopt;
    return Dependency{.kind = kind, .job = JobId{*number}, .task = index, .delay = std::chrono::minutes(*minutes)};
}

} // namespace

std::string size_text(Mebibytes size, SizeStyle style) { return scaled_size(size.count, 2, style); }
std::string size_text(Bytes size, SizeStyle style) {
    return style.convert ? scaled_size((size.count + 1023) / 1024, 1, style) : scaled_size(size.count, 0, style);
}

std::optional<Warning> parse_warning(std::string_view text) {
    const auto [before, after] = cut(text, ':');
    const auto flags = after ? lowercase(before) : "";
    const auto [name, lead] = cut(after.value_or(text), '@');
    const auto signal = dialects::parse_signal(name);
    const auto seconds = parse_number<std::uint16_t>(lead.value_or("60"));
    if (!signal || !seconds || flags.find_first_not_of("br") != std::string::npos) return std::nullopt;
    return Warning{*signal, Seconds(*seconds), flags.contains('b')};
}

Result<TaskSet> parse_tasks(std::string_view text) {
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    return dialects::parse_indices(text).transform_error(
        [](const Error& error) { return Error{Fault::BadArray, error.what}; });
}

Result<ArrayRequest> parse_array(std::string_view text) {
    const auto [indices, limit] = cut(text, '%');
    const auto throttle = parse_number<std::uint32_t>(limit.value_or("0"));
    if (!throttle) return fail(Fault::BadArray, "% must be followed by the most tasks to run at once");
    return ArrayRequest{TRY(parse_tasks(indices)), *throttle};
}

std::string tasks_text(const TaskSet& tasks) {
    if (const auto& only = tasks.ranges;
        only.size() == 1 && only[0].step > 1 && tasks.size() > 5 && tasks.back() - tasks.front() > 10) {
        return fmt("{}-{}:{}", only[0].first, only[0].last, only[0].step);
    }
    std::vector<std::pair<TaskIndex, TaskIndex>> runs;
    const auto add = [&](TaskIndex first, TaskIndex last) {
        if (!runs.empty() && runs.back().second + 1 == first) runs.back().second = last;
        else runs.emplace_back(first, last);
    };
    for (const auto& range : tasks.ranges) {
        if (range.step == 1) add(range.first, range.last);
        else
            for (const auto index : TaskSet{{range}}.indices()) add(index, index);
    }
    Words parts;
    for (const auto& [first, last] : runs)
        parts.push_back(first == last ? std::to_string(first) : fmt("{}-{}", first, last));
    return join(parts, ",");
}

std::string folded_text(const Job& job) {
    const auto throttle = job.array ? job.array->throttle : 0;
    return tasks_text(job.folded) + (throttle != 0 ? fmt("%{}", throttle) : "");
}

Result<Dependencies> parse_dependencies(std::string_view text) {
    Dependencies dependencies{.any = text.contains('?')};
    if (text.empty() || text == "0") return dependencies;
    if (dependencies.any && text.contains(','))
        return fail(Fault::BadDependency, "a list is joined by commas or by ?, not by both");
    for (const auto part : split(text, dependencies.any ? '?' : ',')) {
        auto words = split(part, ':');
        const auto* const known =
            std::ranges::find(dependency_kinds, lowercase(words[0]), [](const auto& kind) { return kind.first; });
        const auto kind = known != dependency_kinds.end() ? known->second : Ended; // a bare id
        if (known != dependency_kinds.end()) words.erase(words.begin());
        const auto malformed = [&] {
            return fail(Fault::BadDependency, fmt("'{}' is not a dependency such as afterok:7", part));
        };
        if (words.empty() != (kind == Singleton)) return malformed();
        if (kind == Singleton) dependencies.terms.push_back({.kind = Singleton});
        for (const auto word : words) {
            const auto term = parse_target(kind, word);
            if (!term) return malformed();
            dependencies.terms.push_back(*term);
        }
        if (dependencies.terms.size() > limits::dependencies) {
            return fail(Fault::BadDependency,
                        fmt("the limit is {} dependencies; an array counts as one", limits::dependencies));
        }
    }
    return dependencies;
}

std::string dependencies_text(const Dependencies& dependencies) {
    Words parts;
    if (!dependencies.formula.empty() && !dependencies.terms.empty()) parts.push_back(formula_text(dependencies));
    for (const auto& term : dependencies.terms) {
        const bool is_listed = dependencies.formula.empty() || term.kind == Rival;
        if (is_listed && term.verdict != Dependency::Verdict::Met && term.kind != Promised)
            parts.push_back(term_text(term));
    }
    if (const auto places = std::ranges::count(dependencies.terms, Promised, &Dependency::kind); places > 0)
        parts.push_back(fmt("on:{}(unfulfilled)", places));
    return parts.empty() ? "(null)" : join(parts, dependencies.any ? "?" : ",");
}

std::optional<std::uint32_t> parse_gres(std::string_view text) {
    std::uint32_t total = 0;
    for (const auto& part : split_list(text)) {
        const auto words = split_list(part, ":=/");
        const std::size_t name = !words.empty() && words[0] == "gres" ? 1 : 0;
        if (same_ignoring_case(part, "none")) continue;
        if (words.size() <= name || words[name] != "gpu" || words.size() > name + 3) return std::nullopt;
        const auto count = parse_number<std::uint16_t>(words.back());
        if (!count && words.size() == name + 3) return std::nullopt;
        total += count.value_or(1);
    }
    return total;
}

std::optional<std::uint32_t> parse_gpu_count(std::string_view text) {
    std::uint32_t total = 0;
    for (const auto part : split(text, ',')) {
        const auto count = parse_number<std::uint16_t>(split(part, ':').back());
        if (!count) return std::nullopt;
        total += *count;
    }
    return total;
}

std::optional<JobRef> parse_job_ref(std::string_view text) {
    const auto [job, step] = cut(text, '.');
    const auto [id, tasks] = cut(job, '_');
    const auto number = parse_number<std::uint32_t>(id);
    if (!number) return std::nullopt;
    JobRef ref{.id = JobId{*number}};
    if (tasks && tasks != "*") {
        auto list = *tasks; // squeue's own labels, such as 7_[3-9%2], are pasted back
        if (list.starts_with('[') && list.ends_with(']')) list = cut(list.substr(1, list.size() - 2), '%').head;
        auto parsed = parse_tasks(list);
        if (!parsed) return std::nullopt;
        ref.tasks = std::move(*parsed);
    }
    if (step == "batch") {
        ref.step = StepId::Batch;
    } else if (step == "extern") {
        ref.step = StepId{std::numeric_limits<std::int32_t>::max()}; // a valid name, for a step that we never have
    } else if (step) {
        const auto index = parse_number<std::int32_t>(*step);
        if (!index || *index < 0) return std::nullopt;
        ref.step = StepId{*index};
    }
    return ref;
}

Words split_job_list(std::string_view text) {
    std::string marked(text);
    for (bool in_brackets = false; auto& letter : marked) {
        if (letter == '[' || letter == ']') in_brackets = letter == '[';
        if (letter == ',' && !in_brackets) letter = ' ';
    }
    return split_list(marked, blanks);
}

std::string job_label(const Job& job) {
    if (job.task) return fmt("{}_{}", to_string(job.array_id), *job.task);
    return job.folded.empty() ? to_string(job.id) : fmt("{}_[{}]", to_string(job.array_id), folded_text(job));
}

std::string step_nodes(const Job& job, const Step* step) {
    return step == nullptr || step->hosts.empty() ? job.placement.node : fold_hosts(step->hosts);
}

std::string step_label(StepId step) {
    return step == StepId::Batch ? "batch" : std::to_string(std::to_underlying(step));
}

std::string_view state_name(State state) { return words_for(state).name; }
std::string_view state_code(State state) { return words_for(state).code; }

std::optional<std::vector<State>> parse_state(std::string_view text) {
    for (const auto& [name, code, state] : states) {
        if (same_ignoring_case(text, name) || same_ignoring_case(text, code))
            return state ? std::vector{*state} : std::vector<State>{};
    }
    return std::nullopt;
}

std::string state_names() {
    Words names;
    for (const auto& known : states) names.emplace_back(known.name);
    return join(names, ",");
}

std::string reason_text(const Job& job) {
    if (job.state == State::Failed && job.exit.signal != 0) {
        std::string description = strsignal(job.exit.signal);
        std::ranges::replace(description, ' ', '_');
        return fmt("RaisedSignal:{}({})", job.exit.signal, description);
    }
    if (job.state == State::Failed) return job.started ? "NonZeroExitCode" : "JobLaunchFailure";
    if (job.state == State::TimedOut) return "TimeLimit";
    if (job.state == State::OutOfMemory) return "OutOfMemory";
    if (job.state == State::NodeFailed) return "NodeDown";
    if (job.state == State::MissedDeadline) return "DeadLine";
    switch (job.held() ? job.hold : job.reason) {
    case Reason::HeldByUser: return "JobHeldUser";
    case Reason::HeldByAdmin: return "JobHeldAdmin";
    case Reason::HeldAfterRequeue: return "job requeued in held state";
    case Reason::BeginTime: return "BeginTime";
    case Reason::Dependency: return "Dependency";
    case Reason::DependencyImpossible: return "DependencyNeverSatisfied";
    case Reason::ArrayThrottle: return "JobArrayTaskLimit";
    case Reason::Resources: return "Resources";
    case Reason::Priority: return "Priority";
    case Reason::DoesNotFit: return "PartitionConfig";
    case Reason::NeedsLogin: return "NeedsLogin";
    case Reason::EngineUnreachable: return "AzureUnreachable";
    case Reason::NodeDrained: return "ReqNodeNotAvail";
    case Reason::BuildingImage: return "BuildingImage";
    case Reason::OverBudget: return "AssocGrpBillingMinutes"; // Slurm's word for an account that has spent its share
    case Reason::CannotDeliver: return "CannotDeliverFiles";
    case Reason::None: break;
    }
    return "None";
}

std::string exit_text(ExitStatus exit) { return fmt("{}:{}", exit.code, exit.signal); }

std::uint32_t priority(const Job& job) {
    return job.held()
               ? 0
               : static_cast<std::uint32_t>(std::max<std::int64_t>(1, std::int64_t{usual_priority} - job.spec.nice));
}

std::uint32_t least_cpus_per_node(const Resources& resources) {
    return Resources{.tasks_per_node = resources.tasks_per_node,
                     .cpus_per_task = resources.cpus_per_task,
                     .least_cpus = resources.least_cpus}
        .cpu_count();
}

std::string tres_text(const Job& job, std::uint32_t cpus, TresStyle order, SizeStyle style) {
    const auto gpus = job.started ? job.placement.gpus.size() : job.spec.resources.gpus;
    const auto gres = gpus != 0 ? fmt(",gres/gpu={}", gpus) : "";
    const auto memory = job.memory() != Mebibytes{} ? ",mem=" + size_text(job.memory(), style) : "";
    const auto nodes = job.spec.resources.nodes;
    if (order == TresStyle::Queue) return fmt("cpu={0}{1},node={2},billing={0}{3}", cpus, memory, nodes, gres);
    return fmt("{}cpu={}{}{},node={}", order == TresStyle::JobAccount ? fmt("billing={},", cpus) : "", cpus, gres,
               memory, nodes);
}

} // namespace stint::slurm
