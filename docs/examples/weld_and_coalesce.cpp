// Two Thrust programs, ported by writing uniqd:: for thrust::. One welds the vertices that a mesh's
// triangles share, and the other coalesces the repeated entries of a sparse matrix.
//
//     g++ -std=c++17 weld_and_coalesce.cpp $(pkg-config --cflags --libs uniqd)
#include <algorithm>
#include <cstdio>
#include <vector>

#include <uniqd.hpp>

using namespace uniqd::placeholders;

struct Vertex {
    float x, y;
};
UNIQD_STRUCT(Vertex, x, y);

static bool operator<(const Vertex &a, const Vertex &b) {
    return a.x < b.x || (a.x == b.x && a.y < b.y);
}

static void weld() {
    const std::vector<Vertex> corners = {{0, 0}, {1, 0}, {0, 1},  // three triangles
                                         {1, 0}, {1, 1}, {0, 1},  //
                                         {1, 0}, {2, 0}, {1, 1}}; //
    std::vector<Vertex> vertices = corners;
    std::sort(vertices.begin(), vertices.end());
    vertices.erase(uniqd::unique(vertices.begin(), vertices.end()), vertices.end());

    std::printf("%zu vertices, %td on the ground; triangles:", vertices.size(),
                uniqd::count_if(vertices.begin(), vertices.end(), get<&Vertex::y>(_1) == 0));
    for (const Vertex &corner : corners)
        std::printf(" %td",
                    std::lower_bound(vertices.begin(), vertices.end(), corner) - vertices.begin());
    std::printf("\n");
}

// The entries are in coordinate form, in order of row and column. The latest of each comes first.
static void coalesce() {
    std::vector<int> rows = {0, 0, 0, 1, 1, 2, 2, 2};
    std::vector<int> columns = {0, 0, 2, 1, 1, 0, 2, 2};
    std::vector<double> values = {5, 1, 3, 0, 4, 7, 9, 2};

    const auto first = uniqd::make_zip_iterator(rows.begin(), columns.begin());
    const auto [last, values_end] = uniqd::unique_by_key(first, first + 8, values.begin());

    std::printf("%td entries, %td on the diagonal, %td zero:", last - first,
                uniqd::count_if(first, last, get<0>(_1) == get<1>(_1)),
                uniqd::count(values.begin(), values_end, 0));
    for (int i = 0; i < last - first; i++)
        std::printf(" (%d, %d) %g", rows[i], columns[i], values[i]);
    std::printf("\n");
}

int main() try {
    weld();
    coalesce();
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
