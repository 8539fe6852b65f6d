add_library(uniqd_reference STATIC answer.c judge.c kinds.c reference.c twins.c values.c)
target_link_libraries(uniqd_reference PUBLIC uniqd_test_support)

add_library(uniqd_trials STATIC describe.c place.c target.c trial.c)
target_link_libraries(uniqd_trials PUBLIC uniqd_reference uniqd_client)
add_dependencies(uniqd_trials uniqd uniqd-simulated)

uniqd_add_test(differential GPU LIBRARIES uniqd_trials
               SOURCES extras.c generate.c keys.c known_faults.c load.c palette.c single_passes.c subjects.c sweep.c
                       test_differential.c)
uniqd_add_test(large GPU LIBRARIES uniqd_trials SOURCES test_large.c)

add_executable(uniqd-small-card)
target_link_libraries(uniqd-small-card PRIVATE uniqd_daemon uniqd_gpu)
if(UNIQD_CUDA)
  target_sources(uniqd-small-card PRIVATE small_card.c)
  target_link_libraries(uniqd-small-card PRIVATE CUDA::cudart_static)
  target_link_options(uniqd-small-card PRIVATE LINKER:--wrap=card_open_lanes)
endif()
add_dependencies(uniqd_trials uniqd-small-card)
