#include "files/delivery.hpp"

#include "files/appending.hpp"
#include "files/exclusions.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace stint::files {
namespace {

// A failure costs at most one batch, and others get their turn at the folder in between.
constexpr std::size_t batch_files = 4000;
constexpr std::uint64_t batch_bytes = 256U << 20U;

using Status = struct stat;

struct Plan {
    enum class Action : std::uint8_t { Leave, SetAttributes, Place, Append, Remove };
    const Arrival* arrival = nullptr;
    Action action = Action::Leave;
    std::optional<Status> current;
    bool is_exact = false; // afterwards the path holds just the job's version
    bool keeps_other = false;
    std::string kept_as;
    std::optional<Origin> origin; // afterwards

    [[nodiscard]] const std::string& path() const { return arrival->path; }
    [[nodiscard]] bool needs_bytes() const {
        return action == Action::Append || (action == Action::Place && version().is_file());
    }
    // NOLINTBEGIN(bugprone-unchecked-optional-access): the action says that they are there
    [[nodiscard]] const Version& version() const { return *arrival->version; }
    [[nodiscard]] Staging::Wanted wanted() const {
        return {&arrival->path, &version(), action == Action::Append ? arrival->expected->size() : 0};
    }
    // NOLINTEND(bugprone-unchecked-optional-access)
    // A mode that was changed here stays, unless the job changed it too.
    [[nodiscard]] std::uint32_t mode() const {
        const auto& expected = arrival->expected;
        const bool is_kept =
            current && !keeps_other && expected && expected->kind == version().kind && expected->mode == version().mode;
        return is_kept ? current->st_mode & 0777U : version().mode;
    }
};
using enum Plan::Action;

bool is_of_kind(const Status& status, Version::Kind kind) {
    return kind == Version::Kind::Folder ? S_ISDIR(status.st_mode)
           : kind == Version::Kind::Link ? S_ISLNK(status.st_mode)
                                         : S_ISREG(status.st_mode);
}

class Delivery {
public:
    Delivery(Folder& folder, os::Store& store, DeliveryRecord& record, const DeliveryTerms& terms)
        : folder_(&folder), record_(&record), terms_(&terms), staging_(folder, store, terms.run, terms.progress) {}

    Result<> run(std::span<const Arrival> batch) {
        auto done = try_batch(batch);
        // Half a download is worth keeping, but not on a disk that is full.
        if (done || (!has_appends_ && done.error().fault != Fault::Unreachable)) staging_.clear();
        return done;
    }

private:
    Result<> try_batch(std::span<const Arrival> batch) {
        TRY(record_->lock()); // before what was staged earlier is overwritten
        // The download takes long, so others may change the folder meanwhile, and then the plans are made again.
        TRY(prepare(batch));
        const auto lock = TRY(record_->lock());
        auto plans = TRY(prepare(batch));
        for (auto& plan : plans) TRY(announce(plan));
        TRY(record_->commit());
        Words touched;
        std::size_t count = 0;
        Result<> result;
        while (count < plans.size() && (result = carry_out(plans[count]))) {
            if (const auto& plan = plans[count++]; plan.action != Leave) touched.push_back(plan.path());
        }
        if (terms_->is_home) TRY(folder_->sync(touched));
        for (const auto& plan : std::span(plans).first(count)) conclude(plan);
        TRY(record_->commit());
        has_appends_ = false;
        return result;
    }

    Result<std::vector<Plan>> prepare(std::span<const Arrival> batch) {
        std::vector<Plan> plans;
        std::vector<Staging::Wanted> wanted;
        for (const auto& arrival : batch) {
            if (plans.emplace_back(TRY(plan_for(arrival))).needs_bytes()) wanted.push_back(plans.back().wanted());
        }
        const auto written = TRY(staging_.fetch(wanted));
        if (terms_->is_home) TRY(folder_->sync(written));
        return plans;
    }

