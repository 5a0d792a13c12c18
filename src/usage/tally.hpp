// Adds up what a question asks for. Jobs pass through one at a time, so only the answer is ever in memory.
#pragma once

#include "azure/history_page.hpp"
#include "usage/calendar.hpp"
#include "usage/totals.hpp"

#include <deque>
#include <set>

namespace stint::usage {

enum class Label : std::uint8_t { User, Experiment, Partition, Account, Cluster, Name };
inline constexpr EnumTable<Label> label_names{{Label::User, "user"},           {Label::Experiment, "experiment"},
                                              {Label::Partition, "partition"}, {Label::Account, "account"},
                                              {Label::Cluster, "cluster"},     {Label::Name, "name"}};
inline constexpr EnumTable<Period> period_names{{Period::Day, "day"}, {Period::Week, "week"}, {Period::Month, "month"}};

template <class T> struct ByLabel {
    T user, experiment, partition, account, cluster, name;

    const T& operator[](Label label) const {
        switch (label) {
        case Label::User: return user;
        case Label::Experiment: return experiment;
        case Label::Partition: return partition;
        case Label::Account: return account;
        case Label::Cluster: return cluster;
        case Label::Name: return name;
        }
        std::unreachable();
    }
};

// In place of the user, experiment and account of nodes that a cluster keeps for nobody.
inline constexpr std::string_view nobody = "(idle nodes)";

struct Question {
    bool only_sweeps = false;
    // What the rows are. With neither, they are the sweeps.
    std::optional<Period> period;
    std::vector<Label> labels;
    // Each that is empty lets everything through.
    std::optional<Instant> since;
    std::optional<Instant> until;
    ByLabel<Words> wanted;
    std::vector<Fate> fates;
    bool wants_amounts = true;
    bool wants_days = false;

    [[nodiscard]] bool lists_sweeps() const { return !period && labels.empty(); }
};

struct Sweep {
    std::string cluster;
    std::string experiment;
    azure::PastRun run;
    std::uint64_t children = 0;
    std::array<std::uint64_t, magic_enum::enum_count<Fate>()> trials{}; // by their fate
    Totals totals;
};

// A job's use of nodes, or a while for which some were idle. It is taken to be even over its time.
struct Charge {
    ByLabel<std::string_view> labels;
    Sweep* sweep = nullptr;
    Fate fate = Fate::Completed;
    Instant from;
    Instant to;
    Totals totals;
    std::string_view basis; // of its price, or why there is none
};

// One that waits counts as running.
Fate fate_of(azure::Phase phase);

class Tally {
public:
    explicit Tally(Question question);

    // Null if the question leaves it out.
    Sweep* add(Sweep sweep);
    void add(const Charge& charge);

    [[nodiscard]] const Question& question() const { return question_; }
    [[nodiscard]] const Totals& total() const { return total_; }
    // By the period, if there is one, and then the labels.
    [[nodiscard]] const std::map<Words, Totals>& groups() const { return groups_; }
    [[nodiscard]] const std::map<Instant, Totals>& days() const { return days_; }
    // The first to start is first.
    [[nodiscard]] std::vector<const Sweep*> sweeps() const;
    [[nodiscard]] const std::set<std::string, std::less<>>& bases() const { return bases_; }

private:
    [[nodiscard]] bool wants(const ByLabel<std::string_view>& labels, Fate fate) const;
    void add_to_groups(const Charge& charge, Instant from, Instant to);

    Question question_;
    Calendar calendar_;
    Calendar day_calendar_{Period::Day};
    Totals total_;
    std::map<Words, Totals> groups_;
    Words key_;
    std::map<Instant, Totals> days_;
    std::deque<Sweep> sweeps_;
    std::set<std::string, std::less<>> bases_;
};

} // namespace stint::usage
