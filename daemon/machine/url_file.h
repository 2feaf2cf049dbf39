/* Tells clients on this machine where the daemon of a data folder listens, so that they send its admin.token to no
 * other program. The file "url" counts only while it is locked, which a crash ends too. */
#pragma once

/* Returns the lock. A failure is only logged, because a daemon on a full disk must still start. */
int url_file_publish(const char *data_folder, const char *url);
void url_file_withdraw(int lock);
