/* Programs that notice a profiler which stops them. Each exits with 0 only if it was left alone.

   delicate filtered    works and sleeps under a seccomp filter that allows nothing else, until the file "stop" exists
   delicate loop        a busy event loop that takes any failure as fatal, until the file "stop" exists
   delicate transfers   large blocking transfers of every kind, while children end around it
   delicate undumpable  an event loop with timeouts, in a process whose memory may not be read */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(holds) if (!(holds)) { printf("failed: %s\n", #holds); exit(1); }
#define PERMIT(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define LARGE (8 << 20)

__attribute__((noinline)) void work(long steps) { for (volatile long step = 0; step < steps; step++) {} }
static void announce(void) { close(creat("ready", 0644)); }
static int goes_on(void) { return syscall(SYS_access, "stop", F_OK) != 0; }

static void filtered(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), PERMIT(SYS_nanosleep), PERMIT(SYS_access), PERMIT(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    announce();
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    for (int round = 0; round < 20 || goes_on(); round++) {
        work(round < 4 ? 50000000 : 3000000);
        syscall(SYS_nanosleep, &(struct timespec){0, 10000000}, 0);
    }
    _exit(0);
}

static void event_loop(long steps, int timeout, int least_rounds) {
    struct epoll_event event;
    int poller = epoll_create1(0);
    announce();
    for (int round = 0; round < least_rounds || goes_on(); round++) {
        work(round < 4 ? 50000000 : steps);
        CHECK(epoll_wait(poller, &event, 1, timeout) == 0);
    }
}

static void transfers(void) {
    static char data[LARGE];
    struct iovec whole = {data, LARGE};
    struct msghdr message = {.msg_iov = &whole, .msg_iovlen = 1};
    int ends[2], status, zeroes = open("/dev/zero", O_RDONLY), file = fileno(tmpfile()), copy = fileno(tmpfile());
    CHECK(write(file, data, LARGE) == LARGE && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    if (!fork()) {
        close(ends[0]);
        while (recv(ends[1], data, LARGE, MSG_WAITALL) == LARGE)
            for (int piece = 0; piece < LARGE / 32768; piece++) CHECK(write(ends[1], data, 32768) == 32768);
        _exit(0);
    }
    for (int round = 0; round < 12; round++) {
        off_t from = 0, source = 0, target = 0;
        /* Its SIGCHLD is ignored, and comes in the middle of a transfer. */
        if (!fork()) usleep(500 * round), _exit(0);
        CHECK(sendfile(ends[0], file, &from, LARGE) == LARGE);
        CHECK(recvmsg(ends[0], &message, MSG_WAITALL) == LARGE);
        CHECK(readv(zeroes, &whole, 1) == LARGE);
        CHECK(copy_file_range(file, &source, copy, &target, LARGE, 0) == LARGE);
        work(20000000);
    }
    close(ends[0]);
    while (wait(&status) > 0) CHECK(status == 0);
}

int main(int count, char **words) {
    if (!strcmp(words[1], "filtered")) filtered();
    if (!strcmp(words[1], "loop")) event_loop(300000, 1, 100);
    if (!strcmp(words[1], "transfers")) transfers();
    if (!strcmp(words[1], "undumpable")) prctl(PR_SET_DUMPABLE, 0), event_loop(20000000, 60, 4);
}
