#include "meter/journal.hpp"

#include "core/overloaded.hpp"
#include "os/files.hpp"
#include "protocol/codec.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace stint::meter {
namespace {

constexpr std::string_view format_name = "stint samples ";
constexpr std::string_view first_line = "stint samples 2\n";
constexpr std::string_view first_line_of_format_1 = "stint samples 1\n"; // which only lacks a kind of entry
constexpr char entry_end = '\n';
constexpr std::size_t most_unwritten = 2U << 20U;
constexpr Nanoseconds longest_uptime = std::chrono::years(100);

// A sample's tokens.
constexpr std::uint64_t skipped = 0;
constexpr std::uint64_t failed = 1;
constexpr std::uint64_t restarted = 2;
constexpr std::uint64_t first_change = 3;

std::uint64_t zigzag(std::uint64_t change) { return (change << 1U) ^ (0 - (change >> 63U)); }
std::uint64_t unzigzag(std::uint64_t token) { return (token >> 1U) ^ (0 - (token & 1U)); }

class Reader {
public:
    Reader(Journal& journal, Reach reach) : journal_(&journal), reach_(reach), last_(journal.header.sensors.size()) {}

    // Its time is one that no clock gave.
    [[nodiscard]] bool is_damaged(const JournalEntry& entry) const {
        if (const auto* began = std::get_if<RoundBegan>(&entry))
            return began->at < Nanoseconds::zero() || began->at > longest_uptime;
        const auto* sample = std::get_if<Sample>(&entry);
        return sample != nullptr && (sample->after < Nanoseconds::zero() || sample->after > longest_uptime - now_);
    }

    void operator()(const JournalHeader& /*header*/) const {}
    void operator()(const RankJoined& joined) const { journal_->ranks.push_back(joined.rank); }
    void operator()(const RankLeft& left) const { journal_->departures.push_back(left); }
    void operator()(const Note& note) const { journal_->notes.push_back(note.text); }
    void operator()(JournalEnd /*end*/) const { journal_->is_complete = true; }

    void operator()(const RankUsed& used) const {
        if (!journal_->rounds.empty()) journal_->rounds.back().used.push_back(used);
    }

    void operator()(const PowerSpans& entry) const {
        if (journal_->rounds.empty() || reach_ == Reach::WithoutSamples || entry.sensor >= last_.size()) return;
        std::ranges::copy(entry.spans, std::back_inserter(journal_->rounds.back().tracks[entry.sensor].spans));
    }

    void operator()(const RoundBegan& began) {
        close_round();
        journal_->rounds.push_back({.began = began, .tracks = std::vector<Track>(last_.size())});
        now_ = began.at;
    }

    void operator()(const Sample& sample) {
        if (journal_->rounds.empty() || reach_ == Reach::WithoutSamples) return;
        auto& round = journal_->rounds.back();
        now_ += sample.after;
        if (sample.is_row) round.rows.push_back(now_);
        const auto& tokens = sample.tokens;
        for (std::size_t at = 0, sensor = 0; at < tokens.size() && sensor < last_.size(); ++at) {
            auto& track = round.tracks[sensor];
            if (tokens[at] == skipped) {
                sensor += ++at < tokens.size() ? tokens[at] : 0;
            } else if (tokens[at] == failed) {
                ++track.failures;
                ++sensor;
            } else if (tokens[at] == restarted) {
                track.restarts.push_back(track.times.size());
            } else {
                track.times.push_back(now_);
                track.values.push_back(last_[sensor++] += unzigzag(tokens[at] - first_change));
            }
        }
    }

    // A round that was cut off ends with its last sample, whether or not that was a row.
    void close_round() const {
        if (journal_->rounds.empty()) return;
        auto& rows = journal_->rounds.back().rows;
        if (!rows.empty() && rows.back() < now_) rows.push_back(now_);
    }

private:
    Journal* journal_;
    Reach reach_;
    std::vector<std::uint64_t> last_;
    Nanoseconds now_{};
};

bool take_entry(std::string_view& bytes, JournalEntry& entry) {
    if (!protocol::decode_from(bytes, entry) || !bytes.starts_with(entry_end)) return false;
    bytes.remove_prefix(1);
    return true;
}

} // namespace

JournalWriter::JournalWriter(os::Fd file, const JournalHeader& header)
    : file_(std::move(file)), unwritten_(first_line), last_(header.sensors.size()) {
    add(header);
}

void JournalWriter::add(const JournalEntry& entry) {
    protocol::encode_to(unwritten_, entry);
    unwritten_ += entry_end;
}

void JournalWriter::add_sample(Nanoseconds after, bool is_row, std::span<const Reading> readings) {
    auto& sample = std::get<Sample>(sample_);
    sample.after = after;
    sample.is_row = is_row;
    auto& tokens = sample.tokens;
    tokens.clear();
    std::uint64_t unread = 0;
    for (std::size_t at = 0; at < readings.size(); ++at) {
        const auto [state, value] = readings[at];
        if (state == Reading::State::Skipped) {
            ++unread;
            continue;
        }
        if (unread != 0) tokens.insert(tokens.end(), {skipped, std::exchange(unread, 0)});
        if (state == Reading::State::Restarted) tokens.push_back(restarted);
        if (state == Reading::State::Failed) tokens.push_back(failed);
        else tokens.push_back(first_change + zigzag(value - std::exchange(last_[at], value)));
    }
    add(sample_);
}

bool JournalWriter::has_room() const { return unwritten_.size() < most_unwritten; }

Result<> JournalWriter::flush() {
    while (!unwritten_.empty()) {
        const auto count = write(file_.get(), unwritten_.data(), unwritten_.size());
        if (count <= 0) return os::system_error("write the journal of samples");
        unwritten_.erase(0, static_cast<std::size_t>(count));
    }
    return {};
}

void JournalWriter::publish() const { const os::Fd copy(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)); }

void JournalWriter::sync() const {
    fdatasync(file_.get());
    publish();
}

Result<Journal> read_journal(const std::string& path, Reach reach) {
    const auto bytes = TRY(os::read_file(path));
    std::string_view rest = bytes;
    const bool is_ours = rest.starts_with(first_line) || rest.starts_with(first_line_of_format_1);
    if (!is_ours && rest.starts_with(format_name) && rest.size() >= first_line.size())
        return fail(Fault::System, path + " is from a newer version of stint", "upgrade stint to read it");
    JournalEntry entry;
    rest.remove_prefix(is_ours ? first_line.size() : 0);
    if (!is_ours || !take_entry(rest, entry) || !std::holds_alternative<JournalHeader>(entry))
        return fail(Fault::System, path + " is not a journal of samples, or its beginning is damaged");
    Journal journal{.header = std::get<JournalHeader>(entry)};
    Reader reader(journal, reach);
    while (take_entry(rest, entry) && !reader.is_damaged(entry)) std::visit(reader, entry);
    reader.close_round();
    return journal;
}

} // namespace stint::meter
