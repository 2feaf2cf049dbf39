/* What the daemon and its children say to each other, on the child's standard input and output. Both ends are the same
 * program, so a message is a plain struct of one size. Scenes, films and pictures travel as files.
 *
 * A worker opens its device and reports REPORT_DEVICE. Then, for each seat:
 *
 *   ORDER_BEGIN     REPORT_LOADED
 *   ORDER_LEASE     REPORT_PROGRESS now and then, and REPORT_LEASE_DONE
 *   ORDER_DELIVER   REPORT_DISK_FULL for as long as it is, and REPORT_DONE, after which the seat is free
 *
 * A seat of a batch also sends REPORT_FRAMES as frames become done, at any time before its REPORT_DONE. One of a single
 * frame may likewise send REPORT_HEAD, as picture_head.h tells.
 *
 * Those orders are carried out in turn. ORDER_RANKS, ORDER_STOP and ORDER_PREVIEW act between two launches; the last is
 * answered by REPORT_PREVIEW unless the seat traces no more. After REPORT_FAILED a seat does no more work, and still
 * answers ORDER_DELIVER. After REPORT_BROKEN the worker exits.
 *
 * A remote worker says the same to its relay, which is the daemon's child. It starts with REPORT_ALLOCATION, tells of
 * each file that a seat stores with REPORT_FILE, and ends at ORDER_EXIT; both send MESSAGE_BEAT. The code of a relay's
 * REPORT_BROKEN is ERROR_SYSTEM unless a job may be to blame.
 *
 * A converter takes one ORDER_CONVERT, and answers REPORT_DONE or REPORT_FAILED. What it unpacks or describes comes
 * before that, as each REPORT_PIECE and the bytes that follow it. One that paints a formula sends REPORT_PROGRESS.
 * The GPU lister sends a REPORT_DEVICE for each GPU and then REPORT_DONE, or REPORT_FAILED if there is none.
 * A GPU's monitor keeps sending REPORT_PROGRAMS, until REPORT_FAILED. */
#pragma once

#include "core/drake/drake.h"
#include "daemon/job.h"
#include "daemon/scheduler/scheduler.h"
#include "daemon/store/recipe.h"

typedef enum {
    ORDER_BEGIN,
    ORDER_LEASE,
    ORDER_DELIVER,
    ORDER_RANKS,
    ORDER_STOP,
    ORDER_PREVIEW,
    ORDER_CONVERT,
    REPORT_DEVICE,
    REPORT_LOADED,
    REPORT_PROGRESS,
    REPORT_LEASE_DONE,
    REPORT_FRAMES,
    REPORT_HEAD,
    REPORT_PREVIEW,
    REPORT_DISK_FULL,
    REPORT_DONE,
    REPORT_FAILED,
    REPORT_BROKEN,
    REPORT_PROGRAMS,
    REPORT_PIECE,
    REPORT_ALLOCATION,
    REPORT_FILE,
    ORDER_EXIT,
    MESSAGE_BEAT,
} message_kind;

enum {
    FILM_NUMBERS_PER_SEAT = 2,
    FILE_NAME_BYTES = 48, /* In a job's folder. */
};

/* Where and how a job's results are stored. */
typedef struct {
    job_id job;
    bool with_png;
    bool durable; /* It also gets checkpoints, and keeps its film when it is finished. */
} picture_target;

typedef struct {
    picture_target target;
    job_view view;
    recipe source;
    digest tapes; /* The stored file with an expression job's, or empty if it must compile them. */
    digest scene;
    uint64_t scene_bytes;
    uint64_t spare_bytes;     /* What the device may hold of scenes that no job uses. */
    uint32_t film;            /* Its film's number. A ragged one takes the next, and so spares the checkpoint. */
    uint64_t inherited_steps; /* Unless 0, the seat starts from the job's stored films, which must hold this many. */
    uint64_t joined_steps; /* The same for a later seat of a job with `noise`, which learns from them where to trace. */
    uint32_t tile_rows;    /* 0 for no limit. */
    double paths_per_second;                    /* Of the scene's last lease, or 0. */
    usec first_checkpoint, checkpoint_interval; /* The wait doubles from the one to the other. */
    uint32_t berth;                             /* A relay sets these two: the seat's folder in the spool, */
    digest berth_files;                         /* and the entry with the job's document. */
} begin_order;

