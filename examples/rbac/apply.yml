---
# What making the changes adds to plan.yml, which must be applied too. It cannot create or delete a pod or a Job.
# Leave out the rules of the roles that you do not run. Where OwnerReferencesPermissionEnforcement is on, as on
# OpenShift, add update on pods/finalizers, jobs/finalizers and the like for each kind that will own an object.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: batchops-apply
  namespace: batchops
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-apply
rules:
  # kueue_import
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [patch, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs]
    verbs: [patch, watch]
  # For the kinds that must be asked for
  - apiGroups: [kubeflow.org, trainer.kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, trainjobs, xgboostjobs]
    verbs: [patch, watch]
  - apiGroups: [jobset.x-k8s.io, ray.io, sparkoperator.k8s.io, workload.codeflare.dev]
    resources: [appwrappers, jobsets, rayclusters, rayjobs, rayservices, sparkapplications]
    verbs: [patch, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [create, delete, get, patch, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status]
    verbs: [patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get, patch, watch]
  # Optional: with these an undo deletes its Workloads at once. Without, it finishes them, and a later run deletes them.
  # A move needs them, and so does mending the Workloads of an earlier release.
  # - apiGroups: ["", batch]
  #   resources: [pods, jobs]
  #   verbs: [create, delete]
  # Optional: the same for these, whose undo otherwise waits a minute.
  # - apiGroups: [jobset.x-k8s.io, kubeflow.org]
  #   resources: [jobsets, mpijobs]
  #   verbs: [create, delete]
  # Kueue confirms the pod sets of these on a suspended copy. Whoever may create one can run anything.
  - apiGroups: [ray.io, trainer.kubeflow.org, workload.codeflare.dev]
    resources: [appwrappers, rayclusters, rayjobs, rayservices, trainjobs]
    verbs: [create, delete]

  # gang and volcano_podgroups
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [create, delete, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create, delete, patch]

  # volcano_jobs. A Command can have Volcano stop a job.
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [create, delete, get]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-apply
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-apply
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
