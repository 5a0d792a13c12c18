#include "azure/json.hpp"
#include "compute/cron.hpp"
#include "compute/durations.hpp"
#include "compute/edits.hpp"
#include "compute/plain_words.hpp"
#include "compute/power_warnings.hpp"
#include "compute/schedule_json.hpp"
#include "compute/windows_zones.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "support.hpp"

namespace stint::compute {
namespace {

using namespace std::chrono_literals;

const Moment thursday_noon = to_moment(noon);

Zone zone(std::string_view name) { return find_zone(name).value(); }

Schedule stop(std::string_view when, std::string_view place = "UTC") {
    return {.trigger = parse_when(when).value().at(0), .zone = zone(place)};
}

Words coming(const Schedule& schedule, std::size_t count) {
    Words times;
    for (const auto moment : firings(schedule, thursday_noon, count)) times.push_back(utc_text(moment).substr(5, 11));
    return times;
}

Values some_of(const Field& field) {
    Values values;
    for (auto count = *rc::gen::inRange(1, 5); count > 0; --count)
        values.set(*rc::gen::resize(rc::kNominalSize, rc::gen::inRange(field.first, field.last + 1)));
    return values;
}

Schedule any_schedule() {
    Schedule schedule{.trigger = {.minutes = some_of(minute_field), .hours = some_of(hour_field)},
                      .zone = zone(*rc::gen::element("Pacific Standard Time", "Lord Howe Standard Time", "UTC")),
                      .start = LocalTime(thursday_noon.time_since_epoch()) -
                               std::chrono::hours(*rc::gen::inRange(24, 2000))};
    auto& trigger = schedule.trigger;
    if (*rc::gen::inRange(0, 6) > 0) trigger.frequency = static_cast<Frequency>(*rc::gen::inRange(0, 5));
    if (trigger.frequency) trigger.interval = *rc::gen::element(1U, 7U, 11U);
    if (trigger.frequency.value_or(Frequency::Week) == Frequency::Week) trigger.week_days = some_of(week_day_field);
    if (trigger.frequency == Frequency::Month) trigger.month_days = some_of(month_day_field);
    return schedule;
}

TEST(Cron, IsRewrittenToWhatAzureDocuments) {
    for (const auto& [given, sent] :
         std::map<std::string, std::string>{{"*/15 8-18/4 * * MON-fri", "0,15,30,45 8,12,16 * * 1-5"},
                                            {"5/20 0-23 ? jan,Dec 7", "5,25,45 * * 1,12 0"},
                                            {" 0\t20  * * fri-mon ", "0 20 * * 0,1,5,6"},
                                            {"0 20 * * mon-sun", "0 20 * * *"},
                                            {"@weekly", "0 0 * * 0"}})
        EXPECT_EQ(parse_cron(given).transform(cron_text).value_or("refused"), sent) << given;
    for (const auto* wrong :
         {"*/0 * * * *", "1,,2 * * * *", "0 22-2 * * *", "0 0 L * *", "0 0 * * 1#2", "-1 0 * * *", ""})
        EXPECT_EQ(fault_of(parse_cron(wrong)), Fault::Input) << wrong;
}

TEST(PlainWords, AreReadAsPeopleMeanThem) {
    for (const auto& [said, meant] :
         std::map<std::string, std::string>{{"20:00", "daily 20:00"},
                                            {"Every day at 12am", "daily 00:00"},
                                            {"12:30 PM on weekends", "weekends 12:30"},
                                            {"Monday to Friday at 8 pm", "weekdays 20:00"},
                                            {"mondays, Wed and thurs 7.05am", "mon,wed,thu 07:05"},
                                            {"fri-mon noon, 18:00", "sun,mon,fri,sat 12:00,18:00"},
                                            {"every other week on friday 18:00", "every 2 weeks fri 18:00"},
                                            {"every 3 days 06:00 and 18:30", "every 3 days 06:00 + every 3 days 18:30"},
                                            {"monthly on the 1st and 15th at 08:00", "0 8 1,15 * *"}}) {
        Words texts;
        for (const auto& trigger : parse_when(said).value_or(std::vector<Trigger>{}))
            texts.push_back(when_text(trigger));
        EXPECT_EQ(join(texts, " + "), meant) << said;
    }
    for (const auto* wrong : {"", "weekdays", "weekly 20:00", "monthly 20:00", "13pm", "8:5", "24:00", "8:00-20:00",
                              "every 0 days 20:00", "every 2 days mon 20:00", "20:00 UTC", "weekdays except fri 20:00"})
        EXPECT_EQ(fault_of(parse_when(wrong)), Fault::Input) << wrong;
}

TEST(Durations, AreReadInEachSpelling) {
    for (const auto* text : {"5400", "90m", "1h30m", "1.5 hours", "1 hr 30 mins", "PT90M", "pt1h30m", "P0DT5400S"})
        EXPECT_EQ(parse_duration(text), 90min) << text;
    for (const auto* text : {"", "m", "-5m", "1h30", "P1M", "1e9", "99999999999999999999d", "1..5h", "5 ms"})
        EXPECT_EQ(parse_duration(text), std::nullopt) << text;
    EXPECT_EQ(parse_idle_shutdown("15").value(), 15min);
    EXPECT_EQ(parse_idle_shutdown("3d").value(), 72h);
}

TEST(Zones, EveryWindowsNameLeadsToAPlaceAndBack) {
    for (const auto& [name, places] : windows_zones()) {
        EXPECT_EQ(zone(name).azure_name, name);
        EXPECT_EQ(zone(zone(cut(places, ' ').head).azure_name).rules, zone(name).rules) << name;
    }
    EXPECT_EQ(zone("Europe/Kyiv").azure_name, "FLE Standard Time");
    EXPECT_TRUE(check_azure_has(zone("Europe/Dublin"), thursday_noon));
    // Once Mexico had dropped summer time, and the United States had not.
    const Zone mismatched{"America/Mexico_City", "Central Standard Time", zone("America/Mexico_City").rules};
    EXPECT_FALSE(check_azure_has(mismatched, thursday_noon));
}

TEST(Recurrences, CountTheirIntervalFromTheStart) {
    auto schedule = stop("every 3 days 20:00");
    schedule.start = parse_local_time("2030-01-29T21:00", schedule.zone).value();
    EXPECT_EQ(coming(schedule, 2), (Words{"02-01T20:00", "02-04T20:00"}));
    schedule.trigger = stop("every 2 weeks mon,fri 20:00").trigger;
    EXPECT_EQ(coming(schedule, 3), (Words{"02-01T20:00", "02-11T20:00", "02-15T20:00"}));
}

TEST(Recurrences, TakeWhatTheyLeaveOutFromTheStart) {
    const auto every = [](std::string_view frequency, int interval) {
        const Json recurrence{{"frequency", frequency}, {"interval", interval}, {"startTime", "2029-12-31T06:10:00"}};
        return coming(parse_schedule({{"action", "stop"}, {"recurrence", recurrence}}, Source::File).value(), 2);
    };
    EXPECT_EQ(every("month", 1), (Words{"03-31T06:10", "05-31T06:10"}));
    EXPECT_EQ(every("week", 1), (Words{"02-04T06:10", "02-11T06:10"}));
    EXPECT_EQ(every("hour", 8), (Words{"01-31T14:10", "01-31T22:10"}));
    EXPECT_EQ(every("minute", 45), (Words{"01-31T12:10", "01-31T12:55"}));
}

RC_GTEST_PROP(Schedules, SurviveTheirOwnJson, ()) {
    const Plan plan{.schedules = {any_schedule(), any_schedule()}};
    const auto read = parse_plan({{"schedules", schedules_json(plan)}});
    RC_ASSERT(has_schedules_of(read, plan));
    RC_ASSERT(has_schedules_of(plan, read));
}

RC_GTEST_PROP(Schedules, LoseOnlyTheNextStopToASkip, ()) {
    const Plan plan{.schedules = {any_schedule(), any_schedule()}};
    const auto now = thursday_noon + std::chrono::hours(*rc::gen::inRange(0, 24 * 365));
    const auto before = coming_actions(plan, now, 12);
    RC_PRE(before.size() == 12U);
    const auto after = coming_actions(without_next_stop(plan, now).value(), now, 11);
    RC_ASSERT(std::ranges::equal(std::span(before).subspan(1), after, {}, &Firing::moment, &Firing::moment));
}

RC_GTEST_PROP(Schedules, AreTheSameBackwardsAsForwards, ()) {
    const Plan plan{.schedules = {any_schedule()}};
    const auto actions = coming_actions(plan, thursday_noon, 2);
    RC_PRE(actions.size() == 2U);
    const auto last = [&](Moment until) { return last_action(plan, thursday_noon, until).value_or(Firing{}).moment; };
    RC_ASSERT(last(actions[0].moment - 1s) == Moment{});
    RC_ASSERT(last(actions[1].moment - 1s) == actions[0].moment);
    RC_ASSERT(last(actions[1].moment) == actions[1].moment);
}

TEST(PowerWarnings, BeginWhereTheTimeLimitPassesTheStop) {
    const Compute instance{.name = "vm", .plan = {.schedules = {stop("20:00", "Europe/Paris")}}};
    EXPECT_FALSE(warn_of_stop_during({.time_limit = 7h}, instance, thursday_noon));
    EXPECT_TRUE(warn_of_stop_during({.time_limit = 7h + 1min}, instance, thursday_noon));
    EXPECT_FALSE(warn_of_stop_during({.time_limit = 8h, .begin = noon + 8h}, instance, thursday_noon));
    EXPECT_TRUE(warn_of_stop_during({}, instance, thursday_noon));
}

TEST(ComputeRecordings, AreUnderstood) {
    const auto folder = os::variable("STINT_RECORDINGS").value_or("") + "/computes/";
    if (!os::exists(folder)) GTEST_SKIP() << "there are no recordings in " << folder;
    const auto recording = [&](const std::string& name) {
        return azure::parse_json(os::read_file(folder + name + ".json").value());
    };
    const auto instance = parse_record(recording("get_instance_with_schedules")["body"]);
    ASSERT_EQ(instance.plan.schedules.size(), 2U);
    EXPECT_EQ(describe(instance.plan.schedules[0]), "start mon,tue 00:15 (Pacific Standard Time)");
    EXPECT_EQ(describe(instance.plan.schedules[1]), "stop 0 18 * * * (Pacific Standard Time)");
    EXPECT_EQ(instance.plan.idle, 15min);
    EXPECT_EQ(instance.running_since.transform(utc_text), "2023-01-25T19:19:26Z");
    // What was sent has another order and other capitals.
    const auto put = recording("put_instance_with_schedules_201");
    EXPECT_TRUE(has_schedules_of(instance.plan, parse_record(put["request"]).plan));
    EXPECT_TRUE(parse_record(put["body"]).is_changing());
    EXPECT_TRUE(parse_record(recording("get_instance_creating")["body"]).is_changing());
    EXPECT_EQ(parse_record(recording("get_instance_stopped")["body"]).nodes, 0U);
    const auto cluster = parse_record(recording("get_cluster")["body"]);
    EXPECT_EQ(cluster.scale, (Scale{1, 3, 2min}));
    EXPECT_EQ(cluster.idle_nodes, 1U);
}

} // namespace
} // namespace stint::compute
