printf 'executable = /bin/false\nqueue\n' >f.sub; printf 'executable = /bin/true\nrequirements = false\nlog = s.log\nqueue\n' >s.sub
printf 'JOB S s.sub\nJOB A f.sub\nRETRY A 3\nABORT-DAG-ON A 1 RETURN 2\n' >w.dag
dag w.dag; condor_wait s.log; ls w.dag.rescue*