    bool holds(const std::string& path, const Status& status, const std::optional<Version>& version) {
        if (!version || !is_of_kind(status, version->kind)) return false;
        if (version->kind == Version::Kind::Link) return os::read_link(folder_->path_of(path)) == version->target;
        if (!version->is_file()) return true;
        const auto stamp = Stamp::of(status);
        if (stamp.size != version->size()) return false;
        const auto known = record_->content_of(path, stamp);
        if (known && known->has_content_of(*version)) return true;
        auto& compared = comparisons_[&*version];
        if (compared.first != stamp) {
            const auto file = folder_->open_file(path, O_RDONLY);
            compared = {Stamp::before_reading(status), file && begins_with(*file, *version)};
        }
        return compared.second;
    }

    bool may_remove(const std::string& path, const Status& status) {
        if (!terms_->is_home) return true;
        const auto origin = record_->origin_of(path);
        return origin && origin->is_created && !origin->was_edited && origin->describes(status);
    }

    bool can_append(const std::string& path, const Status& status, bool is_as_expected) {
        const auto file = S_ISREG(status.st_mode) ? folder_->open_file(path, O_RDWR).value_or(os::Fd()) : os::Fd();
        // A second name for the file may be outside the folder.
        return file && (status.st_nlink == 1 || !terms_->is_home) &&
               (is_as_expected || ends_with_a_line(file, Stamp::of(status).size));
    }

    Result<Plan> plan_for(const Arrival& arrival) {
        const auto& [path, expected, version] = std::tie(arrival.path, arrival.expected, arrival.version);
        Plan plan{.arrival = &arrival, .current = TRY(folder_->status(path))};
        const auto with = [&](Plan::Action action, bool is_exact) {
            plan.action = action;
            plan.is_exact = is_exact;
            return plan;
        };
        const bool has_same_bytes = version && expected && version->has_content_of(*expected);
        if (!plan.current) return version && !arrival.only_changes_mode() ? with(Place, true) : with(Leave, false);
        const auto& current = *plan.current;
        if (!version) return with(may_remove(path, current) && holds(path, current, expected) ? Remove : Leave, false);
        const bool is_as_expected = holds(path, current, expected);
        if (has_same_bytes) return with(is_of_kind(current, version->kind) ? SetAttributes : Leave, is_as_expected);
        // Two tasks may well add the same line, so equal bytes count as delivered only if this run put them there.
        const bool may_be_delivered = !arrival.merges || record_->origin_of(path).value_or(Origin{}).run == terms_->run;
        if (may_be_delivered && holds(path, current, version)) return with(SetAttributes, true);
        if (arrival.extends && (is_as_expected || arrival.merges) && can_append(path, current, is_as_expected))
            return with(Append, is_as_expected);
        if (!is_as_expected || !(arrival.was_seen || arrival.extends)) plan.keeps_other = true;
        else if (!is_of_kind(current, version->kind))
            plan.keeps_other = !may_remove(path, current) ||
                               (S_ISDIR(current.st_mode) && !os::list_directory(folder_->path_of(path)).empty());
        return with(Place, true);
    }

    // A run's earlier version gives way to its later one, or two jobs that write one log would fill the disk.
    Result<> choose_kept_name(Plan& plan, const Status& current, const std::optional<Origin>& other) {
        const auto& path = plan.path();
        const auto folder = path.substr(0, path.rfind('/') + 1);
        const bool is_a_jobs = other && !other->run.empty() && S_ISREG(current.st_mode) && other->describes(current);
        for (int repeat = 1; plan.kept_as.empty(); ++repeat) {
            const auto name =
                folder + kept_name(os::base_name(path), is_a_jobs, is_a_jobs ? other->job : terms_->job, repeat);
            const auto taken = TRY(folder_->status(name));
            const auto holder = taken && is_a_jobs ? record_->origin_of(name) : std::nullopt;
            const bool is_free = !taken || (holder && holder->run == other->run && holder->describes(*taken) &&
                                            os::base_name(name).starts_with(os::base_name(path)));
            if (is_free && chosen_names_.insert(name).second) plan.kept_as = name;
        }
        record_->set_origin(plan.kept_as, other);
        record_->say(fmt("{} was also {}; that version is kept as {}", path,
                         is_a_jobs ? "written by job " + other->job : "made or changed outside this job",
                         plan.kept_as));
        return {};
    }

