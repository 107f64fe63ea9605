mkdir here; script run 'basename "$PWD"; exit 4'
submit 'universe = local' 'executable = run' 'initialdir = here' 'output = out' queue
await settled; cat here/out; attr JobUniverse ExitCode; ls here
