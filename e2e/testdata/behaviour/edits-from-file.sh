submit 'executable = /bin/true' 'hold = true' queue
printf 'Colour = "red"\nSize = 4\n' >edits
condor_qedit "$J" -edits edits | sort; attr Colour Size
condor_rm "$J" >/dev/null
