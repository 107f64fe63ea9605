printf 'executable = /bin/true\nqueue\n' >t.sub; printf 'executable = /bin/true\nhold = true\nqueue\n' >h.sub
printf 'JOB A t.sub\nJOB B h.sub\nJOB C t.sub\nPARENT A CHILD B\nPARENT B CHILD C\nCONFIG c\n' >w.dag; echo 'DAGMAN_QUEUE_UPDATE_INTERVAL = 1' >c
J=$(condor_submit_dag w.dag | sed -n 's/.*submitted to cluster \([0-9]*\).*/\1/p')
waits() { [[ $(attr DAG_NodesDone DAG_NodesQueued) == '1 1' ]]; }
await waits; attr DAG_NodesTotal DAG_NodesFailed DAG_NodesUnready DAG_Status
condor_q -constraint "DAGManJobId == $J" -af DAGNodeName DAGParentNodeNames
condor_q "$J" | awk '/w.dag/ { print $5, $6, $7, $8, $9 }'; condor_rm "$J" >/dev/null
