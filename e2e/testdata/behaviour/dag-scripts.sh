script note 'echo "$@" >>notes; exit $1'
printf 'executable = /bin/sh\narguments = "-c '"'exit \$(code)'"'"\nqueue\n' >n.sub
printf '%s\n' 'JOB A n.sub' 'VARS A code="3"' 'SCRIPT PRE A note 0 pre $JOB $RETRY' 'SCRIPT POST A note $RETURN post $RETRY $MAX_RETRIES $PRE_SCRIPT_RETURN' 'RETRY A 1' \
  'FINAL F n.sub NOOP' 'SCRIPT POST F note 0 final $DAG_STATUS $FAILED_COUNT' >w.dag
dag w.dag; cat notes