    // What a kill must not lose is on record before the folder changes.
    Result<> announce(Plan& plan) {
        if (plan.action == Leave || plan.action == Remove) return {};
        const auto& path = plan.path();
        const auto& version = plan.version();
        const auto other = plan.current ? record_->origin_of(path) : std::nullopt;
        if (plan.keeps_other && plan.current) TRY(choose_kept_name(plan, *plan.current, other));
        const bool is_new = !plan.current || plan.keeps_other;
        plan.origin = {.run = plan.is_exact && (is_new || !plan.arrival->merges) ? terms_->run : "",
                       .job = terms_->job,
                       .size = version.size(),
                       .modified = version.modified,
                       .is_created = is_new || (other && other->is_created),
                       .was_edited = !is_new && other && (other->was_edited || !other->describes(*plan.current))};
        if (plan.action == Place) record_->set_origin(path, plan.origin);
        if (plan.action == Append && plan.current) {
            has_appends_ = true;
            record_->will_append(*plan.arrival, Stamp::of(*plan.current).size, staging_.path_of(plan.wanted()));
        }
        return {};
    }

    Result<> place(const Plan& plan) {
        const auto& path = plan.path();
        const auto& version = plan.version();
        auto current = TRY(folder_->status(path));
        // Whoever has saved it since the plan was made must not lose that.
        if (current && !S_ISDIR(current->st_mode) && !is_unchanged(plan.current, current))
            return fail(Fault::Busy, folder_->path_of(path) + " keeps changing");
        if (current && plan.current && (plan.keeps_other || !is_of_kind(*plan.current, version.kind))) {
            TRY(plan.keeps_other ? folder_->rename(path, os::base_name(plan.kept_as))
                                 : folder_->remove(path, S_ISDIR(plan.current->st_mode)));
            current.reset();
        }
        if (version.kind == Version::Kind::Folder) return folder_->make_folder(path, version.mode);
        if (version.kind == Version::Kind::Link) return folder_->make_link(version.target, path);
        const auto staged = staging_.path_of(plan.wanted());
        utimensat(AT_FDCWD, staged.c_str(), file_times(version.modified).data(), 0);
        chmod(staged.c_str(), plan.mode() & 0777U);
        return folder_->move_in(staged, path, current);
    }

    // A file that a job had only for a while, as a lock or a marker, leaves things as if it had never arrived.
    Result<> restore_kept(const std::string& path) {
        const auto name = os::base_name(path);
        std::string kept;
        for (int repeat = 1; terms_->is_home; ++repeat) {
            auto next = path.substr(0, path.size() - name.size()) + kept_name(name, false, terms_->job, repeat);
            if (!next.starts_with(path) || !TRY(folder_->status(next))) break;
            kept = std::move(next);
        }
        if (kept.empty() || TRY(folder_->status(path))) return {};
        TRY(folder_->rename(kept, name));
        record_->set_origin(path, record_->origin_of(kept));
        record_->set_origin(kept, std::nullopt);
        record_->say(fmt("the job has removed its {}, so the other has that name again", path));
        return {};
    }

    Result<> carry_out(Plan& plan) {
        const auto& path = plan.path();
        switch (plan.action) {
        case Leave: return {};
        case Remove:
            if (!is_unchanged(plan.current, TRY(folder_->status(path)))) return {}; // it has been saved again
            TRY(folder_->remove(path, plan.current && S_ISDIR(plan.current->st_mode)));
            return restore_kept(path);
        case Place: return place(plan);
        case Append:
            TRY(append_file(TRY(folder_->open_file(path, O_RDWR | O_APPEND)), staging_.path_of(plan.wanted()),
                            folder_->path_of(path)));
            break;
        case SetAttributes: break;
        }
        const auto status = TRY(folder_->status(path));
        // A folder that the job merely made too keeps its own mode.
        if (!status || S_ISLNK(status->st_mode) || (S_ISDIR(status->st_mode) && !plan.arrival->expected)) return {};
        if (plan.mode() != (status->st_mode & 0777U)) folder_->set_mode(path, plan.mode());
        if (plan.is_exact && plan.version().is_file()) folder_->set_time(path, plan.version().modified);
        return {};
    }

