printf 'executable = /bin/false\n+pegasus_site = "lab"\nqueue\n' >n.sub
printf 'JOB A n.sub\nSCRIPT PRE A /bin/true\nSCRIPT POST A /bin/true\nJOB B n.sub\nPARENT A CHILD B\nRETRY B 1\nJOBSTATE_LOG states\n' >w.dag
dag w.dag; cut -d' ' -f2- states | sed -E 's/[0-9]+\.0/J/' | grep -v 'IMAGE_SIZE\|FILE_TRANSFER'
