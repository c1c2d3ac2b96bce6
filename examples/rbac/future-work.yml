---
# What kueue_import_future_work adds to plan.yml and apply.yml. The right to patch a Deployment is the right to run anything.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-future-work-plan
rules:
  # To find the revisions of a StatefulSet that would bring Kueue's marks back at a rollback.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-future-work-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-future-work-plan
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-plan}
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-future-work
rules:
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, patch]
  # Only to take back a StatefulSet that release 1.1.0 has queued.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [create, delete, patch]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-future-work
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-future-work
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