    void conclude(const Plan& plan) {
        const auto status = folder_->status(plan.path()).value_or(std::nullopt);
        if (!plan.arrival->version && status) {
            // Unless another has taken its place, it is still there, as the job last knew it.
            if (plan.action == Remove && !S_ISDIR(status->st_mode)) record_->has_arrived(*plan.arrival, std::nullopt);
            return;
        }
        auto origin = plan.origin;
        const auto stamp = status.transform(Stamp::of);
        // Someone may have been quick to change it.
        const bool is_exact = plan.is_exact && stamp &&
                              (!plan.version().is_file() ||
                               (stamp->size == plan.version().size() && stamp->modified == plan.version().modified));
        if (origin && stamp) std::tie(origin->size, origin->modified) = std::tie(stamp->size, stamp->modified);
        if (!status || (origin && plan.action != Place))
            record_->set_origin(plan.path(), status ? origin : std::nullopt);
        record_->has_arrived(*plan.arrival, is_exact ? stamp : std::nullopt);
    }

    Folder* folder_;
    DeliveryRecord* record_;
    const DeliveryTerms* terms_;
    Staging staging_;
    std::map<const Version*, std::pair<Stamp, bool>> comparisons_;
    std::set<std::string> chosen_names_;
    bool has_appends_ = false; // whose staged bytes the record may need
};

// Deletions come first, from the inside out. Then come folders, with any that the rest need and that are not there.
Result<> put_in_order(std::vector<Arrival>& arrivals, Folder& folder, std::uint32_t umask) {
    std::set<std::string> needed;
    for (const auto& arrival : arrivals) {
        if (!arrival.version || arrival.only_changes_mode()) continue;
        for (auto path = arrival.path; path.contains('/') && needed.insert(path = os::parent_directory(path)).second;) {
        }
    }
    for (auto& arrival : arrivals) {
        if (!arrival.version || !needed.erase(arrival.path)) continue;
        if (const auto status = TRY(folder.status(arrival.path)); !status || !S_ISDIR(status->st_mode)) {
            if (arrival.expected && arrival.expected->kind == Version::Kind::Folder) arrival.expected.reset();
        }
    }
    for (const auto& path : needed) {
        if (const auto status = TRY(folder.status(path)); !status || !S_ISDIR(status->st_mode))
            arrivals.push_back({.path = path, .version = Version{Version::Kind::Folder, 0777U & ~umask}});
    }
    std::ranges::sort(arrivals, [](const Arrival& left, const Arrival& right) {
        if (left.version.has_value() != right.version.has_value()) return !left.version;
        return left.version ? left.path < right.path : left.path > right.path;
    });
    return {};
}

} // namespace

std::optional<Arrival> Arrival::of(const std::string& path, const Change& change, const Change* delivered) {
    if (delivered != nullptr && delivered->generation != change.generation) delivered = nullptr;
    const auto& expected = delivered != nullptr ? delivered->now : change.seen;
    if (expected == change.now) return std::nullopt;
    const auto rewrites = delivered != nullptr ? delivered->rewrites : 0;
    const bool extends = expected && expected->is_file() && change.now && change.now->is_file() &&
                         change.rewrites == rewrites && change.now->size() > expected->size();
    return Arrival{path, expected, change.now, extends, extends && rewrites == 0, !change.came_late || rewrites != 0};
}

bool Origin::describes(const struct stat& status) const {
    const auto stamp = Stamp::of(status);
    return !S_ISREG(status.st_mode) || (stamp.size == size && stamp.modified == modified);
}

Result<> deliver(Folder& folder, os::Store& store, DeliveryRecord& record, const DeliveryTerms& terms,
                 std::vector<Arrival> arrivals) {
    TRY(put_in_order(arrivals, folder, terms.umask));
    for (auto first = arrivals.begin(), last = first; first != arrivals.end(); first = last) {
        std::uint64_t bytes = 0;
        for (; last != arrivals.end() && last->version.has_value() == first->version.has_value() &&
               std::cmp_less(last - first, batch_files) && bytes < batch_bytes;
             ++last)
            bytes += last->version ? last->version->size() : 0;
        TRY(Delivery(folder, store, record, terms).run({first, last}));
    }
    return {};
}

} // namespace stint::files
