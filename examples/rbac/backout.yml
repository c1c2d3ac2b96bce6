---
# What backout.yml adds to the files that the rollout had: plan.yml, apply.yml, routing.yml, webhook-exemption.yml and,
# if it queued controllers, future-work.yml. The right to create a pod is the right to run anything, so delete it afterwards.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-backout
rules:
  # For objects that never run, by which Kueue proves that it has seen the labels go. Without these rules, a back-out
  # waits a minute in their place.
  - apiGroups: ["", batch]
    resources: [pods, jobs]
    verbs: [create, delete]
  - apiGroups: [jobset.x-k8s.io, kubeflow.org, ray.io, trainer.kubeflow.org, workload.codeflare.dev]
    resources: [appwrappers, jobsets, mpijobs, rayclusters, rayjobs, rayservices, trainjobs]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-backout
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-backout
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
