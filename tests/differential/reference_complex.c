#include "tests/differential/reference_complex.h"

#include <math.h>

struct modulus reference_modulus(double real, double imaginary) {
    if (isinf(real) || isinf(imaginary)) return (struct modulus){INFINITY, 1};
    int exponent;
    frexp(fmax(fabs(real), fabs(imaginary)), &exponent);
    const double x = ldexp(real, -exponent), y = ldexp(imaginary, -exponent);
    /* volatile keeps the compiler from fusing a square with the sum. */
    const volatile double x_squared = x * x, y_squared = y * y;
    const double root = sqrt(x_squared + y_squared), whole = ldexp(root, exponent);
    return isinf(whole) ? (struct modulus){ldexp(root, exponent - 1), 2}
                        : (struct modulus){whole, 1};
}
