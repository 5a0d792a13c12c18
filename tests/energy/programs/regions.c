/* Marks regions from two translation units, several threads and a child, in C99. */
#define _POSIX_C_SOURCE 200809L
#include <stint/regions.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void end_elsewhere(const char* name);

static void nap(void) {
    const struct timespec time = {0, 20000000};
    nanosleep(&time, NULL);
}

static void mark(const char* name, int calls) {
    while (calls-- > 0) {
        stint_region_begin(name);
        stint_region_end(name);
    }
}

static void descend(int depth) {
    stint_region_begin("descend");
    nap();
    if (depth > 0) descend(depth - 1);
    nap();
    stint_region_end("descend");
}

static void* work(void* nothing) {
    stint_region_begin("thread");
    mark("tick", 25000);
    stint_region_end("thread");
    return nothing;
}

int main(void) {
    pthread_t threads[4];
    char name[16];
    int index;
    pid_t child;

    errno = EDOM;
    stint_region_begin("split");
    if (errno != EDOM) return 1;
    nap();
    end_elsewhere("split");
    descend(2);

    stint_region_end("never begun");
    stint_region_begin("first");
    nap();
    stint_region_begin("second");
    nap();
    stint_region_end("first");
    nap();
    stint_region_end("second");

    for (index = 1; index <= 3; ++index) {
        sprintf(name, "built %d", index);
        mark(name, index);
    }

    for (index = 0; index < 4; ++index) pthread_create(&threads[index], NULL, work, NULL);
    for (index = 0; index < 4; ++index) pthread_join(threads[index], NULL);

    stint_region_begin("around");
    child = fork();
    mark("both", child ? 3 : 5);
    if (child) wait(NULL);
    stint_region_end("around");
    if (!child) exit(0);

    stint_region_begin("open");
    puts("done");
    return 0;
}
