/* Touches 2 MiB more of shared memory each second, for 12 s. With an argument it maps each piece
   anew, which is a leak; without, it fills one segment. */
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { PIECE = 200 << 10, TICKS = 120 };

static char *shared(size_t size) {
    return mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int main(int count, char **arguments) {
    char *segment = shared(TICKS * PIECE);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int tick = 0; tick < TICKS; tick++) {
        memset(count > 1 && arguments[1] ? shared(PIECE) : segment + tick * PIECE, 1, PIECE);
        due.tv_sec += (due.tv_nsec + 100000000) / 1000000000;
        due.tv_nsec = (due.tv_nsec + 100000000) % 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, 0);
    }
}
