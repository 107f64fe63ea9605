package adnames

// These are the attributes in HTCondor's manual that Roost does not set. A name
// that ends in * stands for all that begin so. Take one out when it comes to be set.
const (
	unsetOfJobs = `
		ActivationExecutionDuration ActivationSetupDuration ActivationTeardownDuration Args AuthToken* BatchExtraSubmitArgs
		BatchProject BatchQueue BatchRuntime BlockRead* BlockWrite* CheckpointDestination CloudLabelNames CondorPlatform
		CondorVersion ContainerImageSource
		CumulativeTransferTime DAG_AdUpdateTime DAG_InRecovery DAG_Jobs* DAG_NodesHoldrun DAG_Stats DAGLifetimeJob DAGMan_* DAGManNodesLog DAGManNodesMask DeferralPrepTime
		DelegateJobGSICredentialsLifetime DockerImage EC2* EmailAttributes EncryptExecuteDirectory Env Environment
		ExecutableSize ExecuteDirWasEncrypted FirstJobMatchDate Gce*
		GridJob* GridResource* HoldKillSig HookKeyword IOWait IwdFlushNFSCache
		JobAdInformationAttrs JobCurrentFinishTransfer* JobCurrentReconnectAttempt JobCurrentStartTransfer*
		JobDisconnectedDate JobLeaseDuration JobMaterializePaused JobStarterDebug JobStarterLog JobSubmitFile
		JobSubmitMethod KeepClaimIdle LastRejMatch* LastRemotePool LastShadowException
		MaxTransferInputMB MaxTransferOutputMB NextJobStartDelay Nonessential NTDomain NumInputTransferStarts
		NumJobReconnects NumOutputTransferStarts NumPids NumRestarts NumVacatesByReasonPreExecution
		NumVacatesPreExecution OSHomeDir OsUser OtherJobRemoveRequirements OutputDirectory
		PreserveRelativeExecutable ProportionalSetSizeKb ProvisionerState RemoteIwd RemotePool RemoveKillSig RequestedChroot
		ScitokensFile ScratchDirFileCount SpoolOnEvict StackSize StageOut* StderrMtime StdoutMtime StreamErr StreamOut
		SubmitEvent* SubmitterAutoregroup SubmitterGlobalJobId SubmitterGroup SubmitterNegotiatingGroup SubmitVersion
		SuccessCheckpointExitBySignal SuccessCheckpointExitSignal TotalJobReconnectAttempts TransferContainer TransferErr TransferIn
		TransferInFinished TransferInputFileCounts TransferInputSizeMB TransferInputStats TransferInQueued TransferInStarted
		TransferOut TransferOutFinished TransferOutputStats TransferOutQueued TransferOutStarted TransferPlugins TransferQueued
		TransferringInput TransferringOutput VacateReasonSubCode VM_* WantContainer WantDocker WantFTOnCheckpoint
		WantGracefulRemoval WantTransferPluginMethods WindowsBuildNumber WindowsMajorVersion WindowsMinorVersion X509UserProxy*`

	unsetOfMachines = `
		Absent AcceptedWhileDraining AvgTransferInputMB AvgTransferOutputMB BrokenContextAds BrokenSlot* CanHibernate CgroupEnforced
		ChildAccountingGroup ChildActivity ChildCpus ChildCurrentRank ChildEnteredCurrentState ChildMemory ChildName
		ChildRemoteOwner ChildRemoteUser ChildRetirementTimeRemaining ChildState ClaimEndTime CleanupCategoryCounts CloudImage
		CloudInstanceID CloudInterruptible CloudPlatform CloudProvider CloudRegion CloudVMType CloudZone CpuBusyTime CpuBusyValue
		CpuIsBusy CUDARuntimeVersion CurrentRank DetectedDisk
		DeviceGPUs* DockerCachedImageSizeMb DockerOfflineReason DotNetVersions DrainingRequestId ExpectedMachine*
		has_avx512dnni HasEncryptExecuteDirectory HasFileTransferPluginMethods HasRotationalScratch
		HasSshd HasUserNamespaces HasVM IsDataSlot
		IsEnforcingDiskUsage IsWakeAble IsWakeEnabled JobBusyTime* JobDurationAvg JobDurationCount JobDurationMax JobDurationMin
		JobPreemptions JobRankPreemptions JobStarts JobUserPrioPreemptions JobVM_VCPUS KFlops LastDrainStartTime LastDrainStopTime
		LastHeardFrom LastPeriodicCheckpoint Lvm* MachineLastMatchTime MaxClaimTime Mips MonitorSelf* MyAddress Offline
		OfflineUniverses PreemptingOwner PreemptingRank PreemptingUser PslotRollupInformation RecentJob* RemoteAutoregroup
		RemoteNegotiatingGroup RemoteProject RemoteScheddName RetirementTimeRemaining SingularityUserNamespaces SingularityVersion
		SlotBrokenCode StartdIpAddr TotalMachineDraining* TotalTimeBackfill* TotalTimeClaimed* TotalTimeMatchedIdle
		TotalTimeOwnerIdle TotalTimePreempting* TotalTimeUnclaimed* TotalTransferInputMB TotalTransferOutputMB Unhibernate
		VirtualMemory VMOffline*`

	// unmatched change by themselves, so matching has them only of a host whose own START or RANK reads them.
	unmatched = `LoadAvg TotalLoadAvg CondorLoadAvg TotalCondorLoadAvg KeyboardIdle ConsoleIdle ClockMin ClockDay`
)
