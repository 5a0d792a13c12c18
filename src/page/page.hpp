// What the HTML report says, of a job, a monitored run or a workspace. All text here is plain.
#pragma once

#include "page/chart.hpp"

namespace stint::report {

struct Figure {
    std::string label;
    std::string value;
    std::string tag; // measured, estimated or mixed
    Words details;
};

struct Waste {
    std::string label;
    std::string amount;
    double share = 0; // of what was held or spent
    std::string rule;
};

// Whatever was not measured is an empty trace.
struct HostUsage {
    std::string name;
    double cpus = 0; // zero if unknown
    double gpus = 0;
    double memory_limit = 0; // bytes
    Trace cpu_power;         // watts
    Trace memory_power;
    Trace gpu_power;
    Trace cpu_load; // from 0 to 1, of all the CPUs
    Trace gpu_load;
    Trace memory; // bytes
    Trace gpu_memory;
    bool is_cpu_estimated = false;
    bool is_memory_estimated = false;

    [[nodiscard]] Trace power() const;
    [[nodiscard]] double end() const;
};

struct Table {
    std::string title;
    std::string caption;
    Words header; // the first column has names, and the others amounts
    std::vector<Words> rows;
    // If there are any, one for each row: whether it was active, in equal slices of the whole time.
    std::vector<std::vector<bool>> timelines;
    std::vector<double> shares; // likewise: the length of its bar, from 0 to 1
};

struct Page {
    std::string kind; // Job 7, Run
    std::string title;
    std::string state;
    bool has_failed = false;
    std::vector<std::pair<std::string, std::string>> facts;
    std::vector<Figure> figures;
    std::vector<Waste> waste;
    std::string about_hosts; // what the charts cover, or why there are none
    std::vector<HostUsage> hosts;
    std::vector<double> round_starts; // of all but the first
    std::vector<BarChart> bar_charts;
    std::vector<Table> tables;
    Words notes;
};

// One file, which needs no script and no network.
std::string to_html(const Page& page);

} // namespace stint::report
