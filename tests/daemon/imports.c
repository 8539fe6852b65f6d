/* import_memory over the raw protocol, with a memfd as the simulated GPU's memory. */
#include <sys/stat.h>

#include "proto/model/device_memory.h"
#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/support/simulated_ipc.h"

enum { BYTES = 1001 };

static struct exported_memory new_device_memory(void) {
    const int memfd = new_memfd(BYTES, 0);
    struct stat facts;
    ck_assert_int_eq(fstat(memfd, &facts), 0);
    struct exported_memory memory = {.gpu_uuid = {SIMULATED_UUID_PREFIX}};
    const struct simulated_handle handle = {getpid(), memfd, facts.st_ino, BYTES};
    memcpy(memory.handle, &handle, sizeof handle);
    return memory;
}

static struct reply rpc_import(struct wire *wire, struct exported_memory memory, size_t size) {
    Uniqd__DeviceMemory message = UNIQD__DEVICE_MEMORY__INIT;
    message.gpu_uuid = (ProtobufCBinaryData){sizeof memory.gpu_uuid, memory.gpu_uuid};
    message.ipc_handle = (ProtobufCBinaryData){size, memory.handle};
    Uniqd__Request request = request_of(UNIQD__REQUEST__KIND_IMPORT_MEMORY);
    request.import_memory = &message;
    return reply_to(wire, send_request(wire, request, -1));
}

START_TEST(an_import_is_one_bounded_array) {
    struct wire wire = wire_open(fixture, TEST_UNIX), remote = wire_open(fixture, TEST_TCP);
    const struct exported_memory memory = new_device_memory();
    const uint64_t a = EXPECT_OK(rpc_import(&wire, memory, IPC_HANDLE_BYTES)).handle;
    const uint64_t b = EXPECT_OK(rpc_import(&wire, memory, IPC_HANDLE_BYTES)).handle;
    EXPECT(rpc_job(&wire, count_job(bytes_at(a, 1, BYTES)), NO_PAYLOAD), UNIQD_E_INVALID,
           "out of range");
    EXPECT(rpc_job(&wire, copy_job(bytes_at(a, 0, 10), bytes_at(b, 5, 10)), NO_PAYLOAD),
           UNIQD_E_INVALID, "overlaps");
    EXPECT(rpc_job(&remote, count_job(bytes_at(a, 0, 1)), NO_PAYLOAD), UNIQD_E_HANDLE, "tcp://");
    EXPECT_OK(rpc_release(&wire, a));
    ck_assert_uint_eq(count_of(&wire, bytes_at(b, 0, BYTES)), 0);
    wire_close(&remote);
    wire_close(&wire);
}
END_TEST

START_TEST(a_bad_import_is_refused) {
    struct wire wire = wire_open(fixture, TEST_UNIX), remote = wire_open(fixture, TEST_TCP);
    struct exported_memory memory = new_device_memory();
    EXPECT(rpc_import(&remote, memory, IPC_HANDLE_BYTES), UNIQD_E_INVALID, "tcp:// cannot");
    EXPECT(rpc_import(&wire, memory, IPC_HANDLE_BYTES - 1), UNIQD_E_INVALID, "handle of 64");
    memset(memory.handle, 0, sizeof memory.handle);
    EXPECT(rpc_import(&wire, memory, IPC_HANDLE_BYTES), UNIQD_E_DEVICE, "names no memory");
    memory.gpu_uuid[0] = 0;
    EXPECT(rpc_import(&wire, memory, IPC_HANDLE_BYTES), UNIQD_E_UNAVAILABLE, "does not serve");
    wire_close(&remote);
    wire_close(&wire);
}
END_TEST

START_TEST(an_import_takes_an_idle_context_again_and_keeps_it) {
    fixture = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS,
                          .arguments = {"--gpus=0", "--limit=idle_seconds=0"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EVENTUALLY(rpc_report(&wire).released_gpus);
    const uint64_t handle =
        EXPECT_OK(rpc_import(&wire, new_device_memory(), IPC_HANDLE_BYTES)).handle;
    usleep(400000);
    ck_assert(!rpc_report(&wire).released_gpus && !count_of(&wire, bytes_at(handle, 0, BYTES)));
    EXPECT_OK(rpc_release(&wire, handle));
    EVENTUALLY(rpc_report(&wire).released_gpus);
    close_and_stop(&wire);
}
END_TEST

void add_import_tests(Suite *suite) {
    TCase *tcase = fixture_case(suite, "imports", fixture_open);
    tcase_add_test(tcase, an_import_is_one_bounded_array);
    tcase_add_test(tcase, a_bad_import_is_refused);
    tcase_add_test(test_case(suite, "idle-imports"),
                   an_import_takes_an_idle_context_again_and_keeps_it);
}
