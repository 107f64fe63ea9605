submit 'executable = /bin/echo' 'arguments = $$(OpSys) $$(Nothing:none) $$([1 + 2])' 'output = out' queue
await settled; cat out
