#ifndef WIDE_LIMBS
/* Floating point of any precision, for the arguments at which a double leaves too few digits. */
#define WIDE_LIMBS 860
#define WIDE_BASE 16777216 /* 2^24, so that the sums of products of limbs fit a long long */
#define WIDE_CARRY 3       /* the limbs by which a result can grow at its front */

/* The sum of limb[i] * BASE^(exponent - i), with signed limbs of at most half the base.
   Zero has length 0 and NaN has length -1. Results are cut to `precision` limbs. */
typedef struct { int length, precision; long long exponent; int limb[WIDE_LIMBS]; } wide;

/* Carry through `count` raw limbs, of which the first has that exponent. */
static wide wide_pack(long long *raw, int count, long long exponent, int precision)
{
    wide r;
    int first = 0;
    for (int i = count - 1; i > 0; i--) {
        long long carry = (raw[i] + (raw[i] < 0 ? -WIDE_BASE : WIDE_BASE) / 2) / WIDE_BASE;
        raw[i] -= carry * WIDE_BASE;
        raw[i - 1] += carry;
    }
    while (first < count && !raw[first]) first++;
    r.length = count - first < precision ? count - first : precision;
    while (r.length && !raw[first + r.length - 1]) r.length--;
    for (int i = 0; i < r.length; i++) r.limb[i] = (int) raw[first + i];
    r.precision = precision;
    r.exponent = r.length ? exponent - first : 0;
    return r;
}

static wide wide_of(double x)
{
    long long raw[6] = {0};
    int exponent = x != 0 && isfinite(x) ? (int) floor(ilogb(x) / 24.0) + 1 : 0;
    double rest = isfinite(x) ? ldexp(x, -24 * exponent) : 0;
    for (int i = 0; i < 6; i++) {
        raw[i] = (long long) rest;
        rest = (rest - (double) raw[i]) * WIDE_BASE;
    }
    wide r = wide_pack(raw, 6, exponent, 6);
    if (!isfinite(x)) r.length = -1;
    return r;
}

static wide wide_with(wide a, int precision)
{
    a.precision = precision < WIDE_LIMBS ? precision : WIDE_LIMBS;
    if (a.length > a.precision) a.length = a.precision;
    return a;
}

static wide wide_of_hexadecimal(const char *text, int precision)
{
    long long raw[WIDE_LIMBS + 1] = {0};
    int digits = 0;
    while (text[digits]) digits++;
    int count = (digits + 5) / 6 + 1;
    for (int i = 0; i < digits; i++) {
        long long *limb = &raw[count - 1 - (digits - 1 - i) / 6];
        *limb = 16 * *limb + (text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10);
    }
    return wide_pack(raw, count, count - 1, precision);
}

/* The value without its exponent, which has its sign. */
static double wide_front(const wide *a)
{
    double x = a->length < 0 ? NAN : 0;
    for (int i = a->length < 4 ? a->length : 4; i-- > 0;) x = x / WIDE_BASE + a->limb[i];
    return x;
}

static double wide_double(wide a)
{
    return ldexp(wide_front(&a), 24 * (int) fmax(-99, fmin(99, (double) a.exponent)));
}

/* a + sign * b */
static wide wide_add(wide a, int sign, wide b)
{
    int n = a.precision > b.precision ? a.precision : b.precision, count = n + 2 + WIDE_CARRY;
    long long raw[WIDE_LIMBS + 2 + WIDE_CARRY];
    long long top = !b.length || (a.length && a.exponent > b.exponent) ? a.exponent : b.exponent;
    if (a.length < 0 || b.length < 0) return wide_of(NAN);
    for (int k = 0; k < count; k++) {
        long long i = k - WIDE_CARRY - (top - a.exponent), j = k - WIDE_CARRY - (top - b.exponent);
        raw[k] = (i >= 0 && i < a.length ? a.limb[i] : 0)
            + (j >= 0 && j < b.length ? sign * b.limb[j] : 0);
    }
    return wide_pack(raw, count, top + WIDE_CARRY, n);
}

