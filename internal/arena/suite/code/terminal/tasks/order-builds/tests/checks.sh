rebuild() { { sh /app/rebuild.sh 'all deps' "$1" 2>/dev/null || echo "status $?"; } | tr '\n' ' '; }
printf '%s\n' '# ghost: core' 'app: ui  net' '' 'ui:core' '	net : core core # and not: zlib' 'app: Zed' 'Zed: core' 'aaa: net' \
	'9: core' '10: core' 'lib.c++: zlib' 'libxc++: other' 'tool: lib.c++' 'ui: hen' 'hen: egg' 'egg: hen straw' 'self: self' 'lone:' >'all deps'
printf 'last: app' >>'all deps'
same core "$(rebuild core)" 'core 10 9 Zed net aaa ui app last '
same net "$(rebuild net)" 'net aaa app last '
same zlib "$(rebuild zlib)" 'zlib lib.c++ tool '
same libxc++ "$(rebuild libxc++)" 'libxc++ '
same lone "$(rebuild lone)" 'lone '
same 'a cycle' "$(rebuild straw)" 'status 1 '
same 'a cycle of one' "$(rebuild self)" 'status 1 '
same 'only in a comment' "$(rebuild ghost)" 'status 2 '
same 'part of a name' "$(rebuild lib)" 'status 2 '
