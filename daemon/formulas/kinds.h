/* The three kinds of expression job, as the engine, a worker and a converter each see them:
 *
 *   KIND_FORMULA     one formula, of which a step is a row
 *   KIND_SCORES      formulas with a target, of which a step is one formula's score
 *   KIND_POPULATION  formulas with none, of which a step is one formula's frame */
#pragma once

#include "core/film/picture.h"
#include "daemon/children/converter.h"
#include "daemon/children/seat.h"
#include "daemon/engine/work.h"

/* A pixel of a tape with this cost takes about as long as a path does. */
#define COST_WORTH_A_PATH 160000.0

extern const job_work FORMULA_WORK, SCORES_WORK, POPULATION_WORK;
extern const seat_work FORMULA_SEAT, SCORES_SEAT, POPULATION_SEAT;
extern const converter_work FORMULA_CONVERTER, SCORES_CONVERTER, POPULATION_CONVERTER;
