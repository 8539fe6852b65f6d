/* A check on any protobuf-c message, by its descriptor. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <uniqd/types.h>

/* Ignoring a newer client's option would give a wrong answer, so a field that this build does not
 * know is an error, at any depth. */
uniqd_status message_check_known(const ProtobufCMessage *message, uniqd_error *err);
