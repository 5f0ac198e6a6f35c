# Two faults that a schema does not show.
# podtug check -f examples/deploy --offline --kube-version 1.34
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      hostNetwork: true
      containers:
        - {name: main, image: "r.example.com/api:1.4"}
---
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: invoices, namespace: shop}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: "r.example.com/invoices:2.0"}
