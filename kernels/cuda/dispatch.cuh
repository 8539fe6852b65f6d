// From a width known at run time to a template argument.
#pragma once

#include <type_traits>

#pragma nv_exec_check_disable
template <class Choose> __host__ __device__ auto for_width(unsigned width, Choose choose) {
    switch (width) {
    case 1: return choose(std::integral_constant<int, 1>{});
    case 2: return choose(std::integral_constant<int, 2>{});
    case 4: return choose(std::integral_constant<int, 4>{});
    default: return choose(std::integral_constant<int, 8>{});
    }
}
