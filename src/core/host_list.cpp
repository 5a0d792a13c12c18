#include "core/host_list.hpp"

#include "core/limits.hpp"

#include <algorithm>

namespace stint {
namespace {

std::unexpected<Error> malformed() { return fail(Fault::Input, "it is malformed"); }
std::unexpected<Error> too_many() {
    return fail(Fault::OverLimit, fmt("it names more than the limit of {} hosts", limits::host_list_names));
}

std::string padded(std::uint64_t number, std::size_t width) { return fmt("{:0{}}", number, width); }

// What stands between brackets, as in 1,5-6.
Result<Words> expand_numbers(std::string_view list, std::size_t room) {
    Words numbers;
    for (const auto range : split(list, ',')) {
        const auto [from, to] = cut(range, '-');
        const auto first = parse_number<std::uint64_t>(from);
        const auto last = parse_number<std::uint64_t>(to.value_or(from));
        if (!first || !last || *last < *first || from.size() > limits::host_name_bytes) return malformed();
        if (*last - *first >= room - numbers.size()) return too_many();
        for (std::uint64_t offset = 0; offset <= *last - *first; ++offset) {
            numbers.push_back(padded(*first + offset, from.size()));
        }
    }
    return numbers;
}

Result<Words> expand_pattern(std::string_view pattern, std::size_t room) {
    if (room == 0) return too_many();
    Words names{""};
    while (true) {
        const auto [literal, bracketed] = cut(pattern, '[');
        if (literal.contains(']')) return malformed();
        if (names.back().size() + literal.size() > limits::host_name_bytes) {
            return fail(Fault::OverLimit, fmt("a name is longer than the limit of {} bytes", limits::host_name_bytes));
        }
        for (auto& name : names) name += literal;
        if (!bracketed) return names;
        const auto [list, rest] = cut(*bracketed, ']');
        if (!rest) return malformed();
        const auto numbers = TRY(expand_numbers(list, room / names.size()));
        Words longer;
        for (const auto& name : names) {
            for (const auto& number : numbers) longer.push_back(name + number);
        }
        names = std::move(longer);
        pattern = *rest;
    }
}

struct NumberedName {
    std::string_view stem;
    std::optional<std::uint64_t> number;
    std::string_view numeral;
    auto operator<=>(const NumberedName&) const = default;
};

NumberedName take_apart(std::string_view host) {
    const auto stem = host.substr(0, host.find_last_not_of(digits) + 1);
    const auto numeral = host.substr(stem.size());
    return {stem, parse_number<std::uint64_t>(numeral), numeral};
}

} // namespace

Result<Words> expand_hosts(std::string_view list) {
    Words hosts;
    std::size_t start = 0;
    bool in_brackets = false;
    for (std::size_t at = 0; at <= list.size(); ++at) {
        if (at < list.size()) {
            if (list[at] == '[' || list[at] == ']') in_brackets = list[at] == '[';
            if (in_brackets || (list[at] != ',' && !blanks.contains(list[at]))) continue;
        }
        if (at > start) {
            auto names = TRY(expand_pattern(list.substr(start, at - start), limits::host_list_names - hosts.size()));
            std::ranges::move(names, std::back_inserter(hosts));
        }
        start = at + 1;
    }
    return hosts;
}

std::string fold_hosts(const Words& hosts) {
    Words groups;
    for (std::size_t at = 0; at < hosts.size();) {
        const auto start = at;
        const auto stem = take_apart(hosts[at]).stem;
        Words ranges;
        while (at < hosts.size()) {
            const auto first = take_apart(hosts[at]);
            if (first.stem != stem || !first.number) break;
            auto last = *first.number;
            for (++at; at < hosts.size() && hosts[at] == std::string(stem) + padded(last + 1, first.numeral.size());
                 ++at)
                ++last;
            ranges.emplace_back(first.numeral);
            if (last != *first.number) ranges.back() += '-' + padded(last, first.numeral.size());
        }
        if (at == start) ++at;
        groups.push_back(at - start == 1 ? hosts[start] : fmt("{}[{}]", stem, join(ranges, ",")));
    }
    return join(groups, ",");
}

Words sort_hosts(Words hosts) {
    std::ranges::sort(hosts, {}, [](const std::string& host) { return take_apart(host); });
    hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
    return hosts;
}

} // namespace stint
