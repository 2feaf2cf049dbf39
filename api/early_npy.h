/* Sends a waiting caller the first rows of an NPY while the last are traced. The last byte waits for the job to be
 * done, and a job that ends in any other way cuts the reply off. */
#pragma once

#include "api/exchange.h"

/* Waits until the job has ended or its NPY has begun. True if it has decided the reply with that NPY. */
bool early_npy_send(exchange *call, const job_request *request, const char *id);
/* Takes NULL too. */
void early_npy_close(early_npy *feed);
