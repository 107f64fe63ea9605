for d in a b; do mkdir $d; printf 'executable = /bin/pwd\noutput = out\nshould_transfer_files = NO\nqueue\n' >$d/n.sub; echo 'JOB A n.sub' >$d/w.dag; done
printf 'JOB B n.sub NOOP\nSCRIPT PRE B /bin/false\n' >>b/w.dag
dag b/w.dag -usedagdir a/w.dag; sed 's|.*/||' a/out b/out; find . -name '*rescue*'; grep -h '^DONE' $(find . -name '*rescue*')
