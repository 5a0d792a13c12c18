#include "dialects/pbs/dependencies.hpp"

#include "core/limits.hpp"
#include "dialects/pbs/values.hpp"
#include "dialects/pbs/wording.hpp"

#include <algorithm>
#include <array>

namespace stint::pbs {
namespace {

using enum Dependency::Kind;

struct Type {
    std::string_view name;
    Dependency::Kind kind;
    bool reversed = false;
};

// Torque has each of these with "array" after it, too.
constexpr auto types = std::to_array<Type>({
    {"after", Started},
    {"afterstart", Started},
    {"afterok", Succeeded},
    {"afternotok", Failed},
    {"afterany", Ended},
    {"before", Started, true},
    {"beforestart", Started, true},
    {"beforeok", Succeeded, true},
    {"beforenotok", Failed, true},
    {"beforeany", Ended, true},
    {"runone", Rival},
});

std::unexpected<Error> illegal_dependency(std::string_view part, std::string_view why) {
    return illegal_option('W', part, fmt("in depend, '{}' {}", part, why));
}

std::unexpected<Error> too_many() {
    return illegal_option('W', {}, fmt("a job may have up to {} dependencies", limits::dependencies));
}

// 412[][5] is five of that array's subjobs.
Result<Dependency> parse_term(const Type& type, std::string target) {
    Dependency term{.kind = type.kind, .needs_start = type.kind != Rival, .reversed = type.reversed};
    if (const auto open = target.find("[]["); open != std::string::npos) {
        const auto [number, rest] = cut(std::string_view(target).substr(open + 3), ']');
        const auto count = parse_number<std::uint32_t>(number);
        if (!count || !rest) return illegal_dependency(target, "has no count between its second brackets");
        term.count = {Comparison::Is::AtLeast, *count};
        target.erase(open + 2, number.size() + 2);
    }
    // A list of indices is refused unread, since each of thousands could stand for millions.
    const auto ref = cut(cut(target, '[').tail.value_or(""), ']').head.find_first_not_of(digits) == std::string::npos
                         ? parse_job_id(target)
                         : std::nullopt;
    if (!ref) return illegal_dependency(target, "is not the id of a job, an array or one subjob");
    term.job = ref->id;
    if (!ref->tasks.empty()) term.task = ref->tasks.front();
    return term;
}

Result<> add_part(std::vector<Dependency>& terms, std::string_view part) {
    auto [name, targets] = cut(part, ':');
    if (name == "on") {
        const auto count = parse_number<std::uint32_t>(targets.value_or(""));
        if (!count) return illegal_dependency(part, "needs a count, as in on:2");
        if (terms.size() + *count > limits::dependencies) return too_many();
        terms.insert(terms.end(), *count, {.kind = Promised});
        return {};
    }
    if (constexpr std::string_view suffix = "array"; name.ends_with(suffix)) name.remove_suffix(suffix.size());
    const auto* const type = std::ranges::find(types, name, &Type::name);
    if (type == types.end()) return illegal_dependency(part, "has no known type, such as afterok");
    if (!targets || targets->find_first_not_of(':') == std::string_view::npos)
        return illegal_dependency(part, "names no job");
    for (auto& target : split_list(*targets, ":")) {
        if (terms.size() == limits::dependencies) return too_many();
        terms.push_back(TRY(parse_term(*type, std::move(target))));
    }
    return {};
}

} // namespace

Result<Dependencies> parse_dependencies(std::string_view text) {
    Dependencies dependencies{.cancel_if_impossible = true};
    for (const auto& part : split_list(text)) TRY(add_part(dependencies.terms, trim(part)));
    return dependencies;
}

std::string dependencies_text(const Dependencies& dependencies, std::string_view server) {
    if (dependencies.any || !dependencies.formula.empty()) return "";
    Words parts;
    std::size_t promised = 0;
    for (const auto& term : dependencies.terms) {
        if (term.verdict == Dependency::Verdict::Met) continue;
        promised += term.kind == Promised ? 1 : 0;
        const auto* const type = std::ranges::find_if(
            types, [&](const Type& known) { return known.kind == term.kind && known.reversed == term.reversed; });
        if (type == types.end()) continue;
        parts.push_back(term.count
                            ? fmt("{}array:{}[][{}].{}", type->name, to_string(term.job), term.count->number, server)
                            : fmt("{}:{}", type->name, id_text(term.job, term.whole_array, term.task, server)));
    }
    if (promised != 0) parts.push_back(fmt("on:{}", promised));
    return join(parts, ",");
}

} // namespace stint::pbs
