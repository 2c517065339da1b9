# Starts a helper that ignores SIGTERM, then the server as a child of its own.
(trap '' TERM; exec sleep 300) &
printf '%s\n' $$ $! >> "$PID_FILE"
"$@"
