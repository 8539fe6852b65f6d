/* What the exit status means, as in grep and cmp. */
#pragma once

enum { EXIT_YES = 0, EXIT_NO = 1, EXIT_TROUBLE = 2 };
