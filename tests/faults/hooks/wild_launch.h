/* How a test brings about a sticky GPU error in a daemon that is linked with wild_launch.c. */
#pragma once

/* A search for this i32 is given a wild pointer, every time that it reaches a GPU. */
enum { FATAL_VALUE = 0x0badcafe };
