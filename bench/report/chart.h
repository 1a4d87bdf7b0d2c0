/* Drawing a chart as SVG inside a page. Positions are in the data's units, and all text is escaped here. */
#pragma once

#include "runtime/internal.h"

typedef enum Scale { SCALE_RANK, SCALE_COUNT, SCALE_SHARE, SCALE_FACTOR, SCALE_DECADES } Scale;

/* Starts as `axis_begin`, and grows to hold what it is shown. */
typedef struct Axis {
    const char *title;
    Scale scale;
    double low, high;
} Axis;

Axis axis_begin(const char *title, Scale scale);
/* Passes over what the scale has no place for, and then returns false. */
bool axis_include(Axis *axis, double value);

typedef struct Point {
    double x, y;
} Point;

typedef VEC(Point) Points;

enum { SERIES_GOOD = -1, SERIES_BAD = -2, SERIES_FAINT = -3 }; /* the other colours count from 0 */

typedef struct Mark {
    int series;
    const char *tooltip, *anchor;
} Mark;

typedef struct Chart {
    Text *out;
    Text legend;
    Axis x, y;
    int width;
} Chart;

Chart chart_begin(Text *out, const char *title, Axis x, Axis y, bool is_wide);
void chart_line(Chart *chart, const Points *points, int series, bool is_dashed);
void chart_dot(Chart *chart, Point place, Mark mark);
/* One unit wide, from y = 1. */
void chart_bar(Chart *chart, Point top, Mark mark);
void chart_key(Chart *chart, int series, const char *name);
void chart_end(Chart *chart, const char *caption);
