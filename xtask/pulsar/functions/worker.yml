# A worker has no usable defaults for these. The values are those of Pulsar's own file, but for the
# runtime and the replicas.
pulsarFunctionsNamespace: public/functions
functionMetadataTopicName: metadata
functionAssignmentTopicName: assignments
clusterCoordinationTopicName: coordinate
schedulerClassName: org.apache.pulsar.functions.worker.scheduler.RoundRobinScheduler
functionRuntimeFactoryClassName: org.apache.pulsar.functions.runtime.thread.ThreadRuntimeFactory
functionRuntimeFactoryConfigs: {threadGroupName: functions}
numFunctionPackageReplicas: 1
connectorsDirectory: connectors
failureCheckFreqMs: 30000
rescheduleTimeoutMs: 60000
instanceLivenessCheckFreqMs: 30000
topicCompactionFrequencySec: 1800
initialBrokerReconnectMaxRetries: 60
assignmentWriteMaxRetries: 60
