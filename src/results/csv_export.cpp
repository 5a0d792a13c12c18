// One row for each sample, spelt as pandas spells it.
#include "results/formats.hpp"
#include "results/numbers.hpp"
#include "results/utf8.hpp"

#include <algorithm>
#include <array>
#include <cmath>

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
    std::size_t samples = 0;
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

                    const auto samples = std::min(count_of(raw.times.values), count_of(raw.values.values));
                    sensors.push_back({fields + ',', &raw, samples});
                }
            }
        }
    }
    return sensors;
}

} // namespace

Result<> write_csv(const Node& run, const std::function<Result<>(std::string_view)>& write) {
    constexpr std::size_t piece_bytes = 1U << 16U;
    const auto sensors = sensors_of(run);
    Column times;
    Column values;
    for (const auto& sensor : sensors) {
        times.admit(sensor.raw->times.values);
        values.admit(sensor.raw->values.values);
    }
    std::string piece = ",run id,hostname,device_group,sensor,unit,magnitude,timestep,value\n";
    std::array<char, longest_number> number{};
    for (std::size_t row = 0; const auto& [fields, raw, samples] : sensors) {
        for (std::size_t sample = 0; sample < samples; ++sample) {
            piece.append(std::to_string(row++)).append(fields);
            piece.append(number.data(), times.write(number.data(), raw->times.values, sample)) += ',';
            piece.append(number.data(), values.write(number.data(), raw->values.values, sample)) += '\n';
            if (piece.size() < piece_bytes) continue;
            TRY(write(piece));
            piece.clear();
        }
    }
    return write(piece);
}

} // namespace stint::results
