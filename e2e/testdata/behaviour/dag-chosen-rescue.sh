script note 'echo $1 >>notes'
printf 'executable = /bin/true\nqueue\n' >n.sub
printf 'JOB A n.sub NOOP\nJOB B n.sub NOOP\nJOB C n.sub NOOP\nPARENT A CHILD B\nPARENT B CHILD C\nSCRIPT PRE ALL_NODES note $JOB\n' >w.dag
echo 'DONE A' >w.dag.rescue001; printf 'DONE A\nDONE B\n' >w.dag.rescue002
dag w.dag -dorescuefrom 1; cat notes; ls w.dag.rescue002*
cp w.dag v.dag; echo 'DONE A' >v.dag.rescue001; rm notes; dag v.dag -autorescue 0; cat notes
condor_submit_dag -dorescuefrom 7 w.dag >/dev/null 2>&1; echo "exit $?"
