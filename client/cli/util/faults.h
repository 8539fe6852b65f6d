/* Ending with a message, not with SIGBUS, when a mapped file shrinks or its disk fails. */
#pragma once

/* Call once, before any file is mapped. */
void faults_init(void);