static wide wide_multiply(wide a, wide b)
{
    int n = a.precision > b.precision ? a.precision : b.precision, count = n + 2 + WIDE_CARRY;
    long long raw[WIDE_LIMBS + 2 + WIDE_CARRY];
    if (a.length < 0 || b.length < 0 || fabs((double) (a.exponent + b.exponent)) > 1e18)
        return wide_of(NAN);
    for (int k = 0; k < count; k++) raw[k] = 0;
    for (int i = 0; i < a.length; i++)
        for (int j = 0; j < b.length && i + j < n + 2; j++)
            raw[WIDE_CARRY + i + j] += (long long) a.limb[i] * b.limb[j];
    return wide_pack(raw, count, a.exponent + b.exponent + WIDE_CARRY, n);
}

/* Long division. A limb of the quotient may be a little off, as the next one makes up for it. */
static wide wide_divide(wide a, wide b)
{
    int n = a.precision > b.precision ? a.precision : b.precision;
    long long raw[WIDE_LIMBS + 2 + WIDE_CARRY], rest[WIDE_LIMBS + 6];
    double divisor = wide_front(&b);
    if (a.length < 0 || b.length <= 0) return wide_of(NAN);
    for (int k = 0; k < WIDE_CARRY; k++) raw[k] = 0;
    for (int k = 0; k < n + 6; k++) rest[k] = k < a.length ? a.limb[k] : 0;
    for (int i = 0; i < n + 2; i++) {
        double front = 0;
        for (int j = 3; j >= 0; j--) front = front / WIDE_BASE + (double) rest[i + j];
        long long limb = raw[WIDE_CARRY + i] = llround(front / divisor);
        for (int j = 0; j < b.length && i + j < n + 6; j++) rest[i + j] -= limb * b.limb[j];
        rest[i + 1] += rest[i] * WIDE_BASE;
    }
    return wide_pack(raw, n + 2 + WIDE_CARRY, a.exponent - b.exponent + WIDE_CARRY, n);
}

/* A number with the sign of a - b. */
static double wide_compare(wide a, wide b)
{
    wide gap = wide_add(a, -1, b);
    return wide_front(&gap);
}

/* The limbs are signed, so dropping those of the fraction rounds to a nearest whole number. */
static wide wide_round(wide a)
{
    if (a.length > 0 && a.length > a.exponent + 1) a.length = a.exponent < 0 ? 0 : (int) a.exponent + 1;
    return a;
}

/* The sum of a (a + s) ... (a + (k - 1) s) z^k / (b (b + 1) ... (b + k - 1) k!) over k.
   It is summed again with more limbs if its terms cancel. */
static wide wide_series(wide a, double s, wide b, wide z)
{
    double size = 2 * fabs(wide_double(z)), top = fabs(wide_double(a)) + 1, bottom = wide_double(b);
    for (int spare = 2;; spare *= 2) {
        wide term = wide_with(wide_of(1), z.precision + spare), total = term;
        int n = term.precision;
        long long largest = 0;
        /* Give up at once if the terms would still grow after some seconds' work. */
        double most = 1e8 / n / n + 200 * n;
        if (wide_front(&a) > 0 && (top + s * most) * size > (bottom + most) * most) return wide_of(NAN);
        for (double k = 0; term.length; k++) {
            if (term.length < 0 || k > 2 * most) return wide_of(NAN);
            wide above = wide_multiply(wide_add(wide_with(a, n), 1, wide_of(s * k)), z);
            wide below = wide_multiply(wide_add(wide_with(b, n), 1, wide_of(k)), wide_of(k + 1));
            term = wide_divide(wide_multiply(term, above), below);
            total = wide_add(total, 1, term);
            if (term.exponent > largest) largest = term.exponent;
            if ((top + s * k) * size < (bottom + k) * (k + 1) && term.exponent < largest - n) break;
        }
        if (total.length && largest - total.exponent < n - z.precision)
            return wide_with(total, z.precision);
        if (n == WIDE_LIMBS) return total.length ? wide_of(NAN) : total;
    }
}

