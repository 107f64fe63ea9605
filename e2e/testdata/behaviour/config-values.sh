condor_config_val solver_limit Lab; condor_config_val NO_SUCH_SETTING 2>&1; echo "exit $?"
