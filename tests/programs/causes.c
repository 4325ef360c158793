/* Workloads for the profiler.

   causes refuse perf|ptrace COMMAND...   runs COMMAND under a seccomp filter, as a container does
   causes calm                            fails if a signal, a status or a blocking call is disturbed
   causes                                 one cause for each kind of cost, in a child */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SIZE (16 << 20)
#define APART __attribute__((noinline))
#define CHECK(holds) if (!(holds)) { printf("failed: %s\n", #holds); exit(1); }
#define BURN(ticks) for (clock_t end = clock() + ticks; clock() < end;) for (int i = 0; i < 500000; i++) sum += i
static volatile char *block;
static volatile long sum;
static volatile sig_atomic_t caught;

APART void dirty(void) { for (long i = 0; i < SIZE; i += 4096) block[i] = 2; }
APART void heavy(void) { BURN(600000); }
APART void light(void) { BURN(200000); }
APART void yields(void) { for (int i = 0; i < 300; i++) sched_yield(); }
static void count(int signal) { caught++; }

static void calm(void) {
    static char data[1 << 20], got[1 << 20];
    int ends[2], status, poller = epoll_create1(0), zeroes = open("/dev/zero", O_RDONLY);
    struct epoll_event event;
    for (int i = 0; i < sizeof data; i++) data[i] = i % 251;
    CHECK(pipe(ends) == 0);
    if (!fork()) {
        close(ends[1]);
        for (long at = 0, n; (n = read(ends[0], got, 65536)) > 0; at += n)
            for (long i = 0; i < n; i += 997) CHECK(got[i] == data[(at + i) % sizeof data]);
        _exit(7);
    }
    for (int i = 0; i < 20; i++) {
        struct iovec parts[] = {{data, 1000}, {data + 1000, sizeof data - 1000}};
        CHECK(write(ends[1], data, sizeof data) == sizeof data);
        CHECK(writev(ends[1], parts, 2) == sizeof data);
        for (int j = 0; j < 10; j++) CHECK(read(zeroes, got, sizeof got) == sizeof got);
        CHECK(epoll_wait(poller, &event, 1, 1) == 0);
    }
    close(ends[1]);
    /* The child's SIGCHLD is ignored, and must not end this. */
    CHECK(epoll_wait(poller, &event, 1, 100) == 0);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 7);
    signal(SIGALRM, count);
    ualarm(20000, 20000);
    CHECK(epoll_wait(poller, &event, 1, -1) == -1 && errno == EINTR && caught);
    ualarm(0, 0);
    pid_t child = fork();
    if (!child) { raise(SIGSTOP); raise(SIGTERM); }
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    kill(child, SIGCONT);
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGTERM);
}

static void refuse(int call, char **command) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    CHECK(execvp(command[0], command) == 0);
}

int main(int count, char **words) {
    if (count > 3) refuse(strcmp(words[2], "perf") ? SYS_ptrace : SYS_perf_event_open, words + 3);
    if (count > 1 && !strcmp(words[1], "calm")) return calm(), 0;
    block = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)block, SIZE, MADV_NOHUGEPAGE);
    for (long i = 0; i < SIZE; i += 4096) block[i] = 1;
    if (fork()) return wait(0) < 0;
    dirty();
    heavy();
    light();
    yields();
    usleep(300000);
}