/* Halve the argument, sum the series, and square the result. */
static wide wide_exp(wide x)
{
    double rough = wide_double(x);
    if (!(fabs(rough) < 1e15)) return wide_of(rough < 0 ? 0 : NAN);
    int halvings = ilogb(fabs(rough) + 1) + 16;
    wide small = wide_multiply(wide_with(x, x.precision + 3), wide_of(ldexp(1, -halvings)));
    wide r = wide_series(wide_of(1), 1, wide_of(1), small);
    while (halvings--) r = wide_multiply(r, r);
    return wide_with(r, x.precision);
}

/* Halley's method, which triples the digits at each step. */
static wide wide_log(wide x)
{
    double start = log(wide_front(&x)) + (double) x.exponent * log(WIDE_BASE);
    wide y = wide_with(wide_of(start), x.precision);
    for (int bits = fabs(start) < 1e3 ? 40 : 1; y.length >= 0 && bits < 24 * x.precision; bits *= 3) {
        wide power = wide_exp(y);
        y = wide_add(y, 2, wide_divide(wide_add(x, -1, power), wide_add(x, 1, power)));
    }
    return y;
}

static wide wide_pow(wide a, wide b)
{
    double sign = wide_front(&a);
    if (sign == 0) return wide_of(wide_front(&b) > 0 ? 0 : b.length ? NAN : 1);
    if (sign < 0 && wide_compare(b, wide_round(b)) != 0) return wide_of(NAN);
    wide r = wide_exp(wide_multiply(b, wide_log(wide_multiply(a, wide_of(sign < 0 ? -1 : 1)))));
    wide half = wide_multiply(b, wide_of(0.5));
    return sign < 0 && wide_compare(half, wide_round(half)) != 0 ? wide_multiply(r, wide_of(-1)) : r;
}

static wide wide_pi(int precision);

/* The sine if odd, and otherwise the cosine. */
static wide wide_wave(wide x, int odd)
{
    int n = x.precision;
    if (x.exponent + n + 8 > WIDE_LIMBS) return wide_of(NAN);
    if (fabs(wide_double(x)) > 50) {
        wide turn = wide_multiply(wide_pi(n + (int) x.exponent + 2), wide_of(2));
        x = wide_with(wide_add(x, -1, wide_multiply(wide_round(wide_divide(x, turn)), turn)), n);
    }
    wide z = wide_multiply(wide_multiply(x, x), wide_of(-0.25));
    wide r = wide_series(wide_of(1), 0, wide_of(odd + 0.5), z);
    return odd ? wide_multiply(r, x) : r;
}

/* Each step adds the tangent of the remaining angle, which triples the digits. */
static wide wide_atan(wide x)
{
    wide y = wide_with(wide_of(atan(wide_double(x))), x.precision);
    for (int bits = 50; bits < 24 * x.precision; bits *= 3) {
        wide s = wide_wave(y, 1), c = wide_wave(y, 0);
        wide above = wide_add(wide_multiply(x, c), -1, s), below = wide_add(c, 1, wide_multiply(x, s));
        y = wide_add(y, 1, wide_divide(above, below));
    }
    return y;
}

static wide wide_pi(int precision)
{
    return wide_multiply(wide_atan(wide_with(wide_of(1), precision)), wide_of(4));
}

/* Euler's integral up to an end beyond which nothing of it is left, by Kummer's series. */
static wide wide_gamma(wide x)
{
    wide end = wide_with(wide_of(42 * x.precision + 4 * ceil(fabs(wide_double(x)))), x.precision);
    wide factor = wide_exp(wide_add(wide_multiply(x, wide_log(end)), -1, end));
    wide sum = wide_series(wide_of(1), 1, wide_add(x, 1, wide_of(1)), end);
    return wide_divide(wide_multiply(factor, sum), x);
}

