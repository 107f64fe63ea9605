echo data >file; condor_run 'cat file; echo problem >&2; exit 3' 2>err; echo "exit $?"; cat err; ls -A
