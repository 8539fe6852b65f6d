// CUB's radix sort, for two sizes of key, with and without an order to move along.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/distinct.h"

namespace {

template <class Key>
cudaError_t sort_as(cudaStream_t stream, sort &work, int low_bit, size_t &workspace_bytes) {
    cub::DoubleBuffer<Key> keys(reinterpret_cast<Key *>(work.keys[work.current]),
                                reinterpret_cast<Key *>(work.keys[!work.current]));
    cub::DoubleBuffer<uint32_t> order(work.order[work.current], work.order[!work.current]);
    const int bits = std::min<int>(work.bits, 8 * sizeof(Key));
    const cudaError_t result =
        work.has_order ? cub::DeviceRadixSort::SortPairs(work.workspace, workspace_bytes, keys,
                                                         order, work.length, low_bit, bits, stream)
                       : cub::DeviceRadixSort::SortKeys(work.workspace, workspace_bytes, keys,
                                                        work.length, low_bit, bits, stream);
    if (work.workspace) work.current ^= keys.selector;
    return result;
}

} // namespace

cudaError_t launch_sort(const pass_launch *site, sort *work, unsigned low_bit) {
    size_t narrow = work->workspace_bytes, wide = work->workspace_bytes;
    if (work->workspace)
        return work->key_size == 4 ? sort_as<uint32_t>(site->stream, *work, low_bit, narrow)
                                   : sort_as<uint64_t>(site->stream, *work, low_bit, wide);
    cudaError_t result = sort_as<uint32_t>(site->stream, *work, low_bit, narrow);
    if (result == cudaSuccess && work->key_size == 8)
        result = sort_as<uint64_t>(site->stream, *work, low_bit, wide);
    work->workspace_bytes = std::max({narrow, wide, size_t{1}});
    return result;
}