/* Each is harsher than the one before. */
typedef enum {
    STOP_NONE,
    STOP_AFTER_LEASE, /* The film can be rendered on. */
    STOP_NOW,         /* The film is only a picture. */
    STOP_AND_DISCARD,
} stop_level;

typedef enum {
    CONVERT_IMPORT,
    CONVERT_MERGE,  /* Makes the picture from the films, of which there may be none. */
    CONVERT_RESULT, /* Makes a format that is not stored. */
    CONVERT_PREVIEW,
    CONVERT_UNPACK,      /* An archive. */
    CONVERT_DESCRIBE,    /* A model, as JSON. */
    CONVERT_MEASURE,     /* An image, as its image_size. */
    CONVERT_DRAKE_SCENE, /* To a job. */
    CONVERT_DRAKE_IMAGE, /* From the pass of the `target`. */
} conversion;

typedef struct {
    conversion task;
    recipe source;
    job_view view;
    picture_target target;
    uint64_t memory_bytes;
    uint32_t threads;
    double max_seconds; /* For painting a formula, whose time comes back in REPORT_PROGRESS; 0 for no limit. */
    digest scene;
    bool with_bvh;          /* CONVERT_IMPORT. */
    bool denoises;          /* CONVERT_MERGE. */
    uint64_t steps;         /* CONVERT_MERGE: what the films must hold, or 0 for whatever they do. */
    uint32_t preview_width; /* CONVERT_PREVIEW, */
    bool from_npy;          /* as is this. */
    result_key key;         /* CONVERT_RESULT, and CONVERT_PREVIEW from what is stored. */
    digest file;            /* For an errand. */
    drake_request drake;
} convert_order;

typedef struct {
    uint8_t is_name; /* Of the file whose contents come next. */
    size_t size;
} piece_report;

typedef struct {
    uint64_t paths, launches; /* Since the seat's last report, as are the next three. */
    uint64_t line_paths;      /* How far those have taken it along the job's line, which it may also skip along. */
    double device_seconds, longest_launch_ms;
    uint64_t lease_paths; /* The same for the whole lease so far, as is its time. */
    double lease_seconds;
} progress_report;

typedef struct {
    step_span frames;
    uint64_t bytes; /* Added to the shelf since the seat's last such report. */
} shelf_report;

typedef struct {
    uint64_t bytes, final_bytes; /* Of the file at path_of_head. */
} head_report;

typedef struct {
    uint32_t job;     /* Slurm's number, or 0. */
    char node[64];    /* Empty while the job is queued. */
    char remark[256]; /* What srun has said of that. */
} allocation_report;

typedef enum {
    FILE_STORED,
    FILE_REMOVED,
    FILE_OF_FRAMES, /* Records for the shelf. It has no name. */
} file_change;

typedef struct {
    file_change change;
    uint32_t number; /* For berth_out_name. */
    char name[FILE_NAME_BYTES];
} file_report;

typedef struct {
    message_kind kind;
    unsigned seat;
    uint64_t scene_bytes; /* In a seat's reports: what the worker's loaded scenes take. */
    uint64_t free_bytes;  /* With ERROR_NO_MEMORY from a seat: what the device had to spare. */
    union {
        /* REPORT_FAILED, REPORT_BROKEN and REPORT_PREVIEW. First, as the largest, so that initialisers clear all. */
        kiln_error error;
        begin_order begin;
        film_band lease;   /* With no rows unless the job's line is banded. */
        bool is_only_seat; /* ORDER_DELIVER: the seat has all that has been traced, so it may store the picture. */
        seat_ranks ranks;
        stop_level stop;
        uint32_t preview_width;
        convert_order convert;
        device_info device;
        piece_report piece;
        progress_report progress; /* REPORT_PROGRESS and REPORT_LEASE_DONE. */
        shelf_report shelved;
        head_report head;
        allocation_report allocation;
        file_report file;
        uint8_t stored_picture; /* A seat's REPORT_DONE. */
        uint32_t programs;      /* That compute on the GPU, the daemon's workers included. */
    };
} message;

/* Whether it is a report whose texts end and whose numbers can be used. A child that has read a user's file may have
 * had its memory spoilt by it, and the daemon must outlive that. */
bool report_is_sound(const message *report);
