# Ends the hooks of an engine that was killed. Each line is `+ GROUP` or `- GROUP`, as a hook's
# process group begins or ends. The input closes when the engine is gone, however it went.
groups=' '
while read -r change group; do
	case $change in
	+) groups="$groups$group " ;;
	-) groups="${groups%%" $group "*} ${groups#*" $group "}" ;;
	esac
done
[ "$groups" = ' ' ] && exit
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done
