tried() { printf '%s\n' "$@" 'hold = true' queue >job.sub; J=$(condor_submit -terse job.sub 2>/dev/null); echo "exit $?"; [[ -z $J ]] || condor_rm "${J%%.*}" >/dev/null; }
tried 'executable = none'; tried 'executable = /bin/true' 'initialdir = none'; tried 'executable = /bin/true' 'input = none'
tried 'executable = /bin/true' 'output = none/out'; tried 'executable = /bin/true' 'should_transfer_files = YES' 'transfer_input_files = none'
