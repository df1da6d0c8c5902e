/** cluster-backup.sh runs in this pod. Like that of `oc debug node`, it is privileged and sees the node at /host. */

export const BACKUP_NAMESPACE = "openshift-etcd";
export const BACKUP_LABEL = "okd-site.invalid/backup";
export const BACKUP_CONTAINER = "backup";
export const HOST_ROOT = "/host";
/** Every node has this folder. An emptyDir covers it in the pod, so the kubelet deletes the files with the pod. */
export const SCRATCH = "/var/mnt";
/** After this time the pod ends by itself, which erases the files of a run that was killed. */
const LIFETIME_SECONDS = 3600;

/** `image` is that of the node's etcd, so nothing is pulled. */
export function renderBackupPod(name: string, nodeName: string, image: string): object {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace: BACKUP_NAMESPACE, labels: { [BACKUP_LABEL]: "true" } },
    spec: {
      nodeName,
      hostNetwork: true,
      hostPID: true,
      restartPolicy: "Never",
      activeDeadlineSeconds: LIFETIME_SECONDS,
      terminationGracePeriodSeconds: 0,
      automountServiceAccountToken: false,
      priorityClassName: "system-node-critical",
      tolerations: [{ operator: "Exists" }],
      containers: [
        {
          name: BACKUP_CONTAINER,
          image,
          imagePullPolicy: "IfNotPresent",
          command: ["sleep", String(LIFETIME_SECONDS)],
          securityContext: { privileged: true, runAsUser: 0 },
          volumeMounts: [
            { name: "host", mountPath: HOST_ROOT },
            { name: "scratch", mountPath: HOST_ROOT + SCRATCH },
          ],
        },
      ],
      volumes: [
        { name: "host", hostPath: { path: "/", type: "Directory" } },
        { name: "scratch", emptyDir: {} },
      ],
    },
  };
}
