# Becomes the worker, and leaves a watchdog beside it. Arguments: owner's pid, folder, command.
#
# A module stuck in a loop keeps a worker from noticing anything, so something outside it has to
# end it: when the agent is gone, or when an engine removes the folder. The watchdog is in the
# worker's process group, so that group's number cannot have gone to anybody else.
owner=$1 folder=$2
shift 2
: >"$folder/alive-$$"
(
	cd / || exit
	while [ -e "$folder/alive-$$" ]; do
		# A sandbox may forbid asking about a process that is running.
		said=$(export LC_ALL=C; kill -0 "$owner" 2>&1) || [ "${said#*not permitted}" != "$said" ] ||
			rm -rf "$folder" "${folder%/*}/session-$owner"-*
		sleep 1
	done
	[ "$$" -gt 1 ] && kill -s KILL -- "-$$"
) >/dev/null 2>&1 &
exec "$@"
