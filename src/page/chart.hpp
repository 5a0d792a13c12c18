// Charts in HTML. Only the curves are SVG, so that they stretch to any width while the labels keep their size.
#pragma once

#include "core/text.hpp"
#include "page/trace.hpp"

namespace stint::report {

enum class Scale : std::uint8_t { Watts, Share, Bytes, Dollars, WattHours, Hours };

struct Curve {
    std::string label;
    std::string_view colour; // a class of the style sheet
    const Trace* trace = nullptr;
};

struct Chart {
    std::string_view title;
    Scale scale = Scale::Watts;
    std::vector<Curve> curves;
    double limit = 0; // drawn as a line, if the curves come near it
};

// What the charts of a page have in common.
struct TimeAxis {
    double end = 0;
    std::span<const double> marks;
    std::size_t slices = 0; // for each curve, at most
};

// Amounts of consecutive periods, stacked.
struct BarChart {
    struct Layer {
        std::string_view label;
        std::string_view colour;
        std::vector<double> amounts; // by period
    };
    std::string title;
    Scale scale = Scale::Dollars;
    Words periods;
    std::vector<Layer> layers; // from the bottom
};

// Empty if none of the curves is known. Nothing here is escaped, so the labels must be our own.
std::string chart_html(Chart chart, const TimeAxis& time);
// Likewise, if all its amounts are zero.
std::string chart_html(const BarChart& chart);
std::string timeline_html(const std::vector<bool>& active);

} // namespace stint::report
