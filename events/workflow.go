package events

// WorkflowExtrasAttribute marks the job of a workflow that has settings, services
// or files of status, which the agents of release fe8a05d do not know.
const WorkflowExtrasAttribute = "DAGExtras"
