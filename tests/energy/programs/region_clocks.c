/* With no argument: marks many calls, and prints the clock before and after each.
 * With a file of lines "TICKS TIME": prints the time that a call gets at each, and whether it read the clock. */
#include <stint/regions.h>

#include <inttypes.h>

enum { calls = 100000 };

static int64_t before[calls], after[calls], staged_time;
static int did_read;

static int64_t read_staged_clock(void) {
    did_read = 1;
    return staged_time;
}

static int replay(const char* path) {
    static struct stint_clock own;
    FILE* file = fopen(path, "r");
    uint64_t ticks;
    if (file == NULL) return 1;
    while (fscanf(file, "%" SCNu64 " %" SCNd64, &ticks, &staged_time) == 2) {
        did_read = 0;
        const int64_t given = stint_time_at(&own, ticks, read_staged_clock);
        printf("%" PRId64 " %d\n", given, did_read);
    }
    return fclose(file);
}

int main(int count, char** arguments) {
    if (count == 2) return replay(arguments[1]);
    for (int call = 0; call < calls; ++call) {
        before[call] = stint_read_clock();
        stint_region_begin("step");
        stint_region_end("step");
        after[call] = stint_read_clock();
    }
    for (int call = 0; call < calls; ++call) printf("%" PRId64 " %" PRId64 "\n", before[call], after[call]);
    return 0;
}
