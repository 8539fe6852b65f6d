#include "client/cli/output/statistics.h"

enum measures measures_of(const struct layout *layout) {
    if (layout_text_count(layout) == layout->count) return MEASURES_NONE;
    if (layout_date_count(layout)) return MEASURES_DATES;
    for (unsigned i = 0; i < layout->count; i++)
        if (field_is_time(&layout->fields[i])) return MEASURES_DURATIONS;
    return MEASURES_ALL;
}

void add_statistics(struct properties *to, enum measures measures, const uniqd_result *result) {
    add_real_if(to, "mean_abs", measures > MEASURES_NONE, result->mean_abs);
    add_real_if(to, "rmse", measures > MEASURES_NONE, result->rmse);
    add_real_if(to, "rel_l2", measures > MEASURES_DATES, result->rel_l2);
    add_cosine_if(to, "cosine", measures > MEASURES_DATES, result->cosine);
    add_number_if(to, "max_ulps", measures == MEASURES_ALL && result->max_ulps != UNIQD_NO_ULPS,
                  result->max_ulps);
}
