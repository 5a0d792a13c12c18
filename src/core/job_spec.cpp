#include "core/job_spec.hpp"

#include <algorithm>
#include <limits>

namespace stint {
namespace {

// An absurd request must stay absurd, not wrap round to a small one.
template <class T> T saturating_product(T left, T right) {
    T product{};
    return __builtin_mul_overflow(left, right, &product) ? std::numeric_limits<T>::max() : product;
}

using Verdict = Dependency::Verdict;

// What a condition is now, and what it will stay. Negation needs both: "not done" holds while a job runs.
struct Truth {
    bool holds = false;
    Verdict for_good = Verdict::Waiting;

    static Truth of(Verdict verdict) { return {verdict == Verdict::Met, verdict}; }
    static Truth of(const Dependency& term) {
        const bool holds = term.verdict == Verdict::Met;
        return {holds, holds && term.count ? Verdict::Waiting : term.verdict};
    }
    Truth operator!() const {
        using enum Verdict;
        return {!holds, for_good == Met ? Impossible : for_good == Impossible ? Met : Waiting};
    }
    Truth operator&(Truth other) const {
        const bool other_decides = for_good == Verdict::Met || other.for_good == Verdict::Impossible;
        return {holds && other.holds, other_decides ? other.for_good : for_good};
    }
    Truth operator|(Truth other) const { return !((!*this) & (!other)); }
};

// A formula that is malformed is never met.
Truth evaluate(const Dependencies& dependencies) {
    using enum Dependencies::Operation;
    const auto never = Truth::of(Verdict::Impossible);
    std::vector<Truth> stack;
    auto next = dependencies.terms.begin();
    for (const auto operation : dependencies.formula) {
        if (operation == NextTerm) {
            if (next == dependencies.terms.end()) return never;
            stack.push_back(Truth::of(*next++));
            continue;
        }
        if (stack.size() < (operation == Not ? 1U : 2U)) return never;
        const auto last = stack.back();
        if (operation != Not) stack.pop_back();
        stack.back() = operation == Not ? !last : operation == And ? stack.back() & last : stack.back() | last;
    }
    return stack.size() == 1 ? stack[0] : never;
}

} // namespace

void Resources::default_to(Mebibytes memory_per_cpu) {
    if (memory || memory_per_cpu == Mebibytes{}) return;
    memory = {memory_per_cpu, MemoryRequest::Per::Cpu};
    has_default_memory = true;
}

bool Resources::states_size() const {
    return (memory && !has_default_memory) || gpus != 0 || cpu_count() > nodes ||
           (!has_default_cpus && (tasks || tasks_per_node || cpus_per_task));
}

std::uint32_t Resources::task_count() const {
    return tasks.value_or(saturating_product(nodes, tasks_per_node.value_or(1)));
}

std::uint32_t Resources::cpu_count() const {
    return std::max(least_cpus, saturating_product(overcommit ? nodes : task_count(), cpus_per_task.value_or(1)));
}

Mebibytes Resources::memory_for(std::uint32_t cpus) const {
    if (!memory) return {};
    using enum MemoryRequest::Per;
    const std::uint64_t factor = memory->per == Cpu ? cpus : memory->per == Gpu ? std::max(gpus, 1U) : nodes;
    return {saturating_product(memory->amount.count, factor)};
}

Resources Resources::on_each_node() const {
    const auto share = [this](std::uint32_t whole) { return (whole / nodes) + (whole % nodes != 0 ? 1 : 0); };
    auto each = *this;
    each.nodes = 1;
    each.tasks = share(task_count());
    if (gpus_in_all) each.gpus = share(gpus);
    return each;
}

std::vector<std::uint32_t> spread_evenly(std::uint32_t tasks, std::uint32_t nodes) {
    std::vector<std::uint32_t> counts(nodes, tasks / nodes);
    std::fill_n(counts.begin(), tasks % nodes, (tasks / nodes) + 1);
    return counts;
}

bool Comparison::holds_for(std::int64_t value) const {
    switch (is) {
    case Is::Equal: return value == number;
    case Is::Unequal: return value != number;
    case Is::Less: return value < number;
    case Is::AtMost: return value <= number;
    case Is::Greater: return value > number;
    case Is::AtLeast: break;
    }
    return value >= number;
}

Dependency::Verdict Dependencies::verdict() const {
    if (terms.empty()) return Verdict::Met;
    std::optional<Truth> listed;
    auto has_turn = Truth::of(Verdict::Met);
    for (const auto& term : terms) {
        const auto truth = Truth::of(term);
        if (term.kind == Dependency::Kind::Rival) has_turn = has_turn & truth;
        else listed = !listed ? truth : any ? *listed | truth : *listed & truth;
    }
    const auto whole = has_turn & (formula.empty() ? listed.value_or(has_turn) : evaluate(*this));
    return whole.holds ? Verdict::Met : whole.for_good;
}

bool JobSpec::shares(std::string_view path) const {
    const auto plain = plain_path(path);
    return std::ranges::any_of(cloud.mounts, [&](const Mount& mount) { return mount.holds(plain); });
}

std::string JobSpec::copied_folder() const {
    if (!backend().is_rented || shares(work_dir)) return "";
    return cloud.folder.empty() ? plain_path(work_dir) : cloud.folder;
}

} // namespace stint
