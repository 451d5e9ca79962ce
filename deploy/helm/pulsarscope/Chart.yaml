apiVersion: v2
name: pulsarscope
description: A console for Apache Pulsar, beside a release of Pulsar's own chart
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [pulsar, console]
