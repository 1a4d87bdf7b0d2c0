/* A device that candidates run on, and its peaks. */
#pragma once

#include "bench/runner/child.h"
#include "bench/runner/verdict.h"

typedef struct Card {
    const char *name; /* as the judge takes it */
    bool is_gpu;      /* one that our own runtime can open */
    GpuInfo gpu;
    json_object *greeting; /* of its first judge that was ready */
    Child survey;          /* runs while the peaks are being measured */
    json_object *peak;
    Bounds bounds;
} Card;

/* Resolves "auto", "cuda" and "1" (the second GPU). With Triton, a name that we do not know is PyTorch's. */
tcc_status *card_find(Arena *arena, const char *name, const char *compiler, Card *out_card);
bool card_is_simulator(const char *name);
/* How many jobs its memory has room for. */
int card_capacity(const Card *card);

tcc_status *card_start_survey(Card *card);
/* Warns of what could not be measured. */
void card_finish_survey(Card *card);
void card_deinitialize(Card *card);
