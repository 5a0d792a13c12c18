/* To be preloaded. The file SHIFTS has two numbers of seconds: how far the clock has been set, and how
 * long the machine has slept. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {
    const int status = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME) return status;
    char text[64] = "";
    long set = 0, slept = 0;
    const int file = open(SHIFTS, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, text, sizeof text - 1) > 0) sscanf(text, "%ld %ld", &set, &slept);
    if (file >= 0) close(file);
    time->tv_sec += slept + (clock == CLOCK_REALTIME ? set : 0);
    return status;
}
