apiVersion: v1
kind: Node
metadata: {name: a, uid: "1", resourceVersion: "1", labels: {kubernetes.io/hostname: a}}
spec: {taints: [{key: app, effect: NoSchedule}]}
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata: {name: api, namespace: shop, uid: "2", resourceVersion: "1", creationTimestamp: "2025-01-01T10:00:00Z"}
spec:
  nodeName: a
  imagePullSecrets: [{name: api}]
  containers:
    - {name: main, image: "r.example.com:5000/api:1"}
    - {name: app, image: app, livenessProbe: {periodSeconds: 1}, resources: {limits: {memory: 1Gi}}}
status:
  phase: Pending
  containerStatuses:
    - name: main
      state: {waiting: {reason: ErrImagePull, message: 'failed to resolve reference "r.example.com:5000/api:1": 401 Unauthorized'}}
    - name: app
      restartCount: 4
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {exitCode: 137, startedAt: "2025-01-01T10:00:00Z", finishedAt: "2025-01-01T10:00:09Z"}}
---
apiVersion: v1
kind: Pod
metadata: {name: a, namespace: shop, uid: "3", resourceVersion: "1", creationTimestamp: "2025-01-01T10:00:00Z"}
spec:
  containers: [{name: main, image: app, resources: {requests: {cpu: "3"}}}]
  volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]
status:
  phase: Pending
  conditions: [{type: PodScheduled, status: "False", message: "0/1 nodes are available: 1 Insufficient cpu."}]
---
apiVersion: v1
kind: Secret
metadata: {name: api, namespace: shop, uid: "4", resourceVersion: "1"}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths": {"r.example.com": {"auth": "bWU6aHVudGVyMg=="}}}'}
---
apiVersion: v1
kind: Event
metadata: {name: api.1, namespace: shop, uid: "5", resourceVersion: "1"}
involvedObject: {kind: Pod, name: api, namespace: shop, fieldPath: "spec.containers{app}"}
type: Warning
reason: Unhealthy
message: "Liveness probe failed: connection refused"
count: 30
lastTimestamp: "2025-01-01T10:00:08Z"
