/* The tables of a report, made once for both the terminal and the page. Their text is not escaped yet. */
#pragma once

#include "bench/report/scores.h"

typedef enum Tone { TONE_PLAIN, TONE_GOOD, TONE_BAD, TONE_FAINT } Tone;

typedef struct Cell {
    const char *text;
    bool is_number;
    double value; /* sorts a number */
    Tone tone;
    const char *anchor; /* of the details that the page links to */
} Cell;

typedef VEC(Cell) Row;

/* The first row holds the headings. All rows are equally long. */
typedef struct Grid {
    Arena *arena;
    VEC(Row) rows;
} Grid;

/* What was run, where and when. */
const char *grids_describe_run(Arena *arena, const StoredRun *run);
/* The line of a failure that says most. */
const char *grids_gist(Arena *arena, const StoredResult *result);

/* Rows of a name, a value and a comment, under empty headings. */
Grid grid_of_summary(Arena *arena, const ScoredRun *scored);
Grid grid_of_groups(Arena *arena, const ScoredRun *scored);
Grid grid_of_passes(Arena *arena, const ScoredRun *scored);
Grid grid_of_tasks(Arena *arena, const ScoredRun *scored);
Grid grid_of_operators(Arena *arena, const ScoredRun *scored);
Grid grid_of_cases(Arena *arena, const StoredResult *result);

/* A row for each run that had one. */
Grid grid_of_generators(Arena *arena, const Report *report);

/* Of several runs. */
Grid grid_of_runs(Arena *arena, const Report *report);
Grid grid_of_levels(Arena *arena, const Report *report);
Grid grid_of_operators_by_run(Arena *arena, const Report *report);
const char *grids_describe_comparison(Arena *arena, const Report *report);

/* Whether a column is one of numbers, which stand to the right. */
bool grid_has_numbers(const Grid *grid, int column);
