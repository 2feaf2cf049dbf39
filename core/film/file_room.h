/* A draft whose size is known before its contents. Most of a large write goes into finding pages for it, and one file
 * takes one write at a time. A room has its pages ready and mapped, so that several threads can fill them.
 * Start from {0}. */
#pragma once

#include "core/film/sink.h"

typedef struct {
    file_draft draft; /* Commit it once it is full. */
    uint8_t *pages;   /* NULL unless the room is open. */
    size_t size, used;
} file_room;

/* If the disk or its file system cannot give it one, the room stays closed. */
void file_room_open(file_room *room, const char *near_path, size_t size);
byte_sink sink_of_room(file_room *room);
/* Discards the draft, unless it was committed. */
void file_room_close(file_room *room);
