#include "dialects/lsf/requirement.hpp"

#include "dialects/lsf/scanner.hpp"
#include "dialects/lsf/values.hpp"
#include "dialects/lsf/wording.hpp"

namespace stint::lsf {
namespace {

constexpr std::string_view sections = "select rusage span affinity order same cu";
// What every host has, or what says nothing of a host.
constexpr std::string_view built_in =
    "mem maxmem tmp maxtmp swp swap maxswp ut r15s r1m r15m pg io ls it ncpus ncores nprocs nthreads ngpus slots cpuf "
    "ndisks server type model hname status any local duration decay threshold";
constexpr std::string_view gpu_counts = "ngpus_physical ngpus_excl_p ngpus_excl_t ngpus_shared ngpus";
constexpr std::string_view gpu_details =
    "mode mps j_exclusive gmodel gmem gtile aff block gpack gvendor glink nvlink mig hwsupport";

bool is_among(std::string_view names, std::string_view name) { return std::ranges::contains(split(names, ' '), name); }

std::unexpected<Error> bad(std::string_view text, std::string why) {
    return refuse(text, "Bad resource requirement syntax", std::move(why));
}

// Reads a select[] expression, and keeps the Boolean resources that it asks for. Any other test is taken to hold,
// and so is a negation; an empty constraint is one that holds.
class Selection {
public:
    explicit Selection(std::string_view text) : text_(text), scanner_(text) {}

    Result<std::string> read() {
        if (scanner_.rest().empty()) return "";
        auto constraint = TRY(any_of(0));
        return scanner_.rest().empty() ? Result<std::string>(std::move(constraint)) : malformed();
    }

private:
    [[nodiscard]] std::unexpected<Error> malformed() const {
        return bad(text_, "a selection is such as select[mem>4000 && gpu]");
    }

    static std::string joined(Words parts, std::string_view sign) {
        std::erase(parts, "");
        return parts.size() > 1 ? fmt("({})", join(parts, sign)) : join(parts, sign);
    }

    Result<std::string> any_of(std::size_t depth) {
        Words parts{TRY(all_of(depth))};
        while (scanner_.take("||")) parts.push_back(TRY(all_of(depth)));
        return std::ranges::contains(parts, "") ? "" : joined(std::move(parts), "|");
    }

    Result<std::string> all_of(std::size_t depth) {
        Words parts{TRY(test(depth))};
        while (scanner_.take("&&") || scanner_.take(",") || scanner_.take(":")) parts.push_back(TRY(test(depth)));
        return joined(std::move(parts), "&");
    }

    Result<std::string> test(std::size_t depth) {
        auto constraint = TRY(operand(depth));
        while (scanner_.take_comparison() || scanner_.take("+") || scanner_.take("*") || scanner_.take("/")) {
            TRY(operand(depth));
            constraint.clear();
        }
        return constraint;
    }

    Result<std::string> operand(std::size_t depth) {
        if (depth > deepest_nesting)
            return refuse(text_, fmt("Bad resource requirement: the limit of nesting is {}", deepest_nesting));
        if (scanner_.take("!") || scanner_.take("-") || scanner_.take("~"))
            return operand(depth + 1).transform([](const std::string&) { return std::string(); });
        if (scanner_.take_quoted()) return "";
        const auto word = scanner_.take_word("()[]&|!<>=,:+*/~'\"");
        if (scanner_.take("(")) {
            auto inner = TRY(any_of(depth + 1));
            if (!scanner_.take(")") || !(word.empty() || word == "defined")) return malformed();
            return word.empty() ? std::move(inner) : "";
        }
        if (word.empty()) return malformed();
        return std::string(digits.contains(word[0]) || is_among(built_in, word) ? "" : word);
    }

