apiVersion: v1
kind: Node
metadata: {name: a, labels: {at: a}}
status: {allocatable: {cpu: "4", pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: b, labels: {at: b}}
status: {allocatable: {cpu: "4", pods: "110"}}
---
apiVersion: qos-scheduler.siemens.com/v1alpha1
kind: NetworkTopology
metadata: {name: net}
spec:
  links:
    - {source: a, target: b, capabilities: {bandWidthBits: 100M, latencyNanos: "1.25e6"}}
  paths:
    - nodes: [a, b]
---
apiVersion: qos-scheduler.siemens.com/v1alpha1
kind: ApplicationGroup
metadata: {name: inspect}
spec: {minMember: 1}
---
apiVersion: qos-scheduler.siemens.com/v1alpha1
kind: Application
metadata: {name: inspect, labels: {application-group: inspect}}
spec:
  workloads:
    - basename: camera
      template: {spec: {nodeSelector: {at: a}, containers: [{name: main, image: camera}]}}
      channels:
        - basename: frames
          otherWorkload: {applicationName: inspect, basename: judge, port: 80}
          maxDelay: 8ms
          bandwidth: 40M
          framesize: 1500
          sendInterval: 1ms
    - basename: judge
      template: {spec: {containers: [{name: main, image: judge, resources: {requests: {cpu: 500m}}}]}}
      costs: {a: 2}
      nodeRecommendations: {b: 1}
