# Ends the hooks of an engine that was killed. Each line is `+ GROUP` or `- GROUP`, as a hook's
# process group begins or ends. The input closes when the engine is gone, however it went.
groups=' '
while read -r change group; do
	[ "$group" -gt 1 ] 2>/dev/null || continue
	case $change$groups in
	+*) groups="$groups$group " ;;
	-*" $group "*) groups="${groups%%" $group "*} ${groups#*" $group "}" ;;
	esac
done
# A group that is gone is left alone from then on, since its number is free.
left=
for group in $groups; do kill -s TERM -- "-$group" && left="$left $group"; done
[ "$left" ] || exit 0
sleep 1
for group in $left; do kill -s KILL -- "-$group"; done
