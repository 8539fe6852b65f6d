/* Runs a command with no capabilities, under the seccomp rules that systemd makes of the system
 * unit's SystemCallFilter, SystemCallArchitectures, MemoryDenyWriteExecute, RestrictAddressFamilies
 * and RestrictNamespaces. */
#include <err.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "allowed_calls.h"
#include "proto/util/base.h"

#ifdef __aarch64__
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#endif

static struct sock_filter code[BPF_MAXINSNS];
static unsigned short length;

static void emit(uint16_t operation, uint32_t operand, uint8_t if_true, uint8_t if_false) {
    code[length++] = (struct sock_filter)BPF_JUMP(operation, operand, if_true, if_false);
}

#define LOAD(field) emit(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field), 0, 0)
static void skip_unless(uint32_t value, uint8_t count) { emit(BPF_JMP | BPF_JEQ, value, 0, count); }
static void refuse(int error) { emit(BPF_RET, SECCOMP_RET_ERRNO | (uint32_t)error, 0, 0); }

static void allow_only(const unsigned *values, size_t count, int error) {
    for (size_t i = 0; i < count; i++) {
        skip_unless(values[i], 1);
        emit(BPF_RET, SECCOMP_RET_ALLOW, 0, 0);
    }
    refuse(error);
}

/* If the argument has all of these bits. */
static void refuse_call(uint32_t call, unsigned argument, uint32_t bits, int error) {
    LOAD(nr);
    skip_unless(call, 4);
    LOAD(args[argument]);
    emit(BPF_ALU | BPF_AND, bits, 0, 0);
    skip_unless(bits, 1);
    refuse(error);
}

static void write_filter(void) {
    LOAD(arch);
    emit(BPF_JMP | BPF_JEQ, NATIVE_ARCH, 1, 0);
    emit(BPF_RET, SECCOMP_RET_KILL_PROCESS, 0, 0);

    refuse_call(SYS_mmap, 2, PROT_WRITE | PROT_EXEC, EPERM);
    refuse_call(SYS_mprotect, 2, PROT_EXEC, EPERM);
    refuse_call(SYS_pkey_mprotect, 2, PROT_EXEC, EPERM);
    refuse_call(SYS_shmat, 2, SHM_EXEC, EPERM);

    static const uint32_t namespaces[] = {CLONE_NEWCGROUP, CLONE_NEWIPC,  CLONE_NEWNET, CLONE_NEWNS,
                                          CLONE_NEWPID,    CLONE_NEWUSER, CLONE_NEWUTS};
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        refuse_call(SYS_clone, 0, namespaces[i], EPERM);
        refuse_call(SYS_unshare, 0, namespaces[i], EPERM);
    }
    refuse_call(SYS_setns, 0, 0, EPERM);
    refuse_call(SYS_clone3, 0, 0, ENOSYS); /* its flags are out of a filter's sight */

    LOAD(nr);
    skip_unless(SYS_socket, 2 * COUNT_OF(allowed_families) + 2);
    LOAD(args[0]);
    allow_only(allowed_families, COUNT_OF(allowed_families), EAFNOSUPPORT);
    allow_only(allowed_calls, COUNT_OF(allowed_calls), EPERM);
}

/* Else a kernel that ignores filters would let every test pass. */
static bool is_confined(void) {
    return chown("", 0, 0) != 0 && errno == EPERM && socket(AF_NETLINK, SOCK_RAW, 0) < 0 &&
           errno == EAFNOSUPPORT &&
           mmap(NULL, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

int main(int argc, char **argv) {
    if (argc < 2) errx(2, "usage: confine COMMAND...");
    write_filter();
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capset, &header, none) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, code}) != 0)
        err(EXIT_FAILURE, "cannot apply the filter");
    if (!is_confined()) errx(EXIT_FAILURE, "the filter has no effect");
    warnx("%zu system calls are allowed", COUNT_OF(allowed_calls));
    execvp(argv[1], argv + 1);
    err(EXIT_FAILURE, "cannot run %s", argv[1]);
}
