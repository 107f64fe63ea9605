submit 'executable = /bin/true' 'hold = true' 'queue 3'
condor_qedit "$J" Colour '"red"'; condor_qedit "$J.1" Size 4 Weight 'Size * 2'
condor_qedit -constraint "ClusterId == $J && ProcId > 0" Late true
condor_q "$J" -af ProcId Colour Weight Late
condor_qedit "$J" Owner '"nobody"' >/dev/null 2>&1; echo "exit $?"
condor_rm "$J" >/dev/null
