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

} // namespace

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
    using enum Dependency::Verdict;
    const auto has = [&](Dependency::Verdict wanted) {
        return std::ranges::contains(terms, wanted, &Dependency::verdict);
    };
    if (terms.empty()) return Met;
    const auto decisive = any ? Met : Impossible;
    if (has(decisive)) return decisive;
    if (has(Waiting)) return Waiting;
    return any ? Impossible : Met;
}

} // namespace stint
