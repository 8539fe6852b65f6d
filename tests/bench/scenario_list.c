#include "tests/bench/scenario_list.h"

#include <assert.h>
#include <stdio.h>

#include "proto/util/base.h"

extern const struct scenario auto_scenario, beside_scenario, fair_scenario, newcomer_scenario,
    pass_scenario, scale_scenario, set_scenario, share_scenario, small_scenario, stream_scenario,
    table_scenario, task_scenario, text_scenario, thrust_scenario, training_scenario;

/* The stream and thrust scenarios leave a CUDA context in this process, so they are the last. */
static const struct scenario *const scenarios[] = {
    &small_scenario, &pass_scenario, &newcomer_scenario, &auto_scenario,   &share_scenario,
    &set_scenario,   &fair_scenario, &training_scenario, &beside_scenario, &scale_scenario,
    &text_scenario,  &task_scenario, &table_scenario,    &stream_scenario, &thrust_scenario};

size_t scenarios_list(struct scenario_row *rows) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        for (size_t index = 0; index < scenarios[i]->row_count; index++) {
            assert(count < MAX_SCENARIO_ROWS);
            struct scenario_row *row = &rows[count++];
            *row = (struct scenario_row){.scenario = scenarios[i], .index = index};
            const int used = snprintf(row->name, sizeof row->name, "%s/", scenarios[i]->name);
            scenarios[i]->name_row(index, row->name + used, sizeof row->name - used);
        }
    }
    return count;
}
