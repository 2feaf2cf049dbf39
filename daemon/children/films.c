#include "daemon/children/films.h"

#include "daemon/store/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_JOINED_PIXELS (1 << 24)
#define FILMS_APART 2.5 /* In whole films: the first seat's, and the bands of the others, which overlap a little. */

static bool number_in(const char *name, uint32_t *number) {
    uint64_t found = 0;
    bool matches = name_is_numbered(name, ".film", &found);
    *number = (uint32_t)found;
    return matches;
}

static int is_film(const struct dirent *entry) {
    uint32_t number = 0;
    return number_in(entry->d_name, &number);
}

/* A ragged film must not hide the checkpoints that it took over, so its label is read before it is added. */
static bool add_film(const char *path, films_purpose purpose, film *total, kiln_error *error) {
    film alone = {.label = total->label};
    bool ok = purpose == FILMS_TO_LOOK_AT || film_add_file(&alone, path, error);
    film_free(&alone);
    if (ok && purpose == FILMS_TO_RENDER_ON && alone.label.is_ragged) {
        return error_set(error, ERROR_NOT_FOUND, "a stored film is ragged");
    }
    return ok && film_add_file(total, path, error);
}

bool films_gather(const char *root, const job_id *job, films_purpose purpose, film *total, uint32_t *next_number,
                  kiln_error *error) {
    struct dirent **entries = NULL;
    int count = scandir(path_in_job(root, job, "").text, &entries, is_film, versionsort);
    bool ok = count >= 0 || errno == ENOENT || error_from_errno(error, "cannot read the job's folder");
    *next_number = 0;
    if (count > 0) {
        number_in(entries[count - 1]->d_name, next_number);
        ++*next_number;
    }
    while (count-- > 0) {
        file_path path = path_in_job(root, job, entries[count]->d_name);
        free(entries[count]);
        if (ok && !add_film(path.text, purpose, total, error)) {
            ok = error->code == ERROR_NOT_FOUND;
            if (ok && purpose == FILMS_TO_RENDER_ON) {
                unlink(path.text);
            }
        }
    }
    free(entries);
    return ok;
}

bool films_inherit(const char *root, const job_id *job, uint64_t steps, film *total, uint32_t *next_number,
                   kiln_error *error) {
    return (total->bytes_to_hold || film_allocate(total, error)) &&
           films_gather(root, job, FILMS_TO_RENDER_ON, total, next_number, error) &&
           (span_list_steps(&total->steps) == steps || error_set(error, ERROR_NOT_FOUND, "a stored film is damaged"));
}

uint64_t films_most_apart(uint32_t width, uint32_t height) {
    uint64_t pixels = (uint64_t)width * height;
    return pixels > MOST_JOINED_PIXELS ? (uint64_t)(FILMS_APART * (double)pixels) * sizeof(film_pixel) : 0;
}

bool films_may_exist(const char *root, const job_id *job) {
    film none = {0};
    uint32_t next_number = 0;
    kiln_error error;
    bool read = films_gather(root, job, FILMS_TO_LOOK_AT, &none, &next_number, &error);
    film_free(&none);
    return !read || next_number > 0;
}

static bool is_kept(void *context, const char *name) {
    uint32_t number = 0;
    return !number_in(name, &number) || number >= *(const uint32_t *)context;
}

void films_remove(const char *root, const job_id *job, uint32_t end_number) {
    folder_sweep(path_in_job(root, job, "").text, is_kept, &end_number);
}
