script run 'printf "[%s]" "$@"; echo'
submit 'executable = run' 'output = out.$(Process)' "arguments = a  'b c' \\\"d\\\"" queue "arguments = \"a 'b c' '' \"\"d\"\"\"" queue
await left_queue; cat out.0 out.1
submit 'executable = /bin/true' 'arguments = -n 3' queue; await left_queue; attr Cmd Args
