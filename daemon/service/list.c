/* Lists of jobs: the rows of the database, merged with the jobs in memory that are ahead of their rows. */
#include "daemon/queue/access.h"
#include "daemon/queue/jobs.h"

#include <string.h>

/* The newest that match, newest first. */
typedef struct {
    job_mark *marks;
    size_t count, capacity;
} shortlist;

static void offer(shortlist *list, const job_mark *mark) {
    size_t index = list->count;
    while (index > 0 && list->marks[index - 1].serial < mark->serial) {
        index--;
    }
    if (index < list->capacity) {
        list->count += list->count < list->capacity;
        memmove(&list->marks[index + 1], &list->marks[index], (list->count - 1 - index) * sizeof *mark);
        list->marks[index] = *mark;
    }
}

static void offer_recent(const account *user, const caller *who, const job_query *query, int64_t before,
                         shortlist *list) {
    const job_entry *job = NULL;
    TAILQ_FOREACH_REVERSE(job, &user->recent, job_list, in_recent) {
        if (job->record.serial < before && job->phase != PHASE_ACCEPTING && !job->deleted &&
            (!query->has_state || job->visible == query->state) && access_may_see(who, &job->record)) {
            offer(list, &(job_mark){.id = job->record.shown.id, .serial = job->record.serial});
        }
    }
}

static bool choose(service *daemon, const caller *who, const job_query *query, shortlist *list, kiln_error *error) {
    job_scope scope = who->kind == CALLER_ADMINISTRATOR ? (job_scope){.owner = query->owner} : access_scope(who);
    if (query->owner && strcmp(query->owner, scope.owner) != 0) {
        return true;
    }
    int64_t before = query->after > 0 ? query->after : INT64_MAX;
    sql *in = &daemon->db.reader;
    sqlite3_stmt *rows = job_rows_newest(in, scope, query->has_state ? &query->state : NULL, before);
    job_mark mark;
    while (list->count < list->capacity && job_rows_next(in, rows, &mark)) {
        if (!jobs_is_recent(daemon, &mark.id)) {
            offer(list, &mark);
        }
    }
    for (const account *user = daemon->accounts; user; user = user->next) {
        if (!scope.owner || strcmp(user->name, scope.owner) == 0) {
            offer_recent(user, who, query, before, list);
        }
    }
    return sql_end(in, error);
}

/* Each job is read under a hold of the lock of its own, so one may have gone or changed since it was chosen. */
static bool add_to_page(service *daemon, const job_id *id, const job_query *query, arena *memory, job_page *page,
                        kiln_error *error) {
    job_record job;
    pthread_mutex_lock(&daemon->lock);
    bool found = jobs_show(daemon, id, memory, &job, error);
    pthread_mutex_unlock(&daemon->lock);
    if (found && (!query->has_state || job.shown.state == query->state)) {
        page->jobs[page->count++] = job.shown;
    }
    return found || error->code == ERROR_NOT_FOUND;
}

bool service_list_jobs(service *daemon, const caller *who, const job_query *query, arena *memory, job_page *out,
                       kiln_error *error) {
    shortlist list = {.marks = arena_alloc(memory, query->limit + 1, sizeof *list.marks), .capacity = query->limit + 1};
    job_page page = {.jobs = arena_alloc(memory, query->limit, sizeof *page.jobs)};
    if (!list.marks || !page.jobs) {
        return error_no_memory(error);
    }
    pthread_mutex_lock(&daemon->lock);
    bool ok = access_check(daemon, who, CALLER_VISITOR, error) && choose(daemon, who, query, &list, error);
    pthread_mutex_unlock(&daemon->lock);
    for (size_t i = 0; ok && i < list.count && i < query->limit; i++) {
        ok = add_to_page(daemon, &list.marks[i].id, query, memory, &page, error);
    }
    if (ok) {
        page.next = list.count > query->limit ? list.marks[query->limit - 1].serial : 0;
        *out = page;
    }
    return ok;
}
