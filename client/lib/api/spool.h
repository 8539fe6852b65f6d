/* A zip that is put in parts. A stored zip has one column after another, and says first how long
 * its text is, so the parts wait in temporary files, one for each child, until the last has come.
 */
#pragma once

#include "client/lib/api/zip_copy.h"

struct spool;

/* For a member's message, whose shape is that of the whole. The caller ends *out with spool_free(),
 * even if this fails. */
uniqd_status spool_new(const Uniqd__Member *message, struct spool **out, uniqd_error *err);
void spool_free(struct spool *spool);

/* Takes a valid zip that is no part. copy has the options for the jobs that read it. */
uniqd_status spool_add(struct spool *spool, uniqd_client *client, const uniqd_array *zip,
                       const uniqd_job *copy, uniqd_error *err);

/* How many elements are yet to come. */
uint64_t spool_lacks(const struct spool *spool);
/* Once that is 0, its array is a zip of all the parts, in host memory. */
const uniqd_member *spool_member(const struct spool *spool);
