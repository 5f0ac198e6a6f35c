import json
import textwrap

import pytest
import yaml
from msgspec.structs import replace

from podtug.model.meta import Origin
from podtug.model.snapshot import Snapshot
from podtug.read.paste.documents import read_documents
from podtug.read.paste.pieces import Pieces

HAND_WRITTEN = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
  labels:
    app: till
    type: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels:
        app: till
    spec:
      containers:
      - name: till
        image: r.example.com:5000/till:1
        args:
        - --listen
        - "a: b"
        - sleep 10
        livenessProbe:
          exec:
            command: [cat, /tmp/ok]
          periodSeconds: 3
        resources:
          limits:
            cpu: 1
            memory: 1Gi
        env:
        - name: GREETING
          value: good morning
        - name: DB_PASSWORD
          value: correct-horse
      - name: proxy
        image: proxy:2
      imagePullSecrets:
      - name: login
      tolerations:
      - {key: a, operator: Exists}
      - {key: b, operator: Exists}
      volumes:
      - name: settings
        configMap:
          name: till-settings
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: till
imagePullSecrets:
- name: login
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: till
subjects:
- kind: ServiceAccount
  name: till
  namespace: shop
roleRef:
  kind: ClusterRole
  name: view
  apiGroup: rbac.authorization.k8s.io
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: receipts
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
  storageClassName: fast
"""

SERVED = """\
apiVersion: v1
kind: Pod
metadata:
  annotations:
    example.com/owner: the shop team
  creationTimestamp: "2024-05-01T10:00:00Z"
  labels:
    app: till
    name: label
  name: till-0
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    controller: true
    kind: StatefulSet
    name: till
    uid: a1
  resourceVersion: "7"
  uid: b2
spec:
  containers:
  - env:
    - name: NODE
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: spec.nodeName
    image: till:1
    name: till
    resources: {}
    volumeMounts:
    - mountPath: /data
      name: data
  dnsPolicy: ClusterFirst
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - emptyDir: {}
    name: data
status:
  conditions:
  - lastProbeTime: null
    message: 'containers with unready status: [till]'
    status: "False"
    type: Ready
  - lastProbeTime: null
    status: "True"
    type: PodScheduled
  containerStatuses:
  - image: till:1
    lastState: {}
    name: till
    state:
      waiting:
        message: Back-off pulling image "till:1"
        reason: ImagePullBackOff
  phase: Pending
---
apiVersion: v1
data:
  .dockerconfigjson: eyJhdXRocyI6eyJyLmV4YW1wbGUuY29tIjp7ImF1dGgiOiJkVHB3In19fQ==
kind: Secret
metadata:
  name: login
type: kubernetes.io/dockerconfigjson
---
apiVersion: v1
kind: Node
metadata:
  name: n1
spec:
  taints:
  - effect: NoSchedule
    key: gpu
status:
  addresses:
  - address: 192.0.2.1
    type: InternalIP
  allocatable:
    cpu: "2"
  capacity:
    cpu: "4"
  nodeInfo:
    kubeletVersion: v1.30.1
"""

AFTER = 'Events: Warning Failed 1m kubelet Failed to pull image "till:1": rpc error: code = Unknown'
DAMAGE = {
    "indented": lambda text: textwrap.indent(text, "    "),
    "flattened": lambda text: " ".join(text.split()),
    "unindented": lambda text: "\n".join(line.strip() for line in text.splitlines()),
    "wrapped": lambda text: text.replace("containers:", "contai\nners:").replace(":5000/ti", ":5000/\nti"),
    "json": lambda text: "\n".join(json.dumps(each, indent=2) for each in yaml.safe_load_all(text)),
    "flow": lambda text: yaml.safe_dump_all(yaml.safe_load_all(text), default_flow_style=True, width=999),
}


def read(text):
    snapshot = Snapshot("paste")
    pieces = Pieces(snapshot)
    spans = read_documents(text, snapshot, pieces, lambda offset: Origin("paste", text.count("\n", 0, offset) + 1))
    pieces.join(text, "", "paste")
    for start, end in reversed(spans):
        text = text[:start] + text[end:]
    return snapshot, " ".join(text.replace("---", "").split())


def objects(snapshot):
    return [replace(each, origin=each.origin.form) for held in snapshot.objects.values() for each in held.values()]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("text", [HAND_WRITTEN, SERVED], ids=["hand-written", "served"])
def test_damage_changes_no_object_and_claims_no_prose(text, damage):
    intact, _ = read(text)
    damaged, left = read(f"Here it is\n{DAMAGE[damage](text)}\n{AFTER}")
    assert len(objects(intact)) == text.count("---") + 1
    assert objects(damaged) == objects(intact)
    assert damaged.secret_values == intact.secret_values
    assert left == f"Here it is {AFTER}"


def test_objects_with_no_separator_are_told_apart_and_keep_their_lines():
    snapshot, _ = read(SERVED.replace("---", "next.yaml"))
    lines = [each.origin.line for held in snapshot.objects.values() for each in held.values()]
    assert lines == [n for n, line in enumerate(SERVED.splitlines(), 1) if line.startswith("apiVersion")]


@pytest.mark.parametrize(
    "text",
    [
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\nspec:\n  ...\n  containers:\n  - name: c\n    image: i:1\n",
        "apiVersion: v1 kind: Pod metadata: name: a spec: ... containers: - name: c image: i:1",
        "  containers:\n  - name: c\n    image: i:1\n",
        "spec:\n  template:\n    spec:\n      containers:\n      - name: c\n        image: i:1\n",
        '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"image": "i:1", "na',
        '"containers": [{"name": "c", ... "image": "i:1"}]',
    ],
)
def test_a_partial_pod_is_a_fragment(text):
    (pod,) = objects(read(text)[0])
    assert (pod.kind, pod.origin, pod.spec.containers[0].image) == ("Pod", "fragment", "i:1")


def test_indentation_shows_pull_secrets_under_a_container():
    (pod,) = objects(read("spec:\n  containers:\n  - name: c\n    imagePullSecrets:\n    - name: s\nWhy?")[0])
    assert (pod.spec.pull_secrets, pod.spec.containers[0].image_pull_secrets[0].name) == ([], "s")


@pytest.mark.parametrize("damage", ["indented", "flattened"])
def test_the_conditions_of_other_kinds_become_messages(damage):
    text = "conditions:\n- message: 'gang: not\n    ready'\n  reason: Short\n  type: Unschedulable\nphase: Unknown\n"
    snapshot, _ = read(DAMAGE[damage](text))
    assert not snapshot.objects
    assert [(each.text, each.reason, each.channel) for each in snapshot.messages] == [
        ("gang: not ready", "Short", "status")
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"level":"error","msg":"no","object":{"kind":"Pod","metadata":{"name":"a"}}}',
        '{"kind":"Pod","name":"a","error":"denied"}',
        "unexpected status: 401 Unauthorized, kind: Pod was refused",
        "0/1 containers: none is ready",
    ],
)
def test_logs_and_prose_are_left_alone(text):
    snapshot, left = read(text)
    assert (snapshot.objects, left) == ({}, text)
