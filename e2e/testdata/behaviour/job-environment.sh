script run 'echo $BATCH_SYSTEM $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS $GOMAXPROCS $JULIA_NUM_THREADS' \
  'for name in _CONDOR_SCRATCH_DIR _CONDOR_JOB_IWD; do [[ ${!name} -ef . ]] && echo "$name is here"; done' \
  '[[ $TMPDIR == $_CONDOR_SCRATCH_DIR* && $TMP == $TMPDIR && $TEMP == $TMPDIR ]] && echo "TMPDIR is within"; echo ${_CONDOR_SLOT:0:4} ${SECRET-unset}'
SECRET=1 submit 'executable = run' 'should_transfer_files = YES' 'request_cpus = 2' 'output = out' queue
await settled; cat out