/* One operation on the results of earlier ones. A condition is 1 or 0. */
struct wide_step { int operation, of[4]; double number; const char *digits; };
enum {
    WIDE_ARGUMENT, WIDE_UNIT, WIDE_NUMBER, WIDE_DIGITS, WIDE_PI, WIDE_ADD, WIDE_MUL, WIDE_DIVIDE,
    WIDE_ABS, WIDE_ROUND, WIDE_EXP, WIDE_LOG, WIDE_POW, WIDE_SIN, WIDE_COS, WIDE_ATAN, WIDE_GAMMA,
    WIDE_SERIES, WIDE_LT, WIDE_LE, WIDE_EQ, WIDE_WHERE
};

static wide wide_apply(const struct wide_step *step, const wide *earlier, int precision)
{
    const wide *a = earlier + step->of[0], *b = earlier + step->of[1], *c = earlier + step->of[2];
    switch (step->operation) {
    case WIDE_NUMBER: return wide_of(step->number);
    case WIDE_DIGITS: return wide_of_hexadecimal(step->digits, precision);
    case WIDE_PI: return wide_pi(precision);
    case WIDE_ADD: return wide_add(*a, 1, *b);
    case WIDE_MUL: return wide_multiply(*a, *b);
    case WIDE_DIVIDE: return wide_divide(*a, *b);
    case WIDE_ABS: return wide_add(wide_of(0), wide_front(a) < 0 ? -1 : 1, *a);
    case WIDE_ROUND: return wide_round(*a);
    case WIDE_EXP: return wide_exp(*a);
    case WIDE_LOG: return wide_log(*a);
    case WIDE_POW: return wide_pow(*a, *b);
    case WIDE_SIN: return wide_wave(*a, 1);
    case WIDE_COS: return wide_wave(*a, 0);
    case WIDE_ATAN: return wide_atan(*a);
    case WIDE_GAMMA: return wide_gamma(*a);
    case WIDE_SERIES: return wide_series(*a, wide_double(*b), *c, earlier[step->of[3]]);
    case WIDE_LT: return wide_of(wide_compare(*a, *b) < 0);
    case WIDE_LE: return wide_of(wide_compare(*a, *b) <= 0);
    case WIDE_EQ: return wide_of(wide_compare(*a, *b) == 0);
    default: return a->length ? *b : *c;
    }
}

/* Replace each NaN among the values by the step that `results` names, in ever more precision.
   The steps start with the arguments, which are moved by less than `nudge` to step off 0/0. */
static void wide_refine(double *values, const int *results, int count, const struct wide_step *steps,
                        int length, const double *arguments, int most_bits, double nudge)
{
    wide *w = NULL;
    double size = 1;
    for (int i = 0; steps[i].operation == WIDE_ARGUMENT; i++) size += fabs(arguments[i]);
    for (int k = 0, bits = 64; k < count && bits < most_bits;) {
        if (!isnan(values[k])) { k++; continue; }
        if (!w && !(w = malloc((size_t) length * sizeof *w))) abort();
        bits = 2 * bits < most_bits ? 2 * bits : most_bits;
        int precision = bits / 24 + 7; /* The spare limbs absorb the functions' own rounding. */
        for (int i = 0; i < length; i++) {
            if (steps[i].operation == WIDE_ARGUMENT) {
                wide x = wide_with(wide_of(arguments[i]), precision);
                if (x.length < 0) { free(w); return; }
                w[i] = wide_add(x, 1, wide_of(nudge / size / (i + acos(-1))));
            } else if (steps[i].operation == WIDE_UNIT) {
                w[i] = wide_of(1);
                w[i].exponent = -(bits / 24);
            } else {
                w[i] = wide_with(wide_apply(steps + i, w, precision), precision);
            }
        }
        for (int j = k; j < count; j++)
            if (isnan(values[j])) values[j] = wide_double(w[results[j]]);
    }
    free(w);
}
#endif
