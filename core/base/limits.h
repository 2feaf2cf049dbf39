/* What a job may ask for. Anything past these is refused before memory is spent on it. */
#pragma once

enum {
    LIMIT_DOCUMENT_BYTES = 128 << 20,
    LIMIT_DOCUMENT_VALUES = 16 << 20, /* JSON values of any kind. */
    LIMIT_DOCUMENT_DEPTH = 64,
    LIMIT_IMAGE_SIDE = 16384,     /* Of a render, in pixels. */
    LIMIT_IMAGE_PIXELS = 1 << 27, /* Of a render. */
    LIMIT_SAMPLES = 1 << 20,      /* For each pixel. */
    LIMIT_BOUNCES = 1024,
    LIMIT_NAME_BYTES = 1024, /* Of a job, an object, a material or a file. */
    LIMIT_METADATA_BYTES = 64 << 10,
    LIMIT_NAMED_MATERIALS = 1000000,
    LIMIT_LIGHTS = 1000000,
    LIMIT_SUNS = 16,
    LIMIT_TEXTURE_SIDE = 32768,
    LIMIT_TEXTURE_PIXELS = 1 << 28,
    LIMIT_TRIANGLES = 100000000, /* In a file, and in a scene, where the copies of an instanced mesh count once. */
    LIMIT_POINTS = 100000000,    /* In a scene, counted in the same way. */
    LIMIT_POLYGON_CORNERS = 1 << 16,
    LIMIT_JPEG_SCANS = 256,
    LIMIT_ARCHIVE_FREE_BYTES = 64 << 20, /* Any archive may unpack to this much, */
    LIMIT_ARCHIVE_GROWTH = 200,          /* and a large one to so many times its size. */
    LIMIT_INSTANCES = 4000000,
    LIMIT_FRAMES = 1000000,
    LIMIT_CHANGE_BYTES = 16 << 20, /* Of one line of a file of frames. */
    LIMIT_STOCK_GIB = 32,          /* The meshes and images of all a batch's frames, decoded. */
    LIMIT_ADDED_NAMES = 1 << 16,   /* That a batch's frames add to the base: of objects, of materials, and of files. */
    LIMIT_FORMULAS = 100000,       /* In one job, as are the next four. */
    LIMIT_FORMULA_WORDS = 1 << 26,
    LIMIT_POPULATION_OPERATIONS = 1 << 26,
    LIMIT_TEXTURE_OPERATIONS = 1 << 24,
    LIMIT_FORMULA_INPUTS = 16,
    LIMIT_MATERIAL_COST = 20000, /* Of a material's formulas together, since a launch cannot end while it shades. */
    LIMIT_FORMULA_EMISSION = 1000000,
};

/* Coordinates in metres, and amounts of light. Both leave room to square them in single precision. */
#define LIMIT_COORDINATE 1e9
#define LIMIT_LIGHT 1e15
