/* The spool: a folder on the cluster's shared file system, through which files reach remote workers and come back.
 *
 *   SPOOL/NAME/               an entry: a scene, a job's document, or all that belongs to one worker
 *   SPOOL/NAME/N/             a worker's berth for one seat; berth.h tells of it
 *   DATA/spool/KEY            the ledger, on the daemon's disk: where each entry is, locked by all who use it
 *
 * It holds only copies, and can be lost at any time. No name in it is used twice, and no file changes once it has its
 * name, so NFS can show a file late but never stale. An entry that nobody locks is removed, also after a crash.
 * Any of these calls may take long, so the daemon itself makes none. */
#pragma once

#include "daemon/store/folder.h"

#define SPOOL_LEDGER "spool"

/* Creates the folder if need be, and refuses one in which another user could replace an entry. */
bool spool_check(const char *spool, kiln_error *error);

/* Start from {0}. */
typedef struct {
    digest key, name; /* The name is empty unless it is held. */
    int ledger_fd;
} spool_entry;

typedef struct {
    digest key;
    bool is_worker; /* A Slurm job has its spool_job_name, and is cancelled when it is removed. */
    bool (*fill)(const void *context, const char *folder, kiln_error *error); /* May be NULL. */
    const void *context;
} spool_order;

/* Holds the entry with this key, which one process makes while others wait. */
bool spool_hold(const char *root, const char *spool, const spool_order *order, spool_entry *out, kiln_error *error);
/* Also removes it, if no other process holds it. Takes one that is not held. */
void spool_release(const char *root, spool_entry *entry);
/* Removes every entry that nobody holds. False if some must be tried again. */
bool spool_sweep(const char *root);

typedef struct {
    char text[32];
} job_name;

job_name spool_job_name(const digest *entry_name);
digest spool_random_key(void);

/* `to` appears whole or not at all. A missing file, or a missing folder for `to`, is ERROR_NOT_FOUND. */
bool spool_copy(const char *from, const char *to, bool durable, kiln_error *error);
/* Marks a folder as complete. */
bool spool_seal(const char *folder, kiln_error *error);

/* These wait up to `patience` for what another machine has made: a file, and a sealed folder. */
bool spool_await_file(const char *folder, const char *name, usec patience, kiln_error *error);
bool spool_await_folder(const char *parent, const char *name, usec patience, kiln_error *error);
