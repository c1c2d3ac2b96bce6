---
# What kueue_routing adds to plan.yml and apply.yml, which must be applied too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-plan-routing
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-plan-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-plan-routing
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-plan}
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
---
# Whoever may write a mutating policy can change any object of the cluster, so guard this account as you would an
# admin's. For the modes warn and deny alone, leave the two mutating kinds out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: batchops-apply-routing
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [create, delete, get, patch]
  # Kubernetes asks for this, since the policies read the queues.
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get]
  # Only as dry runs, which show when the routes are in force.
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: batchops-apply-routing
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: batchops-apply-routing
subjects:
  - {kind: ServiceAccount, namespace: batchops, name: batchops-apply}
