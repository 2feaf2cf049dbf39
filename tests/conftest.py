import signal

# A shell's background job ignores SIGINT, and so would the programs to which the tests send Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
