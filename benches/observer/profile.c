/* Jobs for the profiler's benchmarks.

   profile spin   reads the clock for half a second, and prints the share of that time it did not have
   profile rally  two processes pass a byte to and fro, for over a million intervals */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void spin(void) {
    long start = now(), last = start, lost = 0;
    while (last - start < 500000000) {
        long time = now();
        /* A longer gap is the doing of another program or of the host. */
        if (time - last > 500 && time - last < 500000) lost += time - last;
        last = time;
    }
    printf("%f\n", (double)lost / (last - start));
}

static int rally(void) {
    int pipes[2][2];
    char byte = 0;
    if (pipe(pipes[0]) || pipe(pipes[1])) return 1;
    int side = fork() == 0;
    for (int round = 0; round < 260000; round++) {
        if (side && read(pipes[0][0], &byte, 1) != 1) return 1;
        for (long start = now(); now() - start < 5000;) {}
        if (write(pipes[side][1], &byte, 1) != 1) return 1;
        if (!side && read(pipes[1][0], &byte, 1) != 1) return 1;
    }
    return 0;
}

int main(int count, char **words) {
    if (count == 2 && !strcmp(words[1], "rally")) return rally();
    spin();
}
