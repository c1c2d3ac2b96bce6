---
# Enough to plan and to check for drift, with kueue_import_probe_writes=false. It can change nothing.
# Leave out the rules of the roles that you do not run.
apiVersion: v1
kind: Namespace
metadata:
  name: batchops
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: batchops-plan
  namespace: batchops
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-plan
rules:
  # Every role
  - apiGroups: [""]
    resources: [namespaces, pods]
    verbs: [get, list]

  # kueue_import
  - apiGroups: [""]
    resources: [nodes, limitranges]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs]
    verbs: [get, list]
  # For the kinds that must be asked for
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, xgboostjobs]
    verbs: [get, list]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [get, list]
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes, trainjobs]
    verbs: [get, list]
  - apiGroups: [jobset.x-k8s.io, leaderworkerset.x-k8s.io, sparkoperator.k8s.io, workload.codeflare.dev]
    resources: [appwrappers, jobsets, leaderworkersets, sparkapplications]
    verbs: [get, list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [kueue.x-k8s.io]
    resources:
      [admissionchecks, clusterqueues, cohorts, localqueues, resourceflavors, workloadpriorityclasses, workloads]
    verbs: [list]
  # For topology-aware flavors, and for devices that pods get through Dynamic Resource Allocation.
  - apiGroups: [kueue.x-k8s.io]
    resources: [topologies]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaimtemplates]
    verbs: [list]
  # Optional: to find a Kueue that Helm installed, and to report a webhook exemption that a killed run left behind.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [list]
  # Optional: to tell that nothing could alter a label write. Without it, each object is tried as a dry run first.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingwebhookconfigurations]
    verbs: [list]

  # Optional: for kueue_survey to name the work that routing leaves alone.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicybindings, validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list]
  # Optional: for kueue_survey to take teams' shares from ResourceQuotas, and to count the nodes' devices.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list]
  # gang and volcano_podgroups
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get, list]
  - apiGroups: [jobset.x-k8s.io, trainer.kubeflow.org, ray.io, leaderworkerset.x-k8s.io]
    resources: [jobsets, trainjobs, trainingruntimes, clustertrainingruntimes, rayclusters, leaderworkersets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]

  # volcano_jobs
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-plan
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-plan}
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
---
# kueue_import reads Kueue's configuration, to charge what Kueue would.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: batchops-plan
  namespace: kueue-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: batchops-plan
  namespace: kueue-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: batchops-plan
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-plan}
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
