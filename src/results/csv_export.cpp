// One row for each sample, spelt as pandas spells it.
#include "results/formats.hpp"
#include "results/numbers.hpp"
#include "results/utf8.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <future>

namespace stint::results {
namespace {

std::string text_field(std::string_view name) {
    auto text = scrubbed(name, replacement_character, [](char32_t character) { return character == 0; });
    // A spreadsheet would run it as a formula.
    if (!text.empty() && std::string_view("=+-@\t\r").contains(text.front())) text.insert(0, "'");
    if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
    return quoted + '"';
}

char* write_real(char* out, std::floating_point auto number) {
    if (std::isfinite(number)) return write_repr(out, number);
    return std::ranges::copy(std::string_view(std::isnan(number) ? "" : number > 0 ? "inf" : "-inf"), out).out;
}

// pandas widens a column with any fractions to its widest type, unless it has both signed and unsigned integers.
class Column {
public:
    void admit(const Numbers& numbers) {
        std::visit(
            [this]<class Type>(const std::vector<Type>& all) {
                if (all.empty()) return;
                (std::is_floating_point_v<Type> ? has_real_
                 : std::is_signed_v<Type>       ? has_signed_
                                                : has_unsigned_) = true;
                has_wide_ |= sizeof(Type) > sizeof(float);
            },
            numbers);
    }

    char* write(char* out, const Numbers& numbers, std::size_t index) const {
        return std::visit(
            [&]<class Type>(const std::vector<Type>& all) {
                if (has_real_ && !(has_signed_ && has_unsigned_)) {
                    return has_wide_ ? write_real(out, static_cast<double>(all[index]))
                                     : write_real(out, static_cast<float>(all[index]));
                }
                if constexpr (std::is_integral_v<Type>) return std::to_chars(out, out + longest_number, all[index]).ptr;
                else return write_real(out, all[index]);
            },
            numbers);
    }

private:
    bool has_real_ = false;
    bool has_signed_ = false;
    bool has_unsigned_ = false;
    bool has_wide_ = false;
};

struct Sensor {
    std::string fields; // those that all its rows share, with a comma at each end
    const RawData* raw = nullptr;
    std::size_t first_row = 0;
    std::size_t end_row = 0;
};

std::vector<Sensor> sensors_of(const Node& run) {
    std::vector<Sensor> sensors;
    for (const auto& round : run.children) {
        for (const auto& host : round.children) {
            for (const auto& group : host.children) {
                for (const auto& sensor : group.children) {
                    if (!sensor.raw) continue;
                    const auto& raw = *sensor.raw;
                    const auto& descriptor = raw.values.descriptor;
                    std::string fields = ",";
                    for (const auto* name : {&round.id, &host.id, &group.id, &sensor.id, &descriptor.unit})
                        fields += text_field(*name) + ',';
                    append_json_number(fields, descriptor.magnitude);
                    const auto first_row = sensors.empty() ? 0 : sensors.back().end_row;
                    const auto samples = std::min(count_of(raw.times.values), count_of(raw.values.values));
                    sensors.push_back({fields + ',', &raw, first_row, first_row + samples});
                }
            }
        }
    }
    return sensors;
}

class Rows {
public:
    explicit Rows(const Node& run) : sensors_(sensors_of(run)) {
        for (const auto& sensor : sensors_) {
            times_.admit(sensor.raw->times.values);
            values_.admit(sensor.raw->values.values);
            longest_ = std::max(longest_, sensor.fields.size() + room_for_numbers);
        }
    }

    std::size_t count() const { return sensors_.empty() ? 0 : sensors_.back().end_row; }
    std::size_t longest() const { return longest_; }

    std::string text(std::size_t first, std::size_t end) const {
        std::string piece;
        piece.resize_and_overwrite((end - first) * longest_, [&](char* const start, std::size_t) {
            char* out = start;
            auto sensor = std::ranges::upper_bound(sensors_, first, {}, &Sensor::end_row);
            for (auto row = first; row < end; ++row) {
                while (row == sensor->end_row) ++sensor;
                out = write(out, *sensor, row);
            }
            return static_cast<std::size_t>(out - start);
        });
        return piece;
    }

private:
    static constexpr std::size_t room_for_numbers = 4 * longest_number;

    char* write(char* out, const Sensor& sensor, std::size_t row) const {
        const auto sample = row - sensor.first_row;
        out = std::to_chars(out, out + longest_number, row).ptr;
        out = times_.write(std::ranges::copy(sensor.fields, out).out, sensor.raw->times.values, sample);
        *out++ = ',';
        out = values_.write(out, sensor.raw->values.values, sample);
        *out++ = '\n';
        return out;
    }

    std::vector<Sensor> sensors_;
    Column times_;
    Column values_;
    std::size_t longest_ = room_for_numbers;
};

} // namespace

Result<> write_csv(const Node& run, const std::function<Result<>(std::string_view)>& write) {
    // Spelling the numbers takes three times as long as writing them, so threads spell the pieces ahead.
    constexpr std::size_t pieces_ahead = 3;
    constexpr std::size_t longest_piece = 1U << 21U;
    const Rows rows(run);
    const auto rows_in_piece = std::max(1UZ, longest_piece / rows.longest());

    TRY(write(",run id,hostname,device_group,sensor,unit,magnitude,timestep,value\n"));
    std::deque<std::future<std::string>> pieces;
    for (std::size_t row = 0; row < rows.count() || !pieces.empty(); pieces.pop_front()) {
        while (row < rows.count() && pieces.size() < pieces_ahead) {
            const auto first = std::exchange(row, std::min(row + rows_in_piece, rows.count()));
            // Deferred where no thread can be had.
            pieces.push_back(std::async(std::launch::async | std::launch::deferred, &Rows::text, &rows, first, row));
        }
        TRY(write(pieces.front().get()));
    }
    return {};
}

} // namespace stint::results
