#include "dialects/lsf/condition.hpp"

#include "core/limits.hpp"
#include "dialects/lsf/scanner.hpp"
#include "dialects/lsf/wording.hpp"

namespace stint::lsf {
namespace {

using enum Dependency::Kind;
using enum Dependencies::Operation;

constexpr std::string_view word_ends = "()[]&|!,";

struct Function {
    std::string_view name;
    Dependency::Kind kind;

    [[nodiscard]] bool counts() const { return name.starts_with("num"); }
};

constexpr auto functions = std::to_array<Function>({{"done", Succeeded},
                                                    {"ended", Ended},
                                                    {"exit", Failed},
                                                    {"started", Started},
                                                    {"post_done", Succeeded},
                                                    {"numdone", Succeeded},
                                                    {"numended", Ended},
                                                    {"numexit", Failed},
                                                    {"numstart", Started},
                                                    {"numrun", Running},
                                                    {"numpend", Pending},
                                                    {"numhold", Held}});

// The jobs that a function is about, as they are written.
struct Subject {
    std::string_view name;
    std::optional<JobId> id;
    std::optional<TaskIndex> element;
    bool is_paired = false;
};

class Parser {
public:
    Parser(std::string_view text, const JobFinder& finder, const TaskSet& own)
        : text_(text), scanner_(text), finder_(&finder), own_(&own) {}

    Result<Dependencies> read() {
        TRY(any_of(0));
        if (!scanner_.rest().empty()) return malformed();
        auto& [terms, any, cancels, formula] = result_;
        const auto uses = [&](Dependencies::Operation operation) {
            return std::ranges::contains(result_.formula, operation);
        };
        if (uses(Not) && std::ranges::any_of(terms, &Dependency::paired))
            return refuse(text_, "Not supported: ! together with [*]; use exit() for an element that fails");
        // What the other dialects can say too is kept as they would keep it.
        if (!uses(Not) && !(uses(And) && uses(Or))) {
            any = uses(Or);
            formula.clear();
        }
        return std::move(result_);
    }

private:
    [[nodiscard]] std::unexpected<Error> malformed() const {
        return refuse(text_, "Dependency condition syntax error",
                      "a condition is such as done(7) && (ended(mesh) || exit(9, >1))");
    }

    Result<> any_of(std::size_t depth) {
        TRY(all_of(depth));
        for (; scanner_.take("||"); result_.formula.push_back(Or)) TRY(all_of(depth));
        return {};
    }

    Result<> all_of(std::size_t depth) {
        TRY(factor(depth));
        for (; scanner_.take("&&"); result_.formula.push_back(And)) TRY(factor(depth));
        return {};
    }

    Result<> factor(std::size_t depth) {
        if (depth > deepest_nesting)
            return refuse(text_, fmt("Bad dependency condition: the limit of nesting is {}", deepest_nesting));
        if (scanner_.take("!")) {
            TRY(factor(depth + 1));
            result_.formula.push_back(Not);
            return {};
        }
        if (scanner_.take("(")) {
            TRY(any_of(depth + 1));
            return scanner_.take(")") ? Result<>() : malformed();
        }
        auto ahead = scanner_;
        const auto name = ahead.take_word(word_ends);
        if (name.starts_with('"') || name.starts_with('\'') || !ahead.take("("))
            return add(TRY(subject()), {.kind = Succeeded});
        scanner_ = ahead;
        return call(name);
    }

    Result<> call(std::string_view name) {
        if (name == "post_err")
            return refuse(name, "Not supported: the status of a post-execution command is not kept");
        const auto* const function = std::ranges::find(functions, name, &Function::name);
        if (function == functions.end()) return malformed();
        const auto about = TRY(subject());
        Dependency term{.kind = function->kind};
        bool counts_all = false;
        if (function->counts()) {
            if (about.element || about.is_paired || !scanner_.take(",")) return malformed();
            counts_all = scanner_.take("*");
            if (!counts_all) term.count = TRY(comparison());
        } else if (function->kind == Failed && scanner_.take(",")) {
            term.exit_code = TRY(comparison());
        }
        return scanner_.take(")") ? add(about, term, counts_all) : malformed();
    }

    Result<Comparison> comparison() {
        const auto is = scanner_.take_comparison().value_or(Comparison::Is::Equal);
        const auto number = parse_number<std::uint32_t>(scanner_.take_word(word_ends));
        return number ? Result<Comparison>({is, *number}) : malformed();
    }

    Result<Subject> subject() {
        const auto quoted = scanner_.take_quoted();
        auto [name, index] = cut(quoted ? *quoted : scanner_.take_word(word_ends), '[');
        if (index && !index->ends_with(']')) return malformed();
        if (index) index->remove_suffix(1);
        if (!index && scanner_.take("[")) {
            index = scanner_.take_word(word_ends);
            if (!scanner_.take("]")) return malformed();
        }
        Subject about{.name = name, .element = index.and_then(parse_number<TaskIndex>), .is_paired = index == "*"};
        if (name.empty() || (index && !about.element && !about.is_paired)) return malformed();
        if (!quoted && (name.contains('"') || name.contains('\''))) return malformed();
        if (const auto id = parse_number<std::uint32_t>(name); id && !quoted) about.id = JobId{*id};
        return about;
    }

    // One term for each job that is meant, all of which must hold.
    Result<> add(const Subject& about, Dependency term, bool counts_all = false) {
        term.task = about.element;
        term.paired = about.is_paired && !own_->empty();
        const auto ids = about.id ? std::vector{*about.id} : TRY(finder_->named(about.name));
        if (ids.empty()) return refuse(about.name, "No matching job found");
        for (const auto& id : ids) {
            const auto elements = term.paired || counts_all ? TRY(finder_->elements_of(id)) : TaskSet{};
            if (term.paired && (elements.size() != own_->size() || !elements.without(*own_).empty()))
                return refuse(about.name, "Bad dependency condition: [*] pairs two arrays with the same indices");
            if (result_.terms.size() >= limits::dependencies)
                return refuse(text_, fmt("Bad dependency condition: the limit is {} jobs", limits::dependencies));
            term.job = id;
            if (counts_all) term.count = {Comparison::Is::Equal, std::max(1U, elements.size())};
            result_.terms.push_back(term);
            result_.formula.push_back(NextTerm);
            if (&id != ids.data()) result_.formula.push_back(And);
        }
        return {};
    }

    std::string_view text_;
    Scanner scanner_;
    const JobFinder* finder_;
    const TaskSet* own_;
    Dependencies result_;
};

} // namespace

Result<Dependencies> parse_condition(std::string_view text, const JobFinder& finder, const TaskSet& own) {
    return Parser(text, finder, own).read();
}

} // namespace stint::lsf
