# Below -O3, GCC leaves the inner loops without vectors. A sanitizer prevents those anyway, and
# would take minutes to compile them.
if(UNIQD_SANITIZE)
  set(vector_options -O1)
else()
  set(vector_options $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

add_subdirectory(expr)
add_subdirectory(cpu)

add_library(uniqd_kernels STATIC
  plan/adding.c plan/each.c plan/flagging.c plan/hashing.c plan/key_set.c plan/membership.c plan/phases.c
  plan/plan.c plan/staging.c
  distinct/answer.c distinct/bincount.c distinct/counting.c distinct/distinct.c distinct/firsts.c
  distinct/layout.c distinct/partitioning.c distinct/sample.c distinct/sorting.c distinct/state.c
  distinct/text_keys.c distinct/whole_rows.c
  text/coding.c text/loading.c text/probing.c text/subtasks.c
  cost.c direct_zips.c enqueue.c step.c task.c task_steps.c whole_zips.c)
target_link_libraries(uniqd_kernels PUBLIC uniqd_cpu uniqd_proto m)
target_compile_options(uniqd_kernels PRIVATE ${small_call_options})

# The daemon links uniqd_gpu and libuniqd loads uniqd_plugin, so the library needs no CUDA.
if(UNIQD_CUDA)
  add_subdirectory(cuda)
else()
  add_library(uniqd_gpu STATIC backend/no_gpu.c)
  target_link_libraries(uniqd_gpu PUBLIC uniqd_proto)
endif()
