#include "dialects/lsf/submission.hpp"

#include <array>

namespace stint::lsf {

std::span<const Option> submission_options() {
    constexpr std::string_view no_display = "a job has no X11 display";
    constexpr std::string_view no_checkpoint = "jobs are not checkpointed or migrated";
    constexpr std::string_view no_resize = "a job keeps its size";
    constexpr std::string_view no_file = "give the options on the command line or in #BSUB lines";
    constexpr std::string_view no_staging = "there is no data manager; use -f";
    // clang-format off
    static constexpr auto options = std::to_array<Option>({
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
        {"N", "", "leave the job's report out of its output"},
        {"cwd", "FOLDER", "where it runs"},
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
        {"IS"}, {"ISp"}, {"ISs"}, {"tty"},
        {"E", "COMMAND", "run first; the job ends if it fails"},
        {"Ep", "COMMAND", "run afterwards"},
        {"f", "\"A > B\"", "copy A to B first, or with < copy B to A afterwards"},
        {"r", "", "run it again if its host fails"}, {"rn"},
        {"sp", "1-100", "its priority; 50 is usual"},
        {"wa", "SIGNAL", "send it that, some time before its run limit"},
        {"wt", "[H:]M", "how long before"},
        {"c", "[H:]M", "CPU time for each process"},
        {"C", "SIZE"}, {"D", "SIZE"}, {"F", "SIZE"}, {"S", "SIZE"},
        {"P", "PROJECT", "the account that it is charged to"},
        {"g", "/GROUP", "a job group, for bjobs and bkill to select by"},
        {"Jd", "TEXT", "a description"},
        {"U", "RESERVATION"},
        {"clusters", "NAME", "the cluster to run on"},
        {"Zs", "", "copy the command's file now, as one with #BSUB lines is"},
        // These are only recorded.
        {"B"}, {"Ne"}, {"u", "ADDRESS"}, {"notify", "EVENTS"}, {"G", "GROUP"}, {"app", "PROFILE"}, {"a", "APPLICATION"},
        {"sla", "CLASS"}, {"Lp", "PROJECT"}, {"We", "[H:]M"}, {"v", "SIZE"}, {"p", "N"}, {"T", "N"}, {"ul"}, {"hl"},
        {"ext", "TEXT"}, {"extsched", "TEXT"}, {"alloc_flags", "FLAGS"}, {"core_isolation", "N"}, {"csm", "Y"},
        {"jsm", "Y"}, {"smt", "N"}, {"network", "TEXT"}, {"freq", "HZ"}, {"ptl", "[H:]M"}, {"eptl", "[H:]M"},
        {"IX", "", "", no_display}, {"XF", "", "", no_display},
        {"k", "FOLDER", "", no_checkpoint}, {"mig", "MINUTES", "", no_checkpoint},
        {"ar", "", "", no_resize}, {"rnc", "COMMAND", "", no_resize},
        {"pack", "FILE", "", no_file}, {"json", "FILE", "", no_file}, {"yaml", "FILE", "", no_file},
        {"jsdl", "FILE", "", no_file}, {"jsdl_strict", "FILE", "", no_file},
        {"data", "TEXT", "", no_staging}, {"datachk", "", "", no_staging}, {"datagrp", "GROUP", "", no_staging},
        {"stage", "TEXT", "", no_staging},
        {"is", "FILE", "", "input is not spooled; use -i"},
        {"outdir", "FOLDER", "", "name the folder in -o and -e, and it is made if it is missing"},
        {"hostfile", "FILE", "", "hosts are chosen by the engine"},
        {"Q", "CODES", "", "a job is not requeued by its exit code; it can run 'scontrol requeue' on itself"},
        {"s", "SIGNAL", "", "queues have no run windows"},
    });
    // clang-format on
    return options;
}

} // namespace stint::lsf
