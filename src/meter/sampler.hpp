#pragma once

#include "meter/journal.hpp"

namespace stint::meter {

// Reads each source when it is due, and writes what it reads to the journal. It keeps no clock and no samples.
//
// The period gives the rows of the reports. A source is read at every row, unless it is too costly for that, and
// as often between them as its pace demands. Times are counted from the round's beginning, so they never drift.
class Sampler {
public:
    using Clock = std::function<os::Tick()>;

    // A GPU's sources are left alone until `watch_board` is called.
    Sampler(std::vector<Source> sources, Nanoseconds period, JournalWriter& journal, Clock clock = os::tick);

    void watch_board(std::size_t board);
    // Regions need to know when energy was used, and not only how much.
    void watch_energy_closely(bool closely);

    void begin_round();
    [[nodiscard]] os::Tick next_time() const;
    // Reads what is due. True if that made a row.
    bool advance();
    // Reads everything, as the end of a round must. The round may still go on.
    void mark_end();

    // Each sensor's latest reading, as of the last row and of the row before.
    struct Rows {
        std::vector<Reading> latest;
        std::vector<Reading> before;
        Nanoseconds apart{};
    };
    [[nodiscard]] const Rows& last_rows() const { return rows_; }

private:
    struct Slot {
        Source source;
        std::size_t first = 0; // of its sensors, among all
        bool is_watched = true;
        Nanoseconds due{}; // since the round began
    };

    [[nodiscard]] Nanoseconds next_after(const Source& source, Nanoseconds time) const;
    void read(Slot& slot, os::Tick now);
    void read_all(bool costly, os::Tick now);
    void record(os::Tick now, bool is_row);
    void record_spans();

    std::vector<Slot> slots_;
    Nanoseconds period_;
    JournalWriter* journal_;
    Clock clock_;
    bool closely_ = false;
    os::Tick began_;
    os::Tick recorded_;
    os::Tick spans_read_at_;
    Nanoseconds next_row_{};
    std::vector<Reading> fresh_;
    std::vector<Reading> latest_;
    Rows rows_;
    os::Tick row_at_;
};

} // namespace stint::meter
