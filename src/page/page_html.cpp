#include "core/energy.hpp"
#include "page/chart.hpp"
#include "page/page.hpp"
#include "page/page_style.hpp"
#include "page/quantities.hpp"
#include "results/utf8.hpp"

#include <algorithm>
#include <cmath>

namespace stint::report {
namespace {

constexpr std::size_t hosts_unfolded = 4;
// Beyond so many, rounds' marks would hide the curves.
constexpr std::size_t most_marks = 40;

std::string escaped(std::string_view text) {
    std::string html;
    for (const char byte : results::printable(text)) {
        if (std::string_view("&<>\"'").contains(byte)) html += fmt("&#{};", int{byte});
        else html += byte;
    }
    return html;
}

std::string tag_html(std::string_view text, std::string_view style) {
    return text.empty() ? "" : fmt(R"( <span class="tag {}">{}</span>)", escaped(style), escaped(text));
}

std::string header_html(const Page& page) {
    std::string facts;
    for (const auto& [label, value] : page.facts) {
        if (!value.empty()) facts += fmt("<div><dt>{}</dt><dd>{}</dd></div>", escaped(label), escaped(value));
    }
    return fmt("<header><p class=\"kind\">{}{}</p><h1>{}</h1><dl>{}</dl></header>\n", escaped(page.kind),
               tag_html(page.state, page.has_failed ? "failed" : ""), escaped(page.title), facts);
}

std::string figures_html(const std::vector<Figure>& figures) {
    std::string html;
    for (const auto& [label, value, tag, details] : figures) {
        html += fmt(R"(<div class="card"><h3>{}{}</h3><p class="value">{}</p>)", escaped(label), tag_html(tag, tag),
                    escaped(value));
        for (const auto& detail : details) html += fmt("<small>{}</small>", escaped(detail));
        html += "</div>\n";
    }
    return fmt("<section id=\"figures\" class=\"figures\">{}</section>\n", html);
}

std::string bar_html(double share) {
    return fmt(R"(<div class="bar"><i style="width:{:.1f}%"></i></div>)", 100 * share);
}

std::string waste_html(const std::vector<Waste>& all) {
    if (all.empty()) return {};
    std::string html;
    for (const auto& [label, amount, share, rule] : all) {
        html += fmt(R"(<div class="waste{}"><b>{}</b><strong>{}</strong>{})"
                    "<p>{}<small>{}</small></p></div>\n",
                    share >= 0.5 ? " much" : "", escaped(label), escaped(percent_text(share)),
                    bar_html(std::min(share, 1.0)), escaped(amount), escaped(rule));
    }
    return fmt("<section id=\"waste\"><h2>What was wasted</h2><div class=\"card\">{}</div></section>\n", html);
}

std::string host_html(const HostUsage& host, const TimeAxis& time, bool is_unfolded) {
    const auto labelled = [](std::string_view name, bool is_estimate) {
        return fmt("{}{}", name, is_estimate ? " (estimated)" : "");
    };
    Chart power{"Power",
                Scale::Watts,
                {{labelled("CPU", host.is_cpu_estimated), "cpu", &host.cpu_power},
                 {labelled("Memory", host.is_memory_estimated), "memory", &host.memory_power},
                 {"GPU", "gpu", &host.gpu_power}}};
    const auto total = host.power();
    if (std::ranges::count_if(power.curves, [](const Curve& curve) { return curve.trace->is_known(); }) > 1)
        power.curves.insert(power.curves.begin(), {"Total", "total", &total});
    const Chart load{"Load", Scale::Share, {{"CPU", "cpu", &host.cpu_load}, {"GPU", "gpu", &host.gpu_load}}};
    const Chart memory{
        "Memory", Scale::Bytes, {{"RAM", "memory", &host.memory}, {"GPU", "gpu", &host.gpu_memory}}, host.memory_limit};

    Words has;
    if (host.cpus > 0) has.push_back(counted(static_cast<std::size_t>(host.cpus), "CPU"));
    if (host.gpus > 0) has.push_back(counted(static_cast<std::size_t>(host.gpus), "GPU"));
    if (host.memory_limit > 0) has.push_back(bytes_text(host.memory_limit));
    if (total.is_known()) has.push_back(with_prefix(total.integral() / total.known_time(), "W") + " on average");
    const auto charts = chart_html(power, time) + chart_html(load, time) + chart_html(memory, time);
    return fmt("<details{}><summary>{} <small>{}</small></summary>\n{}</details>\n", is_unfolded ? " open" : "",
               escaped(host.name), join(has, " · "), charts.empty() ? "<p>It has no samples to draw.</p>" : charts);
}

std::string hosts_html(const Page& page) {
    if (page.hosts.empty() && page.about_hosts.empty()) return {};
    // With many hosts each gets less detail, so that the page stays small.
    TimeAxis time{.slices = std::clamp<std::size_t>(4000 / std::max<std::size_t>(page.hosts.size(), 1), 60, 520)};
    for (const auto& host : page.hosts) time.end = std::max(time.end, host.end());
    if (page.round_starts.size() <= most_marks) time.marks = page.round_starts;
    std::string html;
    for (std::size_t place = 0; place < page.hosts.size(); ++place)
        html += host_html(page.hosts[place], time, place < hosts_unfolded);
    const bool is_thinned = html.contains(R"(class="band" d="M)");
    return fmt("<section id=\"hosts\"><h2>Over time</h2><p class=\"about\">{}{}{}</p>\n{}</section>\n",
               escaped(page.about_hosts), time.marks.empty() ? "" : " Dashed lines part the rounds.",
               is_thinned ? " Where samples crowd, the line is their mean and the band their range." : "", html);
}

std::string periods_html(const std::vector<BarChart>& charts) {
    std::string html;
    for (const auto& chart : charts) html += chart_html(chart);
    if (html.empty()) return {};
    return fmt("<section id=\"periods\"><h2>Over time</h2><div class=\"card\">{}</div></section>\n", html);
}

std::string table_html(const Table& table) {
    if (table.rows.empty()) return {};
    const bool has_timelines = !table.timelines.empty();
    std::string html = "<thead><tr>";
    for (const auto& name : table.header) html += fmt("<th>{}</th>", escaped(name));
    html += fmt("{}</tr></thead>\n", has_timelines          ? R"(<th class="when">When</th>)"
                                     : table.shares.empty() ? ""
                                                            : R"(<th class="share"></th>)");
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        html += "<tr>";
        for (const auto& cell : table.rows[row]) html += fmt("<td>{}</td>", escaped(cell));
        if (has_timelines) html += fmt("<td>{}</td>", timeline_html(table.timelines[row]));
        if (!table.shares.empty()) html += fmt("<td>{}</td>", bar_html(table.shares[row]));
        html += "</tr>\n";
    }
    const auto caption = table.caption.empty() ? "" : fmt(R"(<p class="about">{}</p>)", escaped(table.caption));
    return fmt("<section id=\"{}\"><h2>{}</h2>{}<div class=\"card table\"><table>{}</table></div></section>\n",
               escaped(join(split_list(lowercase(table.title), " "), "-")), escaped(table.title), caption, html);
}

std::string notes_html(const Words& notes) {
    if (notes.empty()) return {};
    std::string html;
    for (const auto& note : notes) html += fmt("<li>{}</li>", escaped(note));
    return fmt("<section id=\"notes\"><h2>Notes</h2><ul class=\"card\">{}</ul></section>\n", html);
}

} // namespace

std::string to_html(const Page& page) {
    auto body = header_html(page) + figures_html(page.figures) + waste_html(page.waste) + hosts_html(page) +
                periods_html(page.bar_charts);
    for (const auto& table : page.tables) body += table_html(table);
    return fmt(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · {}</title>
<style>{}</style></head><body><main>
{}{}</main></body></html>
)",
               escaped(page.title), escaped(page.kind), page_style, body, notes_html(page.notes));
}

} // namespace stint::report
