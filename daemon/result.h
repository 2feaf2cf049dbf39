/* A job's results: what names each, which are stored with a frame, and which can be made from those. */
#pragma once

#include "core/scene/view.h"

#include <stddef.h>

typedef enum {
    CONTENT_PASS,
    CONTENT_LAYERS,    /* One EXR of all passes. */
    CONTENT_FACTS,     /* frame.json */
    CONTENT_THUMBNAIL, /* A PNG of a pass, to look at. */
    CONTENT_SETTINGS,  /* The render_settings of a batch's frame, which only converters read. */
} result_content;

/* In a request, the job's first pass; for an EXR, all of them if they can be had. */
#define PASS_UNNAMED PASS_COUNT

typedef struct {
    uint32_t frame;
    result_content content;
    pass_kind pass;
    image_format format;
    uint32_t width; /* The most for a thumbnail. */
} result_key;

#define RESULT_NPY ((result_key){.format = FORMAT_NPY})
#define RESULT_PNG ((result_key){.format = FORMAT_PNG})

enum {
    MOST_STORED_RESULTS = PASS_COUNT + 3 /* With a second file of the colour, the facts and the settings. */
};

typedef struct {
    result_key keys[MOST_STORED_RESULTS];
    size_t count;
} result_list;

typedef struct {
    int fd; /* For the caller to close. These bytes never change, and stay readable if the job is deleted. */
    uint64_t offset, size;
} result_file;

typedef enum {
    RESULT_OPENED,
    RESULT_NOT_MADE, /* It can be made on request. */
    RESULT_PENDING,  /* Its frame is not done. */
    RESULT_REFUSED,
} result_status;

typedef struct {
    char text[24];
} result_name;

/* Such as "image.png", "depth.npy" or "frame.json". It is the same for every frame. */
result_name result_name_of(result_key key);
const char *result_media_type(result_key key);
bool result_equals(result_key a, result_key b);

/* The file that is stored of a pass, from which any others are made. */
result_key result_source(const render_settings *render, uint32_t frame, pass_kind pass);
/* What users can fetch of a frame as soon as it is done, with any facts last. */
result_list result_list_stored(const job_view *view, uint32_t frame);
/* About what those take. */
uint64_t result_stored_bytes(const job_view *view);

/* Takes this much from the front of the file. */
bool result_file_read(result_file *file, void *out, size_t size, kiln_error *error);

/* Makes a requested key the one that the job's file has. If it can have no such file, that is ERROR_NOT_FOUND. */
bool result_resolve(const job_view *view, uint32_t frames, result_key *key, kiln_error *error);
