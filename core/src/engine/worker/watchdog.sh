# Becomes the worker, and leaves a watchdog beside it. Arguments: owner's pid, folder, command.
#
# A module stuck in a loop keeps a worker from noticing anything, so something outside it has to
# clean up when the agent is gone. The watchdog shares the worker's process group.
owner=$1 folder=$2
shift 2
: >"$folder/group-$$"
(
	cd / || exit
	while [ -e "$folder/group-$$" ]; do
		kill -0 "$owner" || rm -rf "$folder"
		sleep 1
	done
	kill -9 0
) >/dev/null 2>&1 &
exec "$@"
