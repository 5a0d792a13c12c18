#include "dialects/lsf/submission.hpp"

#include <array>

namespace stint::lsf {
namespace {

constexpr std::string_view site = "it needs a site's own set-up";
constexpr std::string_view unused = "only the run limit bears on when a job starts";
constexpr std::string_view unlimited = "that is not limited";
constexpr std::string_view inherited = "a job always has your shell's limits";
constexpr std::string_view no_display = "a job has no X11 display";
constexpr std::string_view no_checkpoint = "jobs are not checkpointed or migrated";
constexpr std::string_view no_resize = "a job keeps its size";
constexpr std::string_view no_file = "give the options on the command line or in #BSUB lines";
constexpr std::string_view no_staging = "there is no data manager; use -f";

// clang-format off
constexpr auto bsub_options = std::to_array<Option>({
    {"q", "QUEUE", "the queue, which is a partition"},
    {"J", "NAME[1-9]%4", "the job's name, and its elements if it is an array"},
    {"n", "SLOTS", "one CPU each"},
    {"R", "REQUIREMENT", "as in \"rusage[mem=4GB] span[hosts=1]\""},
    {"gpu", "num=N", "GPUs on each host, or with num=N/task for each slot"},
    {"M", "SIZE", "memory to set aside, if -R reserves none"},
    {"W", "[H:]M", "the run limit"},
    {"x", "", "whole hosts"},
    {"nnodes", "N", "that many whole hosts"},
    {"m", "HOSTS", "the hosts to choose from"},
    {"o", "FILE", "add the output to it; %J is the id and %I the index"},
    {"oo", "FILE", "the same, in place of what is there"},
    {"e", "FILE", "add standard error to it"},
    {"eo", "FILE", "the same, in place of what is there"},
    {"i", "FILE", "standard input"},
    {"N", "", "send word of its end, and leave the report out of its output"},
    {"cwd", "FOLDER", "where it runs"},
    {"outdir", "FOLDER", "where its output files go; it is made, and named in LSB_OUTDIR"},
    {"env", "LIST", "the variables it gets: all, none, NAME, ~NAME, NAME=VALUE"},
    {"L", "SHELL", "start from that shell's login environment"},
    {"w", "CONDITION", "wait for other jobs, as in \"done(7) && ended(mesh)\""},
    {"ti", "", "end the job if its condition can never hold"},
    {"H", "", "hold it until bresume"},
    {"b", "[[M:]D:]H:M", "start no earlier"},
    {"t", "[[M:]D:]H:M", "end by then"},
    {"K", "", "wait for it, and exit with its code"},
    {"I", "", "run it with this shell's streams"},
    {"Ip", "", "the same, in a terminal"},
    {"Is", "", "the same, for a shell"},
    {"IS", "", "the same as -I"},
    {"ISp", "", "the same as -Ip"},
    {"ISs", "", "the same as -Is"},
    {"tty", "", "with -I: in a terminal"},
    {"E", "COMMAND", "run first; the job ends if it fails"},
    {"Ep", "COMMAND", "run afterwards"},
    {"f", "\"A > B\"", "copy A to B first, or with < copy B to A afterwards"},
    {"r", "", "run it again if its host fails"}, {"rn", "", "do not, which is the default"},
    {"sp", "1-100", "its priority; 50 is usual"},
    {"wa", "SIGNAL", "send it that, some time before its run limit"},
    {"wt", "[H:]M", "how long before"},
    {"c", "[H:]M", "CPU time for each process"},
    {"C", "SIZE", "the largest core file"},
    {"D", "SIZE", "the largest data segment"},
    {"F", "SIZE", "the largest file"},
    {"S", "SIZE", "the largest stack"},
    {"P", "PROJECT", "the account that it is charged to"},
    {"g", "/GROUP", "a job group, for bjobs and bkill to select by"},
    {"Jd", "TEXT", "a description"},
    {"U", "RESERVATION", "recorded under the catch-all alias"},
    {"clusters", "NAME", "the cluster to run on"},
    {"Zs", "", "copy the command's file now, as one with #BSUB lines is"},
    {"B", "", "send word of its start"},
    {"Ne", "", "send word if it fails"},
    {"notify", "EVENTS", "send word of start, done or exit"},
    {"u", "ADDRESS", "whom to mail; with no -o, its end is mailed"},
    {"G", "GROUP", "a user group, for bjobs to select by"},
    {"app", "PROFILE", "likewise, a profile"},
    {"sla", "CLASS", "likewise, a service class"},
    {"Lp", "PROJECT", "likewise, a licence project"},
    {"-rehearse", "", "run it on this machine, shrunk to fit, whatever site it was written for"},
    {"a", "APPLICATION", site, Effect::None},
    {"We", "[H:]M", unused, Effect::None},
    {"v", "SIZE", unlimited, Effect::None},
    {"p", "N", unlimited, Effect::None},
    {"T", "N", unlimited, Effect::None},
    {"ul", "", inherited, Effect::None},
    {"hl", "", unlimited, Effect::None},
    {"ext", "TEXT", site, Effect::None},
    {"extsched", "TEXT", site, Effect::None},
    {"alloc_flags", "FLAGS", site, Effect::None},
    {"core_isolation", "N", site, Effect::None},
    {"csm", "Y", site, Effect::None},
    {"jsm", "Y", site, Effect::None},
    {"smt", "N", site, Effect::None},
    {"network", "TEXT", site, Effect::None},
    {"freq", "HZ", site, Effect::None},
    {"ptl", "[H:]M", unused, Effect::None},
    {"eptl", "[H:]M", unused, Effect::None},
    {"IX", "", no_display, Effect::Refused}, {"XF", "", no_display, Effect::Refused},
    {"k", "FOLDER", no_checkpoint, Effect::Refused}, {"mig", "MINUTES", no_checkpoint, Effect::Refused},
    {"ar", "", no_resize, Effect::Refused}, {"rnc", "COMMAND", no_resize, Effect::Refused},
    {"pack", "FILE", no_file, Effect::Refused}, {"json", "FILE", no_file, Effect::Refused}, {"yaml", "FILE", no_file, Effect::Refused},
    {"jsdl", "FILE", no_file, Effect::Refused}, {"jsdl_strict", "FILE", no_file, Effect::Refused},
    {"data", "TEXT", no_staging, Effect::Refused}, {"datachk", "", no_staging, Effect::Refused}, {"datagrp", "GROUP", no_staging, Effect::Refused},
    {"stage", "TEXT", no_staging, Effect::Refused},
    {"is", "FILE", "input is not spooled; use -i", Effect::Refused},
    {"hostfile", "FILE", "hosts are chosen by the engine", Effect::Refused},
    {"Q", "CODES", "a job is not requeued by its exit code; it can run 'scontrol requeue' on itself", Effect::Refused},
    {"s", "SIGNAL", "queues have no run windows", Effect::Refused},
});
// clang-format on

} // namespace

std::span<const Option> submission_options() { return bsub_options; }

} // namespace stint::lsf