    std::string_view text_;
    Scanner scanner_;
};

std::optional<Per> parse_per(std::string_view text) {
    if (text == "host") return Per::Host;
    if (text == "task") return Per::Slot;
    return text == "job" ? std::optional(Per::Job) : std::nullopt;
}

// 2, 2/task or 2/host
bool take_gpu_count(Requirement& requirement, std::string_view text) {
    const auto [number, scope] = cut(text, '/');
    const auto [whole, fraction] = cut(number, '.'); // LSF prints them as 2.00
    const auto per = parse_per(scope.value_or("host"));
    requirement.gpus = parse_number<std::uint16_t>(whole);
    requirement.gpus_per = per.value_or(Per::Host);
    return requirement.gpus && per && fraction.value_or("").find_first_not_of('0') == std::string_view::npos;
}

Result<> add_usage(Requirement& requirement, std::string_view text, Bytes unit) {
    // Of several alternatives, the first is what the job would like best.
    for (const auto& entry : split_list(text.substr(0, text.find("||")), ":,")) {
        const auto [key, given] = cut(entry, '=');
        const auto name = trim(key);
        const auto value = trim(given.value_or(""));
        if (name.empty() || value.empty()) return bad(entry, "a reservation is such as rusage[mem=4GB]");
        if (name == "mem") {
            const auto [amount, scope] = cut(value, '/');
            requirement.memory = parse_size(amount, unit);
            requirement.memory_per = scope.and_then(parse_per);
            if (!requirement.memory || (scope && !requirement.memory_per))
                return bad(entry, "memory is such as 4000, 4GB or 4GB/task");
        } else if (is_among(gpu_counts, name)) {
            if (!take_gpu_count(requirement, value)) return bad(entry, "GPUs are counted in whole numbers");
        } else if (!is_among(built_in, name)) {
            requirement.licenses.emplace(name);
        }
    }
    return {};
}

Result<> add_span(Requirement& requirement, std::string_view text) {
    const auto [key, given] = cut(text, '=');
    const auto name = trim(key);
    const auto value = trim(given.value_or(""));
    const auto count = parse_number<std::uint32_t>(value);
    requirement.on_one_host = name == "hosts" && value == "1";
    requirement.slots_per_host = name == "ptile" && count > 0U ? count : std::nullopt;
    const bool is_free = (name == "hosts" && value == "-1") || (name == "ptile" && value.contains('!')) ||
                         (name == "block" && count) || name == "stripe";
    if (requirement.on_one_host || requirement.slots_per_host || is_free) return {};
    return bad(fmt("span[{}]", text), "a span is span[hosts=1] or span[ptile=N]");
}

// core(4), or thread(4,same=socket):membind=localonly
void add_affinity(Requirement& requirement, std::string_view text) {
    const auto [unit, rest] = cut(trim(text), '(');
    if (!rest || (unit != "core" && unit != "thread")) return;
    if (const auto count = parse_number<std::uint32_t>(rest->substr(0, rest->find_first_of(",)"))); count > 0U)
        requirement.cores_per_slot = count;
}

Result<> add_section(Requirement& requirement, std::string_view name, std::string_view text, Bytes unit) {
    if (name == "rusage") return add_usage(requirement, text, unit);
    if (name == "span") return add_span(requirement, text);
    if (name == "affinity") add_affinity(requirement, text);
    if (name != "select") return {};
    if (auto constraint = TRY(Selection(text).read()); !constraint.empty())
        requirement.features.push_back(std::move(constraint));
    return {};
}

} // namespace

Result<> add_requirement(Requirement& requirement, std::string_view text, Bytes unit) {
    if (text.contains('{'))
        return refuse(text, "Not supported: a compound or alternative requirement; a job's hosts are all alike");
    std::string outside; // is a selection
    for (auto rest = text; !rest.empty();) {
        const auto [before, opened] = cut(rest, '[');
        if (!opened) {
            outside += before;
            break;
        }
        const auto lead = trim(before);
        const auto name = lead.substr(lead.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
        const auto [inside, after] = cut(*opened, ']');
        if (!after || inside.contains('[') || !is_among(sections, name))
            return bad(text, "the sections are select[], rusage[], span[], affinity[], order[], same[] and cu[]");
        // People join sections as if they were tests.
        const auto between = trim(lead.substr(0, lead.size() - name.size()));
        if (between != "&&" && between != ",") (outside += between) += ' ';
        TRY(add_section(requirement, name, inside, unit));
        rest = *after;
    }
    return add_section(requirement, "select", outside, unit);
}

Result<> add_gpus(Requirement& requirement, std::string_view text) {
    requirement.gpus = 1;
    requirement.gpus_per = Per::Host;
    for (const auto& entry : split_list(text == "-" ? "" : text, ":")) {
        const auto [key, value] = cut(entry, '=');
        const auto name = trim(key);
        if (!value || !(name == "num" ? take_gpu_count(requirement, trim(*value)) : is_among(gpu_details, name)))
            return refuse(text, "Bad GPU requirement syntax", "it is -gpu - or such as -gpu num=2:mode=shared");
    }
    return {};
}

} // namespace stint::lsf
