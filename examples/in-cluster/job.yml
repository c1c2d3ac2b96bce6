---
# Imports the running work of the cluster that it runs on. No kubeconfig: it uses its service account.
#   kubectl apply -f examples/rbac/plan.yml -f examples/rbac/apply.yml -f examples/in-cluster/job.yml
#   kubectl logs --namespace batchops --follow job/batchops-import
# As it stands it only plans. To import, set kueue_import_dry_run to false, delete the Job and apply this file again.
apiVersion: v1
kind: ConfigMap
metadata:
  name: batchops-import
  namespace: batchops
data:
  vars.yml: |
    kueue_import_dry_run: true
    kueue_import_namespace_selector: batch=true
    kueue_import_rules:
      - match:
          labels:
            workload: training
        toLocalQueue: training
      - skip: true
---
apiVersion: batch/v1
kind: Job
metadata:
  name: batchops-import
  namespace: batchops
spec:
  # If a pod is killed midway, the next one releases the queues and finishes the import.
  backoffLimit: 2
  template:
    spec:
      serviceAccountName: batchops-apply
      restartPolicy: Never
      # On SIGTERM the playbook finishes the writes in flight and releases the queues. This is its time for that.
      terminationGracePeriodSeconds: 180
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: import
          # Built from examples/execution-environment.
          image: example.com/batchops-ee:1.2.0
          # A shell around it must start it with exec, or the signal does not reach it.
          args: [ansible-playbook, batchops.scheduling.import, --extra-vars, "@/etc/batchops/vars.yml"]
          env:
            - name: HOME
              value: /tmp
            # The user ID may have no home in the image's /etc/passwd.
            - name: ANSIBLE_REMOTE_TEMP
              value: /tmp/modules
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /etc/batchops
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: settings
          configMap:
            name: batchops-import
        - name: scratch
          emptyDir: {}
