submit 'executable = /bin/true' 'requirements = false' 'queue 2'
said() { "$@" 2>&1 | sed "s/\b$J\b/J/g"; echo "exit ${PIPESTATUS[0]}"; }
said condor_hold "$J.0"; said condor_hold "$J.0"; said condor_release "$J.1"; said condor_hold "$J"; said condor_release "$J"
said condor_rm "$J.7"; said condor_rm "$J.1"; said condor_rm "$J"; said condor_rm 987654
