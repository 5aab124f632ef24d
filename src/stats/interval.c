#include "stats/interval.h"

#include <math.h>
#include <stdbool.h>

struct tb_moments tb_moments_of(const double *values, size_t count, double (*scale)(double))
{
    /* Welford's update, which loses nothing when the spread is tiny beside the mean. */
    double mean = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double value = scale ? scale(values[i]) : values[i];
        double step = value - mean;
        mean += step / (double)(i + 1);
        squares += step * (value - mean);
    }
    return (struct tb_moments){count ? mean : NAN, count > 1 ? sqrt(squares / (double)(count - 1)) : NAN};
}

/* The weight within t = sqrt(degrees) * tan(angle) of 0. For whole degrees of freedom it is a finite series. */
static double weight_within(double angle, size_t degrees)
{
    bool odd = degrees % 2 == 1;
    double cosine = cos(angle);
    double term = odd ? cosine : 1;
    double sum = 0;
    for (size_t power = odd ? 1 : 0; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double tb_student_t(double confidence, size_t degrees_of_freedom)
{
    double low = 0;
    double high = M_PI_2;
    for (int halving = 0; halving < 48; halving++) {
        double middle = (low + high) / 2;
        if (weight_within(middle, degrees_of_freedom) < confidence)
            low = middle;
        else
            high = middle;
    }
    return sqrt((double)degrees_of_freedom) * tan(low);
}

struct tb_interval tb_interval_of_times(const double *times, size_t count, double confidence)
{
    if (count < 2)
        return (struct tb_interval){NAN, NAN};
    /* A coarse timer can read 0, which has no logarithm. */
    bool positive = true;
    for (size_t i = 0; i < count; i++)
        positive = positive && times[i] > 0;
    struct tb_moments moments = tb_moments_of(times, count, positive ? log : NULL);
    double reach = tb_student_t(confidence, count - 1) * moments.stddev / sqrt((double)count);
    if (positive)
        return (struct tb_interval){exp(moments.mean - reach), exp(moments.mean + reach)};
    return (struct tb_interval){fmax(0, moments.mean - reach), moments.mean + reach};
}
