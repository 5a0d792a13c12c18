// What one host's sampler saw, written as it is seen. Every report of a run is derived from its journals.
//
// A line that names the format, then entries in our binary form, each ended by a newline so that a torn one is
// known. Times are the monotonic clock's, in whole nanoseconds. Stored: new fields and alternatives go last.
#pragma once

#include "meter/sensor.hpp"
#include "os/fd.hpp"

#include <variant>

namespace stint::meter {

struct JournalHeader {
    std::string launch; // the same on every host of a run
    std::string host;
    std::string boot;
    Instant started;

    std::uint32_t ranks = 1; // on all hosts; 0 if that is not known
    Facts settings;          // by SECTION.KEY
    Facts host_facts;
    std::vector<Sensor> sensors;
};

struct RankJoined {
    std::uint32_t rank = 0;
};

struct RoundBegan {
    Nanoseconds at{};
    Instant date;
};

// For each sensor in turn: 0 and a count, for so many that were not read; 1 for a failure; or else 3 more than the
// zigzag form of its change. A 2 before that marks a counter that restarted.
struct Sample {
    Nanoseconds after{}; // the sample before, or the round's beginning
    bool is_row = false; // one of those that the period asks for
    std::vector<std::uint64_t> tokens;
};

// What one rank's own processes used in this round.
struct RankUsed {
    Duration cpu_time{};
    Bytes peak_memory;
};

struct RankLeft {
    std::uint32_t rank = 0;
    std::optional<std::int32_t> status; // as a shell gives it; absent if the rank vanished
    bool raised = false;                // a Python exception
};

struct Note {
    std::string text;
};

struct JournalEnd {};

// Since format 2.
struct PowerSpans {
    std::uint32_t sensor = 0;
    std::vector<PowerSpan> spans;
};

using JournalEntry =
    std::variant<JournalHeader, RankJoined, RoundBegan, Sample, RankUsed, RankLeft, Note, JournalEnd, PowerSpans>;

class JournalWriter {
public:
    JournalWriter(os::Fd file, const JournalHeader& header);

    void add(const JournalEntry& entry);
    // There is one reading for each of the header's sensors.
    void add_sample(Nanoseconds after, bool is_row, std::span<const Reading> readings);
    // False once too much waits for a full disk. Counters lose nothing by a sample that is left out.
    [[nodiscard]] bool has_room() const;
    // What cannot be written is kept for the next time.
    Result<> flush();
    // Some mounts show a file to other hosts only when a descriptor of it is closed.
    void publish() const;
    // So that other hosts see it, on any file system.
    void sync() const;

private:
    os::Fd file_;
    std::string unwritten_;
    std::vector<std::uint64_t> last_;
    JournalEntry sample_ = Sample{};
};

// One sensor's good readings in one round.
struct Track {
    std::vector<Nanoseconds> times;
    std::vector<std::uint64_t> values;
    std::vector<std::size_t> restarts; // readings before which there is a gap
    std::size_t failures = 0;
    std::vector<PowerSpan> spans; // finer than the readings, where there are any
};

struct RoundRecord {
    RoundBegan began;
    std::vector<Nanoseconds> rows; // with the first sample and the last
    std::vector<Track> tracks;     // by sensor
    std::vector<RankUsed> used;
};

struct Journal {
    JournalHeader header;
    std::vector<std::uint32_t> ranks;
    std::vector<RoundRecord> rounds;
    std::vector<RankLeft> departures;
    Words notes;
    bool is_complete = false;
};

enum class Reach : std::uint8_t { WithoutSamples, Everything };

// Takes all that comes before a torn or damaged entry.
Result<Journal> read_journal(const std::string& path, Reach reach);

} // namespace stint::meter
