#include "daemon/store/results.h"

#include "daemon/store/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

result_status results_open(const char *root, const job_id *job, const job_view *view, result_key key, result_file *out,
                           kiln_error *error) {
    if (job_is_shelved(view)) {
        return shelf_open(root, job, key, out, error);
    }
    if (!job_keeps_result(view, key)) {
        return RESULT_NOT_MADE;
    }
    if (result_file_open(path_of_result(root, job, key).text, out, error)) {
        return RESULT_OPENED;
    }
    return error->code == ERROR_NOT_FOUND ? RESULT_NOT_MADE : RESULT_REFUSED;
}

bool result_file_open(const char *path, result_file *out, kiln_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        *out = (result_file){fd, 0, (uint64_t)status.st_size};
        return true;
    }
    if (errno == ENOENT) {
        return error_set(error, ERROR_NOT_FOUND, "the image is missing");
    }
    error_from_errno(error, "cannot open the image");
    if (fd >= 0) {
        close(fd);
    }
    return false;
}
