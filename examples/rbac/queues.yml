---
# What kueue_queues adds to plan.yml and apply.yml, which must be applied too.
# plan.yml lets it list CronJobs, Deployments and the like, to keep the queues that their templates name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-plan-queues
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [provisioningrequestconfigs]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-plan-queues
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-plan-queues
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-plan}
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
---
# Whoever may edit a queue can stop the work in it. Without kueue_queues_prune, leave out delete.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-apply-queues
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
    verbs: [create, delete, get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-apply-queues
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-apply-queues
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
