/* Finding room in a device's memory: by evicting cached copies, or by waiting for jobs to end.
 *
 * Each user's demands are met in order, and users take turns. Whoever waits must hold no scratch
 * and no copy, so that two can never wait for each other.
 */
#pragma once

#include "daemon/device.h"

struct demand {
    struct charge wanted;
    const char *what;
    struct charge *charge; /* where it is put */
    /* After a wait: UNIQD_OK, or why it cannot be had. */
    void (*answer)(struct demand *demand, uniqd_status status, const uniqd_error *error);
    TAILQ_ENTRY(demand) of_user, in_line;
};

/* Takes the charge if that needs no more than evicting copies that nobody is using. */
bool room_take(struct device *device, struct charge *charge, struct charge wanted);

/* UNIQD_OK, UNIQD_E_LIMIT if no wait would help, or UNIQD_E_AGAIN with the answer to come. */
uniqd_status room_demand(struct device *device, struct demand *demand, uniqd_error *err);
void room_withdraw(struct device *device, struct demand *demand);

/* Answers the demands that can be, if anything has been refunded since the last look. */
void room_review(struct device *device);
void room_refuse_all(struct device *device, uniqd_status status, const uniqd_error *error);
